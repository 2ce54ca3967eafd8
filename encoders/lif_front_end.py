"""Signals as the input current of leaky integrate-and-fire neurons."""

from collections.abc import Iterable, Iterator

import numba
import numpy as np
from brian2 import Quantity, ms

from spikewright.encoders.centred import CentredEncoder
from spikewright.encoders.continuous import unit_of
from spikewright.encoders.spike_trains import is_duration


class LIFEncoder(CentredEncoder):
    """Drives `LIF` neurons with the signal, as their bias: ``tau dv/dt = gain * x - v``.

    At ``v >= 1`` a neuron fires and ``v`` returns to 0. ``x`` has its baseline taken off, and is in
    units of the channel's mean magnitude in the training data. Each gain has an ON neuron, and
    beside it an OFF neuron that gets ``-x``.

    Parameters
    ----------
    gain : float
        The highest gain.
    scales : int
        The number of gains for each channel. Each is half of the one before.
    tau : Quantity
        The membrane's time constant. One value of the signal lasts `dt`.
    baseline : int, "auto" or None
        As in `ThresholdEncoder`.
    allow_flat, dt
        As in `MedianEncoder`.

    Examples
    --------
    >>> square = np.repeat([[1.0, -1.0]], 6, axis=1)
    >>> LIFEncoder(gain=2, scales=1).fit_transform(square).counts().tolist()
    [[2, 1]]
    """

    def __init__(
        self,
        gain: float = 8.0,
        scales: int = 6,
        tau: Quantity = 4 * ms,
        baseline: int | str | None = "auto",
        allow_flat: bool = False,
        dt: Quantity = 1 * ms,
    ) -> None:
        self.gain = gain
        self.scales = scales
        self.tau = tau
        self.baseline = baseline
        self.allow_flat = allow_flat
        self.dt = dt

    def _check_settings(self) -> None:
        super()._check_settings()
        self._check_number("gain", 0, 1e6, above=True)
        self._check_count("scales", most=32)
        for name in ("tau", "dt"):
            if not is_duration(getattr(self, name)):
                self._refuse(name, "a positive time with a unit, such as 4*ms")

    def _width(self) -> int:
        return len(self.channels_) * self.scales * 2

    def _scale(self, values: np.ndarray) -> None:
        signed = np.outer(self.gain / 2.0 ** np.arange(self.scales), [1, -1])
        self.gains_ = np.outer(1 / unit_of(values), signed)

    def _fire(self, traces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        voltages, decay = np.zeros(self.gains_.shape), np.exp(-float(self.dt) / float(self.tau))
        return (_integrate(block, self.gains_, decay, voltages) for block in traces)


@numba.njit(cache=True, nogil=True)
def _integrate(
    block: np.ndarray, gains: np.ndarray, decay: float, voltages: np.ndarray
) -> np.ndarray:
    spikes = np.empty((len(block), *gains.shape), np.bool_)
    for step in range(len(block)):
        for channel in range(gains.shape[0]):
            for neuron in range(gains.shape[1]):
                drive = gains[channel, neuron] * block[step, channel]
                v = drive + (voltages[channel, neuron] - drive) * decay
                spikes[step, channel, neuron] = v >= 1
                voltages[channel, neuron] = 0.0 if v >= 1 else v
    return spikes.reshape(len(block), -1)
