"""SpikingJelly's side of conversion_speed.py. It prints its steps, accuracy and seconds a sample.

It gets a threshold for each channel, a half-threshold start, the better of two percentiles and of
several batch sizes, and computes the first convolution once a sample.
"""

import copy
import json
import pickle
import sys
import time
from pathlib import Path

import numpy as np
import torch
from spikingjelly.activation_based import ann2snn, functional
from torch import nn

MAX_STEPS = 64


def build(layers):
    modules, flat = [], False
    for kind, weights, bias in layers:
        if kind == "pooling":
            modules.append(nn.AvgPool2d(2))
            continue
        weights = torch.tensor(weights)
        if kind == "dense":  # the last map is one pixel, so the order of flattening is no matter
            modules += [] if flat else [nn.Flatten()]
            module, weights, flat = nn.Linear(*weights.shape), weights.T, True
        else:
            module, weights = (
                nn.Conv2d(*weights.shape[2:], 3, padding=1),
                weights.permute(3, 2, 0, 1),
            )
        module.weight.data, module.bias.data = weights.contiguous(), torch.tensor(bias)
        modules += [module, nn.ReLU()]
    return modules[0], nn.Sequential(*modules[1:-1]).eval()


def advance(first, network, images, batch):
    """Yield the classes after each step. Every batch keeps its own copy of the state."""
    parts = [(first(each), copy.deepcopy(network)) for each in images.split(batch)]
    totals = 0
    for _ in range(MAX_STEPS):
        totals = totals + torch.cat([own(current) for current, own in parts])
        yield totals.argmax(1)


def classify(first, network, images, batch, steps):
    started = time.perf_counter()
    for each in images.split(batch):
        current = first(each)
        sum(network(current) for _ in range(steps)).argmax(1)
        functional.reset_net(network)
    return (time.perf_counter() - started) / len(images)


torch.set_num_threads(1)
folder, goal = Path(sys.argv[1]), float(sys.argv[2])
calibration, images, labels = map(torch.from_numpy, np.load(folder / "data.npz").values())
found = []
with torch.no_grad():
    for mode in ("99.9%", "99%"):
        first, rest = build(pickle.loads((folder / "layers").read_bytes()))
        recipe = ann2snn.RateCodingRecipe(
            [(first(calibration), None)], mode, channel_wise=True, half_threshold=True
        )
        network = ann2snn.Converter(recipe).convert(rest)
        for steps, classes in enumerate(advance(first, network, images, 256), 1):
            accuracy = float((classes == labels).float().mean())
            if accuracy >= goal or (found and steps >= found[0][0]):
                break
        found.append((steps, accuracy, first, network))
    steps, accuracy, first, network = min(found, key=lambda each: (each[1] < goal, each[0]))
    batch = min(
        (16, 32, 64, 128, 256), key=lambda size: classify(first, network, images[:512], size, 4)
    )
    print(json.dumps([steps, accuracy, classify(first, network, images, batch, steps)]))
