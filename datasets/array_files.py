"""Files of arrays: ``.npy``, ``.npz`` and ``.mat``."""

import zipfile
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


def load_array_files(entries: list[Entry], reading: Reading, manifest: Entry | None) -> Dataset:
    """Read a file for each sample, subject or neuron, or ``X.npy`` with its ``y.npy``."""
    stems = [entry.stem.lower() for entry in entries]
    is_set = all(
        e.name.lower().endswith(".npy") and e.folders == entries[0].folders for e in entries
    )
    if is_set and len(entries) > 1 and ({"x", "data"} & set(stems) or reading.has("variable")):
        name = entries[0].path if entries[0].member else entries[0].path.rpartition("/")[0]
        variables = {name: array for entry in entries for name, array in _variables(entry).items()}
        with naming(name):
            part = array_samples(name, variables, reading)
        return join([part], reading)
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
