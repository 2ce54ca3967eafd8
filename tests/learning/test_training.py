"""Whole fits: every model with every rule, and that learning beats the untrained network."""

import numpy as np
import pytest
from brian2 import ms

from spikewright.datasets import load, patterns
from spikewright.learning import BAL, SDSP, STDP, Backprop, RewardSTDP, Tempotron
from spikewright.models import (
    LIF,
    Competitive,
    Convolutional,
    Feedforward,
    Hybrid,
    LevyBaxter,
    MetaNeuron,
    Neuron,
    Perceptron,
)
from spikewright.simulations import SpikingClassifier, preset
from spikewright.simulations.evaluation import untrained


@pytest.fixture(scope="module")
def markov():
    return load("markov", samples=2300).split(500)


@pytest.fixture(scope="module")
def timed():
    return load("patterns", samples=1500, random_state=7).split(300)


def evaluate(model, train, test):
    return model.fit(train.X, train.y).evaluate(test.X, test.y, train=(train.X, train.y))


@pytest.mark.parametrize("rule", [STDP(), SDSP(), Tempotron(), RewardSTDP(), BAL(), Backprop()])
@pytest.mark.parametrize("neuron", [LIF(), LevyBaxter(), Perceptron(), MetaNeuron(), Hybrid()])
def test_every_model_with_every_rule(markov, neuron, rule):
    train, test = markov
    model = SpikingClassifier(neuron, rule, size=16, random_state=42).fit(train.X, train.y)
    assert model.score(test.X, test.y) >= 0.95
    start = untrained(model).fit(train.X, train.y).network_.projections
    changed = [
        np.abs(a.weights - b.weights).sum() > 0.01 * np.abs(b.weights).sum()
        for a, b in zip(model.network_.projections, start, strict=True)
    ]
    assert changed == [False, rule.trains == "all", True]


@pytest.mark.parametrize("rule", [Tempotron(), RewardSTDP(), BAL(), Backprop(), "patterns-sdsp"])
def test_supervised_rules_halve_the_error_on_timing(timed, rule):
    model = preset(rule) if isinstance(rule, str) else SpikingClassifier(rule=rule)
    result = evaluate(model.set_params(epochs=5, random_state=7), *timed)
    assert result.controls["count"] < 0.2
    assert 1 - result.accuracy < (1 - result.controls["untrained"]) / 2


@pytest.mark.parametrize("readout", ["count", "first-spike", "peak", "vote", "ridge"])
def test_other_readouts(timed, readout):
    train, test = timed
    model = SpikingClassifier(rule=Tempotron(), epochs=3, readout=readout, random_state=7)
    assert model.fit(train.X, train.y).score(test.X, test.y) > 0.9


def test_bal_never_reads_a_label_that_it_did_not_ask_for():
    X, y = patterns(classes=3, samples=150, channels=16, random_state=0)
    model = SpikingClassifier(rule=BAL(budget=0.2, rounds=3), size=16, epochs=2, random_state=0)
    scores, asked = model.fit(X, y).decision_function(X), model.history_["labelled"]
    assert len(set(asked)) == 30
    scrambled = np.where(np.isin(np.arange(150), asked), y, (y + 1) % 3)
    np.testing.assert_array_equal(model.fit(X, scrambled).decision_function(X), scores)
    assert model.set_params(rule__strategy="random").fit(X, y).history_["labelled"] != asked


@pytest.mark.parametrize("architecture", [Competitive(3), Feedforward(inhibition=3)])
def test_lateral_inhibition_thins_the_response(markov, architecture):
    train, _ = markov
    model = SpikingClassifier(size=16, architecture=architecture, random_state=0)
    inhibited = model.fit(train.X, train.y).simulate(train.X)["output"].rate()
    model.network_.projections[-1].gain = 0
    assert model.simulate(train.X)["output"].rate() > 1.5 * inhibited


def test_a_reservoir_with_ridge(timed):
    result = evaluate(preset("patterns-reservoir").set_params(random_state=0), *timed)
    assert result.accuracy > 0.9


def test_convolutional_stdp_finds_the_orientation_of_bars():
    rng, images = np.random.default_rng(0), np.zeros((600, 10, 10))
    images[np.arange(600), :, rng.integers(10, size=600)] = 200
    rule, architecture = STDP(3e-5, depression=0, tau=4 * ms), Convolutional(4, 3, 2, inhibition=1)
    model = SpikingClassifier(rule=rule, architecture=architecture, readout="ridge", random_state=0)
    kernels = model.fit(images, np.arange(600) % 2).network_.projections[1].weights[:, :, 0]
    upright = kernels.std(axis=0).mean(axis=0) < 0.05 * kernels.std(axis=1).mean(axis=0)
    assert upright.sum() >= 2


def test_competing_neurons_learn_digits(mnist_folder):
    train, test = load(mnist_folder).split()
    model = preset("mnist-competitive").set_params(epochs=1, random_state=0)
    result = evaluate(model, train.subset(np.arange(10000)), test.subset(np.arange(2000)))
    assert result.accuracy > max(0.75, result.controls["untrained"] + 0.2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rule": BAL(STDP())}, "BAL.rule must be a supervised local rule"),
        ({"rule": BAL(budget=0.001)}, "too few for 2 classes"),
        ({"rule": Tempotron(), "size": (8, 1)}, "too few for 2 populations"),
        ({"rule": SDSP(up=(5, 3))}, r"SDSP.up must be a pair"),
        ({"rule": STDP(tau=20)}, "STDP.tau must be a time"),
        ({"rule": STDP(), "architecture": Convolutional()}, "needs images"),
        (
            {"rule": Tempotron(), "neuron": Neuron("v : 1", "v*v > 1", "v = 0", input="v")},
            "in the form 'variable > expression'",
        ),
    ],
)
def test_settings_that_do_not_fit(bits, settings, message):
    with pytest.raises(ValueError, match=message):
        SpikingClassifier(**{"size": 16} | settings).fit(*bits)
