"""The stock side of study.py: a cpp_standalone build for each network, run_args for each cell.

Usage: study_stock.py FOLDER PROCESSES
"""

import json
import pickle
import sys
import tempfile
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice
from sklearn.linear_model import LogisticRegression

from spikewright.analysis import population_lzc
from spikewright.encoders import SpikeTrains
from spikewright.simulations import Simulator
from spikewright.simulations.assembly import private_device
from spikewright.simulations.backends.stock import build_brian
from spikewright.simulations.planning import plan


def run_shape(job):
    """Train for all epochs; then, with learning off, record the training and the test samples."""
    network, rules, epochs, (train, y), (test, truth) = job
    rng = np.random.default_rng(0)
    order = np.concatenate([rng.permutation(len(y)) for _ in range(epochs)])
    spikes = SpikeTrains.concatenate([train[order], train, test])
    batch = Simulator(network).batch(spikes, np.arange(len(spikes)), layers=["output"])
    plans = [plan(network, "float32", each) for each in rules]
    varied = [
        key
        for key, value in plans[0].values.items()
        if any(np.any(each.values[key] != value) for each in plans)
    ]
    device, accuracies = CPPStandaloneDevice(), []
    with tempfile.TemporaryDirectory() as folder, private_device(device, "float32"):
        model = build_brian(plans[0], batch)
        for monitor in model.monitors.values():
            monitor.active = False
        training = len(order) * model.period * network.dt
        model.network.run(training, namespace={})
        for name in {name for name, _ in plans[0].learned} & set(model.synapses):
            for part in model.synapses[name].contained_objects:
                part.active = part is model.synapses[name].pre
        for owner, name in varied:  # the sizes of the weights' steps
            model.groups[owner].variables[name].set_value(np.float32(0))
        model.monitors["output"].active = True
        model.network.run(model.duration - training, namespace={})
        device.build(directory=folder, run=False, with_output=False)
        for each in plans:
            numbers = {
                getattr(model.groups[owner], name): each.values[owner, name]
                for owner, name in varied
            }
            device.run(run_args=numbers, with_output=False)
            features = population_lzc(
                model.spikes("output")[len(order) :], network.layers[-1].populations
            )
            features /= features[: len(y)].std(axis=0) + 1e-9
            readout = LogisticRegression(max_iter=1000).fit(features[: len(y)], y)
            accuracies.append(readout.score(features[len(y) :], truth))
    return accuracies


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with Pool(int(sys.argv[2])) as pool:
        results = pool.map(run_shape, pickle.loads((folder / "jobs").read_bytes()), chunksize=1)
    (folder / "accuracies").write_text(json.dumps(results))
