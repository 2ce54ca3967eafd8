import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

from spikewright.analysis import score
from spikewright.analysis.metrics import effective_samples, wilson
from spikewright.analysis.statistics import fold_scores


def test_always_answering_the_common_class_scores_a_half():
    scores = score(["N"] * 95 + ["V"] * 5, ["N"] * 100)
    assert (scores.measure, scores.score, scores.accuracy) == ("balanced_accuracy", 0.5, 0.95)
    assert score([0, 0, 1, 1, 1], ["0", "0", "1", "1", "0"]).score == 0.8


def test_equal_classes_and_recalls_give_wilsons_interval():
    truth = np.arange(100) % 2
    scores = score(truth, np.where(np.arange(100) < 80, truth, 1 - truth))
    expected = tuple(stats.binomtest(80, 100).proportion_ci(method="wilson"))
    assert scores.interval == pytest.approx(expected)
    assert scores.balanced_interval == pytest.approx(expected)


@pytest.mark.parametrize(
    ("counts", "recalls"),
    [
        ((500, 10), (0.99, 0.6)),
        ((500, 10), (0.99, 0.9)),
        ((500, 20), (0.7, 0.95)),
        ((1500, 400), (0.99, 0.98)),
        ((200, 30, 8), (0.95, 0.8, 0.5)),
    ],
)
def test_the_balanced_interval_covers_the_truth(counts, recalls):
    counts, truth = np.array(counts), np.mean(recalls)
    draws = np.random.default_rng(0).binomial(counts, recalls, (1000, len(counts)))
    worth = np.array([effective_samples(hits, counts) for hits in draws])
    low, high = wilson(np.mean(draws / counts, axis=1), worth)
    assert np.mean((low <= truth) & (truth <= high)) > 0.92  # Wilson's own is 0.93 at 9 of 10
    assert np.mean(high - low) < 2 * 3.92 * np.mean(draws / counts, axis=1).std()


def test_fold_scores_average_to_the_balanced_accuracy_of_all_samples():
    hits, counts = np.array([[9, 0], [5, 3], [0, 6]]), np.array([[10, 0], [10, 4], [0, 6]])
    truth, predicted = [0] * 20 + [1] * 10, [0] * 14 + [1] * 15 + [0]
    assert fold_scores(hits, counts).mean() == pytest.approx(
        balanced_accuracy_score(truth, predicted)
    )
    assert fold_scores(hits, np.full((3, 2), 10)) == pytest.approx(hits.mean(axis=1) / 10)
