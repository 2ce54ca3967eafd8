"""Samples with their labels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from spikewright.encoders import Recordings, SpikeTrains


@dataclass(frozen=True)
class Dataset:
    """What `load` returns."""

    X: np.ndarray | SpikeTrains | Recordings
    y: np.ndarray | None
    groups: np.ndarray | None = None
    """Samples of one group, such as one subject, stay on one side of a split."""
    is_test: np.ndarray | None = None
    """The file's own split, if it has one."""
    ceiling: float | None = None
    """The Bayes ceiling of a synthetic source."""

    def __post_init__(self) -> None:
        for name in ("y", "groups", "is_test"):
            column = getattr(self, name)
            if column is not None and np.shape(column) != (len(self.X),):
                raise ValueError(
                    f"X has {len(self.X)} samples, but {name} has shape {column.shape}"
                )

    @property
    def labels(self) -> np.ndarray:
        """`y`, which must be there."""
        if self.y is None:
            raise ValueError(
                "these data have no labels (no array named y, or no folders of classes)"
            )
        return self.y

    @property
    def has_split(self) -> bool:
        """Whether the file marks some samples, and not all, for testing."""
        return self.is_test is not None and bool(0 < self.is_test.mean() < 1)

    def subset(self, rows: np.ndarray) -> Self:
        """Return the samples that an index array or a mask picks."""
        columns = {name: getattr(self, name) for name in ("X", "y", "groups", "is_test")}
        return replace(self, **{n: c[rows] for n, c in columns.items() if c is not None})

    def select(self, classes: Iterable[Any]) -> Self:
        """Keep only some classes, given as labels or as their text."""
        names = self.labels.astype(str)
        wanted = [str(label) for label in classes]
        if missing := sorted(set(wanted) - set(names)):
            known = ", ".join(np.unique(self.labels).astype(str)[:30])
            raise ValueError(f"the data have no class {missing[0]!r}; their classes are {known}")
        return replace(self.subset(np.isin(names, wanted)), ceiling=None)

    def split(
        self, test_size: float | int | None = None, random_state: Any = 0
    ) -> tuple[Self, Self]:
        """Return training and test data.

        Without a `test_size`, that is the file's own split, or else a tenth for testing. Splits
        keep groups together if there are any, and the classes' proportions otherwise.
        """
        if test_size is None and self.is_test is not None and self.has_split:
            return self.subset(~self.is_test), self.subset(self.is_test)
        rows = np.arange(len(self.X))
        options = {
            "test_size": 0.1 if test_size is None else test_size,
            "random_state": random_state,
        }
        if self.groups is None:
            train, test = train_test_split(rows, stratify=self.labels, **options)
        else:
            train, test = next(GroupShuffleSplit(1, **options).split(rows, groups=self.groups))
        return self.subset(train), self.subset(test)
