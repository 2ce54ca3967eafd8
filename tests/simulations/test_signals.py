"""Classifiers on signals and on trials of unequal length."""

import resource
import tracemalloc

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import ttest_ind
from sklearn.metrics import roc_auc_score

from spikewright.analysis import lz_complexity
from spikewright.datasets import Dataset, load, save_spikes
from spikewright.encoders import FilterBankEncoder, Signals, SpikeTrains
from spikewright.learning import STDP, Backprop, RewardSTDP
from spikewright.models import Columns, Feedforward, LevyBaxter, Perceptron, Reservoir, memory
from spikewright.simulations import Simulator, SpikingClassifier
from spikewright.simulations.runner import Runner
from spikewright.simulations.training import Training


def drifting(lengths, memories=0.95, seed=0):
    rng = np.random.default_rng(seed)
    pairs = np.broadcast(lengths, memories)
    return [lfilter([1], [1, -a], rng.normal(size=n + 200))[200:] for n, a in pairs]


def small(**settings):
    defaults = {"encoder": FilterBankEncoder(4, levels=2), "size": 8, "epochs": 1}
    return SpikingClassifier(**defaults | settings, random_state=0)


@pytest.fixture(scope="module")
def trials():
    y = np.arange(60) % 2
    return drifting(np.random.default_rng(0).integers(200, 900, 60), 0.5 + 0.4 * y), y


def test_length_alone_stays_at_chance():
    y = np.arange(1200) % 2
    X = drifting(np.where(y, 1700, 300))
    whole = [lz_complexity(x > np.median(x), normalize=True) for x in X]
    assert roc_auc_score(1 - y, whole) > 0.75  # normalising leaves the length in
    model = small(rule=STDP(), encoder=None).fit(X[:600], y[:600])
    scores = model.decision_function(X[600:])
    assert ttest_ind(scores[::2], scores[1::2], equal_var=False).pvalue > 0.01
    assert np.mean((scores > 0) == y[600:]) == pytest.approx(0.5, abs=0.06)


def test_a_sample_depends_on_neither_its_company_nor_its_padding(trials, tmp_path):
    X, y = trials
    model = small(neuron=LevyBaxter()).fit(X[:40], y[:40])
    assert model.score(X[40:], y[40:]) >= 0.9
    model.save(tmp_path / "m.npz")
    loaded = SpikingClassifier.load(tmp_path / "m.npz").set_params(batch_size=3)
    alone = [loaded.decision_function([x])[0] for x in X[:7]]
    np.testing.assert_allclose(alone, model.decision_function(X)[:7], rtol=1e-9)
    np.testing.assert_array_equal(loaded.evaluate(X, y).predictions, model.predict(X))

    together = model.simulate(X[:7], record=["v"], repeats=2)
    shortest = int(np.argmin([len(x) for x in X[:7]]))
    single = model.simulate([X[shortest]], record=["v"], repeats=2)
    rows, steps = slice(2 * shortest, 2 * shortest + 2), single["output"].steps
    assert together["output"].lengths[rows].tolist() == [steps, steps]
    assert together["output"].totals()[rows].tolist() == single["output"].totals().tolist()
    np.testing.assert_array_equal(together["output.v"][rows, :steps], single["output.v"])


def test_lengths_survive_a_spikes_file(trials, tmp_path):
    spikes = small().encoder.fit_transform(trials[0])
    save_spikes(tmp_path / "spikes.npz", Dataset(spikes, trials[1]))
    assert load(tmp_path / "spikes.npz").X.lengths.tolist() == [len(x) for x in trials[0]]


def test_a_trial_too_short_for_a_segment_is_named(trials):
    class Files(list):
        names = ("a.txt", "b.txt")

    model = small(segment=150).fit(*trials)
    with pytest.raises(ValueError, match=r"b\.txt has 90 steps.*segment=90 or less"):
        model.predict(Signals(Files(drifting([400, 90]))))
    with pytest.raises(ValueError, match="segment must be a whole number"):
        small(segment=0).fit(*trials)


@pytest.mark.parametrize("rule", [RewardSTDP(), Backprop()])
def test_teachers_learn_from_unequal_trials(trials, rule):
    X, y = trials
    model = small(rule=rule, epochs=10).fit(X[:40], y[:40])
    assert model.network_.layers[-1].populations == 2
    assert model.score(X[40:], y[40:]) >= 0.85


def test_a_teacher_sees_rare_classes_as_often_as_frequent_ones(trials):
    model, labels = small().fit(*trials), np.repeat([0, 1], [54, 6])
    runner, rng = Runner(Simulator(model.network_), 0, segment=100), np.random.default_rng(0)
    training = Training(runner, model.encode(trials[0]), labels, 1, rng, print)
    drawn = training.balanced(np.arange(60))
    assert np.bincount(labels[drawn]).tolist() == [30, 30]
    assert set(drawn) >= set(range(54, 60))
    assert training.balanced(np.arange(48, 60)).tolist() == list(range(48, 60))


def test_columns_keep_channels_apart_and_are_the_default_for_long_rasters():
    raster = np.zeros((4, 100, 4), bool)
    raster[np.arange(4), ::5, np.arange(4)] = True
    X, y = SpikeTrains(raster), [0, 0, 1, 1]
    model = SpikingClassifier(size=7, random_state=0).fit(X, y)
    columns = model.simulate(X)["hidden"].counts().reshape(4, 4, 2).sum(axis=2)
    np.testing.assert_array_equal(columns > 0, np.eye(4))
    assert model.network_.layers[-1].populations == 8


def test_neurons_without_memory_lose_no_column_to_calibration():
    X = SpikeTrains(np.random.default_rng(0).random((6, 100, 8)) < 0.02)
    model = SpikingClassifier(Perceptron(), size=8, random_state=0).fit(X, [0, 1] * 3)
    np.testing.assert_array_equal(model.simulate(X)["output"].counts(), X.counts())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 20_000, "architecture": Feedforward()}, "layers of 8, 20,000, 20,000 neurons"),
        ({"size": 60_000, "architecture": Columns()}, "layers of 8, 60,000, 60,000 neurons"),
        ({"size": 10_000, "architecture": Reservoir(10_000)}, "the reservoir's loops"),
        ({"size": 2000, "rule": Backprop(batch_size=60), "segment": 200}, "a gradient through"),
    ],
)
def test_what_cannot_fit_is_refused_before_it_is_allocated(trials, monkeypatch, settings, message):
    small().encoder.fit_transform(trials[0])  # imports and compiles, outside the measurement
    monkeypatch.setattr(memory, "memory_left", lambda: 2**30)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"{message}.* GiB of memory.*use a smaller"):
            small(**settings).fit(*trials)
        assert tracemalloc.get_traced_memory()[1] < 2**27
    finally:
        tracemalloc.stop()


def test_a_run_that_cannot_fit_is_refused(trials, monkeypatch):
    model = small(readout="peak", size=(2000,), batch_size=60)
    monkeypatch.setattr(memory, "memory_left", lambda: 2**28)
    with pytest.raises(ValueError, match=r"simulating 60 samples.*smaller batch_size"):
        model.fit(*trials)
    with pytest.raises(ValueError, match=r"the recording.*fewer samples"):
        small().fit(*trials).simulate(trials[0], record=["v"], repeats=200)


def test_the_room_follows_a_cap_on_the_address_space(monkeypatch):
    assert memory.memory_left() > 2**27
    monkeypatch.setattr(resource, "getrlimit", lambda _: (2**27, -1))
    assert memory.memory_left() <= 2**27


def test_a_readout_does_not_learn_the_scatter_of_short_trials():
    y, scores = np.arange(500) % 2, []
    lengths = np.where(y, 2000, 300)
    for seed in range(6):
        bits = np.random.default_rng(seed).random((500, 2000, 8), "f") < 0.03
        X = SpikeTrains(bits & (np.arange(2000) < lengths[:, None])[..., None])
        X = X.with_lengths(lengths)
        model = SpikingClassifier(random_state=seed).fit(X[:200], y[:200])
        scores.append(model.score(X[200:], y[200:]))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.035)
