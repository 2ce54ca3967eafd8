import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from spikewright.analysis.statistics import holm, paired_test, pareto_front, summarize

SCORES = np.array([0.6, 0.9, 0.7, 0.8, 0.65])


def runs(sets, pool=10_000, test=1000, **columns):
    sizes = {"test_count": test, "train_count": 4 * test, "test_pool": pool}
    return pd.DataFrame({"name": "a", "sample_set": sets, "fold": 0, **sizes, **columns}).assign(
        seed=lambda table: np.arange(len(table))
    )


def interval(table):
    return tuple(summarize(table, ["name"]).loc["a", ["low", "high"]])


def test_independent_data_give_students_interval():
    expected = stats.t.interval(0.95, 4, SCORES.mean(), stats.sem(SCORES))
    assert interval(runs(list("abcde"), accuracy=SCORES)) == pytest.approx(expected)


def test_splits_of_the_same_data_widen_it():
    error = SCORES.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    assert interval(runs("same", accuracy=SCORES)) == pytest.approx(
        stats.t.interval(0.95, 4, 0.73, error)
    )


@pytest.mark.parametrize(("seeds", "right"), [(1, 180), (5, 180), (5, 200)])
def test_equal_scores_on_one_test_set_give_wilsons_interval(seeds, right):
    table = runs("same", pool=200, test=200, accuracy=[right / 200] * seeds)
    assert interval(table) == pytest.approx(
        tuple(stats.binomtest(right, 200).proportion_ci(method="wilson"))
    )


@pytest.mark.parametrize(("wins", "losses"), [(12, 3), (0, 5), (4, 4), (0, 0)])
def test_repeats_on_one_test_set_give_mcnemars_test(wins, losses):
    expected = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1
    for seeds in (1, 4):
        pairs = runs("same", pool=1000, wins=[wins] * seeds, losses=losses)
        assert paired_test(pairs, ["name"])["p"].item() == pytest.approx(expected)


def test_a_lead_that_varies_between_seeds_gives_the_paired_t_test():
    wins, losses = np.array([300, 10, 200, 0]), np.array([0, 50, 0, 20])
    pairs = runs(list("abcd"), wins=wins, losses=losses)
    assert paired_test(pairs, ["name"])["p"].item() == pytest.approx(
        stats.ttest_rel(wins, losses).pvalue
    )


def test_holm():
    assert holm(pd.Series([0.04, 0.01, 0.03, 0.9])).tolist() == pytest.approx(
        [0.09, 0.04, 0.09, 0.9]
    )


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, unique=True))
def test_the_pareto_front_is_what_nothing_dominates(points):
    free = [a for a in points if not any(b != a and b[0] <= a[0] and b[1] >= a[1] for b in points)]
    assert [points[each] for each in pareto_front(*np.array(points).T)] == sorted(free)
