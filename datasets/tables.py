"""Tables as people save them, in text or xlsx: their separator, header and numbers."""

import bz2
import csv
import gzip
import lzma
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from io import BytesIO, TextIOWrapper
from itertools import accumulate, islice
from pathlib import PurePath
from typing import IO, Any

import numpy as np

from spikewright.datasets.file_trees import Entry
from spikewright.datasets.layouts import (
    ERROR,
    HEAD_LINES,
    MINUS,
    MISSING,
    find_decimal,
    find_header,
    find_separator,
    first_lines,
    is_count,
)
from spikewright.datasets.reading import Reading, plain
from spikewright.datasets.workbooks import sheet_as_text

MAX_TEXT_BYTES = 2**30
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
CSV_SUFFIXES = tuple(kind + packing for kind in (".csv", ".tsv") for packing in ("", *_UNPACKERS))
TEXT_SUFFIXES = tuple(".txt" + packing for packing in ("", *_UNPACKERS))
SUFFIXES = (*CSV_SUFFIXES, *TEXT_SUFFIXES, ".xlsx")
LABELS = ("label", "labels", "class", "target", "y")
_KEPT_BYTES = 2**27  # of compressed text, which then is unpacked only once
_CHUNK_CELLS = 2**22


class Table:
    """A table's layout, found in its first lines. `chunks` reads its rows."""

    names: list[str]
    """Each column's name, which is empty if it has none."""
    has_header: bool
    head: list[list[str]]
    """The first rows below the header."""
    top: int
    """The number of the header's row, or else of the first row."""
    units: Sequence[str] = ()
    """A row of units below the header, if there is one."""
    _likely_rows = 0
    decimal = "."

    def __init__(self, entry: Entry, reading: Reading, is_text: bool = False) -> None:
        self.name, self._entry = str(entry), entry
        is_workbook = entry.name.lower().endswith(".xlsx")
        if is_workbook:
            text = sheet_as_text(entry, reading)
        self._content, size = (text, len(text)) if is_workbook else _measured(entry)
        try:
            with self._text() as file:
                comments, lines = first_lines(file)
            self._separator = ";" if is_workbook else find_separator(lines, reading.peek("decimal"))
            rows = [self._cells(line) for line in lines]
        except (UnicodeDecodeError, csv.Error) as error:
            raise ValueError(f"it is no CSV text in UTF-8 ({error})") from None
        comment = self._cells(comments[-1].lstrip("#% ")) if comments else []
        named = [str(reading.peek(key)) for key in ("label", "group")]
        header, self._skipped, self.units = find_header(rows, named, is_text)
        self.head = [cells for cells in rows[self._skipped :] if any(cells)]
        self.top = (self._skipped if header is None else header) + 1
        width = max(sum(map(bool, cells)) for cells in self.head[len(self.head) // 2 :])
        names = rows[header] if header is not None else comment if len(comment) == width else []
        if not self._separator and len(names) != width:  # a title, or a name with spaces in it
            names = [" ".join(names)] if width == 1 and names else []
        self.has_header = any(names) and not is_count(names)
        self.names = [plain(name) for name in names] or [""] * max(width, len(self.head[0]))
        if not names and reading.has("unit") and reading.peek("axes", ("time",))[0] != "time":
            self._widen()
        for row in range(self._skipped, len(rows)):
            if len(rows[row]) > len(self.names) + 1:
                raise ValueError(f"row {row + 1} has more cells than row {self.top}")
        self._likely_rows = size * len(self.head) // max(1, sum(map(len, lines + comments)))
        self.decimal = reading.take("decimal") or find_decimal(self.head, self._separator)

    def has_more_rows(self, limit: int) -> bool:
        """Tell whether there are over `limit` rows. They are counted only if that seems likely."""
        if self._likely_rows <= limit:
            return False
        with self._open() as file:
            pieces = iter(lambda: file.read(2**22), b"")
            counts = accumulate(max(piece.count(b"\n"), piece.count(b"\r")) for piece in pieces)
            return any(count > limit for count in counts)

    def first_cells(self, column: int) -> list[str]:
        """Return a column's cells in the first rows, without the empty ones."""
        return [row[column] for row in self.head if column < len(row) and row[column]]

    def chunks(self, text: Sequence[int] = ()) -> Iterator[Any]:
        """Yield frames of the rows that are not empty, indexed by their numbers in the file."""
        import pandas as pd

        width = len(self.names)
        with (
            self._open() as file,
            pd.read_csv(
                file,
                sep=self._separator or r"\s+",
                decimal=self.decimal,
                skiprows=self._skipped,
                names=range(width + 1),  # or pandas cuts a long row that starts a chunk
                dtype=dict.fromkeys(text, str) or None,
                keep_default_na=False,  # "NA" and "None" are fine names for a class
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,  # keeps the rows' numbers for messages
                low_memory=False,
                chunksize=max(1, _CHUNK_CELLS // width),
            ) as chunks,
        ):
            for chunk in chunks:
                chunk.index += self._skipped + 1
                filled = chunk.notna().to_numpy()
                if filled[:, width].any():
                    row = chunk.index[filled[:, width].argmax()]
                    raise ValueError(f"row {row} has more cells than the rows above it")
                yield chunk if filled.any(axis=1).all() else chunk[filled.any(axis=1)]

    def numbers(self, cells: Any) -> np.ndarray:
        """Return a frame's values, with NaN for each cell that is no number."""
        import pandas as pd

        def convert(column: Any) -> Any:
            if column.dtype.kind in "iufb":
                return column.astype(float)
            text = column.astype(str).str.strip().str.replace(MINUS, "-")
            if self.decimal == ",":  # a point may then part thousands, so it is refused
                text = text.str.replace(".", "?").str.replace(",", ".")
            return pd.to_numeric(text, errors="coerce")

        values = cells.to_numpy()
        if values.dtype.kind in "iuf" or not values.size:
            return values
        return cells.apply(convert).to_numpy(float)

    def _widen(self) -> None:
        """Make room for the longest row, as spike trains differ in length."""
        with self._text() as file:
            lines = islice(file, self._skipped, None)
            self.head.append(max(map(self._cells, lines), key=len))
        self.names = [""] * len(self.head[-1])

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        with self._open() as file, TextIOWrapper(file, "utf-8-sig") as text:
            yield text

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        return _unpacking(self._entry) if self._content is None else BytesIO(self._content)

    def _cells(self, line: str) -> list[str]:
        line = line if self._separator else line.strip().replace("\t", " ")
        cells = csv.reader([line], delimiter=self._separator or " ", skipinitialspace=True)
        return [cell.strip() for cell in next(cells, [])]


class Frame(Table):
    """A pandas frame, whose rows are numbered from 0. An index with a name counts as columns."""

    def __init__(self, frame: Any) -> None:
        import pandas as pd

        if frame.empty:
            raise ValueError("it is empty")
        if isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex):
            frame = frame.rename_axis(frame.index.name or "time")
        frame = frame.reset_index(drop=not all(frame.index.names))
        self.name, self.top, self.names = "the frame", 0, [plain(name) for name in frame.columns]
        self.has_header = self.names != list(map(str, range(len(self.names))))
        self._frame = frame.set_axis(range(len(self.names)), axis=1)
        for column, kind in enumerate(frame.dtypes):
            if kind.kind in "mM":
                times = self._frame[column]
                self._frame[column] = (
                    times - times.min() if kind.kind == "M" else times
                ).dt.total_seconds()
                self.names[column] += " (s)"
        rows = self._frame.head(HEAD_LINES).itertuples(index=False)
        self.head = [["" if pd.isna(cell) else str(cell) for cell in row] for row in rows]

    def chunks(self, text: Sequence[int] = ()) -> Iterator[Any]:
        yield self._frame


def is_date(cell: str) -> bool:
    """Tell whether a cell is a time of day, with or without an ISO date."""
    return bool(re.match(r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d", cell))


def refuse_cell(cells: Any, wrong: np.ndarray, rule: str) -> None:
    """Name the first wrong cell of a frame from `Table.chunks`, if there is one."""
    import pandas as pd

    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        cell = cells.iat[row, column]
        fault = "is empty" if pd.isna(cell) else f"holds {str(cell)!r}"
        cause = ": a gap, or a row that is cut off" if pd.isna(cell) else ""
        raise ValueError(
            f"row {cells.index[row]}, column {cells.columns[column] + 1} {fault}, {rule}{cause}"
        )


def label_cells(cells: Any, kind: str = "label") -> np.ndarray:
    """Return labels as text, with whole numbers in one spelling. `cells` is indexed by row."""
    import pandas as pd

    codes, spellings = pd.factorize(cells, use_na_sentinel=False)
    text = pd.Series([plain(each) if pd.notna(each) else "" for each in spellings], dtype=object)

    def refuse(wrong: Any, fault: str) -> None:
        if wrong.any():
            row = wrong.to_numpy(bool)[codes].argmax()
            raise ValueError(f"row {cells.index[row]} has {fault.format(text[codes[row]])}")

    refuse(text == "", f"no {kind}")
    numbers = pd.to_numeric(text.str.replace(r",0{1,2}$", "", regex=True), errors="coerce")
    is_whole = (numbers.abs() < 2**53) & (numbers == numbers.round())
    if is_whole.all():
        return np.array(list(map(str, numbers.to_numpy(np.int64))))[codes]
    refuse(text.str.fullmatch(f"{ERROR}|nan|NaN"), f"the {kind} {{!r}}, which is a missing value")
    counts = np.bincount(codes)
    if kind == "label" and 2 * counts[is_whole].sum() > len(codes):
        # A class such as "blank" may stand beside digits, but not once only, or as a missing value.
        stray = ~is_whole & (text.str.fullmatch(MISSING, case=False) | (counts == 1))
        refuse(stray, "the label {!r}, among labels that are numbers")
    return text.to_numpy(str)[codes]


@contextmanager
def _unpacking(entry: Entry) -> Iterator[IO[bytes]]:
    unpack = _UNPACKERS.get(PurePath(entry.name).suffix.lower(), nullcontext)
    try:
        with entry.open() as packed, unpack(packed) as file:
            yield file
    except OSError as error:
        raise ValueError(error) from None


def _measured(entry: Entry) -> tuple[bytes | None, int]:
    """Return a compressed file's text if it is small enough to keep, and any file's length."""
    pieces: list[bytes] = []
    size = entry.size
    if PurePath(entry.name).suffix.lower() in _UNPACKERS:
        with _unpacking(entry) as file:
            size = 0
            while size <= MAX_TEXT_BYTES and (piece := file.read(2**22)):
                size += len(piece)
                pieces = [*pieces, piece] if size <= _KEPT_BYTES else []
    if size > MAX_TEXT_BYTES:
        raise ValueError(f"it is over the limit of {MAX_TEXT_BYTES:,} bytes of text")
    return b"".join(pieces) or None, size
