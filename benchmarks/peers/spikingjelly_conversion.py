"""SpikingJelly's conversion of an ANN, run for the fewest steps that reach an accuracy.

It gets a threshold for each channel, a half-threshold start, the better of two percentiles and of
several batch sizes, and computes the first convolution once a sample.
"""

import copy
from functools import partial

import torch
from harness import THREADS, timed
from spikingjelly.activation_based import ann2snn, functional
from torch import nn

torch.set_num_threads(THREADS)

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
    classes = []
    for each in images.split(batch):
        current = first(each)
        classes.append(sum(network(current) for _ in range(steps)).argmax(1))
        functional.reset_net(network)
    return torch.cat(classes)


@torch.no_grad()
def predict(layers, calibration, images, labels, goal):
    calibration, images, labels = map(torch.tensor, (calibration, images, labels))

    def score(classes):
        return float((classes == labels).float().mean())

    found = []
    for mode in ("99.9%", "99%"):
        first, rest = build(layers)
        recipe = ann2snn.RateCodingRecipe(
            [(first(calibration), None)], mode, channel_wise=True, half_threshold=True
        )
        network = ann2snn.Converter(recipe).convert(rest)
        for steps, classes in enumerate(advance(first, network, images, 256), 1):
            if score(classes) >= goal or (found and steps >= found[0][1]):
                break
        found.append((score(classes) < goal, steps, partial(classify, first, network)))
    _, steps, run = min(found, key=lambda each: each[:2])
    batch = min(
        (16, 32, 64, 128, 256),
        key=lambda size: timed(partial(run, images[:512], size, 4), repeat=1).seconds,
    )
    return timed(partial(run, images, batch, steps), len(images), repeat=1, work=score)
