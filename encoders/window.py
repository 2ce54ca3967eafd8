"""Bit sequences into a layer of neurons."""

from numbers import Integral

import numba
import numpy as np
from brian2 import Quantity, ms
from sklearn.utils import check_scalar

from spikewright.encoders.base import Encoder, Samples
from spikewright.encoders.spike_trains import SpikeTrains, as_bits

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
        lengths = X.lengths if isinstance(X, SpikeTrains) else None
        own = np.full(len(X), X.shape[1]) if lengths is None else lengths
        shape = (len(X), -(-X.shape[1] // self.hop_), self.size)

        def windows(part: slice) -> np.ndarray:
            shown = np.zeros((part.stop - part.start, *shape[1:]), bool)
            _show(np.ascontiguousarray(as_bits(np.asarray(X[part]))), own[part], self.hop_, shown)
            return shown

        spikes = SpikeTrains.from_chunks(windows, shape, self.dt)
        return spikes if lengths is None else spikes.with_lengths(-(-lengths // self.hop_))


@numba.njit(cache=True, nogil=True)
def _show(bits: np.ndarray, lengths: np.ndarray, hop: int, shown: np.ndarray) -> None:
    for sample, length in enumerate(lengths):
        for step in range(-(-length // hop)):
            start, done = step * hop, 0
            while done < shown.shape[2]:
                source, target = bits[sample, start:length], shown[sample, step, done:]
                for place in range(min(len(source), len(target))):
                    target[place] = source[place]
                start, done = 0, done + len(source)
