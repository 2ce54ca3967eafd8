"""The cluster-triggered encoders' speed and memory. Needs SPIKEWRIGHT_DATA: mnist/ and nmnist/."""

import os
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from brian2 import ms
from memory import megabytes
from scipy import ndimage
from tables import header, row, run_sections
from tonic.transforms import ToFrame

from spikewright.datasets import load
from spikewright.encoders import ClusterTriggered2D, ClusterTriggered3D
from spikewright.encoders.recordings import EVENT

DATA = Path(os.environ["SPIKEWRIGHT_DATA"])
LEVELS, EIGHT, BOX = np.arange(256), np.ones((3, 3)), np.ones((4, 4), np.uint8)


def microseconds(call, samples):
    """The best of five runs, in CPU time a sample."""
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=5)) / samples * 1e6


def each(function, samples):
    for sample in samples:
        function(sample)


def scipy_encoder(image):
    """The paper's defaults for one light image, vectorised within it."""
    counts = np.bincount(image.ravel(), minlength=256)
    below, mass = np.cumsum(counts), np.cumsum(counts * LEVELS)
    between = (mass[-1] * below - mass * image.size) ** 2 / np.maximum(
        below * (image.size - below), 1
    )
    labels, _ = ndimage.label(image > between.argmax(), EIGHT)
    areas = np.bincount(labels.ravel())
    kept = np.zeros(len(areas), np.uint8)
    kept[1 + np.argsort(-areas[1:], kind="stable")[:2]] = 1
    mask = kept[labels]
    density = ndimage.correlate(mask, BOX, mode="constant", origin=-2) * mask / 16
    y, x = np.nonzero(density >= 0.25)
    spikes = np.zeros((12, *image.shape), bool)
    spikes[((1 - density[y, x]) * 11).astype(int), y, x] = True
    return spikes


def images():
    X = load(DATA / "mnist").X[:10_000]
    encoder = ClusterTriggered2D().fit(X)
    assert np.array_equal(encoder.transform(X), [scipy_encoder(image) for image in X])
    theirs = microseconds(lambda: each(scipy_encoder, X), len(X))
    header("10,000 MNIST images", "SciPy, image by image (µs each)", "ours", "ratio")
    for name in ("transform", "fit_transform"):
        ours = microseconds(lambda name=name: getattr(encoder, name)(X), len(X))
        row(name, f"{theirs:.0f}", f"{ours:.2f}", f"{theirs / ours:.1f}")


def events():
    X, sensor = list(load(DATA / "nmnist").X[:1100]), (34, 34, 2)
    to_frame = ToFrame(sensor, n_time_bins=32)
    theirs = microseconds(lambda: each(to_frame, X), len(X))
    header("N-MNIST events in memory to 32 bins", "ToFrame alone (µs each)", "ours, gated", "ratio")
    full, small = (ClusterTriggered3D(sensor_size=sensor, size=size) for size in (None, 28))
    for name, call in (
        ("34x34", lambda: full.fit_transform(X)),
        ("scaled to 28x28", lambda: small.fit_transform(X)),
        ("34x34, one call a recording, as in Compose", lambda: each(full, X)),
    ):
        ours = microseconds(call, len(X))
        row(name, f"{theirs:.0f}", f"{ours:.1f}", f"{theirs / ours:.1f}")


def moving_bar(seconds):
    """Chunks of 10 ms from a 1280x720 sensor: 5 million events a second, a fifth of them noise."""
    rng, count = np.random.default_rng(0), 50_000
    for start in range(0, seconds * 10**6, 10**4):
        chunk = np.empty(count, EVENT)
        chunk["t"] = np.sort(rng.integers(start, start + 10**4, count))
        bar = (chunk["t"] // 1000 + rng.integers(40, size=count)) % 1280
        chunk["x"] = np.where(rng.random(count) < 0.8, bar, rng.integers(1280, size=count))
        chunk["y"], chunk["p"] = rng.integers(720, size=count), rng.integers(2, size=count)
        yield chunk


def stream(seconds):
    encoder = ClusterTriggered3D(window=100 * ms, sensor_size=(1280, 720))
    assert sum(window.totals()[0] for window in encoder.stream(moving_bar(seconds)))
    return 0


def repeated(count):
    """The recordings at hand, read from their files again and again."""
    recordings = load(DATA / "nmnist").X
    X = recordings[np.arange(count) % len(recordings)]
    return ClusterTriggered3D().fit_transform(X).packed.nbytes / 2**20


def measure(job, size):
    job(1)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, started = megabytes("VmRSS"), time.process_time()
    packed = job(size)
    seconds = time.process_time() - started
    return f"{seconds:.1f}", f"{packed:.0f}", f"{megabytes('VmHWM') - before - packed:.0f}"


def memory():
    header("job", "CPU seconds", "spikes kept (MiB)", "peak beyond them (MiB)")
    for name, job, size in (
        ("1280x720 stream, 1 s, 5 million events", stream, 1),
        ("1280x720 stream, 10 s, 50 million events", stream, 10),
        ("7,000 N-MNIST recordings from their files", repeated, 7000),
        ("70,000 N-MNIST recordings from their files", repeated, 70_000),
    ):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            row(name, *pool.submit(measure, job, size).result())


if __name__ == "__main__":
    run_sections(__doc__, images, events, memory)
