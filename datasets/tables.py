"""Tables as people save them, in text or xlsx: their separator, header and numbers."""

import bz2
import csv
import gzip
import lzma
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import PurePath
from typing import IO, Any

import numpy as np

from spikewright.datasets.file_trees import Entry
from spikewright.datasets.reading import Reading, plain
from spikewright.datasets.workbooks import sheet_as_text

MAX_TEXT_BYTES = 2**30
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
CSV_SUFFIXES = tuple(kind + packing for kind in (".csv", ".tsv") for packing in ("", *_UNPACKERS))
TEXT_SUFFIXES = tuple(".txt" + packing for packing in ("", *_UNPACKERS))
SUFFIXES = (*CSV_SUFFIXES, *TEXT_SUFFIXES, ".xlsx")
LABELS = ("label", "labels", "class", "target", "y")
_MINUS = "\N{MINUS SIGN}"
_NUMBER = re.compile(rf"[-+{_MINUS}]?(?:[.,]?\d[\d.,]*(?:e[-+]?\d+)?|nan|inf)", re.I)
_MISSING = r"n/?a|nan|null|inf|[-?]|#.*"
_UNIT = re.compile(r"['(\[]?(?:[munµμ]?(?:s|v|sec)|seconds|hz|g|-|a\.?u\.?)?[')\]]?", re.I)
_HEADING = re.compile(r"labels?|class|subject|trial|time(?:[ _(\[].*)?", re.I)
_ERROR = r"#N/A|#[A-Z/0]+[!?]"  # of a spreadsheet
_NO_COMMENT = re.compile(rf"{_ERROR}|#[,;\t]")
_HEAD_LINES = 50
_MAX_COMMENTS = 1000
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
    likely_rows: int
    """An estimate from the file's size."""
    decimal = "."

    def __init__(self, entry: Entry, reading: Reading, is_text: bool = False) -> None:
        self.name, self._entry, self._is_text = str(entry), entry, is_text
        is_workbook = entry.name.lower().endswith(".xlsx")
        self._content = sheet_as_text(entry, reading) if is_workbook else _unpacked(entry)
        try:
            with self._open() as file:
                comments, lines = _first_lines(TextIOWrapper(file, "utf-8-sig"))
            self._separator = ";" if is_workbook else _separator(lines, reading.peek("decimal"))
            rows = [self._cells(line) for line in lines]
        except (UnicodeDecodeError, csv.Error) as error:
            raise ValueError(f"it is no CSV text in UTF-8 ({error})") from None
        self._find_header(rows, self._cells(comments[-1].lstrip("#% ")) if comments else [])
        size = entry.size if self._content is None else len(self._content)
        self.likely_rows = size * len(self.head) // max(1, sum(map(len, lines + comments)))
        self.decimal = reading.take("decimal") or _decimal(self.head, self._separator)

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
            text = column.astype(str).str.strip().str.replace(_MINUS, "-")
            if self.decimal == ",":  # a point may then part thousands, so it is refused
                text = text.str.replace(".", "?").str.replace(",", ".")
            return pd.to_numeric(text, errors="coerce")

        values = cells.to_numpy()
        if values.dtype.kind in "iuf" or not values.size:
            return values
        return cells.apply(convert).to_numpy(float)

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        return self._entry.open() if self._content is None else BytesIO(self._content)

    def _cells(self, line: str) -> list[str]:
        line = line if self._separator else line.strip().replace("\t", " ")
        cells = csv.reader([line], delimiter=self._separator or " ", skipinitialspace=True)
        return [cell.strip() for cell in next(cells, [])]

    def _find_header(self, rows: list[list[str]], comment: list[str]) -> None:
        filled = [row for row, cells in enumerate(rows) if any(cells)]
        if not filled:
            raise ValueError(f"it has nothing in its first {_HEAD_LINES} rows")
        body = [rows[row] for row in filled[len(filled) // 2 :]]
        numeric = {c for cells in body for c, cell in enumerate(cells) if is_number(cell)}
        width = max(sum(map(bool, cells)) for cells in body)

        def is_data(cells: list[str]) -> bool:
            count = sum(is_number(cell) for c, cell in enumerate(cells) if c in numeric)
            return 2 * count > len(numeric) and not _is_header_of_numbers(cells)

        start = next((row for row in filled if is_data(rows[row])), None)
        if self._is_text:
            wide = [row for row in filled if 2 * sum(map(bool, rows[row])) > width]
            start = wide[1] if len(wide) > 1 else None
        if start is None:
            raise ValueError("it has no rows of numbers")
        above = [row for row in filled if row < start and 2 * sum(map(bool, rows[row])) > width]
        units: list[str] = []
        if len(above) > 1 and all(map(_UNIT.fullmatch, rows[above[-1]])):
            units = rows[above.pop()]
        # Rows between the header and the first good row are bad data, and must not vanish.
        while len(above) > 1 and _is_spoilt(rows[above[-1]], rows[above[-2]]):
            start = above.pop()
        if above and _is_spoilt(rows[above[-1]], ["name"]):
            start = above.pop()
        self._skipped = (
            start if units or not above else next(row for row in filled if row > above[-1])
        )
        self.head = [cells for cells in rows[start:] if any(cells)]
        names = rows[above[-1]] if above else comment if len(comment) == width else []
        if not self._separator and len(names) != width:  # a title, or a name with spaces in it
            names = [" ".join(names)] if width == 1 and names else []
        self.has_header = bool(names) and not _is_count(names)
        self.top = (above[-1] if above else start) + 1
        self.names = [plain(name) for name in names] or [""] * max(width, len(rows[start]))
        self.units = [unit.strip("'()[]") for unit in units]
        if longer := [r for r in range(start, len(rows)) if len(rows[r]) > len(self.names) + 1]:
            raise ValueError(f"row {longer[0] + 1} has more cells than row {self.top}")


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
        self.likely_rows = len(frame)
        self._frame = frame.set_axis(range(len(self.names)), axis=1)
        for column, kind in enumerate(frame.dtypes):
            if kind.kind in "mM":
                times = self._frame[column]
                self._frame[column] = (
                    times - times.min() if kind.kind == "M" else times
                ).dt.total_seconds()
                self.names[column] += " (s)"
        rows = self._frame.head(_HEAD_LINES).itertuples(index=False)
        self.head = [["" if pd.isna(cell) else str(cell) for cell in row] for row in rows]

    def chunks(self, text: Sequence[int] = ()) -> Iterator[Any]:
        yield self._frame


def is_number(cell: str) -> bool:
    """Tell whether a cell is written as a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell))


def is_date(cell: str) -> bool:
    """Tell whether a cell is a time of day, with or without an ISO date."""
    return bool(re.match(r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d", cell))


def refuse_cell(cells: Any, wrong: np.ndarray, rule: str) -> None:
    """Name the first wrong cell of a frame from `Table.chunks`, if there is one."""
    import pandas as pd

    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        cell = cells.iat[row, column]
        is_rest_empty = cells.iloc[row, column:].isna().all()
        empty = "is empty (a gap, or a row that is cut off)" if is_rest_empty else "is empty"
        fault = empty if pd.isna(cell) else f"holds {str(cell)!r}"
        raise ValueError(
            f"row {cells.index[row]}, column {cells.columns[column] + 1} {fault}, {rule}"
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
    refuse(text.str.fullmatch(f"{_ERROR}|nan|NaN"), f"the {kind} {{!r}}, which is a missing value")
    counts = np.bincount(codes)
    if kind == "label" and 2 * counts[is_whole].sum() > len(codes):
        # A class such as "blank" may stand beside digits, but not once only, or as a missing value.
        stray = ~is_whole & (text.str.fullmatch(_MISSING, case=False) | (counts == 1))
        refuse(stray, "the label {!r}, among labels that are numbers")
    return text.to_numpy(str)[codes]


def _unpacked(entry: Entry) -> bytes | None:
    """Return a compressed file's text, or None for a plain file, which is read as a stream."""
    unpack = _UNPACKERS.get(PurePath(entry.name).suffix.lower())
    if entry.size <= MAX_TEXT_BYTES:
        if unpack is None:
            return None
        text = BytesIO()
        try:
            with entry.open() as packed, unpack(packed) as file:
                while text.tell() <= MAX_TEXT_BYTES and text.write(file.read(2**22)):
                    pass
        except OSError as error:
            raise ValueError(error) from None
        if text.tell() <= MAX_TEXT_BYTES:
            return text.getvalue()
    raise ValueError(f"it is over the limit of {MAX_TEXT_BYTES:,} bytes of text")


def _first_lines(file: IO[str]) -> tuple[list[str], list[str]]:
    """Return the comments at the top, and the first lines with those comments made empty."""
    comments: list[str] = []
    lines: list[str] = []
    for line in islice(file, _MAX_COMMENTS):
        is_comment = line.startswith(("#", "%", "sep=")) and not _NO_COMMENT.match(line)
        if is_comment and not any(map(str.strip, lines)):
            comments.append(line.removeprefix("sep="))
            line = ""
        lines.append(line)
        if len(lines) == len(comments) + _HEAD_LINES:
            break
    return comments, lines


def _separator(lines: list[str], decimal: str | None) -> str:
    """Return the mark between cells, or an empty one for runs of spaces."""
    filled = [re.sub(r'"[^"]*"', "q", line).strip(" \n") for line in lines if line.strip()]
    body = filled[len(filled) // 2 :]
    for mark in "\t;|":
        if 2 * sum(mark in line for line in body) > len(body):
            return mark
    commas = [line for line in body if "," in line]
    if not commas or decimal == ",":
        return ""
    number = r"[-+]?\d+(?:,\d+(?:[eE][-+]?\d+)?)?"
    if decimal or not all(re.fullmatch(rf"{number}(?: +{number})*", line) for line in body):
        return ","
    # Whole numbers round single commas: two columns, or numbers with a decimal comma.
    words = [line for line in filled if not re.fullmatch(r"[-+\d, eE]*", line)]
    if words and re.fullmatch(r"[^,]*,[^,]*", words[-1]):
        return ","
    if any(re.search(r",0\d|^-0,|\d +[-+\d]", line) for line in filled) or len(commas) < len(body):
        return ""
    if any(",-" in line for line in filled):
        return ","
    raise ValueError(
        f"{commas[0]!r} may be one number or two; give decimal=comma for one, or decimal=point"
    )


def _decimal(rows: list[list[str]], separator: str) -> str:
    numbers = [cell for cells in rows for cell in cells if not cell.isdigit() and is_number(cell)]
    commas, points = ([cell for cell in numbers if mark in cell] for mark in ",.")
    if len(points) > len(commas) or not commas:
        return "."
    if separator != ";" and all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
        raise ValueError(
            f"the comma in {commas[0]!r} may mark decimals or thousands; give decimal=comma, or "
            "save it without marks for thousands"
        )
    return ","


def _is_count(cells: list[str]) -> bool:
    """Tell whether a row is the header that pandas writes for columns without names."""
    filled = list(filter(None, cells))
    is_long = len(filled) > 2 or (
        len(cells) > 1 and bool(filled) and not cells[0] and all(cells[1:])
    )
    return is_long and filled == list(map(str, range(len(filled))))


def _is_header_of_numbers(cells: list[str]) -> bool:
    return _is_count(cells) or any(map(_HEADING.fullmatch, cells))


def _is_spoilt(cells: list[str], above: list[str]) -> bool:
    """Tell whether a row below `above` is data with gaps, and no header."""
    is_lost = [bool(is_number(c) or re.fullmatch(_MISSING, c, re.I)) for c in cells if c]
    if above == ["name"]:
        return all(is_lost) and not _is_count(cells)
    return any(is_lost) and not _is_header_of_numbers(cells) and len(cells) == len(above)
