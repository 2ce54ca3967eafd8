"""The accuracies in docs/results.md that no study gives, in percent, and the untrained in brackets.

Runs on synthetic tasks train on 1,800 samples, test on 1,000, and average the seeds 42 to 44.
The MNIST section reads the folder mnist/ in SPIKEWRIGHT_DATA.
"""

import os
from pathlib import Path

import numpy as np
from brian2 import ms
from sklearn.base import clone
from tables import header, row, run_sections

from spikewright.datasets import load
from spikewright.encoders import SpikeTrains
from spikewright.learning import BAL, SDSP, STDP, Backprop, RewardSTDP, Tempotron
from spikewright.models import (
    LIF,
    STIMULUS,
    Dense,
    Layer,
    LevyBaxter,
    MetaNeuron,
    Network,
    OneToOne,
    Perceptron,
    Projection,
)
from spikewright.simulations import SpikingClassifier, preset
from spikewright.simulations.presets import PRESETS

SEEDS = (42, 43, 44)
SOURCES = ("bernoulli", "markov", "poisson")
NEURONS = (LIF(), LevyBaxter(), Perceptron(), MetaNeuron())
RULES = (SDSP(), Tempotron(), RewardSTDP(), BAL(), Backprop())


def name(estimator):
    return type(estimator).__name__


def result(model, train, test, seed):
    model = clone(model).set_params(random_state=seed).fit(train.X, train.y)
    return model.evaluate(test.X, test.y, train=(train.X, train.y))


def results(model, task, seeds=SEEDS):
    splits = {seed: load(task, samples=2800, random_state=seed).split(1000) for seed in seeds}
    return [result(model, *split, seed) for seed, split in splits.items()]


def percent(runs, control=None):
    return (
        f"{100 * np.mean([run.controls[control] if control else run.accuracy for run in runs]):.1f}"
    )


def cell(runs):
    return f"{percent(runs)} ({percent(runs, 'untrained')})"


def controls():
    header("task", "readout on the input", "input spike count", "Bayes ceiling")
    for task in (*SOURCES, "markov-matched", "patterns"):
        runs, ceiling = results(SpikingClassifier(), task), load(task).ceiling
        row(
            task,
            percent(runs, "input"),
            percent(runs, "count"),
            f"{100 * ceiling:.1f}" if ceiling else "",
        )


def timing():
    header("`patterns`", *map(name, NEURONS))
    for rule in RULES:
        row(
            name(rule),
            *(cell(results(SpikingClassifier(each, rule), "patterns")) for each in NEURONS),
        )
    neurons = (*NEURONS[:3], MetaNeuron(tau_s=3 * ms))
    models = (preset("patterns-sdsp").set_params(neuron=each) for each in neurons)
    row("`patterns-sdsp`", *(cell(results(model, "patterns")) for model in models))
    header("task", "settings", "accuracy")
    row(
        "markov-matched",
        "Backprop",
        cell(results(SpikingClassifier(rule=Backprop()), "markov-matched")),
    )
    for task, key in (("markov-matched", "matched-backprop"), ("patterns", "patterns-reservoir")):
        row(task, f"`{key}`", cell(results(preset(key), task)))


def mnist_data():
    return load(Path(os.environ["SPIKEWRIGHT_DATA"]) / "mnist")


def mnist():
    header(
        "preset, seed 42",
        "accuracy",
        "95% interval",
        "untrained",
        "readout on the input",
        "spike count",
    )
    tasks = {
        "defaults with STDP, 0 against 1": (
            SpikingClassifier(rule=STDP()),
            mnist_data().select([0, 1]),
        )
    }
    tasks |= {f"`{key}`": (preset(key), mnist_data()) for key in PRESETS if key.startswith("mnist")}
    for label, (model, data) in tasks.items():
        run = result(model, *data.split(), SEEDS[0])
        interval = "{:.1f} to {:.1f}".format(*(100 * end for end in run.interval))
        others = (percent([run], control) for control in ("untrained", "input", "count"))
        row(label, f"{100 * run.accuracy:.2f}", interval, *others)


def labels():
    rules = RewardSTDP(), BAL(), BAL(strategy="random")
    header("task", "all labels", "a third, by BAL", "a third, at random")
    row("patterns", *(cell(results(SpikingClassifier(rule=rule), "patterns")) for rule in rules))
    train, test = mnist_data().split()
    train = train.subset(np.arange(12000))
    models = (preset("mnist-reward").set_params(rule=rule) for rule in rules)
    runs = ([result(model, train, test, seed) for seed in SEEDS] for model in models)
    row("MNIST's first 12,000, `mnist-reward`", *map(cell, runs))


def tempotron_errors(load_, seed, synapses=250, steps=250, epochs=1500):
    """Train one neuron on patterns in which each input fires once, and count its errors."""
    rng, count = np.random.default_rng(seed), round(load_ * synapses)
    X = SpikeTrains(rng.integers(steps, size=(count, 1, synapses)) == np.arange(steps)[:, None])
    y = rng.integers(2, size=count)
    layers = [
        Layer("input", (synapses,), Perceptron().define()),
        Layer("output", (2,), LIF(tau=5 * ms, tau_s=1.25 * ms).define()),
    ]
    projections = [
        Projection(STIMULUS, "input", OneToOne(), np.ones(synapses)),
        Projection("input", "output", Dense(), rng.normal(size=(synapses, 2)), 0.1, plastic=True),
    ]
    network = Network((synapses,), layers, projections)
    model = SpikingClassifier(
        rule=Tempotron(0.3, margin=0), epochs=epochs, architecture=network, random_state=seed
    )
    fired = model.fit(X, y).simulate(X, layers=["output"])["output"].counts() > 0
    return int(np.sum(fired[:, 1] != y)), count


def capacity():
    header("patterns a synapse", *(f"errors, seed {seed}" for seed in SEEDS))
    row(2.4, *("{} of {}".format(*tempotron_errors(2.4, seed)) for seed in SEEDS))


if __name__ == "__main__":
    run_sections(__doc__, controls, timing, mnist, labels, capacity)
