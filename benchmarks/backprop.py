"""A training step of Backprop against snnTorch's, on one core.

Both train two dense layers of LIF neurons with synaptic currents and a learnable time constant.
Set PEER_PYTHON if torch and snntorch are in another environment.
"""

import os
import subprocess
import sys
import timeit
from pathlib import Path

import numpy as np
from tables import header, row, run_sections

from spikewright.encoders import SpikeTrains
from spikewright.learning import Backprop
from spikewright.simulations import SpikingClassifier


def ours(size, steps, batch):
    from spikewright.learning.descent import Descent  # JAX counts its cores when it starts

    X = SpikeTrains(np.random.default_rng(0).random((batch, steps, size)) < 0.2)
    y = np.arange(batch) % 2
    network = SpikingClassifier(rule=Backprop(), size=size, epochs=0).fit(X, y).network_
    descent = Descent(network, steps, goal=0.15, learn_neurons=True, seed=0)
    times = timeit.repeat(lambda: float(descent.step(X, y, 0.01)), number=10, repeat=6)
    return min(times) / 10 / batch * 1e3


def dense():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    peer = [
        os.environ.get("PEER_PYTHON", sys.executable),
        Path(__file__).with_name("backprop_snntorch.py"),
    ]
    header("neurons", "steps", "batch", "snnTorch (ms a sample)", "ours", "ratio")
    for case in ((16, 64, 32), (128, 16, 32), (128, 64, 32), (1024, 16, 32)):
        theirs, own = float(subprocess.check_output([*peer, *map(str, case)])), ours(*case)
        row(*case, f"{theirs:.3f}", f"{own:.3f}", f"{theirs / own:.1f}")


if __name__ == "__main__":
    run_sections(__doc__, dense)
