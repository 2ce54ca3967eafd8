"""Signals into their rises and falls."""

from collections.abc import Iterable, Iterator

import numba
import numpy as np
from brian2 import Quantity, ms

from spikewright.encoders.continuous import SignalEncoder, unit_of


class DeltaEncoder(SignalEncoder):
    """Delta modulation: a copy of the signal follows it in steps, and each step is a spike.

    The copy starts at the trial's first value. While the signal is a step or more above it, an ON
    spike raises it by one step; an OFF spike lowers it. A channel's spikes are ON and OFF of the
    finest modulator, then of the next.

    Parameters
    ----------
    step : float
        The finest step, in units of the channel's mean change from one value to the next in the
        training data.
    scales : int
        The number of modulators for each channel. Each has twice the step of the one before.
    allow_flat, dt
        As in `MedianEncoder`.

    Examples
    --------
    >>> spikes = DeltaEncoder(step=1.25, scales=1).fit_transform([[0, 1, 2, 1, 0]])
    >>> np.asarray(spikes)[0].T.astype(int).tolist()
    [[0, 1, 1, 0, 0], [0, 0, 0, 1, 1]]
    """

    _traced = "its changes"

    def __init__(
        self, step: float = 0.5, scales: int = 6, allow_flat: bool = False, dt: Quantity = 1 * ms
    ) -> None:
        self.step = step
        self.scales = scales
        self.allow_flat = allow_flat
        self.dt = dt

    def _check_settings(self) -> None:
        self._check_number("step", 0, 1e6, above=True)
        self._check_count("scales", most=32)

    def _width(self) -> int:
        return len(self.channels_) * self.scales * 2

    def _traces(self, trial: np.ndarray) -> Iterator[np.ndarray]:
        before = trial[:1]
        for block in self._blocks(trial):
            yield np.diff(block, axis=0, prepend=before)
            before = block[-1:]

    def _scale(self, values: np.ndarray) -> None:
        self.steps_ = np.outer(unit_of(values), self.step * 2.0 ** np.arange(self.scales))

    def _fire(self, traces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        leads = np.zeros(self.steps_.shape)
        return (_modulate(block, self.steps_, leads) for block in traces)


@numba.njit(cache=True, nogil=True)
def _modulate(changes: np.ndarray, steps: np.ndarray, leads: np.ndarray) -> np.ndarray:
    """Advance `leads`, by which the signal is above each copy."""
    spikes = np.empty((len(changes), *steps.shape, 2), np.bool_)
    for time in range(len(changes)):
        for channel in range(steps.shape[0]):
            for scale in range(steps.shape[1]):
                lead, step = leads[channel, scale] + changes[time, channel], steps[channel, scale]
                on, off = lead >= step, lead <= -step
                leads[channel, scale] = lead - (step if on else 0.0) + (step if off else 0.0)
                spikes[time, channel, scale, 0], spikes[time, channel, scale, 1] = on, off
    return spikes.reshape(len(changes), -1)
