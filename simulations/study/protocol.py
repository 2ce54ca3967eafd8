"""How every cell of a study is split, tuned and scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, train_test_split

from spikewright.datasets import Dataset
from spikewright.models.checks import check_count, check_number

MAX_BUDGET = 10_000


@dataclass(frozen=True)
class Split:
    """The data of one cell."""

    train: Dataset
    validation: Dataset | None
    test: Dataset
    pool: int
    """The number of samples that the test sets of all seeds and folds are drawn from."""


@dataclass(frozen=True)
class Protocol:
    """The settings that are not axes; `Study` describes them."""

    folds: int | None = None
    test_size: float | int | None = None
    validation: float = 0.1
    tune: int = 1
    space: Mapping[str, Any] | None = None
    controls: bool = True
    noise: Sequence[float] = field(default_factory=tuple)

    def __post_init__(self) -> None:
        try:
            self._check()
        except ValueError as error:
            raise ValueError(str(error).replace("Protocol.", "Study.")) from None

    def _check(self) -> None:
        if self.folds is not None:
            check_count(self, "folds", 2)
        if self.test_size is not None:
            whole = isinstance(self.test_size, Integral)
            check_number(self, "test_size", 0, np.inf if whole else 0.99, above=True)
            if self.folds:
                raise ValueError("give either folds or test_size, not both")
        check_number(self, "validation", 0, 0.9)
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
            kind = StratifiedKFold if data.groups is None else StratifiedGroupKFold
            folds = kind(self.folds, shuffle=True, random_state=seed)
            rows = list(folds.split(data.labels, data.labels, data.groups))[fold]
            train, test = map(data.subset, rows)
        else:
            train, test = data.split(self.test_size, seed)
        train, test = _thin(train, train_samples, seed), _thin(test, test_samples, 0)
        fixed = data.has_split and not self.folds and self.test_size is None
        pool = len((test if fixed else data).labels)
        if not self.validation:
            return Split(train, None, test, pool)
        # A stratified split needs room for every class.
        enough = max(self.validation, len(np.unique(train.labels)) / len(train.labels))
        return Split(*train.split(float(enough), seed), test, pool)


def _thin(data: Dataset, samples: int | None, seed: int) -> Dataset:
    """Keep at most that many samples, with the classes' proportions."""
    rows = np.arange(len(data.labels))
    if samples is None or samples > len(rows) - len(np.unique(data.labels)):
        return data.subset(rows[:samples]) if samples and samples < len(rows) else data
    kept, _ = train_test_split(rows, train_size=samples, stratify=data.labels, random_state=seed)
    return data.subset(np.sort(kept))
