"""Signals into frequency bands, and those into the times at which they are beyond a level."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from numbers import Integral

import numba
import numpy as np
from brian2 import Quantity, ms

from spikewright.encoders.continuous import SignalEncoder
from spikewright.encoders.signals import Signals
from spikewright.encoders.thresholds import CODES, compare

TOP, OCTAVES = 0.45, 7
"""Counted bands reach from this fraction of the sampling rate down by so many octaves."""
_RAREST = 0.03  # the share of the time that a band spends above its highest level
_MAX_BANDS, _FEW_CHANNELS = 256, 4
_WARM_UP = 2  # periods of the lowest edge


class FilterBankEncoder(SignalEncoder):
    """Splits each channel into bands, and compares each band with levels of its own.

    The filters are causal Butterworth band-passes of order 2, which also remove the baseline. They
    warm up on the trial's mirrored start. The training data are above a band's lowest level half
    of the time, and above its highest 3%.

    Parameters
    ----------
    bands : int or sequence of float, optional
        The bands' edges in Hz, such as ``(0.5, 4, 8, 13, 30)``, which need the sampling rate. Or
        their number, spread evenly over the seven octaves below 0.45 of whatever that rate is: by
        default 14, or 7 with more than four channels.
    levels : int
        The number of levels, and so of spike channels, for each band.
    code : {"crossing", "beyond"}
        Fire on rising through a level, or in every step above it.
    rate : float, optional
        The sampling rate in Hz, for data that do not state it.
    allow_flat, dt
        As in `MedianEncoder`.

    Examples
    --------
    >>> waves = np.sin(2 * np.pi * np.outer([6, 20], np.arange(400) / 100))
    >>> encoder = FilterBankEncoder((4, 8, 16, 32), levels=2, rate=100)
    >>> (encoder.fit_transform(waves).counts()[:, [1, 5]] > 0).tolist()
    [[True, False], [False, True]]
    """

    _traced = "its bands, lowest first"

    def __init__(
        self,
        bands: int | Sequence[float] | None = None,
        levels: int = 4,
        code: str = "crossing",
        rate: float | None = None,
        allow_flat: bool = False,
        dt: Quantity = 1 * ms,
    ) -> None:
        self.bands = bands
        self.levels = levels
        self.code = code
        self.rate = rate
        self.allow_flat = allow_flat
        self.dt = dt

    def _check_settings(self) -> None:
        self._check_count("levels", most=1024)
        self._check_choice("code", CODES)
        if self.rate is not None:
            self._check_number("rate", 0, 1e12, above=True)
        if isinstance(self.bands, Integral):
            self._check_count("bands", most=_MAX_BANDS)
        elif self.bands is not None:
            edges = np.asarray(self.bands)
            listed = edges.ndim == 1 and edges.dtype.kind in "iuf" and 1 < len(edges) <= _MAX_BANDS
            if not (listed and np.all(np.diff(edges, prepend=0) > 0)):
                self._refuse("bands", "a number of bands, or two or more rising edges above 0 Hz")

    def _prepare(self, X: Signals) -> None:
        from scipy.signal import butter

        if self.rate and X.rate and not np.isclose(self.rate, X.rate, rtol=0.01):
            self._refuse("rate", f"the data's own {X.rate:g} Hz, or None")
        self.rate_ = X.rate or self.rate
        self.edges_ = self._edges()
        designs = [
            butter(2, band, "bandpass", output="sos", fs=1) for band in pairwise(self.edges_)
        ]
        self.sections_ = np.moveaxis(np.array(designs), 0, -1)

    def _edges(self) -> np.ndarray:
        """Return the edges as fractions of the sampling rate."""
        if self.bands is None or isinstance(self.bands, Integral):
            count = self.bands or OCTAVES * (2 if len(self.channels_) <= _FEW_CHANNELS else 1)
            return np.geomspace(TOP / 2**OCTAVES, TOP, int(count) + 1)
        if self.rate_ is None:
            raise ValueError(
                "bands in Hz need the sampling rate, which these data do not state; give it as "
                "rate= to load (--read rate=...) or to FilterBankEncoder"
            )
        if np.max(self.bands) >= self.rate_ / 2:
            self._refuse("bands", f"below {self.rate_ / 2:g} Hz, half the sampling rate")
        return np.asarray(self.bands) / self.rate_

    def _width(self) -> int:
        return len(self.channels_) * (len(self.edges_) - 1) * self.levels

    def _traces(self, trial: np.ndarray) -> Iterator[np.ndarray]:
        sections = np.tile(self.sections_, trial.shape[1])
        state = np.zeros((2, 2, sections.shape[2]))
        mirrored = trial[min(int(_WARM_UP / self.edges_[0]), len(trial) - 1) : 0 : -1]
        offset = trial[0] + (mirrored - trial[0]).mean(axis=0)  # exact for a flat channel
        for block in self._blocks(mirrored):
            _filter(np.ascontiguousarray(block), offset, sections, state)
        return (_filter(block, offset, sections, state) for block in self._blocks(trial))

    def _scale(self, values: np.ndarray) -> None:
        above = np.geomspace(0.5, _RAREST, self.levels)
        self.levels_ = np.maximum(np.quantile(values, 1 - above, axis=0).T, 0)

    def _fire(self, traces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        return compare(traces, self.levels_, np.ones(self.levels), self.code)


@numba.njit(cache=True, nogil=True)
def _filter(
    block: np.ndarray, offset: np.ndarray, sections: np.ndarray, state: np.ndarray
) -> np.ndarray:
    """Do what `scipy.signal.sosfilt` does, for all channels and bands side by side."""
    steps, channels = block.shape
    lanes = sections.shape[2]
    bands = lanes // channels
    out = np.empty((steps, lanes))
    for step in range(steps):
        for channel in range(channels):
            for band in range(bands):
                out[step, np.uint64(channel * bands + band)] = (
                    block[step, channel] - offset[channel]
                )
    for number in range(len(sections)):
        b0, b1, b2 = sections[number, 0], sections[number, 1], sections[number, 2]
        a1, a2 = sections[number, 4], sections[number, 5]
        z1, z2 = state[number, 0].copy(), state[number, 1].copy()  # so that nothing else aliases
        for step in range(steps):
            for lane in range(lanes):
                x = out[step, lane]
                y = b0[lane] * x + z1[lane]
                z1[lane] = b1[lane] * x - a1[lane] * y + z2[lane]
                z2[lane] = b2[lane] * x - a2[lane] * y
                out[step, lane] = y
        state[number, 0], state[number, 1] = z1, z2
    return out
