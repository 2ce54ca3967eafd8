"""Bit sequences into a layer of neurons."""

from numbers import Integral

import numpy as np
from brian2 import Quantity, ms
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.utils import check_scalar

from spikewright.encoders.base import Encoder, Samples
from spikewright.encoders.spike_trains import SpikeTrains

MIN_STEPS = 16


class WindowEncoder(Encoder):
    """Shows a window of a bit sequence each step. The window wraps round at the end.

    Parameters
    ----------
    size : int
        The bits in the window, one for each input neuron.
    hop : int, optional
        How far the window moves a step. By default ``min(size, length / 16)``, so that a sample
        has at least 16 steps.
    dt : Quantity
        The length of a step.

    Examples
    --------
    >>> np.asarray(WindowEncoder(3, hop=2).fit_transform([[1, 0, 0, 1]])).astype(int).tolist()
    [[[1, 0, 0], [0, 1, 1]]]
    """

    _takes_spikes = True
    unequal_ = False

    def __init__(self, size: int = 128, hop: int | None = None, dt: Quantity = 1 * ms) -> None:
        self.size = size
        self.hop = hop
        self.dt = dt

    def _fit(self, X: Samples) -> None:
        check_scalar(self.size, "WindowEncoder.size", Integral, min_val=1)
        if X.ndim != 2:
            raise ValueError(f"WindowEncoder needs the shape (samples, bits); got {X.shape}")
        length = int(X.own_steps().min()) if isinstance(X, SpikeTrains) else X.shape[1]
        self.unequal_ = length < X.shape[1]
        hop = min(self.size, max(1, length // MIN_STEPS)) if self.hop is None else self.hop
        self.hop_ = check_scalar(hop, "WindowEncoder.hop", Integral, min_val=1)

    def _accepts(self, shape: tuple[int, ...]) -> bool:
        return len(shape) == 1 if self.unequal_ else super()._accepts(shape)

    def _encode(self, X: Samples) -> SpikeTrains:
        bits = X if isinstance(X, SpikeTrains) else SpikeTrains(X)
        steps = -(-bits.own_steps() // self.hop_)

        def windows(part: slice) -> np.ndarray:
            own, places = bits[part], np.arange(bits.steps + self.size - 1)
            if own.lengths is None:
                wrapped = np.pad(np.asarray(own), ((0, 0), (0, self.size - 1)), mode="wrap")
            else:
                ends = np.maximum(own.lengths, 1)[:, None]
                wrapped = np.take_along_axis(np.asarray(own), places % ends, axis=1)
            shown = sliding_window_view(wrapped, self.size, axis=1)[:, :: self.hop_]
            if own.lengths is None:
                return shown
            return shown & (np.arange(shown.shape[1]) < steps[part, None])[..., None]

        shape = (len(bits), -(-bits.steps // self.hop_), self.size)
        return SpikeTrains.from_chunks(windows, shape, self.dt).with_lengths(steps)
