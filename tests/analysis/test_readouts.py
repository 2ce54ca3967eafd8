import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from spikewright.analysis import (
    BinnedLZCReadout,
    CountReadout,
    FirstSpikeReadout,
    PeakReadout,
    Response,
    RidgeReadout,
    VoteReadout,
    plot_lzc_histogram,
    plot_raster,
    population_lzc,
    score,
)
from spikewright.analysis.readouts import EXAMPLES
from spikewright.encoders import SpikeTrains


def fitted(readout, features, labels):
    for part in np.array_split(np.arange(len(labels)), 3):
        readout.observe(features[part], labels[part], labels.max() + 1)
    readout.solve()
    return readout


@pytest.fixture
def blobs():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 400, p=[0.5, 0.3, 0.2])
    return rng.normal(size=(400, 40)) + 0.2 * rng.normal(size=(3, 40))[labels] + 5, labels


@pytest.mark.parametrize("classes", [2, 3])
def test_a_population_readout_equals_scikit_learns_pipeline(blobs, classes):
    features, labels = blobs[0], blobs[1] % classes
    expected = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced")).fit(
        features, labels
    )
    scores = fitted(CountReadout(), features, labels).decide(features)
    np.testing.assert_allclose(softmax(scores, axis=1), expected.predict_proba(features), atol=1e-3)


def test_a_frequent_class_gains_nothing_and_few_examples_are_kept():
    labels = np.repeat([0, 1], [9 * EXAMPLES, EXAMPLES])
    readout = fitted(CountReadout(), np.zeros((len(labels), 1)), labels)
    assert [len(own) for own in readout.examples_] == [EXAMPLES, EXAMPLES]
    assert softmax(readout.decide(np.zeros((1, 1))))[0] == pytest.approx([0.5, 0.5], abs=1e-3)


def test_ridge_equals_scikit_learns_and_picks_a_leave_one_out_strength(blobs):
    equal = np.concatenate([np.flatnonzero(blobs[1] == label)[:70] for label in range(3)])
    features, labels = blobs[0][equal], blobs[1][equal]
    ours, targets = fitted(RidgeReadout(), features, labels), np.eye(3)[labels]
    expected = Ridge(ours.alpha_).fit(features, targets).predict(features)
    np.testing.assert_allclose(ours.decide(features), expected, atol=1e-8)
    best = RidgeCV(np.logspace(-2, 5, 60)).fit(features, targets).alpha_
    assert best / 2 < ours.alpha_ < best * 2


@pytest.mark.parametrize("readout", [CountReadout(), RidgeReadout()])
def test_the_boundary_stays_midway_between_a_frequent_and_a_rare_class(readout):
    labels = np.repeat([0, 1], [1900, 100])
    features = np.random.default_rng(0).normal(labels, 0.5)[:, None]
    scores = fitted(readout, features, labels).decide(np.array([[0.4], [0.6]]))
    assert scores.argmax(axis=1).tolist() == [0, 1]


def test_ridge_on_unequal_classes_of_one_covariance_is_weighted_ridge(blobs):
    noise = blobs[0][:50] - blobs[0][:50].mean(axis=0)
    labels = np.repeat([0, 0, 0, 1, 2, 2], 50)
    features = np.tile(noise, (6, 1)) + blobs[0][:3][labels] / 4
    ours = fitted(RidgeReadout(), features, labels)
    weights = len(labels) / 3 / np.bincount(labels)[labels]
    expected = Ridge(ours.alpha_).fit(features, np.eye(3)[labels], weights).predict(features)
    np.testing.assert_allclose(ours.decide(features), expected, atol=1e-6)


def test_a_vote_goes_to_the_class_whose_neurons_fire_most():
    counts = np.array([[5, 0, 0, 0], [4, 1, 0, 0], [0, 3, 3, 0], [1, 2, 4, 0]])
    vote = fitted(VoteReadout(), counts, np.array([0, 0, 1, 1]))
    assert vote.decide(np.array([[2, 3, 0, 9]])).tolist() == [[2, 1.5]]


def test_features_by_hand():
    raster = np.array([[[0, 0, 1, 0], [1, 0, 1, 0], [1, 0, 0, 1]]])
    response = Response(SpikeTrains(raster), 2, level=raster * np.arange(4.0))
    assert CountReadout().features(response).tolist() == [[1, 1.5]]
    assert FirstSpikeReadout().features(response).tolist() == [[2, 1]]
    assert PeakReadout().features(response).tolist() == [[0, 2.5]]
    assert RidgeReadout(bins=2).features(response).tolist() == [[1, 0, 2, 0, 1, 0, 0, 1]]


def test_binned_lzc_is_that_of_each_bin():
    raster = np.random.default_rng(0).random((3, 101, 6)) < 0.2
    bins = [population_lzc(SpikeTrains(part), 3) for part in np.split(raster, [51], axis=1)]
    response = Response(SpikeTrains(raster), 3)
    np.testing.assert_array_equal(BinnedLZCReadout().features(response), np.hstack(bins))
    with pytest.raises(ValueError, match="60 bins need 120 steps"):
        BinnedLZCReadout(60).features(response)


def test_scores_by_hand():
    scores = score([0] * 6 + [1] * 4, [0, 0, 0, 0, 0, 1, 1, 1, 1, 0])
    assert (scores.accuracy, scores.sensitivity, scores.specificity) == (0.8, 3 / 4, 5 / 6)
    assert scores.interval == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert score([0, 0], [0, 0], classes=[0, 1]).sensitivity is None


def test_figures_show_the_data_and_keep_labels_as_text():
    figure = Figure()
    left, right = figure.subplots(1, 2)
    plot_raster(SpikeTrains([[[0, 1], [0, 0], [1, 0]]]), ax=left)
    plot_lzc_histogram([0.1, 0.2, 0.8], [r"$\oops$", r"$\oops$", "b"], ax=right)
    figure.draw_without_rendering()
    assert left.collections[0].get_offsets().tolist() == [[0, 1], [2, 0]]
    assert sum(bar.get_height() for bar in right.patches) == 3
