"""Folders and zip files of event recordings."""

from pathlib import Path

import numpy as np

from spikewright.datasets import event_files
from spikewright.datasets.dataset import Dataset
from spikewright.datasets.event_files import SUFFIXES, check_bin_size
from spikewright.datasets.failures import naming
from spikewright.datasets.file_trees import Entry, find, labels_and_split
from spikewright.encoders.recordings import Recordings, Sensor

_NMNIST_SENSOR = (34, 34, 2)
_SURVEYED = 20  # .bin files that are read to tell N-MNIST from larger sensors


class _Files:
    """The source of `Recordings`."""

    def __init__(self, names: list[Entry]) -> None:
        self.names = names

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> np.ndarray:
        entry = self.names[index]
        if not entry.member:
            return event_files.read_events(entry.path)
        with naming(entry), entry.open() as file:
            return event_files.parse_bin(file.read())


def load_event_files(path: Path) -> Dataset | None:
    """Index one recording, or all in a folder or a zip file. Return None if there is none."""
    entries = find(path, SUFFIXES, (".bin",))
    if not entries:
        return None
    for entry in filter(_is_bin, entries):
        with naming(entry):
            check_bin_size(entry.size)
    labels, is_test = labels_and_split(entries)
    return Dataset(Recordings(_Files(entries), _sensor(entries)), labels, is_test=is_test)


def _sensor(entries: list[Entry]) -> Sensor:
    """Return one size for all files, so that a test recording fits what training has seen."""
    sizes = [event_files.read_sensor_size(each.path) for each in entries if not _is_bin(each)]
    if bins := Recordings(_Files(list(filter(_is_bin, entries)))):
        surveyed = event_files.extent(iter(bins[:: -(-len(bins) // _SURVEYED)]))
        is_nmnist = max(surveyed) <= max(_NMNIST_SENSOR)
        sizes.append(_NMNIST_SENSOR if is_nmnist else event_files.extent(iter(bins)))
    return max(size[0] for size in sizes), max(size[1] for size in sizes), 2


def _is_bin(entry: Entry) -> bool:
    return entry.name.lower().endswith(".bin")
