import pickle
import tracemalloc

import brian2
import numpy as np
import pytest
from brian2 import ms
from brian2.devices.device import RuntimeDevice
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from spikewright.datasets import bernoulli
from spikewright.encoders import RateEncoder, SpikeInput, SpikeTrains, WindowEncoder
from spikewright.learning import STDP, RewardSTDP
from spikewright.models import LIF, Hybrid, LevyBaxter, Perceptron
from spikewright.simulations import SpikingClassifier
from spikewright.simulations.assembly import private_device
from spikewright.simulations.evaluation import untrained
from spikewright.simulations.training import CALIBRATION_SAMPLES


def small(**settings):
    defaults = {"neuron": LevyBaxter(), "rule": STDP(), "size": 16, "epochs": 1, "random_state": 0}
    return SpikingClassifier(**defaults | settings)


@pytest.fixture(scope="module")
def model(bits):
    return small().fit(*bits)


def weights(model):
    return np.concatenate([each.weights.ravel() for each in model.network_.projections])


@pytest.mark.parametrize("settings", [{"batch_size": 1}, {"batch_size": 7, "n_jobs": 2}])
def test_batches_and_threads_change_nothing(bits, model, settings):
    other = small(**settings).fit(*bits)
    np.testing.assert_array_equal(weights(other), weights(model))
    assert other.simulate(bits[0]) == model.simulate(bits[0])
    np.testing.assert_allclose(other.decision_function(bits[0]), model.decision_function(bits[0]))


def test_a_samples_noise_depends_on_the_sample_alone(bits, model):
    together = model.simulate(bits[0][:5])["output"]
    assert model.simulate(bits[0][3:4])["output"] == together[3]
    trials = model.simulate(bits[0][:5], repeats=3)["output"]
    assert trials[::3] == together != trials[1::3]


def test_fit_starts_afresh_and_partial_fit_goes_on(bits, model):
    X, y = bits
    again = small().fit(X[:20], y[:20]).fit(X, y)
    np.testing.assert_array_equal(weights(again), weights(model))
    assert not np.array_equal(weights(again.partial_fit(X, y)), weights(model))
    assert set(small().partial_fit(X[y == 0], y[y == 0], classes=[0, 1]).predict(X)) == {0}


@pytest.mark.parametrize("rule", [STDP(), RewardSTDP()])
def test_single_samples_do_not_upset_the_calibration(bits, rule):
    X, y = bits
    model = small(neuron=LIF(), rule=rule).partial_fit(X[:50], y[:50])
    gains, before = [each.gain for each in model.network_.projections], model.score(X, y)
    for sample in np.flatnonzero(y == 1)[-8:]:
        model.partial_fit(X[[sample]], y[[sample]])
    assert [each.gain for each in model.network_.projections] == gains
    assert model.score(X, y) > before - 0.05


def test_a_failed_fit_leaves_the_model_as_it_was(bits):
    model = small().fit(*bits)
    before = weights(model)
    for call in (model.fit, model.partial_fit):
        with pytest.raises(ValueError, match="labels"):
            call(bits[0], bits[1][:-1])
    np.testing.assert_array_equal(weights(model), before)


def test_scikit_learn_tools(bits, model):
    X, y = bits
    labels = np.array(["quiet", "=busy"], object)[y]
    search = GridSearchCV(small(neuron=LIF()), {"neuron__tau": [2 * ms, 5 * ms]}, cv=2).fit(
        X, labels
    )
    assert search.best_score_ > 0.9
    assert cross_val_score(make_pipeline(WindowEncoder(16), small()), X, y, cv=2).min() > 0.85
    assert cross_val_score(small(), WindowEncoder(16).fit_transform(X), y, cv=2).min() > 0.85
    assert (pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)).all()
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


def test_calibration_reaches_the_target_rate(bits):
    bits = [part[:CALIBRATION_SAMPLES] for part in bits]
    model = small(neuron=LIF(), rule=None, target_rate=0.08).fit(*bits)
    spikes, stimulus = model.simulate(bits[0]), model.encode(bits[0])
    np.testing.assert_array_equal(np.asarray(spikes["input"])[:, 1:-2], stimulus)
    for layer in ("hidden", "output"):
        assert spikes[layer].totals().mean() / 16 / stimulus.steps == pytest.approx(0.08, rel=0.11)


def test_recorded_voltages_explain_the_spikes(bits, model):
    result = model.simulate(bits[0][:4], record=["v"], layers=["output"])
    assert set(result) == {"output", "output.v"}
    np.testing.assert_array_equal(result["output.v"] >= 1, result["output"])


def test_a_script_can_run_the_plain_brian2_objects(bits):
    model = small(dtype="float64").fit(*bits)
    with private_device(RuntimeDevice(), "float64"):
        made = model.to_brian(bits[0][:3])
        mine = brian2.PopulationRateMonitor(made.groups["output"])
        made.network.add(mine)
        made.network.run(made.duration)
        assert made.spikes("output") == model.simulate(bits[0][:3])["output"]
        assert np.sum(mine.rate * ms) * 16 == pytest.approx(made.monitors["output"].num_spikes)
        assert made.synapses["input_to_hidden"].w[:].size == 16 * 16


def test_the_numpy_back_end_fits_the_same_model(bits):
    X, y = bits[0][:8, :64], bits[1][:8]
    ours, theirs = (small(backend=b, dtype="float64", size=4).fit(X, y) for b in ("cpp", "numpy"))
    np.testing.assert_allclose(weights(ours), weights(theirs), atol=1e-12)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X))


def test_layers_of_different_sizes_and_models(bits):
    layers = small(neuron=Hybrid(), size=(12, 9, 5)).fit(*bits).network_.layers
    assert [(each.size, each.neuron.name) for each in layers] == [
        (12, "LIF"),
        *((size, "Perceptron") for size in (12, 9, 5)),
    ]


def test_blank_input_finishes_and_reports_silence():
    X, y = SpikeTrains.zeros((10, 16, 16)), np.arange(10) % 2
    result = small().fit(X, y).evaluate(X, y, train=(X, y))
    assert (result.silent, result.accuracy) == (["input", "hidden", "output"], 0.5)


def test_the_untrained_control_starts_from_the_same_weights(bits):
    model = small(rule=STDP(rate=0, normalize=False), random_state=None).fit(*bits)
    np.testing.assert_array_equal(weights(untrained(model).fit(*bits)), weights(model))


def test_memory_does_not_grow_with_the_number_of_samples():
    def peak(samples):
        X, y = bernoulli(samples=samples, length=256, random_state=0)
        spikes = WindowEncoder(16).fit_transform(X)
        tracemalloc.start()
        small(encoder=SpikeInput()).fit(spikes, y).predict(spikes)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)
    assert peak(30000) - peak(3000) < 27000 * 64  # labels, their order and the scores


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ({}, lambda X, y: (np.where(X, np.nan, 0), y), "NaN or infinity, first in sample 0"),
        ({"encoder": WindowEncoder(8)}, lambda X, y: (X * 3, y), "must be 0 or 1; found 3"),
        ({}, lambda X, y: (X, y * 0), "one class only"),
        ({}, lambda X, y: (X[:0], y[:0]), "X is empty"),
        ({}, lambda X, y: (X[0], y), "a row for each sample"),
        ({}, lambda X, y: ([[[0, 1]], [[1]]], [0, 1]), "samples of one shape"),
        ({}, lambda X, y: (X, y + 0.5 * np.arange(len(y))), "class labels"),
        ({"neuron": LIF(tau=10)}, None, "LIF.tau must be a time with a Brian2 unit"),
        ({"encoder": RateEncoder(dt=1)}, None, "dt must be a positive time"),
        ({"readout": "lcz"}, None, "Did you mean 'lzc'"),
        ({"backend": "numpi"}, None, "Did you mean 'numpy'"),
        ({"rule": "stdp"}, None, r"rule must be an object such as STDP\(\)"),
        ({"neuron": [LIF(), Perceptron()]}, None, "2 models for 3 layers"),
        ({"size": 0}, None, "size must be"),
        ({"size": 40000}, None, "need more than"),
    ],
)
def test_bad_input_gets_a_clear_message(bits, settings, change, message):
    with pytest.raises(ValueError, match=message):
        small(**settings).fit(*(change(*bits) if change else bits))


def test_predicting_another_shape(bits, model):
    with pytest.raises(
        ValueError, match=r"shape \(100,\), but the training samples had shape \(256,\)"
    ):
        model.predict(bits[0][:, :100])
