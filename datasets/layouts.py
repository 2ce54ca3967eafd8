"""The separator, the decimal mark and the header, as a table's first lines show them."""

import re
from typing import IO

import numpy as np

MINUS = "\N{MINUS SIGN}"
_NUMBER = re.compile(rf"[-+{MINUS}]?(?:[.,]?\d[\d.,]*(?:e[-+]?\d+)?|nan|inf)", re.I)
MISSING = r"n/?a|nan|null|inf|[-?]|#.*"
_UNIT = re.compile(r"['(\[]?(?:[munµμ]?(?:s|v|sec)|seconds|hz|g|-|a\.?u\.?)?[')\]]?", re.I)
_HEADING = re.compile(r"labels?|class|subject|trial|time(?:[ _(\[].*)?", re.I)
ERROR = r"#N/A|#[A-Z/0]+[!?]"  # of a spreadsheet
_NO_COMMENT = re.compile(rf"{ERROR}|#[,;\t]")
HEAD_LINES = 50
_MAX_COMMENTS = 1000
_MAX_HEAD_BYTES = 2**25


def is_number(cell: str) -> bool:
    """Tell whether a cell is written as a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell))


def first_lines(file: IO[str]) -> tuple[list[str], list[str]]:
    """Return the comments at the top, and the first lines with those comments made empty."""
    comments: list[str] = []
    lines: list[str] = []
    room = _MAX_HEAD_BYTES
    while len(lines) < _MAX_COMMENTS and (line := file.readline(room)):
        if not (room := room - len(line)):
            raise ValueError(f"its first rows are over the limit of {_MAX_HEAD_BYTES:,} bytes")
        is_comment = line.startswith(("#", "%", "sep=")) and not _NO_COMMENT.match(line)
        if is_comment and not any(map(str.strip, lines)):
            comments.append(line.removeprefix("sep="))
            line = ""
        lines.append(line)
        if len(lines) == len(comments) + HEAD_LINES:
            break
    return comments, lines


def find_separator(lines: list[str], decimal: str | None) -> str:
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


def find_decimal(rows: list[list[str]], separator: str) -> str:
    """Return the decimal mark of the first rows."""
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


def find_header(
    rows: list[list[str]], named: list[str], is_text: bool
) -> tuple[int | None, int, list[str]]:
    """Return the header's row if there is one, the first row of data, and any row of units.

    `named` are columns that the user has named. `is_text` says that a header is there, and that
    there need be no numbers.
    """
    filled = [row for row, cells in enumerate(rows) if any(cells)]
    if not filled:
        raise ValueError(f"it has nothing in its first {HEAD_LINES} rows")
    body = [rows[row] for row in filled[len(filled) // 2 :]]
    numeric = {column for cells in body for column, cell in enumerate(cells) if is_number(cell)}
    width = max(sum(map(bool, cells)) for cells in body)
    wide = [row for row in filled if 2 * sum(map(bool, rows[row])) > width]
    if is_text and len(wide) > 1:
        return wide[0], wide[1], []

    def is_data(row: int) -> bool:
        cells, below = rows[row], [each for each in rows[row + 1 :] if any(each)]
        numbers = [column for column, cell in enumerate(cells) if is_number(cell)]
        is_short = len(numbers) == sum(map(bool, cells)) or any(
            cells[0] == b[0] != "" for b in below
        )
        is_enough = 2 * len(numeric.intersection(numbers)) > len(numeric) or (numbers and is_short)
        return bool(is_enough) and not _is_header_of_numbers(cells, below, named)

    start = next(filter(is_data, filled), None)
    if start is None:
        raise ValueError("it has no rows of numbers")
    above = [row for row in wide if row < start]
    # A row of gaps is bad data, and must not vanish as a title or a header would.
    while above and _is_spoilt(rows[above[-1]], rows[above[-2]] if above[1:] else None):
        start = above.pop()
    if len(above) > 1 and all(map(_UNIT.fullmatch, rows[above[-1]])):
        return above[-2], _after(above[-1], filled), [u.strip("'()[]") for u in rows[above[-1]]]
    return (above[-1], _after(above[-1], filled), []) if above else (None, start, [])


def is_count(cells: list[str]) -> bool:
    """Tell whether a row is 0, 1, 2, ..., which pandas writes above columns without names."""
    filled = list(filter(None, cells))
    return bool(filled) and filled == list(map(str, range(len(filled))))


def _after(row: int, filled: list[int]) -> int:
    return filled[filled.index(row) + 1]


def _is_header_of_numbers(cells: list[str], below: list[list[str]], named: list[str]) -> bool:
    numbers = [cell for cell in cells if is_number(cell)]
    words = {cell.lower() for cell in cells if cell and not is_number(cell)}
    if any(map(_HEADING.fullmatch, words)) or words & {name.lower() for name in named}:
        return True
    if not below or words & {cell.lower() for each in below for cell in each}:
        return False
    if is_count(numbers):
        has_index = not cells[0] and all(cells[1:])
        are_fractions = not any(cell.lstrip("-").isdigit() for each in below for cell in each)
        return len(numbers) > 2 or has_index or (len(numbers) == 2 and are_fractions)
    # Times above the columns of a series, and a word above its labels.
    plain = [cell for cell in numbers if re.fullmatch(r"-?\d+([.,]\d+)?", cell)]
    steps = np.diff([float(cell.replace(",", ".")) for cell in plain])
    return bool(words) and len(steps) > 8 and steps[0] > 0 and np.allclose(steps, steps[0], 0.05)


def _is_spoilt(cells: list[str], above: list[str] | None) -> bool:
    """Tell whether a row is data with missing values, and no header."""
    is_lost = [
        bool(re.fullmatch(MISSING, cell, re.I)) for cell in cells if not is_number(cell) and cell
    ]
    if all(is_lost):
        return bool(is_lost)
    is_partly = any(is_lost) or any(map(is_number, cells))
    is_below_names = (
        above is not None and len(above) == len(cells) and not any(map(is_number, above))
    )
    return is_partly and is_below_names and not all(map(_UNIT.fullmatch, cells))
