"""A table beside the recordings that gives each file's label and subject."""

import re
from pathlib import PurePosixPath

from spikewright.datasets.columns import assign_roles
from spikewright.datasets.failures import naming
from spikewright.datasets.file_trees import Entry
from spikewright.datasets.reading import Reading, listing, plain
from spikewright.datasets.tables import Table, label_cells

NAME = re.compile(r"(labels|manifest)\.(csv|tsv|xlsx)", re.I)


def read_manifest(manifest: Entry, entries: list[Entry], reading: Reading) -> dict[str, list[str]]:
    """Return the files' ``label`` and ``group``, which no file is then asked for."""
    import pandas as pd

    with naming(manifest):
        table = Table(manifest, Reading(), is_text=True)
        roles = assign_roles(table, reading)
        cells = pd.concat(table.chunks(range(len(table.names))))
        paths = [_spellings(entry) for entry in entries]
        known = {spelling for each in paths for spelling in each}
        names = [cells[c].fillna("").map(_key) for c in range(len(table.names))]
        files = max(names, key=lambda column: column.isin(known).sum())
        if (unknown := ~files.isin(known)).any():
            raise ValueError(f"row {unknown.idxmax()} names no file that is there")
        if (twice := files.duplicated()).any():
            raise ValueError(f"row {twice.idxmax()} names a file again")
        places = {name: place for place, name in enumerate(files)}
        rows = [next((places[s] for s in each if s in places), None) for each in paths]
        if None in rows:
            raise ValueError(f"it has no row for {entries[rows.index(None)]}")
        if len(set(rows)) < len(rows):
            raise ValueError("several files fit one of its rows; give their folders too")
        chosen = {"label": roles.label, "group": roles.group}
        if roles.label is None and roles.group is None:
            raise ValueError(f"choose its labels with label=, from {listing(table.names)}")
        columns = {k: label_cells(cells[c], k) for k, c in chosen.items() if c is not None}
    for key in columns:
        reading.settle(key)
    return {key: [str(column[row]) for row in rows] for key, column in columns.items()}


def _key(name: str) -> str:
    return PurePosixPath(plain(name).replace("\\", "/")).as_posix().casefold()


def _spellings(entry: Entry) -> list[str]:
    """Return a file's name with fewer and fewer folders, with its ending and without."""
    return [
        _key("/".join((*entry.folders[depth:], name)))
        for depth in range(len(entry.folders) + 1)
        for name in (entry.name, entry.stem)
    ]
