"""Samples from a table, whose rows are samples, moments or spikes."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spikewright.datasets.columns import Columns, assign_roles
from spikewright.datasets.epochs import Cuts
from spikewright.datasets.failures import naming
from spikewright.datasets.file_trees import Entry
from spikewright.datasets.parts import Part
from spikewright.datasets.reading import Reading, listing, position
from spikewright.datasets.spike_times import ASK_FOR_UNIT, Spikes, in_order, only_rise
from spikewright.datasets.tables import Table, is_date, is_number, label_cells, refuse_cell
from spikewright.datasets.tracks import ArrayTrack

MAX_VALUES = 2**27
_EVIDENCE = 10  # rows, from which an even rise is a clock or a counter and no accident
_STEPS = ("t", "time", "step", "bin", "sample", "point")
_CHANNELS = ("ch", "chan", "channel", "eeg", "emg", "lead", "electrode")
_FEATURES = ("f", "feat", "feature", "pc")
_JITTER = 0.5  # of a step


@dataclass(frozen=True)
class _Cells:
    """A table's content, by role."""

    table: Table
    columns: Columns
    rows: np.ndarray
    values: np.ndarray
    time: np.ndarray | None
    texts: dict[int | None, np.ndarray]

    @property
    def names(self) -> list[str]:
        return [self.table.names[column] for column in self.columns.values]

    def part(self, X: Any, rows: Any = slice(None)) -> Part:
        y, groups = (self.texts.get(c) for c in (self.columns.label, self.columns.group))
        y, groups = (None if each is None else each[rows] for each in (y, groups))
        return Part(self.table.name, X, y, groups)

    def without_first(self) -> "_Cells":
        columns = replace(self.columns, values=self.columns.values[1:])
        return replace(self, columns=columns, values=self.values[:, 1:])


def read_table(entry: Entry, reading: Reading) -> Part:
    """Read a file that holds a table."""
    with naming(entry):
        return table_samples(Table(entry, reading), reading)


def table_samples(table: Table, reading: Reading) -> Part:
    """Read a table in the way that its columns, or else the options, call for."""
    columns = assign_roles(table, reading)
    if columns.are_spikes:
        return _spike_rows(_read(table, replace(columns, values=[])), reading)
    if not columns.values:
        raise ValueError("it has no column of values")
    if columns.time is None and reading.has("unit") and not reading.has("rate"):
        cells = _read(table, columns, ragged=True)
        if columns.label is not None or only_rise(cells.values) or not _has_clock(cells):
            return _spike_columns(cells, reading)
        return _moments(_read(table, columns), reading)
    axes = reading.take("axes") or _axes(table, columns, reading)
    if len(axes) > 2 or axes == ("time", "samples"):
        raise ValueError("a table's axes are time,channels or channels,time or samples,time")
    if axes[0] == "samples":
        return _sample_rows(table, columns, reading)
    if axes[0] == "channels":
        cells = _read(table, columns)
        names = cells.texts[columns.label].tolist() if columns.label is not None else None
        return Part(table.name, Cuts.whole(ArrayTrack(table.name, cells.values.T, names)))
    return _moments(_read(table, _without_notes(table, columns, reading)), reading)


def _axes(table: Table, columns: Columns, reading: Reading) -> tuple[str, ...]:
    series = _series([table.names[c] for c in columns.values]) if table.has_header else {}
    stem = "".join(series).lower() if len(series) == 1 else "none"
    by_sample, by_time = ("samples", "time"), ("time", "channels")
    if stem in _STEPS:
        return by_sample
    if columns.time is not None or columns.label is None:
        by_subject = columns.texts == [columns.group] and columns.time is None
        if (stem == "x" and len(columns.values) > _EVIDENCE) or (
            by_subject and not reading.has("rate")
        ):
            raise ValueError(
                "give label= if a column holds labels, axes=samples,time if each row is a sample, "
                "or else axes=time,channels"
            )
        return by_time
    trials = [] if columns.trial is None else table.first_cells(columns.trial)
    is_long = len(trials) > 2 * len(set(trials)) and trials[0] == trials[1]
    is_named = table.has_header and not series and reading.has("rate")
    return by_time if is_long or is_named or stem in _CHANNELS else by_sample


def _without_notes(table: Table, columns: Columns, reading: Reading) -> Columns:
    """Leave out the columns that `channels` does not name, so that they need not be numbers."""
    wanted = reading.peek("channels") or [0]
    if any(isinstance(each, int) for each in wanted):
        return columns
    names = [table.names[column] for column in columns.values]
    return replace(columns, values=[columns.values[position(w, names, "channel")] for w in wanted])


def _read(table: Table, columns: Columns, ragged: bool = False) -> _Cells:
    """Read all rows. With `ragged`, empty cells become NaN."""
    import pandas as pd

    for column in columns.values:
        cells = table.first_cells(column)
        if len(cells) > 1 and not any(map(is_number, cells)):
            raise ValueError(
                f"column {column + 1} ({table.names[column] or cells[0]}) holds text; name it with "
                "label= or group=, or choose the columns of values with channels="
            )
    numeric = columns.values + ([] if columns.time is None else [columns.time])
    _check_count(table.likely_rows * len(numeric) // 2)  # the first rows may be short ones
    rows, blocks, texts, size = [], [], [], 0
    blank = [c for c, name in enumerate(table.names) if not (name or table.first_cells(c))]
    for chunk in table.chunks(columns.texts):
        if blank:
            refuse_cell(chunk[blank], chunk[blank].notna().to_numpy(), "below empty cells")
        frame = chunk[numeric]
        if columns.time is not None and len(chunk):
            frame = _with_clock(frame, columns.time)
        block = table.numbers(frame).astype(float, copy=False)
        if (wrong := ~np.isfinite(block)).any():
            wrong &= frame.notna().to_numpy() if ragged else True
            refuse_cell(frame, wrong, "but a number is needed")
        _check_count(size := size + block.size)
        rows.append(chunk.index.to_numpy(np.int32))
        blocks.append(block)
        if columns.texts:
            texts.append(chunk[columns.texts])
    if not size:
        raise ValueError("it has no rows of numbers")
    kinds = {columns.unit: "unit", columns.trial: "trial", columns.group: "group"}
    named: dict[int | None, np.ndarray] = {
        column: label_cells(pd.concat([each[column] for each in texts]), kinds.get(column, "label"))
        for column in columns.texts
    }
    values = np.concatenate(blocks) if len(blocks) > 1 else blocks[0]
    time = None if columns.time is None else values[:, -1]
    if time is not None and is_date(table.first_cells(columns.time or 0)[0]):
        columns = replace(columns, seconds=1.0)
    values = values[:, : len(columns.values)]
    return _Cells(table, columns, np.concatenate(rows), values, time, named)


def _check_count(values: int) -> None:
    if values > MAX_VALUES:
        raise ValueError(
            f"it has more than the limit of {MAX_VALUES:,} numbers for a table; save it as EDF, or "
            "in several files"
        )


def _with_clock(frame: Any, column: int) -> Any:
    """Turn ISO dates, or times of day, into seconds."""
    import pandas as pd

    if not is_date(first := str(frame[column].iloc[0])):
        return frame
    text = frame[column].astype(str)
    text = text if "-" in first else "1970-01-01 " + text
    stamps = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    frame = frame.copy()
    frame[column] = (stamps - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return frame


def _has_clock(cells: _Cells) -> bool:
    """Tell whether the first of several columns rises evenly, as a time or a row's number does."""
    if len(cells.values) < _EVIDENCE or cells.values.shape[1] < 2:
        return False
    steps = np.diff(cells.values[:, 0])
    usual = np.median(steps)
    return bool(steps.min() > 0 and np.mean(np.abs(steps - usual) < _JITTER * usual) > 0.85)


def _moments(cells: _Cells, reading: Reading) -> Part:
    """Read a recording with a row for each moment. Trials change with their trial or label."""
    table, count = cells.table, len(cells.values)
    if (
        cells.time is None
        and _has_clock(cells)
        and cells.names[0] not in (reading.peek("channels") or ())
    ):
        cells = replace(cells.without_first(), time=cells.values[:, 0])
    if cells.time is None and not reading.has("axes"):
        _check_is_recording(cells, reading)
    changes = np.zeros(count - 1, bool)
    for column in cells.texts.values():
        changes |= column[1:] != column[:-1]
    rate = None
    if cells.time is not None and count > 1:
        if cells.columns.label is not None and cells.columns.trial is None:
            changes |= (np.diff(cells.time) < 0) & (cells.time[1:] == cells.time[0])
        rate = _rate(cells, cells.time, changes, reading)
    names = cells.names if table.has_header and all(cells.names) else None
    if cells.columns.label is not None:
        _check_for_leaks(cells)
    starts = np.flatnonzero(np.r_[True, changes])
    places = [f", from row {row}" if len(starts) > 1 else "" for row in cells.rows[starts]]
    track = ArrayTrack(table.name, cells.values, names, rate)
    return cells.part(Cuts(track, starts, np.diff([*starts, count]), np.array(places)), starts)


def _check_is_recording(cells: _Cells, reading: Reading) -> None:
    count, width = cells.values.shape
    if width >= count:
        raise ValueError(
            f"it has {count} rows of {width} values and no labels; give label= for their column, "
            "or say what rows and columns are: axes=samples,time, channels,time or time,channels"
        )
    for column in {0, -1} if width > 1 and not cells.table.has_header else ():
        own, inner = (
            len(np.unique(cells.values[:, c]))
            for c in (column, ~column if width == 2 else width // 2)
        )
        if (
            own > 1
            and _EVIDENCE * own <= 2 * inner
            and own < 100
            and not (cells.values[:, column] % 1).any()
        ):
            raise ValueError(
                f"its {'last' if column else 'first'} column looks like labels; give "
                f"label={column} if it is, and else axes=time,channels"
            )
    if not reading.has("rate") and only_rise(cells.values):
        raise ValueError(f"{ASK_FOR_UNIT} (or rate= in Hz, if it is a signal that only rises)")


def _rate(cells: _Cells, time: np.ndarray, changes: np.ndarray, reading: Reading) -> float | None:
    """Return the rate that a time column gives if its unit is known, and refuse gaps in it."""
    steps = np.diff(time)
    if changes.all():
        raise ValueError("no two rows are of one trial; give axes=samples,time if each is a sample")
    usual = np.mean(steps[~changes])
    typical = np.median(steps[~changes])
    # Rounded stamps make steps of two sizes, such as 3 and 4 ms, and a lost row one of twice that.
    if (wrong := ~changes & ((steps <= 0) | (steps > (1.1 + _JITTER) * typical))).any():
        row = wrong.argmax() + 1
        raise ValueError(
            f"it has a gap or a step back at row {cells.rows[row]}: the time goes from "
            f"{time[row - 1]:.12g} to {time[row]:.12g}, where the usual step is {typical:g}. "
            "If only the stamps are uneven, remove them and give rate="
        )
    seconds = cells.columns.seconds or reading.take("unit")
    return float(f"{1 / (usual * seconds):.6g}") if seconds else None


def _series(names: list[str]) -> dict[str, list[int]]:
    """Sort columns such as ``x1`` or ``Cz_17`` into series in time, if most are numbered."""
    found: dict[str, list[tuple[float, int]]] = {}
    has_signs = any(re.search(r"-\d", name) for name in names)  # t-100 may lie before t0 or after
    for column, name in enumerate(names):
        if match := re.fullmatch(r"(.*?)(\d+(?:\.\d+)?)(?: ?m?s)?", name):
            place = column if has_signs else float(match[2])
            found.setdefault(match[1].rstrip("_ .-"), []).append((place, column))
    series = {
        stem: [column for _, column in sorted(each)]
        for stem, each in found.items()
        if len(each) > 2 and stem.lower() not in _FEATURES
    }
    is_even = len({len(each) for each in series.values()}) == 1
    return series if is_even and 2 * sum(map(len, series.values())) > len(names) else {}


def _sample_rows(table: Table, columns: Columns, reading: Reading) -> Part:
    """Read a sample from each row: a series in time, or features that have names of their own."""
    names = [table.names[column] for column in columns.values]
    series = _series(names) if table.has_header else {}
    if table.has_header and not series and not reading.has("axes"):
        chosen = [position(each, names, "column") for each in reading.take("channels", [])]
        columns = replace(columns, values=[columns.values[c] for c in chosen] or columns.values)
    elif series:
        order = [column for each in series.values() for column in each]
        if (others := sorted(set(range(len(names))) - set(order))) and not reading.has("channels"):
            raise ValueError(
                f"the column {names[others[0]]} is no part of the series {listing(series)}; name "
                f"it with label= or group=, or leave it out with channels={','.join(series) or 0}"
            )
        columns = replace(columns, values=[columns.values[column] for column in order])
    cells = _read(table, replace(columns, time=None, trial=None, unit=None))
    if not series and _has_clock(cells) and (np.diff(cells.values[:, 0]) == 1).all():
        cells = cells.without_first()  # a row's number tells its class if rows are sorted
    _check_for_leaks(cells)
    values = cells.values
    if table.has_header and not series and not reading.has("axes"):
        return replace(cells.part(values), features=tuple(cells.names))
    if len(series) < 2 and not reading.has("rate") and np.isin(values, (0, 1)).all():
        return cells.part(values.astype(np.uint8))
    trials = values.reshape(len(values), max(1, len(series)), -1).transpose(0, 2, 1)
    places = [f", row {row}" for row in cells.rows]
    channels = list(series) if all(series) else None
    return cells.part(Cuts.of_trials(table.name, trials, channels, places=places))


def _check_for_leaks(cells: _Cells) -> None:
    """Refuse a column of values that is the label under another name."""
    if (labels := cells.texts.get(cells.columns.label)) is None:
        return
    classes, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    if len(classes) < 2 or len(labels) < max(_EVIDENCE, 3 * len(classes)):
        return
    typical = cells.values[firsts]
    copies = (cells.values == typical[codes]).all(axis=0) & (np.ptp(typical, axis=0) > 0)
    if copies.any() and not copies.all():
        column = cells.columns.values[copies.argmax()]
        raise ValueError(
            f"column {column + 1} ({cells.table.names[column] or 'no name'}) has one value for "
            "each class, and so gives the label away; remove it, or choose others with channels="
        )


def _spike_rows(cells: _Cells, reading: Reading) -> Part:
    """Read a row for each spike. A trial's number may be used again by another class or subject."""
    import pandas as pd

    columns, count = cells.columns, len(cells.rows)
    if not (seconds := columns.seconds or reading.take("unit")) or cells.time is None:
        raise ValueError(ASK_FOR_UNIT)
    if reading.take("unit", seconds) != seconds:
        raise ValueError("the name of its time column states another unit than unit= does")
    keys = [cells.texts[c] for c in (columns.group, columns.label, columns.trial) if c is not None]
    trial = pd.MultiIndex.from_arrays(keys).factorize()[0] if keys else np.zeros(count, int)
    firsts = np.unique(trial, return_index=True)[1]
    names = cells.texts.get(columns.unit, np.full(count, "0"))
    units = in_order(set(names.tolist()))
    unit = pd.Index(units).get_indexer(names)
    time = cells.time * seconds
    if len(firsts) > 2:
        spans = pd.Series(time).groupby(trial).agg(["min", "max"]).sort_values("min").to_numpy()
        if count > 3 * len(firsts) and (spans[1:, 0] > spans[:-1, 1]).all():
            raise ValueError(
                "its trials follow one another on one clock, which would tell them apart; give "
                "each spike's time from the start of its trial"
            )
    spikes = Spikes(cells.table.name, len(firsts), units, trial, unit, time, is_sparse=True)
    return cells.part(spikes, firsts)


def _spike_columns(cells: _Cells, reading: Reading) -> Part:
    """Read a column of spike times for each unit, or with labels a row for each trial."""
    is_by_row = cells.columns.label is not None
    trains = [t[~np.isnan(t)] for t in (cells.values if is_by_row else cells.values.T)]
    if len(trains) > 1 and not all((np.diff(train) > 0).all() for train in trains):
        raise ValueError(
            "its spike times do not rise along each train; for a row a spike, name the columns "
            "trial, unit and time"
        )
    trains = [train * reading.take("unit") for train in trains]
    if is_by_row:
        return cells.part(Spikes.of_trains(cells.table.name, [[train] for train in trains]))
    units = cells.names if cells.table.has_header and len(trains) > 1 else None
    return Part(cells.table.name, Spikes.of_trains(cells.table.name, [trains], units))
