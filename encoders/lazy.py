"""What batches share whose samples are read one at a time."""

from typing import Any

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
