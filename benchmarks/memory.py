"""The memory of one epoch of STDP, the readout's fit and a prediction, beyond the packed input."""

import numpy as np
from harness import Row, sized, timed

from spikewright.encoders import SpikeTrains
from spikewright.learning import STDP
from spikewright.simulations import SpikingClassifier


def measure(samples):
    rng, y = np.random.default_rng(0), np.arange(samples) % 10
    X = SpikeTrains.zeros((samples, 16, 28, 28))
    for sample in X.packed:
        sample[:] = np.packbits(rng.random(16 * 784) < 0.07)
    model = SpikingClassifier(rule=STDP(), epochs=1, random_state=0).fit(X[:50], y[:50])
    ours = timed(lambda: model.fit(X, y).predict(X), repeat=1)
    note = f"the input takes {X.packed.nbytes / 2**20:.0f} MiB"
    return Row(f"`fit` and `predict`, {samples:,} samples of MNIST's size", ours, note=note)


def rows():
    yield from map(measure, sized((6000, 60_000, 120_000), (200,)))
