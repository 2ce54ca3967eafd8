"""Reading parts of trials, so that a long recording is never held whole."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spikewright.encoders import Signals, SpikeTrains
from spikewright.encoders.segments import excerpts

PIECE = 2**21
"""The values that are read at a time."""

type Read = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def reader(X: np.ndarray | SpikeTrains | Signals) -> Read:
    """Return ``read(samples, starts, length)``, which gives (stretches, channels, time).

    A source of `Signals` that has ``stretch(row, start, stop)`` is read through that.
    """
    trial: Callable[[int], Any] = functools.lru_cache(1)(X.__getitem__)

    def stretch(signals: Signals, sample: int, start: int, stop: int) -> np.ndarray:
        if hasattr(signals.source, "stretch"):
            return signals.source.stretch(int(signals.rows[sample]), start, stop)
        return trial(sample)[start:stop]

    def read(samples: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
        if isinstance(X, Signals):
            places = zip(samples.tolist(), starts.tolist(), strict=True)
            values = np.array([stretch(X, n, start, start + length) for n, start in places], float)
        elif isinstance(X, SpikeTrains):
            values = np.asarray(excerpts(X, samples, starts, length))
        else:
            values = np.moveaxis(sliding_window_view(X, length, axis=1), -1, 2)[samples, starts]
        return values.reshape(len(samples), length, -1).swapaxes(1, 2)

    return read


def pieces(read: Read, sample: int, start: int, length: int, channels: int) -> Iterator[np.ndarray]:
    """Yield one stretch as consecutive arrays (channels, time) of at most `PIECE` values."""
    size = max(1, PIECE // channels)
    for offset in range(0, length, size):
        yield read(np.array([sample]), np.array([start + offset]), min(size, length - offset))[0]
