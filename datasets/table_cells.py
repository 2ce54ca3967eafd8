"""A table's content as numbers and names, by the roles of its columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spikewright.datasets.columns import Columns
from spikewright.datasets.layouts import is_number
from spikewright.datasets.parts import Part
from spikewright.datasets.tables import Table, is_date, label_cells, refuse_cell

MAX_VALUES = 2**27


@dataclass(frozen=True)
class Cells:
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
        return Part(self.table.name, X, y, groups, by_session=self.columns.by_session)

    def without(self, places: list[int]) -> "Cells":
        """Leave out some of the columns of values."""
        if not places:
            return self
        columns = replace(self.columns, values=np.delete(self.columns.values, places).tolist())
        return replace(self, columns=columns, values=np.delete(self.values, places, axis=1))


def read_cells(table: Table, columns: Columns, ragged: bool = False) -> Cells:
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
    _check_count(table.has_more_rows(MAX_VALUES // len(numeric)))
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
        _check_count((size := size + block.size) > MAX_VALUES)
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
    return Cells(table, columns, np.concatenate(rows), values, time, named)


def _check_count(is_over: bool) -> None:
    if is_over:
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
