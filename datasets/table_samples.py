"""Samples from a table, whose rows are samples, moments or spikes."""

import re
from dataclasses import replace

import numpy as np

from spikewright.datasets.clocks import counters
from spikewright.datasets.columns import Columns, assign_roles
from spikewright.datasets.epochs import Cuts
from spikewright.datasets.failures import naming
from spikewright.datasets.file_trees import Entry
from spikewright.datasets.parts import Part
from spikewright.datasets.reading import Reading, listing, position
from spikewright.datasets.spike_tables import spike_columns, spike_rows
from spikewright.datasets.spike_times import ASK_FOR_UNIT, Spikes, as_raster, only_rise
from spikewright.datasets.table_cells import Cells, read_cells
from spikewright.datasets.tables import Table
from spikewright.datasets.tracks import ArrayTrack

_EVIDENCE = 10  # rows, from which an even rise is a clock or a counter and no accident
_STEPS = ("t", "time", "step", "bin", "sample", "point")
_CHANNELS = ("ch", "chan", "channel", "eeg", "emg", "lead", "electrode")
_FEATURES = ("f", "feat", "feature", "pc")
_JITTER = 0.5  # of a step


def read_table(entry: Entry, reading: Reading) -> Part:
    """Read a file that holds a table."""
    with naming(entry):
        if reading.has("unit") and entry.size < _EVIDENCE:
            with entry.open() as file:
                if not file.read().strip():  # a trial without spikes
                    return Part(str(entry), Spikes.of_trains(str(entry), [[np.empty(0)]]))
        return table_samples(Table(entry, reading), reading)


def table_samples(table: Table, reading: Reading) -> Part:
    """Read a table in the way that its columns, or else the options, call for."""
    columns = assign_roles(table, reading)
    if columns.are_spikes:
        return spike_rows(read_cells(table, replace(columns, values=[])), reading)
    if not columns.values:
        raise ValueError("it has no column of values")
    if columns.time is None and reading.has("unit") and not reading.has("rate"):
        cells = read_cells(table, columns, ragged=True)
        if (
            reading.peek("axes", "t")[0] in ("samples", "channels")
            or columns.label is not None
            or only_rise(cells.values)
            or not _has_clock(cells)
        ):
            return spike_columns(cells, reading)
        return _moments(read_cells(table, columns), reading)
    axes = reading.take("axes") or _axes(table, columns, reading)
    if len(axes) > 2 or axes == ("time", "samples"):
        raise ValueError("a table's axes are time,channels or channels,time or samples,time")
    if axes[0] == "samples":
        return _sample_rows(table, columns, reading)
    if axes[0] == "channels":
        cells = read_cells(table, columns)
        names = cells.texts[columns.label].tolist() if columns.label is not None else None
        return Part(table.name, Cuts.whole(ArrayTrack(table.name, cells.values.T, names)))
    return _moments(read_cells(table, _without_notes(table, columns, reading)), reading)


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


def _has_clock(cells: Cells) -> bool:
    """Tell whether the first of several columns rises evenly, as a time or a row's number does."""
    if len(cells.values) < _EVIDENCE or cells.values.shape[1] < 2:
        return False
    steps = np.diff(cells.values[:, 0])
    usual = np.median(steps)
    return bool(steps.min() > 0 and np.mean(np.abs(steps - usual) < _JITTER * usual) > 0.85)


def _moments(cells: Cells, reading: Reading) -> Part:
    """Read a recording with a row for each moment. Trials change with their trial or label."""
    table, count = cells.table, len(cells.values)
    if (
        cells.time is None
        and _has_clock(cells)
        and cells.names[0] not in (reading.peek("channels") or ())
    ):
        cells = replace(cells.without([0]), time=cells.values[:, 0])
    if count == 1 and not table.has_header and not cells.texts and not reading.has("axes"):
        cells, count = replace(cells, values=cells.values.T), cells.values.size
    if cells.time is None and not reading.has("axes"):
        _check_is_recording(cells, reading)
    changes = np.zeros(count - 1, bool)
    for column in cells.texts.values():
        changes |= column[1:] != column[:-1]
    step, seconds = None, None
    if cells.time is not None and count > 1:
        if cells.columns.label is not None and cells.columns.trial is None:
            changes |= (np.diff(cells.time) < 0) & (cells.time[1:] == cells.time[0])
        step = _step(cells, cells.time, changes)
        seconds = cells.columns.seconds or reading.take("unit")
    starts = np.flatnonzero(np.r_[True, changes])
    lengths = np.diff([*starts, count])
    if lengths.min() == 1 < np.median(lengths):
        raise ValueError(
            f"row {cells.rows[starts[lengths.argmin()]]} would be a trial by itself: its trial, "
            "label or subject differs from the rows beside it"
        )
    cells = cells.without(counters(cells.values[: lengths[0]], reading))
    names = cells.names if table.has_header and all(cells.names) else None
    if cells.columns.label is not None:
        _check_for_leaks(cells)
    if reading.has("dt") and not changes.any():
        return cells.part(as_raster(cells.values[None], names, reading), [0])
    places = [f", from row {row}" if len(starts) > 1 else "" for row in cells.rows[starts]]
    rate = float(f"{1 / (step * seconds):.6g}") if step and seconds else None
    track = ArrayTrack(table.name, cells.values, names, rate)
    track.step = None if rate else step
    return cells.part(Cuts(track, starts, lengths, np.array(places)), starts)


def _check_is_recording(cells: Cells, reading: Reading) -> None:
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


def _step(cells: Cells, time: np.ndarray, changes: np.ndarray) -> float:
    """Return the mean step of a time column, and refuse gaps in it."""
    steps = np.diff(time)
    if changes.all():
        raise ValueError("no two rows are of one trial; give axes=samples,time if each is a sample")
    typical = np.median(steps[~changes])
    # Rounded stamps make steps of two sizes, such as 3 and 4 ms, and a lost row one of twice that.
    if (wrong := ~changes & ((steps <= 0) | (steps > (1.1 + _JITTER) * typical))).any():
        row = wrong.argmax() + 1
        raise ValueError(
            f"it has a gap or a step back at row {cells.rows[row]}: the time goes from "
            f"{time[row - 1]:.12g} to {time[row]:.12g}, where the usual step is {typical:g}. "
            "If only the stamps are uneven, remove them and give rate="
        )
    return float(np.mean(steps[~changes]))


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
    cells = read_cells(table, replace(columns, time=None, trial=None, unit=None))
    if not series and _has_clock(cells) and (np.diff(cells.values[:, 0]) == 1).all():
        cells = cells.without([0])  # a row's number tells its class if rows are sorted
    if table.has_header and not series:
        cells = cells.without(counters(cells.values, reading))
    _check_for_leaks(cells)
    values = cells.values
    if table.has_header and not series and not reading.has("axes"):
        return replace(cells.part(values), features=tuple(cells.names))
    if len(series) < 2 and not reading.has("rate", "dt") and np.isin(values, (0, 1)).all():
        return cells.part(values.astype(np.uint8))
    trials = values.reshape(len(values), max(1, len(series)), -1).transpose(0, 2, 1)
    places = [f", row {row}" for row in cells.rows]
    channels = list(series) if all(series) else None
    if reading.has("dt"):
        return cells.part(as_raster(trials, channels, reading))
    return cells.part(Cuts.of_trials(table.name, trials, channels, places=places))


def _check_for_leaks(cells: Cells) -> None:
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
