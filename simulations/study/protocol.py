"""How every cell of a study is split, tuned and scored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np

from spikewright.datasets import Dataset
from spikewright.datasets.splits import BY_GROUP, Rows, check_folds, fold_rows, hold_out
from spikewright.models.checks import check_count, check_number
from spikewright.simulations.resampling import MAX_PERMUTATIONS

MAX_BUDGET = 10_000


@dataclass(frozen=True)
class Split:
    """The data of one cell."""

    train: Dataset
    """What the model that is tested is fitted on."""
    test: Dataset
    pool: int
    """The number of samples that the test sets of all seeds and folds are drawn from."""
    rest: Dataset
    """All that is not tested."""
    inner: Sequence[Rows] = ()
    """The rows of `rest` that candidates are fitted on, and validated on."""

    @property
    def refits(self) -> bool:
        """Whether the best candidate is fitted again, with its validation data."""
        return bool(self.inner) and self.train is self.rest

    def validations(self) -> Iterator[tuple[Dataset, Dataset]]:
        """Yield the data to fit a candidate on, with the data to score it on."""
        for fitted, held in self.inner:
            yield self.rest.subset(fitted) if self.refits else self.train, self.rest.subset(held)


@dataclass(frozen=True)
class Protocol:
    """The settings that are not axes; `Study` describes them."""

    folds: int | str | None = None
    test_size: float | int | None = None
    validation: float | str = 0.1
    tune: int = 1
    space: Mapping[str, Any] | None = None
    controls: bool = True
    noise: Sequence[float] = field(default_factory=tuple)
    permutations: int = 0

    def __post_init__(self) -> None:
        try:
            self._check()
        except ValueError as error:
            raise ValueError(str(error).replace("Protocol.", "Study.")) from None

    def _check(self) -> None:
        if self.folds is not None:
            check_folds(self.folds)
        if self.test_size is not None:
            whole = isinstance(self.test_size, Integral)
            check_number(self, "test_size", 0, np.inf if whole else 0.99, above=True)
            if self.folds:
                raise ValueError("give either folds or test_size, not both")
        share = isinstance(self.validation, Real) and 0 <= self.validation <= 0.9
        if not (share or self.cross_validates):
            raise ValueError(
                f"validation must be a fraction up to 0.9, a number of folds, or {BY_GROUP!r}; "
                f"got {self.validation!r}"
            )
        check_count(self, "permutations", 0)
        check_number(self, "permutations", 0, MAX_PERMUTATIONS)
        check_count(self, "tune")
        check_number(self, "tune", 1, MAX_BUDGET)
        if self.tune > 1 and not self.validation:
            raise ValueError("tuning needs validation data; set validation above 0")
        if self.space is not None and not (isinstance(self.space, Mapping) and self.tune > 1):
            raise ValueError("space must be a table of settings, with a budget such as tune = 8")
        if not isinstance(self.controls, bool):
            raise ValueError(f"controls must be true or false; got {self.controls!r}")
        if not all(isinstance(level, Real) and level >= 0 for level in self.noise):
            raise ValueError(f"noise must list levels that are not negative; got {self.noise}")

    @property
    def cross_validates(self) -> bool:
        """Whether candidates are scored on inner folds, and not on one held-out part."""
        value = self.validation
        return value == BY_GROUP or (isinstance(value, Integral) and int(value) > 1)

    def split(
        self,
        data: Dataset,
        seed: int,
        fold: int,
        train_samples: int | None,
        test_samples: int | None,
    ) -> Split:
        """Split the same way for every configuration, so that their scores can be paired."""
        if self.folds:
            train, test = map(data.subset, data.fold_rows(self.folds, seed)[fold])
        else:
            train, test = data.split(self.test_size, seed)
        train, test = _thin(train, train_samples, seed), _thin(test, test_samples, 0)
        fixed = data.has_split and not self.folds and self.test_size is None
        pool = len((test if fixed else data).labels)
        if not self.validation:
            return Split(train, test, pool, train)
        try:
            return self._with_validation(train, test, pool, seed)
        except ValueError as error:
            raise ValueError(
                f"cannot take validation data from the training data: {error}. With "
                "validation = 0, none are needed"
            ) from None

    def _with_validation(self, rest: Dataset, test: Dataset, pool: int, seed: int) -> Split:
        labels, groups = rest.labels, rest.groups
        if self.cross_validates:
            folds: Any = self.validation
            return Split(rest, test, pool, rest, fold_rows(labels, groups, folds, seed))
        share = min(max(float(self.validation), len(np.unique(labels)) / len(labels)), 0.9)
        fitted, held = hold_out(labels, groups, share, seed)
        # With few groups, one of them is too much to do without.
        costly = groups is not None and len(held) > 2 * share * len(labels)
        return Split(rest if costly else rest.subset(fitted), test, pool, rest, [(fitted, held)])


def _thin(data: Dataset, samples: int | None, seed: int) -> Dataset:
    """Keep at most that many samples, with the classes' proportions."""
    rows = np.arange(len(data.labels))
    if samples is None or samples > len(rows) - len(np.unique(data.labels)):
        return data.subset(rows[:samples]) if samples and samples < len(rows) else data
    kept, _ = hold_out(data.labels, None, len(rows) - samples, seed)
    return data.subset(np.sort(kept))
