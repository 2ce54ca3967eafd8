"""Training the network of the encoding paper: Backprop against snnTorch and SpikingJelly.

All train the same layers, from the same weights, with AdamW on the same batch of 128. Our time
depends on the spikes, so our network first learns for a while, and the last case has input at every
place.
"""

import numpy as np
from harness import QUICK, Row, data_folder, peer, sized, timed, wanted

from spikewright.datasets import load
from spikewright.encoders import ClusterTriggered2D, ClusterTriggered3D, SpikeTrains
from spikewright.learning.descent import Descent, Recipe
from spikewright.simulations import preset

ALL_CORES = True

BATCH, SAMPLES = sized((128, 1000), (32, 128))
CASES = {
    "MNIST": ("mnist", ClusterTriggered2D()),
    "N-MNIST, 9 bins": ("nmnist_frames", preset("cte-nmnist").encoder),
    "N-MNIST, as in the paper": ("nmnist", ClusterTriggered3D(size=28)),
    "noise, 10% of voxels": (None, None),
}


def encoded(folder, encoder):
    if folder is None:
        noise = np.random.default_rng(0).random((SAMPLES, 12, 28, 28)) < 0.1
        return SpikeTrains(noise), np.arange(SAMPLES) % 10
    train, _ = load(data_folder(folder)).split()
    some = train.subset(np.arange(SAMPLES))
    return encoder.fit_transform(some.X), np.unique(some.y, return_inverse=True)[1]


def measure(name, X, y):
    model = preset("cte-mnist").set_params(encoder=None, size=(128, 10), epochs=2, random_state=0)
    rule, X, y = model.fit(X, y).rule, X[:BATCH], y[:BATCH]
    fired = model.simulate(X, layers=["output"])["output"].totals().sum()
    weights = [each.gain * each.weights for each in model.network_.projections[1:]]
    recipe = Recipe(**{name: getattr(rule, name) for name in vars(Recipe())})
    descent = Descent(model.network_, X.steps, rule.goal, False, 0, recipe)
    ours = timed(lambda: float(descent.step(X, y, 0.0015)), BATCH, 5, work=lambda _: fired)
    spikes = np.asarray(X).reshape(BATCH, X.steps, -1, *X.shape[-2:])
    peers = {
        library: peer("torch_conv.train", library, weights, spikes, y)
        for library in ("snnTorch", "SpikingJelly")
    }
    note = f"{'x'.join(map(str, X.shape[1:]))}, {X.totals().mean():,.0f} input spikes"
    return Row(name, ours, peers, "sample", "spikes", note=note)


def rows():
    for name in filter(wanted, ["MNIST"] if QUICK else CASES):
        yield measure(name, *encoded(*CASES[name]))
