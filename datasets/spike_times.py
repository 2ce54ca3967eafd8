"""Spike times of trials and units, binned into `SpikeTrains`."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from brian2 import second
from numpy.typing import ArrayLike

from spikewright.datasets.failures import check_size, naming
from spikewright.datasets.reading import Reading, position
from spikewright.encoders import SpikeTrains
from spikewright.encoders.channel_names import ChannelNames

DEFAULT_DT = 1e-3
ASK_FOR_UNIT = "it does not state the unit of its spike times; give unit=s, unit=ms or unit=us"
_ROUNDING = 1e-6  # of a bin: 0.003 / 0.001 is 2.9999999999999996
_CHUNK = 2**16
_TOLERATED_MERGES = 0.01
_SHORT = 0.9  # of the longest trial
_EVIDENCE, _NO_CHANCE = 5, 1e-4  # spikes, and their probability
_MANY = 0.1  # of the trials


@dataclass(frozen=True)
class Spikes:
    """The spikes of one file: each one's trial, unit, and time in seconds within the trial."""

    name: str
    trials: int
    units: list[str]
    trial: np.ndarray
    unit: np.ndarray
    time: np.ndarray
    durations: np.ndarray | None = None
    """The trials' lengths from time 0, if the file states them."""
    is_sparse: bool = False
    """Whether a unit without spikes goes unnamed."""

    @classmethod
    def of_trains(
        cls,
        name: str,
        trains: Sequence[Sequence[np.ndarray]],
        units: Sequence[str] | None = None,
        durations: ArrayLike | None = None,
    ) -> Self:
        """Take each trial's list of each unit's times."""
        if len(sizes := {len(trial) for trial in trains}) != 1 or 0 in sizes:
            raise ValueError("every trial needs a spike train for each unit")
        flat = [np.ravel(train) for trial in trains for train in trial]
        owner = np.repeat(np.arange(len(flat), dtype=np.int32), list(map(len, flat)))
        trial, unit = np.divmod(owner, len(trains[0]))
        names = list(map(str, units or range(len(trains[0]))))
        lengths = None if durations is None else np.asarray(durations, float)
        return cls(name, len(trains), names, trial, unit, np.concatenate(flat), lengths)

    def __len__(self) -> int:
        return self.trials


def bin_spikes(parts: Sequence[Spikes], reading: Reading) -> SpikeTrains:
    """Apply `dt`, `window` and `channels` to the spikes of one or more files."""
    dt, window = reading.take("dt", DEFAULT_DT), reading.take("window")
    units = _units(parts)
    with naming(parts[0].name):
        chosen = [position(each, units, "channel") for each in reading.take("channels", [])]
    columns = {units[each]: place for place, each in enumerate(chosen or range(len(units)))}
    for part in parts:
        if (wrong := ~np.isfinite(part.time)).any():
            raise ValueError(
                f"{part.name}: a spike time of trial {part.trial[wrong][0]} is no number"
            )
    with naming(parts[0].name):
        start, lengths = _span(parts, dt, window)
        size = lengths.max() * len(columns) * len(lengths) / 8
        check_size(size, f"in bins of {dt:g} s its spikes take", "; check unit=, or give a window")
    lengths, steps = lengths.astype(np.int64), int(lengths.max())
    trains = SpikeTrains.zeros((len(lengths), steps, len(columns)), dt * second)
    count = 0
    for trial, unit, time in _chunks(parts, columns):
        step = np.floor((time - start) / dt + _ROUNDING)
        if window is None:  # a spike on a trial's very end belongs to it
            step = np.minimum(step, lengths[trial] - 1)
        keep = (unit >= 0) & (step >= 0) & (step < lengths[trial])
        bit = step[keep].astype(np.int64) * len(columns) + unit[keep]
        np.bitwise_or.at(trains.packed, (trial[keep], bit >> 3), (1 << (bit & 7)).astype(np.uint8))
        count += len(bit)
    if not count:
        raise ValueError(f"{parts[0].name} has no spike in the window and the channels given")
    if lengths.min() < steps:
        trains.lengths = lengths
    is_sparse = all(part.is_sparse for part in parts)
    trains.naming = ChannelNames(tuple(columns), reading.numbers_channels(), is_sparse)
    if window is None and any(part.durations is None for part in parts):
        trains.first_bin = round(start / dt)
    if (merged := count - trains.totals().sum()) > _TOLERATED_MERGES * count:
        warnings.warn(
            f"{merged:,} of {count:,} spikes share a bin of {dt * 1000:g} ms with another and "
            "count once; check unit=, or give a smaller dt=",
            stacklevel=2,
        )
    return trains


def crop_bins(raster: np.ndarray, reading: Reading) -> np.ndarray:
    """Return the bins of the window, from 0 and 1 of shape (trials, bins, ...)."""
    if (wrong := (raster != 0) & (raster != 1)).any():
        row = np.argwhere(wrong)[0, 0] + 1
        raise ValueError(f"row {row} holds {raster[wrong][0]}, but a raster holds only 0 and 1")
    if window := reading.take("window"):
        if not (dt := reading.take("dt")):
            raise ValueError("window needs the bins' width, which it does not state; give dt=1ms")
        start, stop = (round(end / dt) for end in window)
        if not 0 <= start < stop <= raster.shape[1]:
            raise ValueError(f"the window must lie within a trial's {raster.shape[1] * dt:g} s")
        raster = raster[:, start:stop]
    return raster.astype(bool)


def _chunks(parts: Sequence[Spikes], columns: dict[str, int]) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield some spikes' samples, channels (-1 if left out) and times."""
    first = 0
    for part in parts:
        channels = np.array([columns.get(unit, -1) for unit in part.units])
        for start in range(0, len(part.time), _CHUNK):
            some = slice(start, start + _CHUNK)
            yield part.trial[some] + first, channels[part.unit[some]], part.time[some]
        first += len(part)


def as_raster(trials: np.ndarray, channels: list[str] | None, reading: Reading) -> SpikeTrains:
    """Apply `dt`, `window` and `channels` to 0 and 1 of shape (trials, bins, units)."""
    names = channels or list(map(str, range(trials.shape[2])))
    chosen = [position(each, names, "channel") for each in reading.take("channels", [])]
    bins = crop_bins(trials[:, :, chosen or slice(None)], reading)
    trains = SpikeTrains(bins, reading.take("dt") * second)
    kept = [names[each] for each in chosen] or names
    trains.naming = ChannelNames(tuple(kept), reading.numbers_channels())
    return trains


def only_rise(values: np.ndarray) -> bool:
    """Tell whether each column looks like spike times, and not like a signal."""
    if len(values) < 3 or (values[1:100] < values[:-1][:99]).any():
        return False
    return bool((values[1:] >= values[:-1]).all() and (values[1:] > values[:-1]).mean() > 0.9)


def _units(parts: Sequence[Spikes]) -> list[str]:
    first = parts[0]
    if len(parts) > 1 and all(part.is_sparse for part in parts):
        return in_order({unit for part in parts for unit in part.units})
    for part in parts:
        if sorted(part.units) != sorted(first.units):
            raise ValueError(f"{first.name} and {part.name} do not hold the same units")
    if len(set(first.units)) < len(first.units):
        raise ValueError(f"two units in {first.name} have the same name")
    return first.units


def in_order(names: set[str]) -> list[str]:
    """Sort names so that unit 2 precedes unit 10."""
    return sorted(names, key=lambda name: (len(name), name))


def _span(
    parts: Sequence[Spikes], dt: float, window: tuple[float, float] | None
) -> tuple[float, np.ndarray]:
    """Return the time of the first bin, and each trial's number of bins."""
    trials = sum(map(len, parts))
    stated = [part.durations for part in parts if part.durations is not None]
    if window:
        return window[0], np.full(trials, np.ceil((window[1] - window[0]) / dt - _ROUNDING))
    if len(stated) == len(parts):
        return 0, np.maximum(1, np.ceil(np.concatenate(stated) / dt - _ROUNDING))
    # One length for all: a trial that ended at its own last spike would give that time away.
    start = np.floor(min(part.time.min(initial=0) for part in parts) / dt + _ROUNDING) * dt
    last = max(part.time.max(initial=0) for part in parts)
    _check_one_length(parts, start, last)
    return start, np.full(trials, np.floor((last - start) / dt + _ROUNDING) + 1)


def _check_one_length(parts: Sequence[Spikes], start: float, last: float) -> None:
    """Refuse trials that fall silent too early for chance, as the silence would tell them apart."""
    ends, counts = [], []
    for part in parts:
        ends.append(np.full(len(part), start))
        np.maximum.at(ends[-1], part.trial, part.time)
        counts.append(np.bincount(part.trial, minlength=len(part)))
    end, count = np.concatenate(ends), np.concatenate(counts)
    share = (end - start) / ((last - start) or 1)
    # The chance that steady firing leaves all of a trial's spikes in that share of the time.
    is_short = (share < _SHORT) & (count >= _EVIDENCE) & (share**count < _NO_CHANCE)
    if is_short.mean() > _MANY:
        raise ValueError(
            f"{is_short.sum():,} of {len(end):,} trials have no spike after "
            f"{end[is_short].max():g} s, and others last {last:g} s. Their lengths are not stated, "
            "so the silence would count as a response; give a window= that every trial fills"
        )
