"""What every back end must do. Those that this machine lacks are skipped.

``pytest -rP`` prints each layer's agreement with stock ``cpp_standalone``.
"""

import copy

import brian2
import numpy as np
import pytest
from brian2 import ms

from spikewright.datasets import bernoulli
from spikewright.encoders import SpikeTrains
from spikewright.learning import STDP, DivergenceError
from spikewright.models import LIF, STIMULUS, Dense, Layer, Network, Neuron, Projection
from spikewright.simulations import Simulator, SpikingClassifier
from spikewright.simulations.backends import BACKENDS, GpuBackend
from spikewright.simulations.gpu import fit_together
from spikewright.simulations.gpu.meeting import party

_references = {}


@pytest.fixture
def reference(case):
    """Return a case after its run on ``standalone``, and the outcome."""

    def run(name, dtype):
        if (name, dtype) not in _references:
            made = case(name)
            _references[name, dtype] = made, made.run("standalone", dtype)
        return _references[name, dtype]

    return run


def assert_same_learning(ours, theirs):
    for one, other in zip(ours.network.projections, theirs.network.projections, strict=True):
        np.testing.assert_allclose(one.weights, other.weights, rtol=1e-9, atol=1e-12)
        for name, state in one.state.items():
            np.testing.assert_allclose(state, other.state[name], rtol=1e-9, atol=1e-12)
    for one, other in zip(ours.network.layers, theirs.network.layers, strict=True):
        for name, values in one.values.items():
            np.testing.assert_allclose(values, other.values[name], atol=1e-12)


@pytest.mark.parametrize("name", ["projections", "every_model", "plastic_kernels"])
def test_float64_equals_standalone(backend, case, reference, name):
    start, ours = case(name), case(name)
    if name == "plastic_kernels" and isinstance(BACKENDS[backend], GpuBackend):
        with pytest.raises(ValueError, match="cannot run plastic shared kernels"):
            ours.run(backend)
        return
    outcome, (theirs, expected) = ours.run(backend), reference(name, "float64")
    for layer, spikes in outcome.spikes.items():
        assert 0.005 < spikes.rate() < 0.8, layer
        assert spikes == expected.spikes[layer], layer
    for key, trace in expected.traces.items():
        np.testing.assert_allclose(outcome.traces[key], trace, rtol=1e-9, atol=1e-12)
    for number in ours.rules:
        before, after = (each.network.projections[number].weights for each in (start, ours))
        assert not np.allclose(before, after)
    assert_same_learning(ours, theirs)


@pytest.mark.parametrize("name", ["every_model_and_rule", "converted"])
def test_float32_nearly_equals_standalone(backend, case, reference, name):
    start, ours = case(name), case(name)
    outcome, (theirs, expected) = ours.run(backend, "float32"), reference(name, "float32")
    both = either = 0
    for layer, spikes in outcome.spikes.items():
        assert 0.005 < spikes.rate() < 0.8, layer
        one, other = np.asarray(spikes), np.asarray(expected.spikes[layer])
        both, either = both + np.sum(one & other), either + np.sum(one | other)
        print(f"{layer}: {np.sum(one & other)} of {np.sum(one | other)} (neuron, step) pairs")
    assert both / either >= 0.999
    for key, trace in expected.traces.items():
        np.testing.assert_allclose(outcome.traces[key], trace, atol=1e-4)
    for number in ours.rules:
        before, *after = (x.network.projections[number].weights for x in (start, ours, theirs))
        assert np.linalg.norm(after[0] - after[1]) < 0.05 * np.linalg.norm(after[1] - before)


def test_a_sample_depends_on_no_other(backend, case):
    made = case("every_model")
    raster = np.array(made.spikes)
    raster[:, -3:] = True
    made.spikes = SpikeTrains(raster)
    together = made.run(backend)
    made.spikes, made.keys = made.spikes[-1], made.keys[-1:]
    for layer, alone in made.run(backend).spikes.items():
        assert together.spikes[layer][-1] == alone, layer


def summing():
    """Return a network whose one neuron never spikes, and adds up its input."""
    neuron = Neuron("dv/dt = growth*v**2/ms : 1", input="v", parameters={"growth": 0})
    link = Projection(STIMULUS, "sum", Dense(), np.full((9, 1), 0.5))
    return Network((9,), [Layer("sum", (1,), neuron)], [link])


def test_a_layer_that_never_spikes_can_be_recorded_and_can_diverge(backend):
    network, spikes = summing(), SpikeTrains(np.random.default_rng(0).random((6, 20, 9)) < 0.2)
    simulator, arguments = Simulator(network, backend), (spikes, np.arange(6), (), [("sum", "v")])
    traces = simulator.run(*arguments).traces
    np.testing.assert_allclose(traces["sum", "v"][:, -1, 0], spikes.totals() / 2)
    network.layers[0].neuron.set_params(growth=1)
    spikes.packed[:-1] = 0  # so that only the last lane diverges
    with pytest.raises(DivergenceError, match="layer 'sum'"):
        simulator.run(*arguments)


def test_the_callers_brian2_state_is_kept(drive, backend):
    def state(names):
        return brian2.get_device(), brian2.defaultclock.dt, [brian2.prefs[n] for n in names]

    before, brian2.defaultclock.dt = brian2.defaultclock.dt, 0.25 * ms
    try:
        expected = state(names := list(brian2.prefs))
        drive(LIF(), np.ones((1, 3, 11)), np.ones((11, 13)), backend, dtype="float32")
        assert state(names) == expected
    finally:
        brian2.defaultclock.dt = before


def test_other_numbers_compile_nothing(laned, case, monkeypatch):
    case("projections").run(laned)
    monkeypatch.setattr(type(BACKENDS[laned]), "build", lambda *_: pytest.fail("compiled again"))
    ours = case("projections", seed=1)  # other weights, inputs and sparse synapses
    ours.network.projections[0].gain = 1.5
    ours.network.layer("s").neuron.set_params(tau=7 * ms)
    ours.rules[4].parameters["a_plus"] *= 2
    ours.spikes = SpikeTrains(np.asarray(ours.spikes)[:4, :13])
    ours.keys, ours.labels, ours.layers = ours.keys[:4] + 9, 1 - ours.labels[:4], ["s"]
    theirs = copy.deepcopy(ours)
    assert ours.run(laned).spikes == theirs.run("cpp").spikes
    assert_same_learning(ours, theirs)


def test_lanes_that_learn_equal_runs_of_their_own(laned, case):
    """They differ in wiring and in length, and one leaves early, so that its lane is idle."""
    ours = [case("projections", seed) for seed in range(3)]
    ours[1].spikes = SpikeTrains(np.asarray(ours[1].spikes)[:, :13])
    theirs = copy.deepcopy(ours)

    def runs(made, backend, count):
        return lambda: [made.run(backend).spikes for _ in range(count)]

    counts = (1, 2, 2)
    members = party([runs(made, laned, n) for made, n in zip(ours, counts, strict=True)])
    for member, one, other, count in zip(members, ours, theirs, counts, strict=True):
        assert member.result.result() == runs(other, "cpp", count)()
        assert_same_learning(one, other)


def test_classifiers_fitted_together_equal_those_of_cpp(laned, monkeypatch):
    X, y = bernoulli(p=(0.1, 0.14), samples=60, length=128, random_state=0)
    settings = {"rule": STDP(0.01), "size": 12, "epochs": 2, "dtype": "float64"}
    widths, run = [], GpuBackend._run

    def spy(self, jobs, lanes):
        widths.extend([len(jobs)] * bool(jobs[0][0].learned))
        return run(self, jobs, lanes)

    monkeypatch.setattr(GpuBackend, "_run", spy)
    models = [SpikingClassifier(**settings, backend=laned, random_state=seed) for seed in (1, 2)]
    for model in fit_together(models, X, y):
        alone = SpikingClassifier(**settings, random_state=model.random_state).fit(X, y)
        assert_same_learning(model._runner().simulator, alone._runner().simulator)
        np.testing.assert_allclose(model.decision_function(X), alone.decision_function(X))
    assert widths == [2, 2]
