"""Noisy copies of data, to test how well an encoder and a classifier bear them."""

from dataclasses import dataclass
from math import prod
from numbers import Real
from typing import Any

import numpy as np

from spikewright.encoders import Recordings, Signals, SpikeTrains
from spikewright.encoders.base import check_samples, is_binary, slices
from spikewright.encoders.recordings import EVENT, Sensor, is_events, is_voxels, sensor_of, table

MAX_LEVEL = 100
_SURVEYED = 200  # recordings that are read to find the mean number of events


def add_noise(X: Any, level: float, random_state: Any = None) -> Any:
    """Return a noisy copy of `X`, of the same kind, shape and type. Level 0 changes nothing.

    Event recordings, binned counts (samples, bins, 2, y, x), `SpikeTrains` and arrays of zeros and
    ones get background activity: events at uniformly random times and places. `level` is their
    expected number as a multiple of the mean sample's own, so 1 is as much noise as signal. Two
    spikes in one step and channel are one. Recordings stay lazy, and read the same each time.

    Images and other intensities get Gaussian noise. `level` is its standard deviation as a
    fraction of the data's range (of each column's, in a table), to which the result is clipped.
    For `Signals` it is a multiple of each trial's and channel's own standard deviation.

    Examples
    --------
    >>> counts = np.full((100, 4, 2, 5, 5), 3)
    >>> round(float(add_noise(counts, 0.5, random_state=0).mean()), 1)
    4.5
    """
    if not (isinstance(level, Real) and 0 <= float(level) <= MAX_LEVEL):
        raise ValueError(f"level must be a number from 0 to {MAX_LEVEL}; got {level!r}")
    X, rng = check_samples(X), np.random.default_rng(random_state)
    if isinstance(X, Recordings):
        surveyed = X[:: -(-len(X) // _SURVEYED)]
        mean = np.mean([len(each) if is_events(each) else each.sum() for each in surveyed])
        noisy = _Noisy(X, sensor_of(X), float(level * mean), int(rng.integers(2**63)))
        return Recordings(noisy)
    if isinstance(X, Signals):
        trials = _NoisyTrials(X, float(level), int(rng.integers(2**63)))
        return Signals(trials, X.rate, X.channels, X.lengths)
    if isinstance(X, SpikeTrains):
        return _noisy_trains(X, level * X.rate(), rng)
    result = np.empty(X.shape, X.dtype)
    binary = is_binary(X)
    if binary or is_voxels(X):
        rate = level * X.mean(dtype=float)
        for part in slices(X):
            result[part] = _background(X[part], rate, rng, 1 if binary else None)
        return result
    axis = 0 if X.ndim == 2 else None
    low, high = np.asarray(X.min(axis), float), np.asarray(X.max(axis), float)
    for part in slices(X):
        values = np.clip(rng.normal(X[part], level * (high - low)), low, high)
        result[part] = values if X.dtype.kind == "f" else np.rint(values)
    return result


def _noisy_trains(X: SpikeTrains, rate: float, rng: np.random.Generator) -> SpikeTrains:
    def noisy(part: slice) -> np.ndarray:
        spikes = _background(np.asarray(X[part]), rate, rng, 1)
        spikes[np.arange(X.steps) >= X[part].own_steps()[:, None]] = False  # padding stays silent
        return spikes

    return SpikeTrains.from_chunks(noisy, X.shape, X.dt).with_lengths(X.own_steps())


def _background(
    counts: np.ndarray, rate: float, rng: np.random.Generator, most: int | None = None
) -> np.ndarray:
    """Add a Poisson number of mean `rate` to each count, up to `most` or what its type holds."""
    places = rng.integers(counts.size, size=rng.poisson(rate * counts.size))
    total = counts + np.bincount(places, minlength=prod(counts.shape)).reshape(counts.shape)
    if most is None and counts.dtype.kind != "f":
        most = 1 if counts.dtype == bool else min(np.iinfo(counts.dtype).max, 2**62)
    return total.clip(max=most).astype(counts.dtype)


@dataclass(frozen=True)
class _NoisyTrials:
    """Trials that get Gaussian noise when read."""

    clean: Signals
    level: float
    seed: int

    def __len__(self) -> int:
        return len(self.clean)

    def __getitem__(self, index: int) -> np.ndarray:
        trial, rng = self.clean[index], np.random.default_rng([self.seed, index])
        return rng.normal(trial, self.level * trial.std(axis=0))


@dataclass(frozen=True)
class _Noisy:
    """Recordings that get `extra` events on average when read, between their first and last."""

    clean: Recordings
    sensor_size: Sensor
    extra: float
    seed: int

    def __len__(self) -> int:
        return len(self.clean)

    def __getitem__(self, index: int) -> np.ndarray:
        events, rng = self.clean[index], np.random.default_rng([self.seed, index])
        if not is_events(events):
            return _background(events, self.extra / events.size, rng)
        if not len(events) or not self.extra:
            return events
        x, y, t, p = table(events).T
        count, (width, height, polarities) = rng.poisson(self.extra), self.sensor_size
        times = t.min() + (rng.random(count) * np.ptp(t)).astype(t.dtype)
        noisy = np.empty(
            len(t) + count, [(name, t.dtype if name == "t" else EVENT[name]) for name in "xytp"]
        )
        for name, own, size in (("x", x, width), ("y", y, height), ("p", p > 0, polarities)):
            noisy[name] = np.concatenate([own, rng.integers(size, size=count)])
        noisy["t"] = np.concatenate([t, times])
        return noisy[np.argsort(noisy["t"], kind="stable")]
