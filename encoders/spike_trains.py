"""A bit-packed batch of spike trains."""

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Any, Self

import numpy as np
from brian2 import Quantity, SpikeGeneratorGroup, SpikeMonitor, ms, second
from numpy.typing import ArrayLike

from spikewright.encoders.channel_names import ChannelNames

_CHUNK_BITS = 2**23


class SpikeTrains:
    """Spikes of shape ``(samples, steps, *channels)``, stored at one bit each.

    ``np.asarray`` gives booleans. An index selects samples, and always gives a batch.

    Parameters
    ----------
    spikes : array_like
        Zeros and ones, with at least the two axes (samples, steps).
    dt : Quantity
        The length of a step.

    Examples
    --------
    >>> trains = SpikeTrains([[[1, 0], [1, 1], [0, 0]]])
    >>> trains.shape, trains.counts().tolist()
    ((1, 3, 2), [[2, 1]])
    """

    packed: np.ndarray
    """Bytes of shape (samples, ceil(steps * channels / 8)), time-major, lowest bit first."""
    shape: tuple[int, ...]
    dt: Quantity
    lengths: np.ndarray | None = None
    """Each sample's own steps, if they differ. The steps after them are padding, and silent."""
    naming = ChannelNames()
    first_bin: int | None = None
    """For spike times whose trials have no stated start and end: step 0, in bins from time 0."""

    def __init__(self, spikes: ArrayLike, dt: Quantity = 1 * ms) -> None:
        array = np.asarray(spikes)
        if array.ndim < 2:
            raise ValueError(f"spikes need the axes (samples, steps, ...); got shape {array.shape}")
        built = self.from_chunks(lambda part: as_bits(array[part]), array.shape, dt)
        self.packed, self.shape, self.dt = built.packed, built.shape, built.dt

    @classmethod
    def from_packed(cls, packed: np.ndarray, shape: Sequence[int], dt: Quantity) -> Self:
        """Wrap bytes that are already in the layout of `packed`, without copying."""
        if not is_duration(dt):
            raise ValueError(f"dt must be a positive time with a unit, such as 1*ms; got {dt!r}")
        trains = cls.__new__(cls)
        trains.packed, trains.shape, trains.dt = packed, tuple(map(int, shape)), dt
        return trains

    @classmethod
    def zeros(cls, shape: Sequence[int], dt: Quantity = 1 * ms) -> Self:
        """Return trains without any spike."""
        return cls.from_packed(np.zeros((shape[0], -(-prod(shape[1:]) // 8)), np.uint8), shape, dt)

    @classmethod
    def from_chunks(
        cls, make: Callable[[slice], np.ndarray], shape: Sequence[int], dt: Quantity = 1 * ms
    ) -> Self:
        """Pack the booleans that ``make(samples)`` returns for consecutive, bounded slices."""
        trains = cls.zeros(shape, dt)
        for part in trains.chunks():
            trains.fill(part, make(part))
        return trains

    @classmethod
    def from_events(
        cls, step: np.ndarray, channel: np.ndarray, shape: Sequence[int], period: int, dt: Quantity
    ) -> Self:
        """Cut one long recording into samples that begin every `period` steps."""
        trains = cls.zeros(shape, dt)
        sample, step = np.divmod(step, period)
        keep = (step < shape[1]) & (sample < shape[0])
        bit = step[keep] * trains.channels + channel[keep]
        np.bitwise_or.at(trains.packed, (sample[keep], bit // 8), (1 << bit % 8).astype(np.uint8))
        return trains

    @classmethod
    def from_monitor(
        cls, monitor: SpikeMonitor, steps: int | None = None, period: int | None = None
    ) -> Self:
        """Read a Brian2 `SpikeMonitor`: as one sample, or as samples of `steps` every `period`."""
        dt = monitor.clock.dt
        total = int(np.asarray(monitor.clock.timestep[:]).item())
        steps = steps or total
        period = period or steps
        if not 0 < steps <= period:
            raise ValueError(f"need a finished run and 0 < steps <= period; got {steps}, {period}")
        step = np.rint(np.asarray(monitor.t_[:], float) / float(dt)).astype(np.int64)
        shape = (-(-total // period), steps, len(monitor.source))
        return cls.from_events(step, np.asarray(monitor.i[:]), shape, period, dt)

    @classmethod
    def concatenate(cls, batches: Sequence["SpikeTrains"]) -> Self:
        """Join batches of the same steps and channels."""
        if len({(batch.shape[1:], float(batch.dt)) for batch in batches}) != 1:
            raise ValueError("only batches of the same steps, channels and dt can be joined")
        packed = np.concatenate([batch.packed for batch in batches])
        joined = cls.from_packed(packed, (len(packed), *batches[0].shape[1:]), batches[0].dt)
        return joined.with_lengths(np.concatenate([batch.own_steps() for batch in batches]))

    def with_lengths(self, lengths: ArrayLike) -> Self:
        """Return the same spikes as samples of these `lengths`, without copying."""
        own = np.asarray(lengths, np.int64)
        if own.shape != (len(self),) or np.any((own < 0) | (own > self.steps)):
            raise ValueError(f"need {len(self)} lengths of at most {self.steps} steps")
        trains = self.from_packed(self.packed, self.shape, self.dt)
        trains.lengths = own if np.any(own < self.steps) else None
        return trains

    def own_steps(self) -> np.ndarray:
        """Return each sample's steps, without padding."""
        return np.full(len(self), self.steps) if self.lengths is None else self.lengths

    @property
    def steps(self) -> int:
        """The number of steps in a sample."""
        return self.shape[1]

    @property
    def channels(self) -> int:
        """The number of channels, over all channel axes."""
        return prod(self.shape[2:])

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    def chunks(self) -> Iterator[slice]:
        """Yield slices of samples that are small enough to unpack."""
        size = max(1, _CHUNK_BITS // max(1, self.steps * self.channels))
        return (slice(start, min(start + size, len(self))) for start in range(0, len(self), size))

    def fill(self, samples: slice, bits: np.ndarray) -> None:
        """Replace the spikes of consecutive samples by booleans."""
        rows = bits.reshape(len(self.packed[samples]), prod(self.shape[1:]))
        self.packed[samples] = np.packbits(rows, axis=1, bitorder="little")

    def counts(self) -> np.ndarray:
        """Return the number of spikes of each sample and channel, shape (samples, *channels)."""
        counts = np.empty((len(self), *self.shape[2:]), np.int32)
        narrow = np.min_scalar_type(self.steps)  # a narrow sum is several times faster
        for part in self.chunks():
            counts[part] = np.asarray(self[part]).view(np.uint8).sum(axis=1, dtype=narrow)
        return counts

    def totals(self) -> np.ndarray:
        """Return the number of spikes in each sample."""
        totals = np.empty(len(self), np.int64)
        for part in self.chunks():
            totals[part] = np.bitwise_count(self.packed[part]).sum(axis=1, dtype=np.uint32)
        return totals

    def rate(self) -> float:
        """Return the mean number of spikes a channel and step, without padding."""
        return float(self.totals().sum() / (self.own_steps().sum() * self.channels))

    def reshape(self, *shape: int) -> Self:
        """Give each sample's bits another ``(steps, *channels)``, without copying."""
        if prod(shape) != prod(self.shape[1:]):
            raise ValueError(f"cannot reshape samples of shape {self.shape[1:]} to {shape}")
        trains = self.from_packed(self.packed, (len(self), *shape), self.dt)
        if self.lengths is not None and shape[0] != self.steps:
            raise ValueError("samples of unequal length keep their steps; reshape only channels")
        trains.lengths = self.lengths
        return trains

    def to_generator(self, period: int | None = None, **options: Any) -> SpikeGeneratorGroup:
        """Return a Brian2 group that plays the samples in turn, one every `period` steps."""
        period = period or self.steps
        if period < self.steps:
            raise ValueError(f"period must be at least the {self.steps} steps of a sample")
        sample, step, channel = np.nonzero(np.asarray(self.reshape(self.steps, self.channels)))
        if "clock" not in options:
            options["dt"] = self.dt
        times = (sample * period + step) * self.dt
        return SpikeGeneratorGroup(self.channels, channel, times, sorted=True, **options)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[sample] for sample in range(len(self)))

    def __getitem__(self, samples: Any) -> Self:
        if isinstance(samples, tuple):
            if samples[1:] != (Ellipsis,):  # scikit-learn writes X[rows, ...]
                raise IndexError("SpikeTrains index by sample only; use np.asarray(trains)[...]")
            samples = samples[0]
        packed = np.atleast_2d(self.packed[samples])
        subset = self.from_packed(packed, (len(packed), *self.shape[1:]), self.dt)
        if self.lengths is not None:
            subset.lengths = np.atleast_1d(self.lengths[samples])
        subset.naming, subset.first_bin = self.naming, self.first_bin
        return subset

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        bits = np.unpackbits(self.packed, axis=1, count=prod(self.shape[1:]), bitorder="little")
        return bits.view(bool).reshape(self.shape).astype(dtype or bool, copy=False)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, SpikeTrains)
            and (self.shape, float(self.dt)) == (other.shape, float(other.dt))
            and np.array_equal(self.packed, other.packed)
            and np.array_equal(self.own_steps(), other.own_steps())
        )

    def __repr__(self) -> str:
        return f"SpikeTrains(shape={self.shape}, dt={self.dt})"


def is_duration(value: Any) -> bool:
    """Tell whether `value` is one positive, finite time with a unit."""
    timed = isinstance(value, Quantity) and value.dim is second.dim  # dimensions are singletons
    return timed and value.ndim == 0 and 0 < float(value) < np.inf


def as_bits(values: np.ndarray) -> np.ndarray:
    """Return zeros and ones as booleans, and refuse any other value."""
    if values.dtype == bool:
        return values
    bits = values == 1
    if (wrong := ~bits & (values != 0)).any():
        raise ValueError(
            f"spikes must be 0 or 1; found {values[wrong][0]}. Other values need an encoder, "
            "such as RateEncoder"
        )
    return bits
