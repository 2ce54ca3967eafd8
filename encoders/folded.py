"""Bit sequences into a square layer of neurons, for convolutional networks."""

from math import isqrt

from brian2 import Quantity, ms

from spikewright.encoders.base import Samples
from spikewright.encoders.spike_trains import SpikeTrains
from spikewright.encoders.window import WindowEncoder


class FoldedWindowEncoder(WindowEncoder):
    """A `WindowEncoder` whose window is folded, row by row, into a square of `size` bits.

    Examples
    --------
    >>> FoldedWindowEncoder(4, hop=4).fit_transform([[1, 0, 0, 1] * 3]).shape
    (1, 3, 2, 2)
    """

    def __init__(self, size: int = 64, hop: int | None = None, dt: Quantity = 1 * ms) -> None:
        super().__init__(size, hop, dt)

    def _fit(self, X: Samples) -> None:
        super()._fit(X)
        if isqrt(self.size) ** 2 != self.size:
            raise ValueError(f"FoldedWindowEncoder.size must be a square number; got {self.size}")

    def _encode(self, X: Samples) -> SpikeTrains:
        windows, side = super()._encode(X), isqrt(self.size)
        return windows.reshape(windows.steps, side, side)
