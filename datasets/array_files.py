"""Files of arrays: ``.npy``, ``.npz`` and ``.mat``."""

import re
import zipfile
from dataclasses import replace
from math import prod
from typing import IO

import numpy as np

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.failures import check_size, naming
from spikewright.datasets.file_trees import Entry
from spikewright.datasets.matlab import read_mat
from spikewright.datasets.parts import Part, join
from spikewright.datasets.rasters import is_raster, load_rasters
from spikewright.datasets.reading import Reading
from spikewright.datasets.recording_folders import load_files
from spikewright.datasets.variables import array_samples

SUFFIXES = (".npy", ".npz", ".mat")
_SIDE = re.compile(r"[-_]?(train|test)(ing)?[-_]?", re.I)


def load_array_files(entries: list[Entry], reading: Reading, manifest: Entry | None) -> Dataset:
    """Read a file for each sample, subject or neuron, or ``X.npy`` with its ``y.npy``."""
    names = [_SIDE.sub("", entry.stem) for entry in entries]
    is_set = all(each.name.lower().endswith(".npy") for each in entries) and len(entries) > 1
    is_named = {"x", "y", "label", "labels"} & set(map(str.lower, names)) or reading.has("variable")
    if is_set and is_named and len({entry.own_folders for entry in entries}) == 1:
        sides: dict[str | None, dict[str, np.ndarray]] = {}
        for entry, name in zip(entries, names, strict=True):
            sides.setdefault(entry.named_side, {})[name] = _variables(entry)[entry.stem]
        folder = entries[0].path if entries[0].member else entries[0].path.rpartition("/")[0]
        parts = []
        for side in sorted(sides, key=lambda side: side == "test"):
            with naming(folder):
                part = array_samples(folder, sides[side], reading)
            is_test = np.full(len(part.X), side == "test")
            parts.append(replace(part, is_test=is_test) if side else part)
        return join(parts, reading)
    if entries[0].name.lower().endswith(".mat") and is_raster(_variables(entries[0])):
        return load_rasters(entries, reading)
    return load_files(entries, _read, reading, manifest)


def _read(entry: Entry, reading: Reading) -> Part:
    variables = _variables(entry)
    if entry.name.lower().endswith(".npy"):
        variables = {"X": variables[entry.stem]}
    with naming(entry):
        return array_samples(str(entry), variables, reading)


def _variables(entry: Entry) -> dict[str, np.ndarray]:
    with naming(entry), entry.open() as file:
        check_size(entry.size, "it has")
        if entry.name.lower().endswith(".mat"):
            return read_mat(file)
        if entry.name.lower().endswith(".npy"):
            return {entry.stem: _array(file, entry.size)}
        with zipfile.ZipFile(file) as archive:
            members = [each for each in archive.infolist() if each.filename.endswith(".npy")]
            check_size(sum(member.file_size for member in members))
            return {m.filename[:-4]: _array(archive.open(m), m.file_size) for m in members}


def _array(file: IO[bytes], size: int) -> np.ndarray:
    """Read an array, once its header is known to promise no more than the file holds."""
    header = np.lib.format
    is_short = header.read_magic(file) == (1, 0)
    shape, _, dtype = (header.read_array_header_1_0 if is_short else header.read_array_header_2_0)(
        file
    )
    if dtype.hasobject:
        raise ValueError("it holds Python objects, whose loading could run code; save plain arrays")
    if prod(shape) * dtype.itemsize > size - file.tell():
        raise ValueError(f"it is cut off: its header promises an array of the shape {shape}")
    file.seek(0)
    return header.read_array(file)
