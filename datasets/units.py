"""Sorted units: in NWB files, read by pynwb, and as Neo's spike trains."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from spikewright.datasets.failures import check_size, library, naming
from spikewright.datasets.file_trees import Entry
from spikewright.datasets.parts import Part
from spikewright.datasets.reading import Reading, listing, position
from spikewright.datasets.spike_times import Spikes
from spikewright.datasets.tables import LABELS
from spikewright.datasets.variables import as_labels

SUFFIXES = (".nwb",)
_HELD_BYTES = 32  # of memory for each spike, while it is binned
_TIMING = ("start_time", "stop_time", "timeseries", "tags")


def read_nwb(entry: Entry, reading: Reading) -> Part:
    """Read the table of units: cut by the table of trials, or as one sample."""
    pynwb = library("pynwb")
    with (
        naming(entry, OSError, KeyError, TypeError),
        warnings.catch_warnings(action="ignore"),  # on metadata, none of which is used
        pynwb.NWBHDF5IO(entry.path, "r") as io,
    ):
        session = io.read()
        units = session.units
        if units is None or "spike_times" not in units.colnames or not len(units):
            raise ValueError("it has no table of units with spike times")
        index = units["spike_times"]
        check_size(_HELD_BYTES * len(index.target), "binning its spikes takes")
        trains = np.split(np.asarray(index.target.data[:], float), index.data[:-1].astype(int))
        names, trials = list(map(str, units.id[:])), session.trials
        if (wanted := reading.take("variable")) is not None:
            tables = list(session.intervals)
            trials = session.intervals[tables[position(wanted, tables, "interval table")]]
        if trials is None or not len(trials) or not reading.wants_events():
            return Part(str(entry), Spikes.of_trains(str(entry), [trains], names))
        return _trials(str(entry), trains, names, trials, reading)


def _trials(
    name: str, trains: list[np.ndarray], units: list[str], table: Any, reading: Reading
) -> Part:
    columns = [column for column in table.colnames if column not in _TIMING]
    label = reading.field("label")
    if label is None and columns:
        label = next((column for column in columns if column.lower() in LABELS), None)
        if label is None:
            raise ValueError(
                f"choose the trials' labels with label=, from {listing(columns)}, or read it whole "
                "with events=false"
            )
    y, groups = (
        None
        if wanted is None
        else as_labels(
            np.asarray(table[columns[position(wanted, columns, "column")]][:]), str(wanted)
        )
        for wanted in (label, reading.field("group"))
    )
    starts, stops = (np.asarray(table[column][:], float) for column in _TIMING[:2])
    window = reading.peek("window")
    first, last = np.add.outer(window, starts) if window else (starts, stops)
    if not (valid := np.isfinite(first + last) & (last > first)).all():
        raise ValueError(f"trial {valid.argmin()} has no start, or no later stop")
    pieces: list[list[np.ndarray]] = [[] for _ in starts]
    for train in map(np.sort, trains):
        # A spike on the first edge may lie a rounding error before it.
        low, high = np.searchsorted(train, [first - 1e-12, last - 1e-12])
        for piece, start, begin, end in zip(pieces, starts, low, high, strict=True):
            piece.append(train[begin:end] - start)
    return Part(name, Spikes.of_trains(name, pieces, units, stops - starts), y, groups)


def neo_samples(source: Any, reading: Reading) -> Part:
    """Take one train, a list of trains for one trial, a list of such lists, or Neo's segments."""
    trials = getattr(source, "segments", source)
    if hasattr(trials, "spiketrains") or _is_train(trials) or _is_train(trials[0]):
        trials = [trials]
    if reading.has("label") and len(trials) == 1 and isinstance(trials[0], Sequence):
        trials = [[train] for train in trials[0]]  # each train is a trial of one unit
    rows = [[t] if _is_train(t) else list(getattr(t, "spiketrains", t)) for t in trials]
    if not all(row and all(map(_is_train, row)) for row in rows):
        raise ValueError("every trial needs one or more of Neo's spike trains, and nothing else")
    starts = [min(float(train.t_start.rescale("s")) for train in row) for row in rows]
    stops = [max(float(train.t_stop.rescale("s")) for train in row) for row in rows]
    # A trial that starts before 0 is aligned to an event, and a window refers to that.
    zeros = np.maximum(starts, 0) if reading.has("window") else np.array(starts)
    trains = [
        [train.times.rescale("s").magnitude - zero for train in row]
        for row, zero in zip(rows, zeros, strict=True)
    ]
    names = [train.name for train in rows[0]]
    is_named = all(names) and len(set(names)) == len(names) > 1
    if is_named and all(
        sorted(str(t.name) for t in row) == sorted(map(str, names)) for row in rows
    ):
        trains = [
            [own[[train.name for train in row].index(name)] for name in names]
            for row, own in zip(rows, trains, strict=True)
        ]
    name = "the spike trains"
    spikes = Spikes.of_trains(name, trains, names if is_named else None, np.subtract(stops, starts))
    y, groups = (_annotation(trials, rows, reading.take(key)) for key in ("label", "group"))
    return Part(name, spikes, y, groups)


def _is_train(value: Any) -> bool:
    return isinstance(value, np.ndarray) and hasattr(value, "t_stop")


def _annotation(trials: Any, rows: list[list[Any]], key: str | None) -> np.ndarray | None:
    if key is None:
        return None
    notes = [
        row[0].annotations | getattr(trial, "annotations", {})
        for trial, row in zip(trials, rows, strict=True)
    ]
    if lacking := [number for number, own in enumerate(notes) if key not in own]:
        raise ValueError(f"trial {lacking[0]} has no annotation {key!r}")
    return as_labels(np.array([own[key] for own in notes]), key)
