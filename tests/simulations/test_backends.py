import copy

import brian2
import numpy as np
import pytest
from brian2 import ms

from spikewright.encoders import SpikeTrains
from spikewright.learning import SDSP, STDP, Context, RewardSTDP, Tempotron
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
    OneToOne,
    Pooling,
    Projection,
    Sparse,
)
from spikewright.simulations import Simulator

SPIKES = SpikeTrains(np.random.default_rng(1).random((6, 20, 7, 6, 2)) < 0.2)
KEYS, LABELS = np.arange(6) - 3, np.arange(6) % 2


def every_kind_of_projection():
    """Return a network with each connectivity, a delay and noise, and each rule somewhere in it."""
    rng = np.random.default_rng(0)
    lif, noisy, meta = LIF(refractory=2 * ms).define(), LevyBaxter().define(), MetaNeuron().define()
    taught = {"tempotron": Tempotron(0.5), "reward": RewardSTDP(0.5), "sdsp": SDSP(chance=0.7)}
    taught["untaught"] = SDSP(teacher=False, goal=0.5, drift=0.05)
    layers = [
        Layer("input", (7, 6, 2), lif),
        Layer("maps", (4, 3, 5), meta),
        Layer("pool", (2, 1, 5), lif),
        Layer("hidden", (40,), noisy),
        *(Layer(name, (37,), lif, populations=2) for name in taught),
    ]
    repeated = Sparse(np.sort(rng.integers(40, size=300)), rng.integers(40, size=300))
    projections = [
        Projection(STIMULUS, "input", OneToOne(), np.ones(84), 1.2),
        Projection("input", "maps", Convolution(3, 2, 1), rng.random((3, 3, 2, 5)), 0.4),
        Projection("maps", "pool", Pooling(2), rng.uniform(0.8, 1, 5), 0.55),
        Projection(
            "pool", "hidden", Dense(), rng.random((10, 40)), 1.2, delay=2, synapse=noisy.synapse
        ),
        Projection("hidden", "hidden", repeated, rng.random(300), 0.2, synapse=noisy.synapse),
        Projection("input", "hidden", Dense(), rng.random((84, 40)), 0.05, synapse=noisy.synapse),
    ]
    rules = {1: STDP(0.002), 2: STDP(0.002), 4: STDP(0.01), 5: STDP(0.01, homeostasis=0.01)}
    for name, rule in taught.items():
        rules[len(projections)] = rule
        state = {"X": rng.random((40, 37)), "strong": rng.random((40, 37))}
        weights = rng.normal(0.2, 1, (40, 37))
        projections.append(Projection("hidden", name, Dense(), weights, 0.15, state=state))
    contexts = {n: Context(projections[n], 20, 1 * ms, lif, 40, 0.2, 0.2, 2) for n in rules}
    return Network((7, 6, 2), layers, projections), {n: rules[n].define(contexts[n]) for n in rules}


def learn(backend, dtype):
    network, rules = every_kind_of_projection()
    names = [layer.name for layer in network.layers]
    return network, Simulator(network, backend, dtype).learn(
        rules, SPIKES, KEYS, LABELS, names
    ).spikes


@pytest.mark.parametrize("reference", ["standalone", "numpy"])
def test_cpp_equals_stock_brian2_in_float64(reference):
    start, rules = every_kind_of_projection()
    (ours, our_spikes), (theirs, their_spikes) = (
        learn("cpp", "float64"),
        learn(reference, "float64"),
    )
    for name, spikes in our_spikes.items():
        assert 0.005 < spikes.rate() < 0.8, name
        assert spikes == their_spikes[name], name
    for number in rules:
        one, other = ours.projections[number], theirs.projections[number]
        assert not np.allclose(one.weights, start.projections[number].weights)
        np.testing.assert_allclose(one.weights, other.weights, rtol=1e-9, atol=1e-12)
        for name, state in one.state.items():
            np.testing.assert_allclose(state, other.state[name], rtol=1e-9, atol=1e-12)
    shifts = [each.layer("hidden").values["threshold_shift"] for each in (ours, theirs)]
    np.testing.assert_allclose(*shifts, atol=1e-12)


def test_cpp_nearly_equals_standalone_in_float32():
    ours, theirs = learn("cpp", "float32")[1], learn("standalone", "float32")[1]
    both = sum(np.sum(np.asarray(ours[name]) & np.asarray(theirs[name])) for name in ours)
    either = sum(np.sum(np.asarray(ours[name]) | np.asarray(theirs[name])) for name in ours)
    assert both / either >= 0.999


def test_no_state_passes_from_one_sample_to_the_next(backend):
    network, _ = every_kind_of_projection()
    raster = np.array(SPIKES[:2])
    raster[0, -3:] = True
    simulator, spikes = Simulator(network, backend, "float64"), SpikeTrains(raster)
    names = [layer.name for layer in network.layers]
    after, alone = (
        simulator.run(spikes, KEYS[:2], names),
        simulator.run(spikes[1], KEYS[1:2], names),
    )
    for name in names:
        assert after.spikes[name][1] == alone.spikes[name], name


def test_more_than_64_blocks_of_targets_spike_at_once():
    lif = LIF().define()
    weights = np.random.default_rng(0).random((3, 1100))
    relay = Projection(STIMULUS, "a", OneToOne(), np.ones(3), 1.1)
    network = Network(
        (3,),
        [Layer("a", (3,), lif), Layer("b", (1100,), lif)],
        [relay, Projection("a", "b", Dense(), weights)],
    )
    rule = STDP(0.01).define(Context(network.projections[1], 5, 1 * ms, lif, 3, 0.2, 0.2, 1))
    results = [copy.deepcopy(network) for _ in range(2)]
    for each, backend in zip(results, ("cpp", "numpy"), strict=True):
        Simulator(each, backend, "float64").learn(
            {1: rule}, SpikeTrains(np.ones((1, 5, 3))), KEYS[:1], LABELS[:1]
        )
    np.testing.assert_allclose(*(each.projections[1].weights for each in results), rtol=1e-10)


def test_a_layer_that_never_spikes_can_be_recorded(backend):
    summing = Neuron("dv/dt = 0/ms : 1", input="v")
    link = Projection(STIMULUS, "sum", Dense(), np.full((84, 1), 0.5))
    simulator = Simulator(Network((84,), [Layer("sum", (1,), summing)], [link]), backend)
    traces = simulator.run(SPIKES, KEYS, traces=[("sum", "v")]).traces
    np.testing.assert_allclose(traces["sum", "v"][:, -1, 0], SPIKES.totals() / 2)


def test_the_callers_brian2_state_is_kept(drive, backend):
    def state():
        return brian2.get_device(), brian2.defaultclock.dt, dict(brian2.prefs)

    before, brian2.defaultclock.dt = brian2.defaultclock.dt, 0.25 * ms
    try:
        expected = state()
        drive(LIF(), np.ones((1, 3, 11)), np.ones((11, 13)), backend, dtype="float32")
        assert state() == expected
    finally:
        brian2.defaultclock.dt = before
