"""A study's folder. See docs/formats.md.

Every file appears whole, by a rename, and a cell's name is the hash of what it ran. So runs that
share a folder, or that are killed, need no locks and leave no wrong result.
"""

import json
import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from spikewright.datasets.destinations import replacing
from spikewright.simulations.study.description import digest

VERSION = 1
CELL_FORMAT, STUDY_FORMAT = "spikewright-cell", "spikewright-study"
_ROOM = 2**17  # bytes; a cell with 10,000 test samples takes a tenth of it


def file_name(name: str) -> str:
    """Return a name that is safe as a file's, and that no other name gives."""
    safe = re.sub(r"[^a-z0-9_-]+", "-", name.lower())[:60].strip("-")
    return name if safe == name else f"{safe}-{digest(name)[:8]}".lstrip("-")


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace `path` only once the new content is on the disk."""
    with replacing(path, "draft") as draft, draft.open("xb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())


class Store:
    """Reads and writes the cells, and the list of the cells that each study consists of."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self._cells = self.folder / "cells"

    def write_study(self, name: str, cells: Iterable[dict[str, Any]]) -> None:
        """Say which cells the study of that name now consists of."""
        self._cells.mkdir(parents=True, exist_ok=True)
        body = {"format": STUDY_FORMAT, "version": VERSION, "name": name, "cells": list(cells)}
        write_whole(self.folder / f"{file_name(name)}.study.json", json.dumps(body))

    def studies(self) -> dict[str, list[dict[str, Any]]]:
        """Return each study's cells, by its name."""
        found = {}
        for path in sorted(self.folder.glob("[!.]*.study.json")):
            if (body := _read(path, STUDY_FORMAT)) is None:
                raise ValueError(f"{path} is damaged; running the study again writes it anew")
            found[body["name"]] = body["cells"]
        if not found:
            raise ValueError(f"{self.folder} holds no study; give the folder that one wrote to")
        return found

    def write_cell(self, record: dict[str, Any]) -> None:
        """Store a cell. A failure has a file of its own, so it never replaces a result."""
        key, failed = record["cell"], "error" in record
        body = {"format": CELL_FORMAT, "version": VERSION} | record
        write_whole(self._path(key, failed), json.dumps(body))
        if not failed:
            self._path(key, failed=True).unlink(missing_ok=True)

    def result(self, key: str) -> dict[str, Any] | None:
        """Return a finished cell. One that is damaged counts as not run."""
        return _read(self._path(key, failed=False), CELL_FORMAT)

    def record(self, key: str) -> dict[str, Any] | None:
        """Return a finished cell, or else its failure."""
        return self.result(key) or _read(self._path(key, failed=True), CELL_FORMAT)

    def _path(self, key: str, failed: bool) -> Path:
        return self._cells / f"{key}{'.failed' if failed else ''}.json"


class Reserve:
    """Disk space that is held for each running cell, so that a full disk loses none."""

    def __init__(self, folder: Path) -> None:
        # Without a name, it is gone however the process ends.
        self.file: IO[bytes] = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._held, self._filler = 0, os.urandom(_ROOM)  # zeros might take no space

    def hold(self) -> None:
        """Take room for one more cell, or raise OSError."""
        self.file.seek(self._held * _ROOM)
        written = 0
        while written < _ROOM:
            written += self.file.write(self._filler[written:])
        self._held += 1

    def release(self) -> None:
        """Give one cell's room back, for it to be written."""
        self._held -= 1
        self.file.truncate(self._held * _ROOM)


def _read(path: Path, kind: str) -> dict[str, Any] | None:
    try:
        body = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    if not isinstance(body, dict) or body.get("format") != kind:
        return None
    if body.get("version") != VERSION:
        raise ValueError(
            f"{path} has format version {body.get('version')}, and this release reads version "
            f"{VERSION}; upgrade Spikewright"
        )
    return body
