"""Lempel-Ziv complexity by channel, time scale and sliding window, beside shuffled surrogates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from spikewright.analysis.complexity import lz_complexity
from spikewright.analysis.metrics import monte_carlo_p
from spikewright.analysis.stretches import PIECE, pieces, reader
from spikewright.analysis.surrogates import Shuffles
from spikewright.encoders import Recordings, Signals, SpikeTrains
from spikewright.encoders.base import check_samples, slices
from spikewright.models.memory import check_memory

LONGEST = 2**20
"""Longer trials are measured in segments, which bounds the memory."""
MAX_SURROGATES = 10_000
_HELD = 2**24  # the values of a long stretch that are in memory at once, as whole channels
_MOST_SYMBOLS = 256


@dataclass(frozen=True)
class Profile:
    """Normalised complexities, in arrays of shape (samples, scales or windows, channels).

    Without surrogates, only `lzc` has values. A window past its trial's end is NaN.
    """

    lzc: np.ndarray
    shuffled: np.ndarray
    """The mean over the surrogates."""
    z: np.ndarray
    """How many of the surrogates' standard deviations `lzc` is above their mean."""
    p: np.ndarray
    """The share of the surrogates, with the sequence itself, that are at most as complex."""
    positions: np.ndarray
    """The scales, or each window's first value."""
    length: int
    """The values in each segment or window."""

    @property
    def ratio(self) -> np.ndarray:
        """`lzc` over `shuffled`: near 1 where the order of the values carries no structure."""
        return self.lzc / self.shuffled


def lzc_by_scale(
    X: Any,
    scales: Sequence[int] = (1, 2, 4, 8),
    *,
    surrogates: int = 19,
    random_state: int = 0,
    symbols: bool | None = None,
    segment: int | None = None,
) -> Profile:
    """Measure each sample's and channel's normalised LZC at several time scales.

    At scale k, a signal is averaged over blocks of k values and split at their median. Spikes and
    symbols give each block's largest value, so whether it holds a spike.

    Parameters
    ----------
    X : Signals, SpikeTrains or array_like
        Of shape (samples, time, *channels), or a list of trials of any lengths.
    surrogates : int
        How many shuffled copies of each binarised sequence to measure.
    symbols : bool, optional
        Whether the values are symbols already. By default `holds_symbols` decides.
    segment : int, optional
        Trials are cut into consecutive segments of this length, whose results are averaged, and
        a remainder is left out. By default it is the shortest trial's length, because even
        normalised LZC depends on length, or an equal part of that of at most `LONGEST` values.

    Examples
    --------
    >>> wave = np.sin(np.arange(1024) / 5)
    >>> profile = lzc_by_scale([wave], scales=[1, 2])
    >>> profile.lzc.shape, bool(profile.ratio.max() < 0.3), profile.p.ravel().round(2).tolist()
    ((1, 2, 1), True, [0.05, 0.05])
    """
    meter = _Meter(X, symbols, surrogates, random_state)
    shortest = int(meter.lengths.min())
    length = shortest // max(1, -(-shortest // LONGEST)) if segment is None else segment
    check_scalar(length, "the segment", Integral, min_val=1, max_val=min(shortest, LONGEST))
    if not len(scales):
        raise ValueError("scales lists no scale")
    for scale in scales:
        check_scalar(scale, "a scale", Integral, min_val=1, max_val=max(1, length // 2))
    profile, counts = meter.blank(np.array(scales), length), meter.lengths // length
    # Samples are taken a few at a time, since each draw is summed over their segments.
    for part in slices(meter.X, meter.channels * len(scales) * (surrogates + 1)):
        own = np.arange(len(counts))[part]
        samples, numbers = _numbered(counts[part])
        sums = np.zeros((len(own), len(scales), meter.channels, surrogates + 1))
        for rows, channels, values in meter.blocks(own[samples], numbers * length, length):
            for place, scale in enumerate(scales):
                measured = meter.measure(values, scale, numbers[rows])
                np.add.at(sums[:, place, channels], samples[rows], measured)
        _store(profile, part, sums / counts[part, None, None, None])
    return profile


def lzc_by_window(
    X: Any,
    window: int,
    hop: int | None = None,
    *,
    surrogates: int = 19,
    random_state: int = 0,
    symbols: bool | None = None,
) -> Profile:
    """Measure each sample's and channel's normalised LZC in a window that slides along it.

    `window` and `hop` count values; by default windows overlap by half. A signal is split at each
    window's own median. The other arguments are those of `lzc_by_scale`.

    Examples
    --------
    >>> bits = np.concatenate([np.zeros(256, bool), np.random.default_rng(0).random(256) < 0.5])
    >>> lzc_by_window([bits], 256, hop=256).lzc.ravel().round(1).tolist()
    [0.1, 1.1]
    """
    meter = _Meter(X, symbols, surrogates, random_state)
    longest = min(int(meter.lengths.max()), LONGEST)
    check_scalar(window, "the window", Integral, min_val=2, max_val=longest)
    hop = window // 2 if hop is None else hop
    check_scalar(hop, "the hop", Integral, min_val=1)
    counts = np.maximum((meter.lengths - window) // hop + 1, 0)
    profile = meter.blank(np.arange(counts.max()) * hop, window)
    samples, numbers = _numbered(counts)
    for rows, channels, values in meter.blocks(samples, numbers * hop, window):
        measured = meter.measure(values, 1, np.zeros(len(values), int))
        _store(profile, (samples[rows], numbers[rows], channels), measured)
    return profile


def holds_symbols(X: Any) -> bool:
    """Tell whether `X` is spike trains, or an array of whole numbers from 0 to 255."""
    if not isinstance(X, np.ndarray):
        return isinstance(X, SpikeTrains)
    if X.min() < 0 or X.max() >= _MOST_SYMBOLS:
        return False
    return X.dtype.kind != "f" or all(np.all(X[part] % 1 == 0) for part in slices(X))


def lengths_of(X: np.ndarray | SpikeTrains | Signals) -> np.ndarray:
    """Return each sample's length."""
    lengths = getattr(X, "lengths", None)
    return np.full(len(X), X.shape[1]) if lengths is None else lengths


class _Meter:
    """Reads stretches of the data in bounded blocks, and measures them."""

    def __init__(self, X: Any, symbols: bool | None, surrogates: int, seed: int) -> None:
        self.X = check_samples(X)
        if isinstance(self.X, Recordings):
            raise ValueError("event recordings have no time steps yet; encode them first")
        check_scalar(surrogates, "surrogates", Integral, min_val=0, max_val=MAX_SURROGATES)
        self.symbols = holds_symbols(self.X) if symbols is None else symbols
        self.shuffles, self.read = Shuffles(surrogates, seed), reader(self.X)
        self.lengths, self.channels = lengths_of(self.X), prod(self.X.shape[2:])

    def blank(self, positions: np.ndarray, length: int) -> Profile:
        shape = (len(self.X), len(positions), self.channels)
        check_memory("the complexities", 32 * prod(shape), "use fewer samples, scales or windows")
        lzc, shuffled, z, p = np.full((4, *shape), np.nan)
        return Profile(lzc, shuffled, z, p, positions, length)

    def blocks(
        self, samples: np.ndarray, starts: np.ndarray, length: int
    ) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Yield which stretches and channels come next, and their values with time last."""
        if size := PIECE // (max(length, self.shuffles.count) * self.channels):
            for rows in _slices(len(samples), size):
                values = self.read(samples[rows], starts[rows], length)
                yield rows, slice(None), self._checked(values, samples[rows], starts[rows], 0)
            return
        passes = -(-self.channels // (_HELD // length))
        for rows in _slices(len(samples), 1):
            for group in _slices(self.channels, -(-self.channels // passes)):
                held = self._gather(samples[rows.start], starts[rows.start], length, group)
                for part in _slices(len(held), max(1, PIECE // max(length, self.shuffles.count))):
                    first = group.start + part.start
                    values = self._checked(
                        held[None, part].copy(), samples[rows], starts[rows], first
                    )
                    yield rows, slice(first, group.start + part.stop), values
                del held  # before the next is read

    def _gather(self, sample: int, start: int, length: int, channels: slice) -> np.ndarray:
        held, filled = np.empty(0), 0
        for piece in pieces(self.read, sample, start, length, self.channels):
            if not filled:
                held = np.empty((channels.stop - channels.start, length), piece.dtype)
            held[:, filled : filled + piece.shape[1]] = piece[channels]
            filled += piece.shape[1]
        return held

    def _checked(
        self, values: np.ndarray, samples: np.ndarray, starts: np.ndarray, first: int
    ) -> np.ndarray:
        if isinstance(self.X, Signals) and not np.isfinite(values).all():
            row, channel, time = np.argwhere(~np.isfinite(values))[0]
            raise ValueError(
                f"{self.X.name(samples[row])} holds NaN or infinity: value "
                f"{starts[row] + time + 1} of channel {self.X.channels[first + channel]}"
            )
        return np.ascontiguousarray(values)

    def measure(self, values: np.ndarray, scale: int, streams: np.ndarray) -> np.ndarray:
        """Return (stretches, channels, 1 + surrogates): each sequence's LZC, then its shuffles'."""
        rows = values.reshape(-1, values.shape[2])
        if scale > 1:
            blocks = rows[:, : rows.shape[1] // scale * scale].reshape(len(rows), -1, scale)
            rows = blocks.max(axis=2) if self.symbols else blocks.sum(axis=2, dtype=float)
        if not self.symbols:
            rows = _above_median(rows)
        result = lz_complexity(rows, normalize=True)[:, None]
        if self.shuffles.count:
            if rows.dtype != bool and rows.min() >= 0 and rows.max() <= 1:
                rows = rows.astype(bool)
            result = np.hstack([result, self.shuffles(rows, np.repeat(streams, values.shape[1]))])
        return result.reshape(*values.shape[:2], -1)


def _above_median(rows: np.ndarray) -> np.ndarray:
    """Mark the values above each row's median; where that is its maximum, those that reach it."""
    middle = (rows.shape[1] - 1) // 2  # no value lies between the two middle ones
    median = np.partition(rows, middle)[:, middle, None]
    above = rows > median
    return np.where(above.any(axis=1, keepdims=True), above, rows == median)


def _store(profile: Profile, place: Any, measured: np.ndarray) -> None:
    lzc, null = measured[..., 0], np.moveaxis(measured[..., 1:], -1, 0)
    profile.lzc[place] = lzc
    if len(null):
        profile.shuffled[place], profile.p[place] = null.mean(axis=0), monte_carlo_p(-lzc, -null)
    if len(null) > 1:
        spread = null.std(axis=0, ddof=1)
        profile.z[place] = (lzc - null.mean(axis=0)) / np.where(spread > 1e-12, spread, np.nan)


def _numbered(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each of the samples' parts its sample, and its number within that."""
    samples = np.repeat(np.arange(len(counts)), counts)
    return samples, np.arange(len(samples)) - (np.cumsum(counts) - counts)[samples]


def _slices(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
