"""Sheets of xlsx workbooks, read by openpyxl."""

import csv
import zipfile
from io import BytesIO, StringIO
from xml.etree.ElementTree import ParseError

from spikewright.datasets.failures import naming
from spikewright.datasets.file_trees import Entry
from spikewright.datasets.reading import Reading, listing, position

MAX_WORKBOOK_BYTES = 2**28


def sheet_as_text(entry: Entry, reading: Reading) -> bytes:
    """Return the only sheet with numbers, or the one that `variable` names, with semicolons."""
    import openpyxl

    with naming(entry, KeyError, ParseError, OSError), entry.open() as file:
        _check_size(entry.size)
        packed = BytesIO(file.read())
        if not zipfile.is_zipfile(packed):
            raise ValueError("it is cut off, locked by a password, or no xlsx workbook")
        _check_size(sum(member.file_size for member in zipfile.ZipFile(packed).infolist()))
        sheets = openpyxl.load_workbook(packed, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state them wrongly
        if (wanted := reading.take("variable")) is not None:
            sheets = [sheets[position(wanted, [sheet.title for sheet in sheets], "sheet")]]
        elif len(sheets) > 1:
            sheets = [
                sheet
                for sheet in sheets
                if sheet.sheet_state == "visible"
                and any(
                    isinstance(cell, int | float)
                    for row in sheet.iter_rows(max_row=50, values_only=True)
                    for cell in row
                )
            ] or sheets
        if len(sheets) > 1:
            titles = listing(sheet.title for sheet in sheets)
            raise ValueError(f"it has the sheets {titles}; choose one with variable=")
        text = StringIO()
        writer = csv.writer(text, delimiter=";")
        for row in sheets[0].iter_rows(values_only=True):
            cells = [" ".join(c.split()) if isinstance(c, str) else c for c in row]
            while cells and cells[-1] in (None, ""):
                cells.pop()
            writer.writerow(cells)
            _check_size(text.tell())
        return text.getvalue().encode()


def _check_size(size: int) -> None:
    if size > MAX_WORKBOOK_BYTES:
        raise ValueError(
            f"it unpacks to more than the limit of {MAX_WORKBOOK_BYTES:,} bytes for a workbook; "
            "save it as CSV"
        )
