"""Spike times of trials and units, binned into `SpikeTrains`."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from brian2 import second
from numpy.typing import ArrayLike

from spikewright.datasets.failures import check_size, naming
from spikewright.datasets.reading import Reading, position
from spikewright.encoders import SpikeTrains

DEFAULT_DT = 1e-3
ASK_FOR_UNIT = "it does not state the unit of its spike times; give unit=s, unit=ms or unit=us"
_ROUNDING = 1e-6  # of a bin: 0.003 / 0.001 is 2.9999999999999996
_TOLERATED_MERGES = 0.01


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
        owner = np.repeat(np.arange(len(flat)), list(map(len, flat)))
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
    offsets = np.cumsum([0, *map(len, parts)])
    trial = np.concatenate([p.trial + first for p, first in zip(parts, offsets, strict=False)])
    unit = np.concatenate([np.array([columns.get(u, -1) for u in p.units])[p.unit] for p in parts])
    time = np.concatenate([part.time for part in parts])
    with naming(parts[0].name):
        if not np.isfinite(time).all():
            raise ValueError(f"a spike time of trial {trial[~np.isfinite(time)][0]} is no number")
        start, lengths = _span(parts, time, dt, window)
        size = lengths.max() * len(columns) * len(lengths) / 8
        check_size(size, f"in bins of {dt:g} s its spikes take", "; check unit=, or give a window")
    lengths, step = lengths.astype(np.int64), np.floor((time - start) / dt + _ROUNDING)
    if window is None:  # a spike on a trial's very end belongs to it
        step = np.minimum(step, lengths[trial] - 1)
    keep = (unit >= 0) & (step >= 0) & (step < lengths[trial])
    if len(time) and not keep.any():
        raise ValueError(f"{parts[0].name} has no spike in the window and the channels given")
    steps = int(lengths.max())
    trains = SpikeTrains.from_events(
        trial[keep] * steps + step[keep].astype(np.int64),
        unit[keep],
        (len(lengths), steps, len(columns)),
        steps,
        dt * second,
    )
    if lengths.min() < steps:
        trains.lengths = lengths
    if (merged := keep.sum() - trains.totals().sum()) > _TOLERATED_MERGES * keep.sum():
        warnings.warn(
            f"{merged:,} of {keep.sum():,} spikes share a bin of {dt * 1000:g} ms with another and "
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
    parts: Sequence[Spikes], time: np.ndarray, dt: float, window: tuple[float, float] | None
) -> tuple[float, np.ndarray]:
    """Return the time of the first bin, and each trial's number of bins."""
    trials = sum(map(len, parts))
    stated = [part.durations for part in parts if part.durations is not None]
    if window:
        return window[0], np.full(trials, np.ceil((window[1] - window[0]) / dt - _ROUNDING))
    if len(stated) == len(parts):
        return 0, np.maximum(1, np.ceil(np.concatenate(stated) / dt - _ROUNDING))
    # One length for all: a trial that ended at its own last spike would give that time away.
    start = np.floor(time.min(initial=0) / dt + _ROUNDING) * dt
    return start, np.full(trials, np.floor((time.max(initial=0) - start) / dt + _ROUNDING) + 1)
