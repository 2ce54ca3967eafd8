import numpy as np
import pytest
from brian2 import ms, mV
from sklearn.base import clone

from spikewright.learning import DivergenceError
from spikewright.models import LIF, LevyBaxter, MetaNeuron, Neuron, Perceptron, QuantalSynapse


@pytest.mark.parametrize(("bias", "refractory"), [(1.2, 0), (2.0, 0), (1.5, 5), (9.0, 3)])
def test_lif_fires_at_its_closed_form_rate(drive, backend, bias, refractory):
    model = LIF(tau=50 * ms, bias=bias, refractory=refractory * ms)
    spikes, _ = drive(model, np.zeros((1, 600, 1)), [[0]], backend)
    charging = np.ceil(50 * np.log(bias / (bias - 1)))  # whole steps
    # The step in which the refractory time ends already integrates.
    assert set(np.diff(np.flatnonzero(spikes))) == {charging + max(refractory - 1, 0)}


@pytest.mark.parametrize("tau_s", [2, 8])
def test_lif_response_to_one_spike_also_with_equal_time_constants(drive, backend, tau_s):
    model = LIF(tau=8 * ms, tau_s=tau_s * ms)
    _, traces = drive(model, np.eye(30)[:1, :, None], [[0.1]], backend, record=["v"])
    lags = np.arange(30)
    expected = 0.1 * np.convolve(np.exp(-lags / 8), np.exp(-lags / tau_s))[:30]
    np.testing.assert_allclose(traces["v"][0, 1:, 0], expected, rtol=1e-10)


def test_adaptation_slows_lif_down(drive):
    model = LIF(bias=3.0, adaptation=0.2, tau_adaptation=200 * ms)
    intervals = np.diff(np.flatnonzero(drive(model, np.zeros((1, 200, 1)), [[0]])[0]))
    assert intervals[-1] > 3 * intervals[0]


@pytest.mark.parametrize("model", [LIF(), Perceptron(), MetaNeuron()])
def test_strong_inputs_in_three_steps_give_three_spikes(drive, backend, model):
    spikes, _ = drive(model, np.ones((1, 3, 1)), [[1.5]], backend)
    assert spikes.ravel().tolist() == [False, True, True, True]


def test_the_perceptron_has_no_memory(drive, backend):
    raster = np.array([[[1, 0], [1, 0], [1, 1], [0, 1]]])
    spikes, traces = drive(Perceptron(bias=0.25), raster, [[0.5], [0.25]], backend, record=["v"])
    np.testing.assert_allclose(traces["v"].ravel(), [0.25, 0.75, 0.75, 1.0, 0.5])
    assert np.flatnonzero(spikes).tolist() == [3]


@pytest.mark.parametrize(("release", "inputs"), [(0.3, 10), (0.8, 25), (1.0, 4)])
def test_levy_baxter_mean_and_variance(drive, backend, release, inputs):
    raster, weights = np.ones((8, 100, inputs)), np.ones((inputs, 100))
    v = drive(LevyBaxter(release), raster, weights, backend, record=["v"])[1]["v"][:, 1:]
    assert v.mean() == pytest.approx(release * inputs / 2, rel=0.01)
    assert v.var() == pytest.approx(inputs * (release / 3 - release**2 / 4), rel=0.02)
    for axis in range(3):  # samples, steps and neurons draw independently
        assert abs(np.corrcoef(v.ravel(), np.roll(v, 1, axis).ravel())[0, 1]) < 0.015


def test_the_unreliable_synapse_combines_with_lif(drive):
    raster, weights = np.eye(4)[:1, :, None], np.full((1, 4000), 0.1)
    v = drive(LIF(synapse=QuantalSynapse(0.4)), raster, weights, record=["v"])[1]["v"][0, 1]
    assert np.mean(v > 0) == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize(
    ("activation", "function"),
    [
        ("relu", lambda x: max(x, 0)),
        ("sigmoid", lambda x: 1 / (1 + np.exp(-x))),
        ("step", lambda x: x > 0.5),
    ],
)
def test_the_metaneuron_follows_its_recurrence(drive, backend, activation, function):
    raster = np.random.default_rng(0).random((1, 60, 2)) < 0.4
    spikes, traces = drive(MetaNeuron(activation), raster, [[1.3], [-0.7]], backend, record=["v"])
    v = u = x = 0.0
    for step, arriving in enumerate([0, *(raster[0] @ [0.65, -0.35])]):
        x += arriving
        v, u, x = v**2 - u + function(x), u + 0.02 * (0.2 * v - u), x * np.exp(-1)
        assert (traces["v"][0, step, 0], spikes[0, step, 0]) == (pytest.approx(v), v > 0.5)
        if v > 0.5:
            v, u = 0.0, u + 0.08
    assert spikes.sum() > 3


def test_own_equations_see_sample_time_and_the_same_noise_everywhere(drive):
    model = Neuron(
        "dv/dt = (rest - v)/tau + sigma*xi/sqrt(tau) : volt  # */ any text\nnow = t : second",
        threshold="v > 0*mV",
        input="v",
        parameters={"tau": 20 * ms, "rest": -70 * mV, "sigma": 2 * mV},
        initial={"v": "rest + rand()*mV"},
    )
    runs = [
        drive(model, np.zeros((2, 300, 1)), np.zeros((1, 200)), backend, record=["v", "now"])[1]
        for backend in ("cpp", "numpy")
    ]
    np.testing.assert_allclose(runs[0]["v"], runs[1]["v"], rtol=1e-7)
    np.testing.assert_allclose(runs[1]["now"][1, :, 0], np.arange(301) * 1e-3)
    assert runs[0]["v"][:, 100:].std() == pytest.approx(2e-3 / np.sqrt(2), rel=0.05)


def test_a_diverging_neuron_is_named(drive, backend):
    model = Neuron("dv/dt = (v**2 + 1)/ms : 1", "v < -1", input="v", name="Runaway")
    with pytest.raises(DivergenceError, match="Runaway diverged in layer 'cell'"):
        drive(model, np.zeros((1, 30, 1)), [[0]], backend)


def test_own_parameters_are_nested_settings():
    model = Neuron("dv/dt = -v/tau : 1", "v > 1", input="v", parameters={"tau": 5 * ms})
    changed = clone(model).set_params(tau=9 * ms, method="rk2")
    assert (changed.constants, model.constants) == ({"tau": 9 * ms}, {"tau": 5 * ms})


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LIF(tau=5), "LIF.tau must be a time with a Brian2 unit"),
        (LIF(tau=5 * mV), "LIF.tau must be a time"),
        (LIF(threshold=np.nan), "LIF.threshold must be a finite number"),
        (LevyBaxter(1.5), "LevyBaxter.release must be above 0 and at most 1; got 1.5"),
        (MetaNeuron(a=-0.1), "MetaNeuron.a must be at least 0"),
        (MetaNeuron("rellu"), "Did you mean 'relu'"),
        (Neuron("dv/dt = -v/tau : 1", "v > 1", input="v"), "uses 'tau', which is not among"),
        (Neuron("dv/dt = -v : 1", "v > 1", input="v"), "Inconsistent units"),
        (Neuron("dv/dt = ", "v > 1"), "equations cannot be read"),
        (Neuron("dv/dt = -v/ms : 1", "v > 1"), "input must be one of v"),
        (Neuron("v : 1", "v > 1", 'v = abs("); exit(1")', input="v"), "uses 'exit'"),
    ],
)
def test_bad_models(drive, model, message):
    with pytest.raises(ValueError, match=message):
        drive(model, np.zeros((1, 3, 1)), [[0]])
