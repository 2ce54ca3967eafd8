"""Spike times in tables: a row for each spike, or a row or column for each train."""

import numpy as np

from spikewright.datasets.parts import Part
from spikewright.datasets.reading import Reading
from spikewright.datasets.spike_times import ASK_FOR_UNIT, Spikes, in_order
from spikewright.datasets.table_cells import Cells


def spike_rows(cells: Cells, reading: Reading) -> Part:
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


def spike_columns(cells: Cells, reading: Reading) -> Part:
    """Read a column of spike times for each unit, or with labels a row for each trial."""
    table, values = cells.table, cells.values

    def rise(trains: np.ndarray) -> bool:
        is_filled = ~np.isnan(trains)
        has_holes = (is_filled[:, 1:] > is_filled[:, :-1]).any()
        return not (has_holes or (trains[:, 1:] <= trains[:, :-1]).any())

    usual = "samples" if cells.columns.label is not None else "time"
    rows = reading.take("axes", [usual])[0]
    if rows == "time" and not (reading.has("axes") or table.has_header) and values.shape[1] > 1:
        if len(values) > 1 and rise(values):
            raise ValueError(
                "give axes=samples,time if a row is a trial, axes=channels,time if it is a unit, "
                "or axes=time,channels if a column is"
            )
        rows = "time" if len(values) > 1 else "channels"
    values = values.T if rows == "time" else values
    if len(values) > 1 and not rise(values):
        raise ValueError(
            "its spike times do not rise along each train; for a row a spike, name the columns "
            "trial, unit and time"
        )
    trains = [train[~np.isnan(train)] * reading.take("unit") for train in values]
    if rows == "samples":
        return cells.part(Spikes.of_trains(table.name, [[train] for train in trains]))
    units = cells.names if rows == "time" and table.has_header and len(trains) > 1 else None
    return Part(table.name, Spikes.of_trains(table.name, [trains], units))
