import jax
import numpy as np
import pytest
from brian2 import ms, mV, nS, pF

from spikewright.datasets import patterns
from spikewright.encoders import SpikeTrains
from spikewright.learning import Backprop, DivergenceError
from spikewright.learning.jax_network import Graph, numbers_of
from spikewright.models import (
    LIF,
    STIMULUS,
    Convolution,
    Dense,
    Layer,
    LevyBaxter,
    MetaNeuron,
    Network,
    Neuron,
    Perceptron,
    Pooling,
    Projection,
    Sparse,
)
from spikewright.simulations import Simulator, SpikingClassifier

ADAPTIVE = Neuron(
    """
    dv/dt = (g*(0*mV - v) + leak*(rest - v) - w)/C : volt (unless refractory)
    dg/dt = -g/(3*ms) : siemens
    dw/dt = -w/(40*ms) : amp
    """,
    "v > -50*mV",
    "v = rest; w += 20*pA",
    input="g",
    parameters={"leak": 10 * nS, "rest": -70 * mV, "C": 100 * pF},
    initial={"v": "rest"},
    refractory=2 * ms,
    method="rk2",
    weight=12 * nS,
)
CLAMPED_INPUT = Neuron(
    "dv/dt = -v/(5*ms) : 1 (unless refractory)",
    "v > 1",
    "v = 0",
    input="v",
    refractory=3 * ms,
    method="exact",
)
MODELS = [
    LIF(),
    LIF(refractory=3 * ms, adaptation=0.1, bias=0.2),
    Perceptron(bias=0.1),
    *map(MetaNeuron, ("relu", "sigmoid", "step")),
    ADAPTIVE,
    CLAMPED_INPUT,
]


def in_jax(network, spikes):
    with jax.enable_x64():
        graph = Graph.derive(network, spikes.steps)
        result = graph.simulate(numbers_of(network), spikes.packed, jax.random.key(0))
        return {name: np.swapaxes(np.asarray(each), 0, 1) for name, each in result.items()}


@pytest.mark.parametrize("model", MODELS)
def test_the_gradient_step_fires_as_brian2_does(model):
    rng, neuron = np.random.default_rng(0), model.define()
    loops = Sparse(np.sort(rng.integers(10, size=30)), rng.integers(10, size=30))
    shift = {"threshold_shift": rng.uniform(-0.2, 0.2, 10)}
    network = Network(
        (6, 6, 1),
        [
            Layer("a", (4, 4, 3), neuron),
            Layer("b", (2, 2, 3), neuron),
            Layer("c", (10,), neuron, shift),
        ],
        [
            Projection(STIMULUS, "a", Convolution(3), rng.random((3, 3, 1, 3)), 0.7),
            Projection("a", "b", Pooling(2), rng.uniform(0.5, 1, 3)),
            Projection("b", "c", Dense(), rng.random((12, 10)), 0.6, delay=2),
            Projection("c", "c", loops, rng.random(30), 0.2),
        ],
    )
    spikes = SpikeTrains(rng.random((4, 30, 6, 6)) < 0.25)
    expected = Simulator(network, dtype="float64").run(spikes, np.arange(4), "abc").spikes
    derived = in_jax(network, spikes)
    for name in "abc":
        assert 0.01 < expected[name].rate() < 0.9
        np.testing.assert_array_equal(derived[name], expected[name])


def test_unreliable_synapses_keep_their_firing_rate():
    neuron = LevyBaxter(0.5).define()
    link = Projection(STIMULUS, "a", Dense(), np.ones((20, 50)), 0.19, synapse=neuron.synapse)
    network, spikes = (
        Network((20,), [Layer("a", (50,), neuron)], [link]),
        SpikeTrains(np.ones((9, 50, 20))),
    )
    expected = Simulator(network).run(spikes, np.arange(9), "a").spikes["a"].rate()
    assert in_jax(network, spikes)["a"].mean() == pytest.approx(expected, abs=0.03)


def test_backprop_trains_own_equations_and_their_parameters():
    X, y = patterns(classes=3, samples=400, channels=24, steps=32, random_state=0)
    neuron = Neuron(**ADAPTIVE.get_params(deep=False) | {"learnable": ("leak",)})
    model = SpikingClassifier(neuron, Backprop(), size=30, random_state=0).fit(X[:300], y[:300])
    result = model.evaluate(X[300:], y[300:], train=(X[:300], y[:300]))
    assert 1 - result.accuracy < (1 - result.controls["untrained"]) / 2
    leaks = [layer.neuron.constants["leak"] for layer in model.network_.layers]
    assert leaks[0] == neuron.constants["leak"] == 10 * nS != leaks[1]
    assert 1 * nS < leaks[1] < 100 * nS


def test_early_stopping(bits):
    rule = Backprop(rate=0, patience=2)
    history = SpikingClassifier(rule=rule, size=16, epochs=50, random_state=0).fit(*bits).history_
    assert len(history["validation_loss"]) == 3


def test_a_diverging_loss_is_named(bits):
    with pytest.raises(DivergenceError, match=r"Backprop's loss.*MetaNeuron"):
        SpikingClassifier(MetaNeuron(), Backprop(rate=1e30), size=16, random_state=0).fit(*bits)
