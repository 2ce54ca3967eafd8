"""Peak memory of fit and predict beyond the packed input, each size in a process of its own."""

import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from tables import header, row, run_sections

from spikewright.encoders import SpikeTrains
from spikewright.learning import STDP
from spikewright.simulations import SpikingClassifier


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(samples):
    rng, X, y = (
        np.random.default_rng(0),
        SpikeTrains.zeros((samples, 16, 28, 28)),
        np.arange(samples) % 10,
    )
    for sample in X.packed:
        sample[:] = np.packbits(rng.random(16 * 784) < 0.07)
    model = SpikingClassifier(rule=STDP(), epochs=1, random_state=0).fit(X[:50], y[:50])
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    model.fit(X, y).predict(X)
    return X.packed.nbytes / 2**20, megabytes("VmHWM") - before


def peak():
    header("samples of MNIST's size", "packed input (MiB)", "peak beyond it (MiB)")
    for samples in (6000, 60000, 120000):
        with ProcessPoolExecutor(1) as pool:
            row(f"{samples:,}", *(f"{each:.0f}" for each in pool.submit(measure, samples).result()))


if __name__ == "__main__":
    run_sections(__doc__, peak)
