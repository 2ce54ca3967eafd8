"""Tables with one square grey image a row, as Sign Language MNIST comes."""

import re
from math import isqrt

import numpy as np

from spikewright.datasets.columns import NOTES
from spikewright.datasets.dataset import Dataset
from spikewright.datasets.failures import naming
from spikewright.datasets.file_trees import Entry, all_or_none, numbered
from spikewright.datasets.reading import Reading, position
from spikewright.datasets.tables import LABELS, Table, label_cells, refuse_cell

_ROW_NAMES = ("", "id", "index", "unnamed: 0")
_NOT_FOR_IMAGES = ("rate", "unit", "dt", "window", "channels", "axes")


def holds_pixels(table: Table, reading: Reading) -> bool:
    """Tell whether the columns are named pixels, or are a square number that start as bytes."""
    if reading.has(*_NOT_FOR_IMAGES):
        return False
    _, pixels = _columns(table, reading)
    names = [table.names[column].lower() for column in pixels]
    if 2 * sum(name.startswith(("pixel", "px")) for name in names) > len(names):
        return True
    if not _is_square(len(pixels)) or {"time", "t", "trial", "subject", "unit"} & set(names):
        return False
    cells = (cell for column in pixels for cell in table.first_cells(column))
    return all(
        re.fullmatch(r"\d{1,3}([.,]0*)?|\d\.\d+e\+0[012]|", c, re.I)
        and (not c.isdigit() or int(c) < 256)
        for c in cells
    )


def load_pixel_tables(entries: list[Entry], first_table: Table, reading: Reading) -> Dataset:
    """Read one table, or a training and a test table that their names or folders tell apart."""
    chosen: dict[str | None, Entry] = {}
    for entry in sorted(entries, key=lambda each: each.name.lower()):  # plain before packed
        first = chosen.setdefault(entry.named_side, entry)
        is_packed_twin = entry.name.rpartition(".")[0] == first.name
        if not is_packed_twin and (first.name, first.size) != (entry.name, entry.size):
            raise ValueError(f"{first} and {entry} are not a train and a test table; give one")
    entries = sorted(chosen.values(), key=lambda each: each.named_side == "test")
    sides = all_or_none(
        entries, [each.named_side for each in entries], "a file named for train or test"
    )
    parts = [
        _read(e, first_table if str(e) == first_table.name else None, reading) for e in entries
    ]
    images, labels, groups = zip(*parts, strict=True)
    if images[0].shape[1:] != images[-1].shape[1:]:
        raise ValueError(f"{entries[0]} and {entries[-1]} hold images of different sizes")
    if (labels[0] is None) != (labels[-1] is None):
        raise ValueError(f"only one of {entries[0]} and {entries[-1]} has labels; give one")
    y = None if labels[0] is None else numbered(np.concatenate(labels))
    is_test = None if sides is None else np.repeat(sides == "test", list(map(len, images)))
    subjects = None if groups[0] is None else numbered(np.concatenate(groups))
    return Dataset(np.concatenate(images), y, subjects, is_test)


def _read(
    entry: Entry, table: Table | None, reading: Reading
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    import pandas as pd

    with naming(entry):
        table = table or Table(entry, reading)
        labels, pixels = _columns(table, reading)
        if len(labels) > 1:
            raise ValueError(f"row {table.top} names {len(labels)} label columns; keep one")
        if not _is_square(len(pixels)):
            raise ValueError(
                f"row {table.top} has {len(pixels)} columns for pixels, which make no square "
                f"image; it needs those, and for labels one named {', '.join(LABELS[:-1])} or y"
            )
        images, texts, group = [], [], _group(table, reading)
        for chunk in table.chunks(labels + group):
            values = table.numbers(cells := chunk[pixels])
            with np.errstate(invalid="ignore"):
                images.append(values.astype(np.uint8))
            refuse_cell(cells, images[-1] != values, "but a pixel is a whole number from 0 to 255")
            texts.append(chunk[labels + group])
        side = isqrt(len(pixels))
        X = np.ascontiguousarray(np.concatenate(images)).reshape(-1, side, side)
        groups = label_cells(pd.concat(texts)[group[0]], "group") if group else None
        if not labels:
            return X, None, groups
        y = label_cells(pd.concat(texts)[labels[0]])
        if not (table.has_header or reading.has("label")):
            _check_label_is_first(X, y)
    return X, y, groups


def _columns(table: Table, reading: Reading) -> tuple[list[int], list[int]]:
    """Return the columns of labels, and those of pixels in their order."""
    names = [name.lower() for name in table.names]
    if any(names):
        columns = [
            column
            for column, name in enumerate(names)
            if name not in _ROW_NAMES and not re.fullmatch(NOTES, name)
        ]
    else:
        used = {column for row in table.head for column, cell in enumerate(row) if cell}
        columns = [column for column in range(len(names)) if column in used]
    labels = [column for column, name in enumerate(names) if name in LABELS]
    columns = [column for column in columns if column not in labels + _group(table, reading)]
    if (wanted := reading.field("label")) is not None:
        labels = [position(wanted, table.names, "column")]
    elif not table.has_header and not _is_square(len(columns)):
        labels = columns[:1]
    pixels = [column for column in columns if column not in labels]
    places = {column: tuple(map(int, re.findall(r"[0-9]+", names[column]))) for column in pixels}
    if table.has_header and all(places.values()):  # pixel1, pixel10, pixel2 if sorted as text
        pixels.sort(key=places.__getitem__)
    return labels, pixels


def _group(table: Table, reading: Reading) -> list[int]:
    wanted = reading.field("group")
    return [] if wanted is None else [position(wanted, table.names, "column")]


def _is_square(count: int) -> bool:
    return count > 1 and isqrt(count) ** 2 == count


def _check_label_is_first(X: np.ndarray, y: np.ndarray) -> None:
    """Refuse a table without names whose last column looks more like the labels than its first."""
    first, last = np.unique(y), np.unique(X[:, -1, -1])
    is_numeric = np.char.isdigit(first).all()
    if is_numeric and len(last) > 1 and (len(first) == 1 or last.max() < first.astype(float).max()):
        raise ValueError(
            "it is unclear whether the first or the last column holds the labels; add a header "
            "that calls one of them label"
        )
