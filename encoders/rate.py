"""Intensities into firing rates."""

import numba
import numpy as np
from brian2 import Quantity, ms

from spikewright.encoders.intensity import IntensityEncoder

_ONE = 2**15  # phases are fixed-point numbers
_GOLDEN_RATIO = 0.6180339887498949


class RateEncoder(IntensityEncoder):
    """Fires each channel regularly, at a rate in proportion to its value.

    The training data's range maps to rates from 0 to `max_rate`, and values outside it are
    clipped. A table (two axes) gets a range for each column; images and other arrays get one
    range for all channels. Channels start at different, fixed phases, so they do not fire in step.
    Event data are counted for each polarity and pixel first.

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

    def _check_settings(self) -> None:
        super()._check_settings()
        self._check_number("max_rate", 0, 1, above=True)

    def _fire(self, fractions: np.ndarray) -> np.ndarray:
        rows = fractions.reshape(len(fractions), -1)
        return _fire(rows, float(self.max_rate), self.steps)


@numba.njit(cache=True, nogil=True)
def _fire(fractions: np.ndarray, max_rate: float, steps: int) -> np.ndarray:
    samples, channels = fractions.shape
    spikes = np.empty((samples, steps, channels), np.uint8)
    start = (np.arange(channels) * _GOLDEN_RATIO % 1 * _ONE).astype(np.uint16)
    advance = np.empty(channels, np.uint16)
    for sample in range(samples):
        for c in range(channels):
            advance[c] = np.int32(fractions[sample, c] * max_rate * _ONE + 0.5)
        phase = start.copy()
        for step in range(steps):
            row = spikes[sample, step]
            for c in range(channels):
                total = np.uint16(phase[c] + advance[c])
                row[c] = total >= _ONE
                phase[c] = total & (_ONE - 1)
    return spikes
