"""CSV tables with one square grey image a row, as Sign Language MNIST comes."""

import bz2
import csv
import gzip
import lzma
import re
from collections.abc import Callable
from io import BytesIO, TextIOWrapper
from itertools import islice
from math import isqrt
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.event_files import naming
from spikewright.datasets.file_trees import Entry, all_or_none, numbered

MAX_TEXT_BYTES = 2**30
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SUFFIXES = tuple(kind + packing for kind in (".csv", ".tsv") for packing in ("", *_UNPACKERS))
_LABELS = ("label", "labels", "class", "target", "y")
_ROW_NAMES = ("", "id", "index", "unnamed: 0")
_MISSING = r"n/?a|nan|null|inf|[-?]|#.*"
_HEAD_LINES = 50
_CHUNK_CELLS = 2**22


class _Layout(NamedTuple):
    separator: str
    skipped: int
    """Rows above the first image."""
    width: int
    label: int | None
    pixels: list[int]
    has_header: bool


def load_pixel_tables(entries: list[Entry]) -> Dataset:
    """Read one table, or a training and a test table that their names or folders tell apart."""
    chosen: dict[str | None, Entry] = {}
    for entry in sorted(entries, key=lambda each: each.name.lower()):  # plain before packed
        first = chosen.setdefault(_side(entry), entry)
        is_packed_twin = entry.name.rpartition(".")[0] == first.name
        if not is_packed_twin and (first.name, first.size) != (entry.name, entry.size):
            raise ValueError(f"{first} and {entry} are not a train and a test table; give one")
    entries = sorted(chosen.values(), key=lambda each: _side(each) == "test")
    sides = all_or_none(entries, list(map(_side, entries)), "a file named for train or test")
    images, labels = zip(*map(_read, entries), strict=True)
    if images[0].shape[1:] != images[-1].shape[1:]:
        raise ValueError(f"{entries[0]} and {entries[-1]} hold images of different sizes")
    if (labels[0] is None) != (labels[-1] is None):
        raise ValueError(f"only one of {entries[0]} and {entries[-1]} has labels; give one")
    y = None if labels[0] is None else numbered(np.concatenate(labels))
    is_test = None if sides is None else np.repeat(sides == "test", list(map(len, images)))
    return Dataset(np.concatenate(images), y, is_test=is_test)


def _side(entry: Entry) -> str | None:
    words = re.split(r"[^a-z]+", entry.name.lower())
    return entry._replace(folders=(*entry.folders, *words)).side


def _read(entry: Entry) -> tuple[np.ndarray, np.ndarray | None]:
    import pandas as pd

    with naming(entry):
        content = _content(entry)
        layout = _layout(content)
        with pd.read_csv(
            BytesIO(content),
            sep=layout.separator,
            skiprows=layout.skipped,
            names=range(layout.width + 1),  # or pandas cuts a long row that starts a chunk
            dtype=None if layout.label is None else {layout.label: str},
            keep_default_na=False,  # "NA" and "None" are fine names for a class
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,  # keeps the rows' numbers for messages
            low_memory=False,
            chunksize=max(1, _CHUNK_CELLS // layout.width),
        ) as chunks:
            images, labels = zip(*(_convert(chunk, layout) for chunk in chunks), strict=True)
        X = np.concatenate(images)
        if not len(X):
            raise ValueError("it has no rows of pixels")
        if layout.label is None:
            return X, None
        y = _labels(pd.concat(labels))
        if not layout.has_header:
            _check_label_is_first(X, y)
    return X, y


def _content(entry: Entry) -> bytes:
    unpack = _UNPACKERS.get(PurePath(entry.name).suffix.lower())
    if entry.size <= MAX_TEXT_BYTES:
        try:
            with entry.open() as file:
                content = (unpack(file) if unpack else file).read(MAX_TEXT_BYTES + 1)
        except (OSError, lzma.LZMAError) as error:
            raise ValueError(error) from None
        if len(content) <= MAX_TEXT_BYTES:
            return content
    raise ValueError(f"it is over the limit of {MAX_TEXT_BYTES:,} bytes of text")


def _layout(content: bytes) -> _Layout:
    """Find the separator, the header and the columns' roles in the first lines."""
    try:
        lines = list(islice(TextIOWrapper(BytesIO(content), "utf-8-sig"), _HEAD_LINES))
        separator = max(",;\t|", key=lambda mark: max((x.count(mark) for x in lines), default=0))
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except (UnicodeDecodeError, csv.Error) as error:
        raise ValueError(f"it is no CSV text in UTF-8 ({error})") from None
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise ValueError(f"it has nothing in its first {_HEAD_LINES} rows")
    top = next(row for row, count in enumerate(filled) if 2 * count > max(filled))  # below a title
    names = [cell.strip().lower() for cell in rows[top]]
    labels = [column for column, name in enumerate(names) if name in _LABELS]
    words = sum(bool(re.search(r"[^\W\d_]", name)) for name in names)
    is_count = list(filter(None, names)) == list(map(str, range(filled[top])))  # pandas' header
    if has_header := bool(labels) or 2 * words > filled[top] or is_count:
        columns = [column for column, name in enumerate(names) if name not in _ROW_NAMES]
    else:
        used = {column for row in rows[top:] for column, cell in enumerate(row) if cell}
        columns = [column for column in range(len(names)) if column in used]
    if (is_count or not has_header) and not _is_square(len(columns)):
        labels = columns[:1]
    if len(labels) > 1:
        raise ValueError(f"row {top + 1} names {len(labels)} label columns; keep one")
    pixels = [column for column in columns if column not in labels]
    places = {column: tuple(map(int, re.findall(r"[0-9]+", names[column]))) for column in pixels}
    if has_header and all(places.values()):  # pixel1, pixel10, pixel2 if they were sorted as text
        pixels.sort(key=places.__getitem__)
    if not _is_square(len(pixels)):
        raise ValueError(
            f"row {top + 1} has {len(pixels)} columns for pixels, which make no square image; it "
            f"needs those, and for labels one column named {', '.join(_LABELS[:-1])} or y"
        )
    if longer := [row for row in range(top, len(rows)) if len(rows[row]) > len(names) + 1]:
        raise ValueError(f"row {longer[0] + 1} has more cells than row {top + 1}")
    label = labels[0] if labels else None
    return _Layout(
        separator, top + has_header, len(names), label, pixels, has_header and not is_count
    )


def _is_square(count: int) -> bool:
    return count > 1 and isqrt(count) ** 2 == count


def _convert(chunk: Any, layout: _Layout) -> tuple[np.ndarray, Any]:
    """Return the images and the label cells of some rows, or name the first bad cell."""
    import pandas as pd

    chunk = chunk.dropna(how="all")
    cells = chunk[layout.pixels]
    rows = chunk.index + layout.skipped + 1
    if (longer := chunk[layout.width].notna()).any():
        raise ValueError(f"row {rows[longer][0]} has more cells than the rows above it")
    values = cells.to_numpy()
    if values.dtype.kind not in "if":
        values = cells.astype(str).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    with np.errstate(invalid="ignore"):
        images = values.astype(np.uint8)
    if (wrong := images != values).any():
        row, column = np.argwhere(wrong)[0]
        cell = cells.iat[row, column]
        raise ValueError(
            f"row {rows[row]}, column {layout.pixels[column] + 1} "
            f"{'is empty' if pd.isna(cell) else f'holds {str(cell)!r}'}, "
            "but a pixel is a whole number from 0 to 255"
        )
    side = isqrt(len(layout.pixels))
    images = np.ascontiguousarray(images).reshape(-1, side, side)
    return images, None if layout.label is None else chunk[layout.label].set_axis(rows)


def _labels(cells: Any) -> np.ndarray:
    """Return the labels as text, with whole numbers in one spelling. `cells` is indexed by row."""
    import pandas as pd

    text = cells.fillna("").str.strip()
    if (empty := text == "").any():
        raise ValueError(f"row {empty.idxmax()} has no label")
    numbers = pd.to_numeric(text, errors="coerce")
    is_whole = (numbers.abs() < 2**53) & (numbers == numbers.round())
    if is_whole.all():
        return numbers.to_numpy(np.int64).astype(str)
    # A class such as "blank" may stand beside digits, but not once only, or as a missing value.
    stray = ~is_whole & (~text.duplicated(keep=False) | text.str.fullmatch(_MISSING, case=False))
    if is_whole.mean() > 0.5 and stray.any():
        row = stray.idxmax()
        raise ValueError(f"row {row} has the label {text[row]!r}, among labels that are numbers")
    return text.to_numpy(str)


def _check_label_is_first(X: np.ndarray, y: np.ndarray) -> None:
    """Refuse a table without names whose last column looks more like the labels than its first."""
    first, last = np.unique(y), np.unique(X[:, -1, -1])
    is_numeric = np.char.isdigit(first).all()
    if is_numeric and len(last) > 1 and (len(first) == 1 or last.max() < first.astype(float).max()):
        raise ValueError(
            "it is unclear whether the first or the last column holds the labels; add a header "
            "that calls one of them label"
        )
