"""Folders and zip files of samples, whose folder names give the labels and the split."""

import os
import re
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

_SIDE = re.compile(r"(?:.*[-_ ])?(train|test)(?:ing)?", re.I)


class Entry(NamedTuple):
    """A file, or a member of a zip file."""

    path: str
    member: str
    folders: tuple[str, ...]
    size: int
    stamp: int
    """Changes with the content, and so does a hash of the data set."""

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else self.path

    @property
    def name(self) -> str:
        return (self.member or self.path).rpartition("/")[2]

    @property
    def label(self) -> str | None:
        return self.folders[-1] if self.folders and not _SIDE.fullmatch(self.folders[-1]) else None

    @property
    def side(self) -> str | None:
        sides = [match[1].lower() for match in map(_SIDE.fullmatch, self.folders) if match]
        return sides[-1] if sides else None

    @property
    def stem(self) -> str:
        return re.sub(r"\.[^.]*(\.(gz|bz2|xz))?$", "", self.name, flags=re.I)

    @property
    def own_folders(self) -> tuple[str, ...]:
        """The folders that name no side, without the repeat that ``Z.zip`` holding ``Z/`` makes."""
        return tuple(name for name, _ in groupby(self.folders) if not _SIDE.fullmatch(name))

    @property
    def named_side(self) -> str | None:
        """The side by a word in the file's name, or else by its folders."""
        words = re.split(r"[^a-z]+", self.name.lower())
        return self._replace(folders=(*self.folders, *words)).side

    def open(self) -> IO[bytes]:
        """Open it for reading bytes."""
        return _archive(self.path).open(self.member) if self.member else Path(self.path).open("rb")


def find(root: Path, suffixes: tuple[str, ...], zipped_suffixes: tuple[str, ...]) -> list[Entry]:
    """List, in order, the visible files with these endings in a folder, a zip file or one file."""
    root = root.absolute()
    if not root.is_dir():
        if _is_zip(root.name):
            return list(_members(root, (), zipped_suffixes))
        return [_loose(root, ())] if root.name.lower().endswith(suffixes) else []
    loose: list[Entry] = []
    zipped: list[Entry] = []
    for path, folders in _walk(root, (), set()):
        if path.name.lower().endswith(suffixes):
            loose.append(_loose(path, folders))
        elif _is_zip(path.name):
            zipped.extend(_members(path, (*folders, path.stem), zipped_suffixes))
    # An archive often stays beside what was unpacked from it.
    unpacked = {(each.side, each.label, each.name, each.size) for each in loose}
    return loose + [e for e in zipped if (e.side, e.label, e.name, e.size) not in unpacked]


def labels_and_split(entries: list[Entry]) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return ``y`` and ``is_test`` from the folders' names, each None if no folder tells."""
    labels = all_or_none(entries, [each.label for each in entries], "the folder of a class")
    sides = all_or_none(entries, [each.side for each in entries], "a train or test folder")
    return None if labels is None else numbered(labels), None if sides is None else sides == "test"


def numbered(labels: np.ndarray) -> np.ndarray:
    """Return labels as integers if all are written as such, and else as the text they are."""
    are_numbers = all(re.fullmatch(r"0|[1-9][0-9]{0,17}", each) for each in np.unique(labels))
    return labels.astype(int) if are_numbers else labels


def _walk(
    folder: Path, folders: tuple[str, ...], seen: set[Path]
) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Yield the visible files in order, following links, and entering each folder once."""
    seen.add(folder.resolve())
    for child in sorted(os.scandir(folder), key=lambda child: child.name):
        if _is_hidden(child.name):
            continue
        if not child.is_dir():
            yield Path(child), folders
        elif Path(child).resolve() not in seen:
            yield from _walk(Path(child), (*folders, child.name), seen)


def _loose(path: Path, folders: tuple[str, ...]) -> Entry:
    status = path.stat()
    return Entry(path.as_posix(), "", folders, status.st_size, status.st_mtime_ns)


def _members(path: Path, folders: tuple[str, ...], suffixes: tuple[str, ...]) -> Iterator[Entry]:
    for member in sorted(_archive(str(path)).infolist(), key=lambda m: m.filename.split("/")):
        *inner, name = parts = re.split(r"[/\\]", member.filename.removeprefix("./"))
        if name.lower().endswith(suffixes) and not any(map(_is_hidden, parts)):
            yield Entry(
                str(path), member.filename, (*folders, *inner), member.file_size, member.CRC
            )


def _archive(path: str) -> zipfile.ZipFile:
    status = os.stat(path)  # noqa: PTH116
    return _open_archive(path, status.st_mtime_ns, status.st_size, os.getpid())


@lru_cache(64)
def _open_archive(path: str, *version: int) -> zipfile.ZipFile:
    """Read a zip's long index once a process. Forked workers must not share a file position."""
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise ValueError(f"cannot read {path}: it is cut off, or no zip file") from None


def all_or_none(entries: list[Entry], values: list[str | None], place: str) -> np.ndarray | None:
    """Return the entries' values, or None if none has one. `place` is what gives a value."""
    if None not in values:
        return np.array(values)
    if any(values):
        raise ValueError(f"{entries[values.index(None)]} is not in {place}, as the others are")
    return None


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"
