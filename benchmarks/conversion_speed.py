"""Classifying Sign Language MNIST's test set with the converted VGG-9, on one core.

Each side converts the same ANN, and runs for the fewest steps that come within 0.3 points of it.
Stock Brian2 runs our network on the first samples, and is charged only for the loop in its binary.
Set PEER_PYTHON if torch and spikingjelly are in another environment.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice
from conv import KEEP_MEMORY
from conversion import SEED, percent, task, trained
from tables import header, row, run_sections

from spikewright.simulations import ConvertedClassifier
from spikewright.simulations.assembly import private_device

STOCK_SAMPLES, EARLY_EXIT = 200, 200


def stock(model, X):
    device = CPPStandaloneDevice()
    with tempfile.TemporaryDirectory() as folder, private_device(device, "float32"):
        made = model.to_brian(X[:STOCK_SAMPLES])
        made.network.remove(made.monitors.values())
        made.network.run(made.duration, namespace={})
        device.build(directory=folder, with_output=False)
        return device._last_run_time / STOCK_SAMPLES


def spikingjelly(ann, train, test, classes, goal):
    layers = [
        (each.connectivity.kind, each.weights.tolist(), getattr(each.bias, "tolist", list)())
        for each in ann.layers
    ]
    images = [np.moveaxis(ann.inputs(X), -1, 1).copy() for X in (train.X[::100], test.X)]
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "layers").write_bytes(pickle.dumps(layers))
        np.savez(Path(name) / "data.npz", *images, np.searchsorted(classes, test.y))
        command = [
            os.environ.get("PEER_PYTHON", sys.executable),
            Path(__file__).with_name("conversion_peer.py"),
            name,
            str(goal),
        ]
        return json.loads(subprocess.check_output(command, env=os.environ | KEEP_MEMORY))


def speed():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    train, test, epochs = task("alphabet")
    ann = trained("alphabet", "vgg9", train, epochs)
    model = ConvertedClassifier(ann, 32, random_state=SEED).fit(train.X, train.y)
    result = model.evaluate(test.X, test.y)
    goal, curve = result.ann_accuracy - 0.003, result.curve
    steps = curve.first + int(np.argmax(np.array(curve.accuracies) >= goal))

    def ours(**settings):
        model.set_params(**settings)
        seconds = min(timeit.repeat(lambda: model.predict(test.X), number=1, repeat=2))
        return model.score(test.X, test.y), seconds / len(test.y)

    rows = {"ours, early exit": ("up to 64", *ours(steps=64, early_exit=EARLY_EXIT))}
    rows["ours"] = (steps, *ours(steps=steps, early_exit=None))
    rows["SpikingJelly"] = spikingjelly(ann, train, test, model.classes_, goal)
    os.sched_setaffinity(0, cores)  # for the compiler; the binary has one thread
    rows["stock cpp_standalone"] = (steps, rows["ours"][1], stock(model, test.X))
    header("converted VGG-9", "steps", "accuracy", "ms a sample", "this / ours")
    for name, (steps, accuracy, seconds) in rows.items():
        row(
            name,
            steps,
            percent(accuracy),
            f"{1e3 * seconds:.2f}",
            f"{seconds / rows['ours'][2]:.1f}",
        )


if __name__ == "__main__":
    run_sections(__doc__, speed)
