"""Intervals and paired tests over the cells of a study.

Two things make an accuracy uncertain: the seed or fold, and the finite test set. An interval
covers both, and a test must pass for both.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from spikewright.analysis.metrics import BALANCED, mean_recall, wilson

_SPLIT = ["sample_set", "seed", "fold"]
_SCORES = re.compile(r"(validation_|nested_)?accuracy(_noise_.*)?|control_.*|low|high")


def leading(table: pd.DataFrame) -> pd.DataFrame:
    """Put each row's own ``measure`` into the columns of accuracies, controls and intervals.

    The plain test accuracy moves to ``plain_accuracy``.
    """
    if "measure" not in table or "plain_accuracy" in table:
        return table
    balanced, columns = table["measure"] == BALANCED, {}
    for name in filter(_SCORES.fullmatch, table.columns):
        if sources := [f"{k}_{name}" for k in ("pooled", "balanced") if f"{k}_{name}" in table]:
            columns[name] = table[name].mask(balanced, table[sources[0]])
    if "effective_share" in table:
        columns["worth"] = table["effective_share"].fillna(1)
    return table.assign(plain_accuracy=table["accuracy"], **columns)


def fold_scores(hits: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Give each fold a score, such that their mean is the balanced accuracy of all folds together.

    Both arrays are (folds, classes). Where folds have equal counts, these are their own balanced
    accuracies. Elsewhere a fold weighs by its share of each class, so that one with a single
    sample of a class, or none, does not tip the mean. The scores' spread gives its standard error.
    """
    present = counts.any(axis=0)
    hits, counts = hits[:, present], counts[:, present]
    right, totals = hits.sum(axis=0), counts.sum(axis=0)
    excess = np.mean((hits - counts * right / totals) / totals, axis=1)
    return mean_recall(right, totals) + len(hits) * excess


def summarize(table: pd.DataFrame, by: Sequence[str], column: str = "accuracy") -> pd.DataFrame:
    """Average a study's table for each combination of `by`, which become the index.

    ``low`` and ``high`` are the 95% interval of `column`: Student's over the ``splits``, and for
    an accuracy no narrower than Wilson's over the distinct test samples.
    """
    runs, spread = _spread(table, list(by), column)
    means = _grouped(runs, list(by)).mean(numeric_only=True).drop(columns=_SPLIT, errors="ignore")
    mean, splits, samples = means[column], spread["splits"], spread["samples"]
    reach = special.stdtrit(splits - 1, 0.975) * spread["error"]
    low, high = mean - reach, mean + reach
    if "accuracy" in column or column.startswith("control_"):
        mean = mean.clip(0, 1)
        lower, upper = wilson(mean, samples)
        low, high = np.fmin(low, lower).clip(0, mean), np.fmax(high, upper).clip(mean, 1)
    return means.assign(splits=splits, low=low, high=high)


def paired_test(pairs: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Test whether one classifier differs from another, for each combination of `by`.

    `pairs` has a study's columns on the split, with ``wins`` and ``losses``: the test samples that
    only the first, or only the second, got right. ``p`` is two-sided: the larger of the paired
    t-test's over the splits, and of McNemar's exact test's over the distinct samples.
    """
    fractions = pairs[["wins", "losses"]].div(pairs["test_count"], axis=0)
    pairs = pairs.assign(**fractions, difference=fractions["wins"] - fractions["losses"])
    runs, spread = _spread(pairs, list(by), "difference")
    means = _grouped(runs, list(by))[["difference", "wins", "losses"]].mean()
    across = 2 * special.stdtr(spread["splits"] - 1, -means["difference"].abs() / spread["error"])
    counts = means[["wins", "losses"]].clip(lower=0).mul(spread["samples"], axis=0)
    fewer, more = counts.min(axis=1), counts.max(axis=1)
    within = np.where(more > 0, 2 * special.betainc(more, fewer + 1, 0.5), 1)
    p = np.minimum(np.fmax(across, within), 1)
    return pd.DataFrame({"difference": means["difference"], "splits": spread["splits"], "p": p})


def ranked(means: pd.DataFrame, cost: str = "seconds") -> pd.DataFrame:
    """Order means by their splits, validation accuracy and cost; without validation, keep them."""
    if means["validation_accuracy"].isna().all():
        return means
    keys = means.assign(validation_accuracy=means["validation_accuracy"].round(9))
    order = keys.sort_values(
        ["splits", "validation_accuracy", cost], ascending=[False, False, True]
    )
    return means.loc[order.index]


def holm(p: pd.Series) -> pd.Series:
    """Adjust p-values for their number, by Holm's method."""
    ordered = p.sort_values()
    return (ordered * np.arange(len(p), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def pareto_front(costs: np.ndarray, accuracies: np.ndarray) -> np.ndarray:
    """Return the positions of the points that no cheaper one matches, cheapest first."""
    order = np.lexsort((-accuracies, costs))
    best = np.maximum.accumulate(accuracies[order])
    return order[np.diff(best, prepend=-np.inf) > 0]


def _spread(table: pd.DataFrame, by: list[str], column: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return one row a split; and the splits, the distinct samples and the standard error.

    A column ``worth`` says what share of its samples a balanced score is worth.
    """
    keys = list(dict.fromkeys([*by, *_SPLIT]))
    runs = _grouped(table[table[column].notna()], keys).mean(numeric_only=True).reset_index()
    sets = _grouped(runs, list(dict.fromkeys([*by, "sample_set"]))).agg(
        splits=("test_count", "size"),
        tested=("test_count", "sum"),
        pool=("test_pool", "max"),
        test=("test_count", "mean"),
        train=("train_count", "mean"),
    )
    # Splits of the same samples share training data, so their scores vary too little. The term
    # test / train makes up for that (Nadeau and Bengio 2003).
    resampled = (sets["splits"] > 1) & (sets["pool"] > sets["test"])
    sets["overlap"] = resampled * sets["test"] / sets["train"]
    sets["samples"] = np.minimum(sets["tested"], sets["pool"])
    spread = _grouped(sets.reset_index(), by).agg(
        {"splits": "sum", "samples": "sum", "overlap": "mean"}
    )
    if "worth" in runs:
        spread["samples"] *= _grouped(runs, by)["worth"].mean()
    deviation = _grouped(runs, by)[column].std()
    return runs, spread.assign(error=deviation * np.sqrt(1 / spread["splits"] + spread["overlap"]))


def _grouped(table: pd.DataFrame, by: list[str]) -> "pd.api.typing.DataFrameGroupBy":
    return table.groupby(by, sort=False, dropna=False)
