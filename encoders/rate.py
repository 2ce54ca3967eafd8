"""Intensities into firing rates."""

from numbers import Integral, Real

import numba
import numpy as np
from brian2 import Quantity, ms
from sklearn.utils import check_scalar

from spikewright.encoders.base import Encoder, Samples
from spikewright.encoders.spike_trains import SpikeTrains

_ONE = 2**15  # phases are fixed-point numbers
_GOLDEN_RATIO = 0.6180339887498949


class RateEncoder(Encoder):
    """Fires each channel regularly, at a rate in proportion to its value.

    The training data's range maps to rates from 0 to `max_rate`, and values outside it are
    clipped. A table (two axes) gets a range for each column; images and other arrays get one
    range for all channels. Channels start at different, fixed phases, so they do not fire in step.

    Parameters
    ----------
    steps : int
        The number of steps in a sample.
    max_rate : float
        The highest rate, in spikes a step.
    dt : Quantity
        The length of a step.

    Examples
    --------
    >>> RateEncoder(steps=8, max_rate=1).fit_transform([[0.0], [0.5], [1.0]]).counts().tolist()
    [[0], [4], [8]]
    """

    def __init__(self, steps: int = 16, max_rate: float = 0.5, dt: Quantity = 1 * ms) -> None:
        self.steps = steps
        self.max_rate = max_rate
        self.dt = dt

    def _fit(self, X: Samples) -> None:
        check_scalar(self.steps, "RateEncoder.steps", Integral, min_val=1)
        check_scalar(self.max_rate, "RateEncoder.max_rate", Real)
        if not 0 < self.max_rate <= 1:
            raise ValueError(f"RateEncoder.max_rate must be in (0, 1]; got {self.max_rate}")
        values = np.asarray(X)
        axis = 0 if values.ndim == 2 else None
        self.low_ = np.asarray(values.min(axis), float)
        self.high_ = np.asarray(values.max(axis), float)

    def _encode(self, X: Samples) -> SpikeTrains:
        values = np.asarray(X)
        channels = values[0].size
        span = self.high_ - self.low_
        scale = np.divide(1.0, span, out=np.zeros_like(span), where=span > 0)
        low, scale = (np.full(channels, each) for each in (self.low_, scale))
        phase = (np.arange(channels) * _GOLDEN_RATIO % 1 * _ONE).astype(np.uint16)

        def fire(part: slice) -> np.ndarray:
            rows = np.ascontiguousarray(values[part], float).reshape(-1, channels)
            return _fire(rows, low, scale, float(self.max_rate), phase, self.steps)

        return SpikeTrains.from_chunks(fire, (len(values), self.steps, *values.shape[1:]), self.dt)


@numba.njit(cache=True, nogil=True)
def _fire(
    values: np.ndarray,
    low: np.ndarray,
    scale: np.ndarray,
    max_rate: float,
    start: np.ndarray,
    steps: int,
) -> np.ndarray:
    samples, channels = values.shape
    spikes = np.empty((samples, steps, channels), np.uint8)
    advance = np.empty(channels, np.uint16)
    for sample in range(samples):
        for c in range(channels):
            fraction = min(max((values[sample, c] - low[c]) * scale[c], 0.0), 1.0)
            advance[c] = np.int32(fraction * max_rate * _ONE + 0.5)
        phase = start.copy()
        for step in range(steps):
            row = spikes[sample, step]
            for c in range(channels):
                total = np.uint16(phase[c] + advance[c])
                row[c] = total >= _ONE
                phase[c] = total & (_ONE - 1)
    return spikes
