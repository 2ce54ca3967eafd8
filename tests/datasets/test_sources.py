import numpy as np
import pytest
from brian2 import Hz
from scipy.stats import binom

from spikewright.datasets import PRESETS, bayes_ceiling, bernoulli, load, markov, patterns, poisson


@pytest.mark.parametrize("table", [[(0.1, 0.6), (0.2, 0.4)], [(0.9, 0.7), (0.02, 0.01)]])
def test_markov_chains_have_their_transition_probabilities(table):
    X, y = markov(table, samples=4000, length=200, random_state=0)
    for label, (p01, p10) in enumerate(table):
        before, after = X[y == label, :-1], X[y == label, 1:]
        assert after[before == 0].mean() == pytest.approx(p01, abs=0.005)
        assert 1 - after[before == 1].mean() == pytest.approx(p10, abs=0.006)
        assert before[:, 0].mean() == pytest.approx(p01 / (p01 + p10), abs=0.04)


def test_bernoulli_and_poisson_rates():
    X, y = bernoulli((0.1, 0.2, 0.7), samples=600, random_state=0)
    assert [X[y == c].mean() for c in range(3)] == pytest.approx([0.1, 0.2, 0.7], abs=0.004)
    X, y = poisson((20, 500) * Hz, samples=600, random_state=0)
    assert [X[y == c].mean() for c in range(2)] == pytest.approx(
        1 - np.exp([-0.02, -0.5]), abs=0.003
    )


def test_the_ceiling_matches_the_binomial_closed_form():
    ones = np.arange(33)
    exact = np.maximum(binom.pmf(ones, 32, 0.1), binom.pmf(ones, 32, 0.2)).sum() / 2
    assert bayes_ceiling(PRESETS["bernoulli"], 32, 40000) == pytest.approx(exact, abs=0.008)


def test_matched_sources_differ_in_structure_alone():
    data = load("markov-matched")
    assert data.X[data.y == 0].mean() == pytest.approx(data.X[data.y == 1].mean(), abs=0.003)
    assert data.ceiling == 1


def test_patterns_have_equal_counts_and_their_own_timing():
    X, y = patterns(samples=400, random_state=0)
    assert X.shape == (400, 64, 64)
    assert (X.counts() == 3).all()
    flat = np.asarray(X).reshape(400, -1).astype(float)
    means = np.array([flat[:300][y[:300] == c].mean(axis=0) for c in range(10)])
    assert np.mean((flat[300:] @ means.T).argmax(axis=1) == y[300:]) > 0.95
    assert patterns(samples=400, random_state=0)[0] == X


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bernoulli((0.1, 1.2)), "probability"),
        (lambda: poisson((20, 60)), "need units"),
        (lambda: markov([(0, 0), (0.1, 0.1)]), "not both 0"),
        (lambda: bernoulli(samples=10**9), "samples"),
    ],
)
def test_bad_settings(call, message):
    with pytest.raises(ValueError, match=message):
        call()
