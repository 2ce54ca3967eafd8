"""Values into a constant current."""

import numpy as np
from brian2 import Quantity, ms

from spikewright.encoders.base import Encoder, Samples
from spikewright.encoders.spike_trains import SpikeTrains

BITS = 12


class CurrentEncoder(Encoder):
    """Sends each value's binary digits in one step, for neurons that hold their input as a current.

    A value is ``low_ + unit_ * sum(2**k * digit[k])``, and its digits follow each other on the last
    axis. Bytes pass exactly. Other values get 12 digits over the training data's range on each
    entry of that axis, widened by half on both sides, and are clipped beyond it.

    Examples
    --------
    >>> np.asarray(CurrentEncoder().fit_transform(np.uint8([[5]]))).astype(int).tolist()
    [[[1, 0, 1, 0, 0, 0, 0, 0]]]
    """

    def __init__(self, dt: Quantity = 1 * ms) -> None:
        self.dt = dt

    def _fit(self, X: Samples) -> None:
        values = np.asarray(X).reshape(-1, X.shape[-1])
        self.bits_, self.low_, self.unit_ = 8, np.zeros(X.shape[-1]), np.ones(X.shape[-1])
        if values.dtype != np.uint8:
            low, high = values.min(axis=0).astype(float), values.max(axis=0).astype(float)
            span = np.where(high > low, high - low, (high - low).max() or 1)
            self.bits_, self.low_, self.unit_ = BITS, low - span / 2, 2 * span / 2**BITS

    def _encode(self, X: Samples) -> SpikeTrains:
        values = np.asarray(X)

        def digits(part: slice) -> np.ndarray:
            codes = np.rint((values[part] - self.low_) / self.unit_).clip(0, 2**self.bits_ - 1)
            pairs = codes.astype("<u2", order="C")[..., None].view(np.uint8)
            return np.unpackbits(pairs, axis=-1, count=self.bits_, bitorder="little")

        shape = (len(values), 1, *values.shape[1:-1], values.shape[-1] * self.bits_)
        if values.dtype == np.uint8 and self.bits_ == 8:  # packed already
            return SpikeTrains.from_packed(values.reshape(len(values), -1).copy(), shape, self.dt)
        return SpikeTrains.from_chunks(digits, shape, self.dt)
