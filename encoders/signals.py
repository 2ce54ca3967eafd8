"""Trials of a continuous signal, such as EEG, that are read one at a time."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spikewright.encoders.lazy import LazyBatch


class Signals(LazyBatch):
    """A batch of trials, which may differ in length.

    A whole number gives one trial, as floats of shape (time, channels). A slice, an index array or
    a mask gives `Signals`. ``np.asarray`` stacks trials of one length.

    Parameters
    ----------
    source : sequence
        One array of shape (time,) or (time, channels) for each trial. It is indexed only when a
        trial is used, so it may read from files. Its `names`, if it has any, go into messages.
    rate : float, optional
        Values a second. Whatever needs it asks for it.
    channels : sequence of str, optional
        The channels' names.
    lengths : array_like, optional
        Each trial's length. Without it, every trial is read once to measure it.

    Examples
    --------
    >>> signals = Signals([np.zeros((100, 2)), np.zeros((80, 2))], rate=250)
    >>> signals.shape, signals.lengths.tolist(), signals[1].shape
    ((2, 100, 2), [100, 80], (80, 2))
    """

    ndim = 3

    def __init__(
        self,
        source: Any,
        rate: float | None = None,
        channels: Sequence[str] | None = None,
        lengths: ArrayLike | None = None,
    ) -> None:
        self.source, self.rate, self.rows = source, rate, np.arange(len(source))
        measured = [len(source[row]) for row in self.rows] if lengths is None else lengths
        self.lengths = np.asarray(measured, np.int64)
        if channels is None:
            channels = [str(number) for number in range(self[0].shape[1] if len(self) else 0)]
        self.channels = tuple(channels)

    @property
    def shape(self) -> tuple[int, ...]:
        """Trials, the longest one's length, and channels."""
        return len(self), int(self.lengths.max(initial=0)), len(self.channels)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[sample] for sample in range(len(self)))

    def __getitem__(self, samples: Any) -> Any:
        rows = self.rows[samples]
        if not rows.ndim:
            trial = np.asarray(self.source[int(rows)], float)
            return trial.reshape(len(trial), -1)
        subset = copy.copy(self)
        subset.rows, subset.lengths = rows, self.lengths[samples]
        return subset

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if len(np.unique(self.lengths)) > 1:
            raise ValueError("trials of unequal length are no array; index them one by one")
        return np.array(list(self), dtype).reshape(self.shape)

    def __repr__(self) -> str:
        return f"Signals(shape={self.shape}, rate={self.rate})"
