"""Converting VGG-9, and classifying Sign Language MNIST's test set with it.

Each side converts the same ANN, and runs for the fewest steps that come within 0.3 points of it.
Stock Brian2 runs our network on the first samples. The first run trains the ANN, and keeps it.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import stock
from conversion import SEED, task, trained
from harness import QUICK, THREADS, Row, attempt, peer, sized, timed
from machine import share

from spikewright.simulations import ConvertedClassifier

ALL_CORES = True

STOCK_SAMPLES, EARLY_EXIT = 200, 200


def standalone(model, X):
    """Its work is the last hidden layer's spikes, as a multiple of ours."""
    X, hidden = X[:STOCK_SAMPLES], model.network_.layers[-2].name
    timing = stock.standalone(partial(model.to_brian, X), [hidden], len(X))
    timing.work /= model.simulate(X, layers=[hidden])[hidden].totals().sum()
    return timing


def spikingjelly(ann, train, test, classes, goal):
    layers = [(each.connectivity.kind, each.weights, each.bias) for each in ann.layers]
    images = [np.moveaxis(ann.inputs(X), -1, 1).copy() for X in (train.X[::100], test.X)]
    labels = np.searchsorted(classes, test.y)
    return peer("spikingjelly_conversion.predict", layers, *images, labels, goal)


def rows():
    train, test, epochs = task("alphabet")
    ann, test = (
        trained("alphabet", "vgg9", train, epochs),
        test.subset(np.arange(len(test.y))[: sized(None, 64)]),
    )
    model = ConvertedClassifier(ann, 32, n_jobs=THREADS, random_state=SEED)
    converting = timed(partial(model.fit, train.X, train.y), repeat=1)
    if THREADS == 1:
        yield Row("converting VGG-9, in a fresh process", converting)
    result = model.evaluate(test.X, test.y)
    goal, curve = result.ann_accuracy - 0.003, result.curve
    steps = curve.first + int(np.argmax(np.array(curve.accuracies) >= goal))

    def ours(**settings):
        model.set_params(**settings).predict(test.X[:1])
        call = partial(model.predict, test.X)
        return timed(call, len(test.y), 2, work=lambda classes: np.mean(classes == test.y))

    early, fixed = ours(steps=64, early_exit=EARLY_EXIT), ours(steps=steps, early_exit=None)
    peers = {"SpikingJelly": spikingjelly(ann, train, test, model.classes_, goal)}
    limit = share(fixed.seconds, result.synaptic_operations * steps / 32)
    workload = f"VGG-9, {len(test.y):,} images"
    yield Row(workload, fixed, peers, "sample", "accuracy", 0.003, limit, f"{steps} steps")
    yield Row(f"{workload}, early exit", early, per="sample", check="accuracy")
    if THREADS == 1 and not QUICK:
        peers = {"standalone": attempt(standalone, model, test.X)}
        ours = replace(fixed, work=1)
        yield Row("VGG-9, our network in stock Brian2", ours, peers, "sample", "spikes")
