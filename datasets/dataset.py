"""Samples with their labels."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from spikewright.datasets.reading import Reading, listing, renamed
from spikewright.datasets.splits import Rows, check_trained, fold_rows, hold_out, shuffled
from spikewright.encoders import Recordings, Signals, SpikeTrains


@dataclass(frozen=True)
class Dataset:
    """What `load` returns."""

    X: np.ndarray | SpikeTrains | Recordings | Signals
    y: np.ndarray | None
    groups: np.ndarray | None = None
    """Samples of one group, such as one subject, stay on one side of a split."""
    is_test: np.ndarray | None = None
    """The file's own split, if it has one."""
    ceiling: float | None = None
    """The Bayes ceiling of a synthetic source."""

    def __post_init__(self) -> None:
        for name in ("y", "groups", "is_test"):
            if getattr(self, name) is None:
                continue
            column = np.asarray(getattr(self, name))
            if column.shape != (len(self.X),):
                raise ValueError(
                    f"X has {len(self.X)} samples, but {name} has shape {column.shape}"
                )
            if column.dtype == object:  # as pandas holds text
                if gaps := [n for n, each in enumerate(column) if _is_missing(each)]:
                    raise ValueError(f"{name} has no value for sample {gaps[0]}")
                column = np.array(column.tolist())
            object.__setattr__(self, name, column)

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
        """Keep only some classes, given as labels or as their text.

        ``"Z+O"`` joins two classes into one, and ``"healthy:Z+O"`` names that.

        Examples
        --------
        >>> data = Dataset(np.zeros((4, 1)), np.array(["Z", "O", "N", "S"]))
        >>> data.select(["Z+O", "S"]).y.tolist()
        ['Z+O', 'Z+O', 'S']
        """
        present = np.unique(self.labels).astype(str).tolist()
        becomes: dict[str, str] = {}
        for wanted in map(str, classes):
            own = (
                {wanted: wanted} if wanted in present else Reading(classes=[wanted]).take("classes")
            )
            for part, name in own.items():
                if part not in present:
                    known = listing(present, 30)
                    raise ValueError(f"the data have no class {part!r}; their classes are {known}")
                if becomes.setdefault(part, name) != name:
                    raise ValueError(f"the class {part!r} is in {becomes[part]!r} and {name!r}")
        return self._relabelled(becomes)

    def _relabelled(self, names: Mapping[str, str]) -> Self:
        """Keep the classes that have a new name. Labels keep their type if none changes."""
        rows, y = renamed(self.labels, names)
        kept = replace(self.subset(rows), ceiling=None)
        return kept if all(old == new for old, new in names.items()) else replace(kept, y=y)

    def split(
        self, test_size: float | int | None = None, random_state: Any = 0
    ) -> tuple[Self, Self]:
        """Return training and test data.

        Without a `test_size`, that is the file's own split, or else a tenth for testing. Splits
        keep the classes' proportions as far as they can. With groups, `test_size` is a fraction or
        number of groups.
        """
        if test_size is None and self.is_test is not None and self.has_split:
            return self.subset(~self.is_test), self.subset(self.is_test)
        size = 0.1 if test_size is None else test_size
        train, test = hold_out(self.labels, self.groups, size, random_state)
        return self.subset(train), self.subset(test)

    def folds(self, folds: int | str, random_state: Any = 0) -> Iterator[tuple[Self, Self]]:
        """Yield training and test data for each of that many stratified folds of whole groups.

        ``"groups"`` leaves out each group in turn, in sorted order.

        Examples
        --------
        >>> data = Dataset(np.zeros((6, 1)), [0, 1] * 3, groups=list("aabbcc"))
        >>> [test.groups.tolist() for _, test in data.folds("groups")]
        [['a', 'a'], ['b', 'b'], ['c', 'c']]
        """
        return ((self.subset(a), self.subset(b)) for a, b in self.fold_rows(folds, random_state))

    def fold_rows(self, folds: int | str, random_state: Any = 0) -> list[Rows]:
        """Return the row numbers of what `folds` yields."""
        rows = fold_rows(self.labels, self.groups, folds, random_state)
        check_trained(self.labels, self.groups, rows)
        return rows

    def shuffled(self, random_state: Any = 0) -> Self:
        """Return the data with labels that say nothing about the samples.

        Labels are permuted within each group, and within each side of the file's own split. Groups
        of a single class, such as patients and healthy subjects, exchange their labels whole.
        """
        rng, y = np.random.default_rng(random_state), self.labels.copy()
        sides = np.zeros(len(y), bool) if self.is_test is None else self.is_test
        for side in (sides == each for each in np.unique(sides)):
            y[side] = shuffled(y[side], None if self.groups is None else self.groups[side], rng)
        return replace(self, y=y, ceiling=None)


def _is_missing(value: Any) -> bool:
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>")
