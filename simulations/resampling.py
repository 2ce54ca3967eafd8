"""Cross-validation and permutation tests of one classifier."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_scalar

from spikewright.analysis.metrics import (
    Scores,
    by_class,
    effective_samples,
    measure_for,
    monte_carlo_p,
    score,
)
from spikewright.datasets import Dataset
from spikewright.datasets.splits import BY_GROUP
from spikewright.simulations.classifier import SpikingClassifier
from spikewright.simulations.evaluation import Result, control_scores
from spikewright.simulations.progress import progress_bar

MAX_PERMUTATIONS = 10_000


@dataclass(frozen=True)
class CrossValidation(Result):
    """Scores of all folds' predictions together. Those are in the order of the data.

    Rates and costs are means over the samples, and times are sums over the folds.
    """

    folds: dict[str, Result] = field(repr=False)
    """Each fold's own result, by its number or by the group that it leaves out."""


@dataclass(frozen=True)
class PermutationTest:
    """A score beside those that the same procedure reaches on shuffled labels."""

    measure: str
    score: float
    shuffled: list[float]
    p: float
    """The share of all runs, the true one included, that score at least as well."""

    @property
    def chance(self) -> float:
        """The mean score on shuffled labels."""
        return float(np.mean(self.shuffled))


def cross_validate(
    model: SpikingClassifier,
    data: Dataset,
    folds: int | str = 5,
    *,
    controls: bool = True,
    random_state: int = 0,
) -> CrossValidation:
    """Fit a copy of `model` for each fold, so that every sample is tested once.

    Parameters
    ----------
    folds : int or "groups"
        Stratified folds that keep groups together, or each group left out in turn.
    controls : bool
        Whether to fit each fold's three controls.
    random_state : int
        Fixes the folds.

    Examples
    --------
    >>> from spikewright.datasets import load
    >>> model = SpikingClassifier(size=16, random_state=0)
    >>> result = cross_validate(model, load("bernoulli", samples=90), folds=3)
    >>> result.samples, result.score > 0.9, list(result.folds)
    (90, True, ['1', '2', '3'])
    """
    rows, results = data.fold_rows(folds, random_state), {}
    with progress_bar(f"{len(rows)} folds", model.verbose) as report:
        for number, (fitted, tested) in enumerate(rows, 1):
            train, test = data.subset(fitted), data.subset(tested)
            name = test.groups[0] if folds == BY_GROUP and test.groups is not None else number
            known = (train.X, train.labels) if controls else None
            results[str(name)] = _fitted(model, train).evaluate(test.X, test.labels, known)
            report(number / len(rows))
    parts, tests = list(results.values()), [tested for _, tested in rows]
    order, sizes = np.argsort(np.concatenate(tests)), list(map(len, tests))

    def mean(values: Sequence[float]) -> float:
        return float(np.average(values, weights=sizes))

    predicted = np.concatenate([each.predictions for each in parts])[order]
    guesses = {
        name: np.concatenate([each.control_predictions[name] for each in parts])[order]
        for name in parts[0].controls
    }
    return CrossValidation(
        **vars(_over_folds(data.labels, predicted, tests)),
        rates={name: mean([each.rates[name] for each in parts]) for name in parts[0].rates},
        silent=sorted({name for each in parts for name in each.silent}),
        spikes={name: mean([each.spikes[name] for each in parts]) for name in parts[0].spikes},
        synaptic_operations=mean([each.synaptic_operations for each in parts]),
        fit_seconds=sum(each.fit_seconds for each in parts),
        test_seconds=sum(each.test_seconds for each in parts),
        **control_scores(data.labels, guesses),
        predictions=predicted,
        folds=results,
    )


def _over_folds(truth: np.ndarray, predicted: np.ndarray, tests: list[np.ndarray]) -> Scores:
    """Score all folds together, with a study's intervals, which cover the spread between folds."""
    import pandas as pd

    from spikewright.analysis.statistics import fold_scores, summarize

    scores, classes, total = score(truth, predicted), np.unique(truth), len(truth)
    counted = [by_class(truth[rows], (predicted == truth)[rows], classes) for rows in tests]
    hits, counts = np.swapaxes(counted, 0, 1)
    sizes = counts.sum(axis=1)
    table = pd.DataFrame({"test_count": sizes, "train_count": total - sizes, "test_pool": total})
    table = table.assign(sample_set=0, seed=0, fold=table.index)

    def interval(hits: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
        worth = effective_samples(hits.sum(axis=0), counts.sum(axis=0)) / total
        row = summarize(table.assign(accuracy=fold_scores(hits, counts), worth=worth), ["seed"])
        return row["low"].item(), row["high"].item()

    plain = interval(hits.sum(axis=1, keepdims=True), sizes[:, None])
    return replace(scores, interval=plain, balanced_interval=interval(hits, counts))


def permutation_test(
    model: SpikingClassifier,
    data: Dataset,
    permutations: int = 99,
    *,
    folds: int | str | None = None,
    test_size: float | int | None = None,
    random_state: int = 0,
) -> PermutationTest:
    """Test whether `model` does better than chance, by fitting it anew on shuffled labels.

    Each run splits, fits and scores as the true one does: by `folds`, or else as `Dataset.split`.
    Labels are shuffled by `Dataset.shuffled`, which respects groups. The least p that can be
    reached is 1 / (`permutations` + 1).

    Examples
    --------
    >>> from spikewright.datasets import load
    >>> model = SpikingClassifier(size=16, random_state=0)
    >>> permutation_test(model, load("bernoulli", samples=60), 9, test_size=0.5).p
    0.1
    """
    check_scalar(permutations, "permutations", Integral, min_val=1, max_val=MAX_PERMUTATIONS)
    if folds and test_size is not None:
        raise ValueError("give either folds or test_size, not both")
    measure = measure_for(data.labels)

    def run(data: Dataset) -> float:
        splits = data.folds(folds, random_state) if folds else [data.split(test_size, random_state)]
        pairs = [(test.labels, _fitted(model, train).predict(test.X)) for train, test in splits]
        return getattr(score(*map(np.concatenate, zip(*pairs, strict=True))), measure)

    observed, null = run(data), []
    with progress_bar(f"{permutations} shuffles", model.verbose) as report:
        for number in range(permutations):
            null.append(run(data.shuffled([random_state, number])))
            report(len(null) / permutations)
    return PermutationTest(measure, observed, null, float(monte_carlo_p(observed, np.array(null))))


def _fitted(model: SpikingClassifier, data: Dataset) -> SpikingClassifier:
    return clone(model).set_params(verbose=False).fit(data.X, data.labels, data.groups)
