"""What the encoders of continuous signals share."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, ClassVar

import numba
import numpy as np
from brian2 import Quantity

from spikewright.encoders.base import Encoder, Samples, allocate, check_samples
from spikewright.encoders.segments import cover, segment_for
from spikewright.encoders.signals import Signals
from spikewright.encoders.spike_trains import SpikeTrains

_BLOCK_VALUES = 2**18  # what is filtered and compared at a time, so that it stays in the cache
_SURVEY_TRIALS, _SURVEY_STEPS, _SURVEY_VALUES = 1024, 2**14, 2**22
_MANY_CHANNELS = 100
_SHOWN_STEPS = 1024


class SignalEncoder(Encoder):
    """Turns each trial into `_traces`, and those into spikes, one step for each value in time.

    It takes `Signals`, an array (samples, time[, channels]), or a list of arrays of any lengths.
    The spikes of one channel lie next to each other on the last axis. Scales are fitted on the
    middles of up to 1,024 evenly chosen training trials, each with the same weight.
    """

    continuous = True
    _traced: ClassVar[str]
    """What `stages` calls the traces."""
    allow_flat: bool
    dt: Quantity
    rate_: float | None
    step_: float | None = None

    def transform_segments(self, X: Any, steps: int) -> SpikeTrains:
        """Encode each trial as the segments of `steps` that cover it, one after the other.

        Filters take time to settle, which fills more of a short trial than of a long one. A segment
        is encoded from its own values alone, so it cannot tell how long its trial is.
        """
        return self._encode(self._as_trained(X), steps)

    def _check(self, X: Any) -> Signals:
        self._check_settings()
        X = check_samples(X)
        if isinstance(X, Signals):
            return X
        if not isinstance(X, np.ndarray) or X.ndim > 3:
            got = f"the shape {X.shape}" if isinstance(X, np.ndarray) else type(X).__name__
            raise ValueError(
                f"{type(self).__name__} needs signals of shape (samples, time) or (samples, time, "
                f"channels); got {got}"
            )
        if X.ndim == 3 and X.shape[2] > max(X.shape[1], _MANY_CHANNELS):
            raise ValueError(
                f"X has {X.shape[2]} channels of {X.shape[1]} values. If it is (samples, channels, "
                "time), swap the last two axes; if not, pass it as Signals(X)"
            )
        return Signals(X, lengths=np.full(len(X), X.shape[1]))

    def _accepts(self, shape: tuple[int, ...]) -> bool:
        return True  # any length will do, and `_as_trained` checks the channels

    def _fit(self, X: Any) -> None:
        self.rate_, self.step_, self.channels_ = X.rate, X.step, X.channels
        self.segment_ = segment_for(X.lengths, continuous=True)
        self._prepare(X)
        chosen = np.unique(np.linspace(0, len(X) - 1, _SURVEY_TRIALS).round().astype(int))
        rng, kept = np.random.default_rng(0), []
        for sample in chosen:
            trial = self._trial(X, sample)
            start = max(len(trial) - _SURVEY_STEPS, 0) // 2
            traces = np.concatenate(list(self._traces(trial[start : start + _SURVEY_STEPS])))
            share = max(1, min(_SURVEY_VALUES // traces.shape[1], 2**17) // len(chosen))
            whole = share >= len(traces) == X.shape[1]
            kept.append(traces if whole else traces[rng.integers(len(traces), size=share)])
        self._scale(np.concatenate(kept))

    def _encode(self, X: Any, steps: int | None = None) -> SpikeTrains:
        steps = steps or max(X.shape[1], 1)
        counts, starts = cover(X.lengths, steps)
        lengths = counts * np.minimum(X.lengths, steps)
        spikes = allocate((len(X), lengths.max(), self._width()), self.dt)
        for sample, own in enumerate(np.split(starts, np.cumsum(counts)[:-1])):
            trial = self._trial(X, sample)
            segments = (self._traces(trial[start : start + steps]) for start in own)
            _pack(chain.from_iterable(map(self._fire, segments)), spikes.packed[sample])
        return spikes.with_lengths(lengths)

    def _as_trained(self, X: Any) -> Signals:
        X = super()._as_trained(X)
        if len(X.channels) != len(self.channels_):
            raise ValueError(
                f"X has {len(X.channels)} channels, but the training data had {len(self.channels_)}"
            )
        if X.rate and self.rate_ and not np.isclose(X.rate, self.rate_, rtol=0.01):
            raise ValueError(
                f"X is sampled at {X.rate:g} Hz, and the training data at {self.rate_:g} Hz; "
                f"resample it, as load does with rate={self.rate_:g}"
            )
        if X.step and self.step_ and not np.isclose(X.step, self.step_, rtol=0.01):
            raise ValueError(
                f"the time column of X steps by {X.step:g}, and that of the training data by "
                f"{self.step_:g}; give its unit= and the training data's rate="
            )
        return X

    def _trial(self, X: Signals, sample: int) -> np.ndarray:
        """Read and check one trial."""
        trial = np.ascontiguousarray(X[sample]) if X.lengths[sample] > 1 else np.empty((0, 0))
        if fault := _fault(trial, X.lengths[sample], X.channels, self.allow_flat):
            raise ValueError(f"cannot encode {X.name(sample)}: {fault}")
        return trial

    def _blocks(self, trial: np.ndarray, multiple: int = 1) -> Iterator[np.ndarray]:
        """Yield stretches of a trial; all but the last are a `multiple` of steps."""
        size = multiple * max(1, _BLOCK_VALUES // (multiple * self._width()))
        return (trial[start : start + size] for start in range(0, len(trial), size))

    def _stages(self, X: Samples) -> Iterator[tuple[str, np.ndarray]]:
        trial = self._trial(self._check(X), 0)[:_SHOWN_STEPS]
        traces = np.concatenate(list(self._traces(trial)))
        yield f"channel {self.channels_[0]}", trial[:, 0]
        own = traces[:, : traces.shape[1] // trial.shape[1]].T
        yield self._traced, own[0] if len(own) == 1 else own

    def _prepare(self, X: Signals) -> None:
        """Fit what `_traces` and `_width` need."""

    def _width(self) -> int:
        """Return the number of spike channels."""
        raise NotImplementedError

    def _traces(self, trial: np.ndarray) -> Iterator[np.ndarray]:
        """Yield what the spikes are made from, as (time, traces) for each of the `_blocks`."""
        raise NotImplementedError

    def _scale(self, values: np.ndarray) -> None:
        """Fit the scales on rows of the training data's traces."""

    def _fire(self, traces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield booleans (time, spike channels) for each block of one trial's traces."""
        raise NotImplementedError


def unit_of(values: np.ndarray) -> np.ndarray:
    """Return each column's mean magnitude, or infinity for one that is never to fire."""
    means = np.abs(values).mean(axis=0)
    return np.where(means > 0, means, np.inf)


def _pack(blocks: Iterable[np.ndarray], row: np.ndarray) -> None:
    """Write booleans to consecutive bits."""
    filled, left = 0, np.empty(0, bool)
    for block in blocks:
        bits = np.concatenate([left, block.ravel()]) if left.size else block.ravel()
        packed = np.packbits(bits, bitorder="little")
        row[filled : filled + len(packed)] = packed
        filled, left = filled + len(bits) // 8, bits[len(bits) // 8 * 8 :]


def _fault(trial: np.ndarray, length: int, channels: tuple[str, ...], allow_flat: bool) -> str:
    if length < 2:
        return "a signal needs at least two values"
    if trial.shape != (length, len(channels)):
        return f"it has {trial.shape} values by time and channel, not {int(length), len(channels)}"
    wrong, flat = _inspect(trial)
    if wrong:
        row, channel = np.argwhere(~np.isfinite(trial))[0]
        return f"value {row + 1} of channel {channels[channel]} is NaN or infinite"
    if flat >= 0 and not allow_flat:
        return (
            f"channel {channels[flat]} is flat, at {trial[0, flat]:g}. Leave it out, or set the "
            "encoder's allow_flat to take it as silent"
        )
    return ""


@numba.njit(cache=True, nogil=True)
def _inspect(trial: np.ndarray) -> tuple[int, int]:
    """Return the number of values that are not finite, and the first flat channel or -1."""
    values, wrong = trial.reshape(-1), 0
    for place in range(len(values)):
        wrong += not abs(values[place]) < np.inf
    for channel in range(trial.shape[1]):
        for step in range(1, len(trial)):
            if trial[step, channel] != trial[0, channel]:
                break
        else:
            return wrong, channel
    return wrong, -1
