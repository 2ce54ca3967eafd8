"""Each encoder's speed, and the cluster-triggered ones against SciPy and tonic."""

from collections import deque
from functools import partial

import numpy as np
from brian2 import ms
from harness import Row, attempt, data_folder, peer, sized, timed
from scipy import ndimage

from spikewright.datasets import load
from spikewright.encoders import ENCODERS, ClusterTriggered2D, ClusterTriggered3D
from spikewright.encoders.recordings import EVENT

LEVELS, EIGHT, BOX = np.arange(256), np.ones((3, 3)), np.ones((4, 4), np.uint8)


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


def spike_count(spikes):
    return spikes.totals().sum()


def images():
    X = load(data_folder("mnist")).X[: sized(10_000, 100)]
    encoder = ClusterTriggered2D().fit(X)
    theirs = attempt(
        timed, lambda: [scipy_encoder(each) for each in X], len(X), 2, np.count_nonzero
    )
    for name in ("transform", "fit_transform"):
        ours = timed(partial(getattr(encoder, name), X), len(X), work=spike_count)
        workload = f"cte-2d, {name}, {len(X):,} MNIST images"
        yield Row(workload, ours, {"SciPy": theirs}, "image", "spikes", tolerance=0)
    bits = load("markov", samples=len(X)).X
    for data, unit, samples, names in (
        ("MNIST images", "image", X, ("rate", "poisson", "ttfs", "population", "dog")),
        ("sequences of 1,024 bits", "sequence", bits, ("window", "folded")),
    ):
        for name in names:
            ours = timed(partial(ENCODERS[name]().fit_transform, samples), len(X), repeat=2)
            yield Row(f"{name}, {len(X):,} {data}", ours, per=unit)


def events():
    """tonic only bins the events. Ours also gates them, which the check of the bins leaves out."""
    X, sensor = list(load(data_folder("nmnist")).X[: sized(1100, 20)]), (34, 34, 2)
    filled = spike_count(ClusterTriggered3D(sensor_size=sensor, threshold=0).fit_transform(X))
    theirs = peer("tonic_events.to_frames", X, sensor, 32)
    full, small = (ClusterTriggered3D(sensor_size=sensor, size=size) for size in (None, 28))
    for name, call in (
        ("34x34", lambda: full.fit_transform(X)),
        ("scaled to 28x28", lambda: small.fit_transform(X)),
        ("one call a recording, as in Compose", lambda: deque(map(full, X), maxlen=0)),
    ):
        ours = timed(call, len(X), work=lambda _: filled)
        workload = f"cte-3d, N-MNIST in memory to 32 bins, {name}"
        yield Row(workload, ours, {"tonic": theirs}, "recording", "voxels before the gate")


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


def growth():
    """Long inputs, for their memory. The time of a stream includes making its events."""
    for seconds in sized((1, 10), (1,)):
        ours = timed(partial(stream, seconds), repeat=sized(2 if seconds == 1 else 1, 1))
        yield Row(f"cte-3d, a 1280x720 stream of {seconds} s, {5 * seconds} million events", ours)
    recordings, encoder = load(data_folder("nmnist")).X, ClusterTriggered3D()
    for count in sized((7000, 70_000), (70,)):
        X = recordings[np.arange(count) % len(recordings)]  # read from their files again and again
        ours = timed(partial(encoder.fit_transform, X), repeat=1, work=lambda s: s.packed.nbytes)
        note = f"the spikes take {ours.work / 2**20:,.0f} MiB"
        yield Row(f"cte-3d, {count:,} N-MNIST recordings from their files", ours, note=note)


def rows():
    yield from images()
    yield from events()
    yield from growth()
