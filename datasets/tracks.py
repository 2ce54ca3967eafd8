"""Continuous recordings, from which any stretch can be read in bounded memory."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np

_BLOCK_VALUES = 2**18
_CACHED_BLOCKS = 32  # 64 MiB
_FILTER_REACH = 10  # of resample_poly, in periods of the lower rate


class Track:
    """One recording. A subclass says how to `fetch` from it, and must be picklable."""

    is_in_memory = False
    step: float | None = None
    """The step of a time column whose unit is unknown."""

    def __init__(
        self, name: str, length: int, channels: Sequence[str] | int, rate: float | None
    ) -> None:
        self.name, self.length, self.rate = name, length, rate
        self.is_named = not isinstance(channels, int)
        self.channels = list(map(str, range(channels) if isinstance(channels, int) else channels))

    def fetch(self, start: int, stop: int) -> np.ndarray:
        """Return values of shape (time, channels), from within the recording."""
        raise NotImplementedError

    @property
    def block(self) -> int:
        """The length of the stretches that are cached."""
        return max(1, _BLOCK_VALUES // len(self.channels))

    def read(self, start: int, stop: int, columns: Sequence[int]) -> np.ndarray:
        """Return a stretch of some channels. Beyond its ends, a recording holds its end values."""
        first = min(max(start, 0), self.length - 1)
        last = max(min(stop, self.length), first + 1)
        if self.is_in_memory:
            values = np.asarray(self.fetch(first, last)[:, columns], float)
        else:
            values = np.empty((last - first, len(columns)))
            is_all = list(columns) == list(range(len(self.channels)))  # a slice makes no copy
            for base in range(first - first % self.block, last, self.block):
                low, high = max(first, base), min(last, base + self.block)
                piece = _block(self, base)[low - base : high - base]
                values[low - first : high - first] = piece if is_all else piece[:, columns]
        if (first, last) == (start, stop):
            return values
        return values[np.clip(np.arange(start, stop), first, last - 1) - first]

    def flat(self, columns: Sequence[int]) -> list[str]:
        """Name the channels that never change. Reading stops once all have."""
        left, level = np.array(columns), self.read(0, 1, columns)[0]
        for start in range(0, self.length, self.block):
            values = self.read(start, min(start + self.block, self.length), left.tolist())
            same = (values == level).all(axis=0)
            left, level = left[same], level[same]
            if not len(left):
                break
        return [self.channels[column] for column in left]


@lru_cache(_CACHED_BLOCKS)
def _block(track: Track, start: int) -> np.ndarray:
    return track.fetch(start, min(start + track.block, track.length))


class ArrayTrack(Track):
    """Values of shape (time, channels) in memory."""

    is_in_memory = True

    def __init__(
        self,
        name: str,
        values: np.ndarray,
        channels: Sequence[str] | None = None,
        rate: float | None = None,
    ) -> None:
        super().__init__(name, len(values), channels or values.shape[1], rate)
        self.values = values

    def fetch(self, start: int, stop: int) -> np.ndarray:
        return self.values[start:stop]


class Resampled(Track):
    """A recording at another rate, equal to ``scipy.signal.resample_poly`` of the whole."""

    def __init__(self, track: Track, rate: float) -> None:
        ratio = Fraction(rate / (track.rate or rate)).limit_denominator(1000)
        if not 1e-3 <= ratio <= 1e3:
            raise ValueError(f"its rate of {track.rate:g} Hz is too far from {rate:g} Hz")
        self.track, self.up, self.down = track, ratio.numerator, ratio.denominator
        super().__init__(track.name, -(-track.length * self.up // self.down), track.channels, rate)
        self.is_named = track.is_named

    def fetch(self, start: int, stop: int) -> np.ndarray:
        from scipy.signal import resample_poly

        margin = _FILTER_REACH // min(self.up, self.down) + 1  # in whole periods of both rates
        first, last = start // self.up - margin, stop // self.up + 1 + margin
        values = self.track.read(first * self.down, last * self.down, range(len(self.channels)))
        return resample_poly(values, self.up, self.down)[start - first * self.up :][: stop - start]
