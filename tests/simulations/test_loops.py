"""The resident library's short cuts must change no spike and no weight."""

import copy
import dataclasses

import brian2
import numpy as np
import pytest
from brian2 import ms

from spikewright.encoders import SpikeTrains
from spikewright.learning import STDP, Context, LocalRule, Plasticity
from spikewright.models import (
    LIF,
    STIMULUS,
    Dense,
    Layer,
    LevyBaxter,
    Network,
    OneToOne,
    Perceptron,
    Projection,
)
from spikewright.simulations import Simulator
from spikewright.simulations.backends import cpp
from spikewright.simulations.device.resident import generate
from spikewright.simulations.planning import plan


def fields(sources, targets, rng, signed=False):
    """Weights that are zero outside a band, which wraps round into the last, partial block."""
    distance = (np.arange(sources)[:, None] * targets // sources - np.arange(targets)) % targets
    return (distance < 5) * rng.uniform(-0.2 * signed, 0.8, distance.shape)


def three_layers(rng):
    neurons = Perceptron(), LIF(refractory=2 * ms, adaptation=0.1), LevyBaxter()
    layers = [
        Layer(name, (size,), neuron.define())
        for name, size, neuron in zip("abc", (75, 150, 128), neurons, strict=True)
    ]
    projections = [
        Projection(STIMULUS, "a", OneToOne(), np.ones(75), 1.5),
        Projection("a", "b", Dense(), fields(75, 150, rng, signed=True), 2.0),
        Projection("b", "c", Dense(), fields(150, 128, rng), 3.0, synapse=layers[2].neuron.synapse),
        Projection("a", "c", Dense(), rng.normal(0, 0.05, (75, 128))),
    ]
    return Network((75,), layers, projections)


def learn(network, backend, spikes):
    network, rules = copy.deepcopy(network), {}
    for number in (1, 2):
        projection = network.projections[number]
        projection.state["lowest"] = np.array(-1.0 * (number == 1))
        neuron = network.layer(projection.target).neuron
        context = Context(projection, spikes.steps, 1 * ms, neuron, 5, 0.1, 0.1, 1)
        rules[number] = STDP(rate=0.02).define(context)
    numbers = np.arange(len(spikes))
    outcome = Simulator(network, backend, "float64").learn(rules, spikes, numbers, numbers, "abc")
    return outcome.spikes, [each.weights for each in network.projections]


@pytest.mark.parametrize("compiler", [None, "g++ -mno-avx512f"], ids=["native", "no-avx512"])
def test_passing_over_empty_blocks_equals_brian2(compiler, monkeypatch):
    if compiler:
        if "__AVX512F__" not in cpp.compiler.fingerprint():
            pytest.skip("the native build already has no AVX-512")
        monkeypatch.setenv("CXX", compiler)
        monkeypatch.setattr(cpp, "_loaded", {})
    rng = np.random.default_rng(0)
    network = three_layers(rng)
    # A quiet sample takes the loops over lists, and a busy one those over all neurons.
    spikes = SpikeTrains(rng.random((3, 13, 75)) < np.array([0.02, 0.4, 0.1])[:, None, None])
    (ours, our_weights), (theirs, weights) = (learn(network, b, spikes) for b in ("cpp", "numpy"))
    assert ours == theirs
    assert all(trains.rate() > 0.02 for trains in ours.values())
    for learned, expected, start in zip(our_weights, weights, network.projections, strict=True):
        np.testing.assert_allclose(learned, expected, atol=1e-12)
        assert not learned[start.weights == 0].any()
    assert np.abs(our_weights[1] - network.projections[1].weights).max() > 0.01


def test_a_rule_made_from_stdp_may_grow_absent_synapses():
    class Growing(STDP):
        def define(self, context):
            return dataclasses.replace(super().define(context), on_pre="w += 0.01", sample_end=())

    neuron = Perceptron().define()
    grown = Projection("a", "b", Dense(), np.zeros((64, 64)))
    relay = Projection(STIMULUS, "a", OneToOne(), np.ones(64), 2.0)
    network = Network((64,), [Layer(name, (64,), neuron) for name in "ab"], [relay, grown])
    rule = Growing().define(Context(grown, 1, 1 * ms, neuron, 64, 0.1, 0.1, 1))
    Simulator(network).learn({1: rule}, SpikeTrains(np.ones((1, 1, 64))), *np.zeros((2, 1), int))
    np.testing.assert_allclose(grown.weights, 0.01, rtol=1e-6)


def test_a_rule_may_read_the_time_of_the_last_spike(pair):
    class Since(LocalRule):
        def define(self, context):
            return Plasticity({}, on_pre="w = (t - lastspike_post)/ms")

    learned = pair(Since(), pre=[9], post=[4], target=LIF(refractory=5 * ms), kick=3.0)
    assert learned.weights[0] == pytest.approx(5)


def test_a_weight_set_between_calls_is_seen(drive):
    weights, raster = np.zeros((20, 100), np.float32), np.ones((1, 3, 20), bool)
    assert not drive(Perceptron(), raster, weights, dtype="float32")[0].any()
    for row, column in ((0, 0), (7, 47), (19, 99)):
        weights[row, column] = 2
    fired = drive(Perceptron(), raster, weights, dtype="float32")[0].any(axis=(0, 1))
    assert np.flatnonzero(fired).tolist() == [0, 47, 99]


def test_samples_side_by_side_equal_samples_alone():
    rng, neuron = np.random.default_rng(1), LIF(refractory=2 * ms).define()
    weights = rng.normal(0.001, 0.05, (1500, 1501)).astype(np.float32)
    layers = [Layer("cell", (1501,), neuron)]
    simulator = Simulator(
        Network((1500,), layers, [Projection(STIMULUS, "cell", Dense(), weights)])
    )
    spikes, keys = SpikeTrains(rng.random((131, 5, 1500)) < 0.1), np.arange(131)
    together = simulator.run(spikes, keys, ["cell"], [("cell", "v")])
    assert together.values["cell", "sample_diverged"].shape[0] > 1
    assert 0.01 < together.spikes["cell"].rate() < 0.5
    for sample in (0, 1, 65, 66, 130):
        alone = simulator.run(spikes[sample], keys[:1], ["cell"], [("cell", "v")])
        assert alone.spikes["cell"] == together.spikes["cell"][sample]
        np.testing.assert_array_equal(
            alone.traces["cell", "v"][0], together.traces["cell", "v"][sample]
        )


def test_a_parameter_changed_in_place_is_seen():
    neuron = Perceptron().define()
    link = Projection(STIMULUS, "cell", OneToOne(), np.ones(1), gain=2.0)
    simulator = Simulator(Network((1,), [Layer("cell", (1,), neuron)], [link]))

    def fires():
        return simulator.run(SpikeTrains([[[1]]]), np.zeros(1), ["cell"]).spikes["cell"].rate() > 0

    assert fires()
    neuron.parameters["v_th"] = 3.0
    assert not fires()
    link.gain = 4.0
    assert fires()
    simulator.network.layers[0].values["v_th"] = np.array([5.0])
    assert not fires()


def test_the_callers_preferences_do_not_reach_the_library(monkeypatch):
    blueprint = plan(three_layers(np.random.default_rng(0)), "float32").blueprint
    monkeypatch.setitem(brian2.prefs, "codegen.loop_invariant_optimisations", False)
    assert "_rested(_at.step - lastspike, _lio_" in generate(blueprint)[0]
    assert not brian2.prefs.codegen.loop_invariant_optimisations
