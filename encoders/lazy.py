"""What batches share whose samples are read one at a time."""

import copy
from collections.abc import Iterator
from typing import Any, Self

import numpy as np


class LazyBatch:
    """The `rows` of a `source`, which is indexed only when a sample is used."""

    source: Any
    rows: np.ndarray

    def name(self, sample: int) -> str:
        """Return where a sample comes from if the source has `names`, and otherwise its number."""
        names = getattr(self.source, "names", None)
        return f"sample {sample}" if names is None else str(names[self.rows[sample]])

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self._read, self.rows.tolist())

    def __getitem__(self, samples: Any) -> Any:
        rows = self.rows[samples]
        return self._subset(samples) if rows.ndim else self._read(int(rows))

    def _subset(self, samples: Any) -> Self:
        subset = copy.copy(self)
        subset.rows = self.rows[samples]
        return subset

    def _read(self, row: int) -> np.ndarray:
        raise NotImplementedError
