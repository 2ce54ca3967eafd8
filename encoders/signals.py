"""Trials of a continuous signal, such as EEG, that are read one at a time."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spikewright.encoders.channel_names import ChannelNames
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
    step: float | None = None
    """The step of a time column whose unit is unknown."""
    _picks: np.ndarray | None = None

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
        self.naming = ChannelNames(tuple(channels))

    @property
    def channels(self) -> tuple[str, ...]:
        """The channels' names."""
        return self.naming.names

    @property
    def shape(self) -> tuple[int, ...]:
        """Trials, the longest one's length, and channels."""
        return len(self), int(self.lengths.max(initial=0)), len(self.channels)

    def _with_channels(self, places: list[int]) -> Self:
        """Return signals whose trials, though not whose `source`, have only these channels."""
        picked = copy.copy(self)
        picked._picks = np.array(places) if self._picks is None else self._picks[places]
        picked.naming = ChannelNames(tuple(self.channels[place] for place in places))
        return picked

    def _subset(self, samples: Any) -> Self:
        subset = super()._subset(samples)
        subset.lengths = self.lengths[samples]
        return subset

    def _read(self, row: int) -> np.ndarray:
        trial = np.asarray(self.source[row], float)
        trial = trial.reshape(len(trial), -1)
        return trial if self._picks is None else trial[:, self._picks]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if len(np.unique(self.lengths)) > 1:
            raise ValueError("trials of unequal length are no array; index them one by one")
        return np.array(list(self), dtype).reshape(self.shape)

    def __repr__(self) -> str:
        return f"Signals(shape={self.shape}, rate={self.rate})"
