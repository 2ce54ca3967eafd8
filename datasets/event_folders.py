"""Folders and zip files of event recordings, whose folder names give the labels and the split."""

import os
import re
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spikewright.datasets import event_files
from spikewright.datasets.dataset import Dataset
from spikewright.datasets.event_files import SUFFIXES, check_bin_size, naming
from spikewright.encoders.recordings import Recordings, Sensor

_NMNIST_SENSOR = (34, 34, 2)
_SURVEYED = 20  # .bin files that are read to tell N-MNIST from larger sensors
_SIDE = re.compile(r"(?:.*[-_ ])?(train|test)(?:ing)?", re.I)


class _Entry(NamedTuple):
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


class _Files:
    """The source of `Recordings`."""

    def __init__(self, names: list[_Entry]) -> None:
        self.names = names

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> np.ndarray:
        entry = self.names[index]
        if not entry.member:
            return event_files.read_events(entry.path)
        with naming(entry):
            return event_files.parse_bin(_archive(entry.path).read(entry.member))


def load_event_files(path: Path) -> Dataset | None:
    """Index one recording, or all in a folder or a zip file. Return None if there is none."""
    entries = _find(path.absolute())
    if not entries:
        return None
    for entry in filter(_is_bin, entries):
        with naming(entry):
            check_bin_size(entry.size)
    labels = _all_or_none(entries, [each.label for each in entries], "the folder of a class")
    sides = _all_or_none(entries, [each.side for each in entries], "a train or test folder")
    if labels is not None and all(re.fullmatch(r"0|[1-9][0-9]{0,17}", each) for each in labels):
        labels = labels.astype(int)
    recordings = Recordings(_Files(entries), _sensor(entries))
    return Dataset(recordings, labels, is_test=None if sides is None else sides == "test")


def _find(root: Path) -> list[_Entry]:
    if not root.is_dir():
        return list(_members(root, ())) if _is_zip(root.name) else [_loose(root, ())]
    loose: list[_Entry] = []
    zipped: list[_Entry] = []
    for path, folders in _walk(root, (), set()):
        if path.suffix.lower() in SUFFIXES:
            loose.append(_loose(path, folders))
        elif _is_zip(path.name):
            zipped.extend(_members(path, (*folders, path.stem)))
    # An archive often stays beside what was unpacked from it.
    unpacked = {(each.side, each.label, each.name, each.size) for each in loose}
    return loose + [e for e in zipped if (e.side, e.label, e.name, e.size) not in unpacked]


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


def _loose(path: Path, folders: tuple[str, ...]) -> _Entry:
    status = path.stat()
    return _Entry(path.as_posix(), "", folders, status.st_size, status.st_mtime_ns)


def _members(path: Path, folders: tuple[str, ...]) -> Iterator[_Entry]:
    for member in sorted(_archive(str(path)).infolist(), key=lambda m: m.filename.split("/")):
        *inner, name = parts = re.split(r"[/\\]", member.filename.removeprefix("./"))
        if name.lower().endswith(".bin") and not any(map(_is_hidden, parts)):
            yield _Entry(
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


def _all_or_none(entries: list[_Entry], values: list[str | None], place: str) -> np.ndarray | None:
    if None not in values:
        return np.array(values)
    if any(values):
        raise ValueError(f"{entries[values.index(None)]} is not in {place}, as the others are")
    return None


def _sensor(entries: list[_Entry]) -> Sensor:
    """Return one size for all files, so that a test recording fits what training has seen."""
    sizes = [event_files.read_sensor_size(each.path) for each in entries if not _is_bin(each)]
    if bins := Recordings(_Files(list(filter(_is_bin, entries)))):
        surveyed = event_files.extent(iter(bins[:: -(-len(bins) // _SURVEYED)]))
        is_nmnist = max(surveyed) <= max(_NMNIST_SENSOR)
        sizes.append(_NMNIST_SENSOR if is_nmnist else event_files.extent(iter(bins)))
    return max(size[0] for size in sizes), max(size[1] for size in sizes), 2


def _is_bin(entry: _Entry) -> bool:
    return entry.name.lower().endswith(".bin")


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"
