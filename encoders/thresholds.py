"""Signals into the times at which they are beyond a level."""

from collections.abc import Iterable, Iterator
from typing import Any

import numba
import numpy as np
from brian2 import Quantity, ms

from spikewright.encoders.centred import CentredEncoder

CODES = ("beyond", "crossing")
_UNROLLED = 16  # numba compiles a tuple's length in, and so unrolls the loop over few levels


class MedianEncoder(CentredEncoder):
    """Fires while a channel is above its median: the usual input of LZC in EEG research.

    Parameters
    ----------
    baseline : int or "auto"
        The values in each stretch that gets its own median. By default a whole trial if all have
        one length of up to 1,024, and otherwise 256 or half the shortest.
    allow_flat : bool
        Whether a channel that is constant throughout a trial is silent, or refused.
    dt : Quantity
        The length of a step in the network, which stands for one value of the signal.

    Examples
    --------
    >>> np.asarray(MedianEncoder().fit_transform([[7, 9, 8, 5, 6]]))[0, :, 0].astype(int).tolist()
    [0, 1, 1, 0, 0]
    """

    def __init__(
        self, baseline: int | str = "auto", allow_flat: bool = False, dt: Quantity = 1 * ms
    ) -> None:
        self.baseline = baseline
        self.allow_flat = allow_flat
        self.dt = dt

    def _check_settings(self) -> None:
        if self.baseline != "auto":
            self._check_count("baseline", least=2)

    def _width(self) -> int:
        return len(self.channels_)

    def _fire(self, traces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        return (block > 0 for block in traces)


class ThresholdEncoder(CentredEncoder):
    """Compares each channel with levels at evenly spaced quantiles of the training data.

    A level in the lower half fires below it and the others above, so that no rate passes one half.

    Parameters
    ----------
    levels : int
        The number of levels, and so of spike channels, for each channel.
    code : {"beyond", "crossing"}
        Fire in every step beyond a level, or only in the first of each excursion.
    baseline : int, "auto" or None
        As in `MedianEncoder`. None keeps the signal's own offset.
    allow_flat, dt
        As in `MedianEncoder`.

    Examples
    --------
    >>> spikes = ThresholdEncoder(levels=2).fit_transform([[0, 1, 2, 3, 4, 5]])
    >>> np.asarray(spikes)[0].T.astype(int).tolist()
    [[1, 1, 0, 0, 0, 0], [0, 0, 0, 0, 1, 1]]
    """

    def __init__(
        self,
        levels: int = 10,
        code: str = "beyond",
        baseline: int | str | None = "auto",
        allow_flat: bool = False,
        dt: Quantity = 1 * ms,
    ) -> None:
        self.levels = levels
        self.code = code
        self.baseline = baseline
        self.allow_flat = allow_flat
        self.dt = dt

    def _check_settings(self) -> None:
        super()._check_settings()
        self._check_count("levels", most=1024)
        self._check_choice("code", CODES)

    def _width(self) -> int:
        return len(self.channels_) * self.levels

    def _scale(self, values: np.ndarray) -> None:
        self.levels_ = np.quantile(values, np.linspace(0, 1, self.levels + 2)[1:-1], axis=0).T

    def _fire(self, traces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        signs = np.where(np.arange(self.levels) < self.levels // 2, -1.0, 1.0)
        return compare(traces, self.levels_, signs, self.code)


def compare(
    traces: Iterable[np.ndarray], levels: np.ndarray, signs: np.ndarray, code: str
) -> Iterator[np.ndarray]:
    """Yield where ``sign * trace > sign * level``, for `levels` of shape (traces, signs)."""
    bounds, before = np.ascontiguousarray(levels * signs), None
    for block in traces:
        beyond = _beyond(block, bounds, tuple(signs) if len(signs) <= _UNROLLED else signs)
        if code == "beyond":
            yield beyond
            continue
        crossing = np.empty_like(beyond)
        np.greater(beyond[1:], beyond[:-1], crossing[1:])
        crossing[0] = False if before is None else beyond[0] > before
        before = beyond[-1]
        yield crossing


@numba.njit(cache=True, nogil=True)
def _beyond(block: np.ndarray, bounds: np.ndarray, signs: Any) -> np.ndarray:
    steps, traces = block.shape
    beyond = np.empty((steps, traces, len(signs)), np.bool_)
    for step in range(steps):
        for trace in range(traces):
            value = block[step, trace]
            for level in range(len(signs)):
                beyond[step, trace, level] = signs[level] * value > bounds[trace, level]
    return beyond.reshape(steps, -1)
