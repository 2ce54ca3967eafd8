"""An update of Backprop against snnTorch's and SpikingJelly's.

All train two dense layers of LIF neurons with synaptic currents, from the same weights.
"""

import numpy as np
from harness import Row, peer, sized, timed, wanted
from machine import share
from networks import plain_layers

from spikewright.encoders import SpikeTrains
from spikewright.learning import Backprop
from spikewright.learning.descent import Descent
from spikewright.simulations import SpikingClassifier

ALL_CORES = True

BATCH = 32
CASES = ((16, 64), (128, 16), (128, 64), (300, 16), (1024, 16))


def measure(workload, size, steps):
    X = SpikeTrains(np.random.default_rng(0).random((BATCH, steps, size)) < 0.2)
    y = np.arange(BATCH) % 2
    model = SpikingClassifier(rule=Backprop(), size=size, epochs=0, random_state=0).fit(X, y)
    fired, layers = model.simulate(X), plain_layers(model.network_)[1:]
    spikes = {name: each.totals().sum() for name, each in fired.items()}
    descent = Descent(model.network_, steps, goal=0.15, learn_neurons=True, seed=0)
    ours = timed(lambda: float(descent.step(X, y, 0.01)), BATCH, 10, lambda _: spikes["output"])
    relayed = np.asarray(fired["input"])[:, 1 : steps + 1]
    peers = {
        library: peer("torch_backprop.train", library, layers, relayed, y)
        for library in ("snnTorch", "SpikingJelly")
    }
    # A spike takes a row of weights forward and a row of their gradient. The way back is dense.
    operations = 2 * (spikes["input"] + spikes["hidden"]) / BATCH * size + steps * size**2
    return Row(workload, ours, peers, "sample", "spikes", limit=share(ours.seconds, operations))


def rows():
    for size, steps in sized(CASES, [(16, 16)]):
        if wanted(workload := f"{size:,} neurons, {steps} steps, batches of {BATCH}"):
            yield measure(workload, size, steps)
