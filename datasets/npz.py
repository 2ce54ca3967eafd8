"""Data sets and spike trains in NumPy's ``.npz`` files. See docs/encoders.md for the latter."""

import zipfile
from collections.abc import Mapping
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import second

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.destinations import check_destination, replacing
from spikewright.datasets.failures import MAX_BYTES, check_size, naming
from spikewright.datasets.variables import GROUPS, RATES
from spikewright.encoders import SpikeTrains

FORMAT, VERSION = "spikewright-spikes", 2


def has_plain_layout(path: Path) -> bool:
    """Tell whether `load_npz` is the reader: the file has ``X`` or spikes, and states no rate."""
    with naming(path), zipfile.ZipFile(path) as archive:
        names = {name.lower().removesuffix(".npy") for name in archive.namelist()}
    return bool(names & {"x", "counts", "format"}) and not names & set(RATES)


def load_npz(path: Path) -> Dataset:
    """Read the array ``X`` or ``counts``, or what `save_spikes` wrote, with any labels."""
    with naming(path):
        with zipfile.ZipFile(path) as archive:
            check_size(sum(member.file_size for member in archive.infolist()))
        with np.load(path) as file:
            names = {name.lower(): name for name in file.files}

            def first(*choices: str) -> Any:
                return next((file[names[name]] for name in choices if name in names), None)

            X = _spikes(file) if _holds_spikes(file) else first("x", "counts")
            if len(names) < len(file.files) or X is None:
                raise ValueError(f"it needs one array named X; it holds {', '.join(file.files)}")
            y, groups, is_test = first("y", "label", "labels"), first(*GROUPS), first("is_test")
        if not X.ndim:
            raise ValueError("X needs a row for each sample")
        if groups is not None and groups.size == 1 < len(X):  # the file's one subject
            groups = None
        y, groups = (c[:, 0] if c is not None and c.shape[1:] == (1,) else c for c in (y, groups))
        return Dataset(X, y, groups, None if is_test is None else is_test.astype(bool))


def load_npz_folder(folder: Path) -> Dataset | None:
    """Read a folder's ``train.npz`` and ``test.npz`` as one data set, or else return None."""
    files = {path.name.lower(): path for path in folder.iterdir()}
    train, test = files.get("train.npz"), files.get("test.npz")
    if not (train and test):
        return None
    parts = load_npz(train), load_npz(test)

    def joined(name: str) -> Any:
        both = [getattr(part, name) for part in parts]
        kinds = {(type(each), getattr(each, "shape", ())[1:]) for each in both}
        if len(kinds) > 1:
            raise ValueError(f"{train} and {test} differ in the kind or the shape of their {name}")
        if isinstance(both[0], SpikeTrains):
            return SpikeTrains.concatenate(both)
        return None if both[0] is None else np.concatenate(both)

    is_test = np.repeat([False, True], [len(part.X) for part in parts])
    return Dataset(joined("X"), joined("y"), joined("groups"), is_test)


def save_spikes(path: str | Path, data: Dataset, overwrite: bool = False) -> None:
    """Write a data set of `SpikeTrains`, with its labels and split, for `load` to read."""
    path, spikes = Path(path), data.X
    check_spikes_destination(path, overwrite)
    if not isinstance(spikes, SpikeTrains):
        raise ValueError(f"only SpikeTrains can be saved; got {type(spikes).__name__}")
    columns = {name: getattr(data, name) for name in ("y", "groups", "is_test")}
    columns["lengths"] = spikes.lengths
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "version": 1 if spikes.lengths is None else VERSION,  # the lowest that holds them
        "packed": spikes.packed,
        "shape": spikes.shape,
        "dt": float(spikes.dt),
    } | {name: np.array(np.asarray(c).tolist()) for name, c in columns.items() if c is not None}
    if sum(np.asarray(each).nbytes + 256 for each in arrays.values()) > MAX_BYTES:
        raise ValueError(f"cannot write {path}: the spikes are over the limit of 4 GiB a file")
    with replacing(path, "spikes.npz") as draft:
        np.savez_compressed(draft, allow_pickle=False, **arrays)


def check_spikes_destination(path: Path, overwrite: bool) -> None:
    """Refuse a file that `load` would not read, or that may not be replaced."""
    if path.suffix.lower() != ".npz":
        raise ValueError(f"cannot write {path}: the name of a spikes file ends in .npz")
    check_destination(path, overwrite)


def _holds_spikes(file: Mapping[str, np.ndarray]) -> bool:
    return "format" in file and str(file["format"]) == FORMAT


def _spikes(file: Mapping[str, np.ndarray]) -> SpikeTrains:
    if "version" in file and (version := file["version"].tolist()) not in (1, VERSION):
        raise ValueError(
            f"it has format version {version}, and this release reads up to version {VERSION}; "
            "upgrade Spikewright"
        )
    if missing := {"version", "packed", "shape", "dt"} - set(file):
        raise ValueError(f"it lacks the entry {min(missing)}")
    packed, shape = file["packed"], file["shape"].ravel().astype(int).tolist()
    fits = len(shape) > 1 and packed.shape == (shape[0], -(-prod(shape[1:]) // 8))
    if not fits or min(shape) < 0 or packed.dtype != np.uint8:
        raise ValueError(f"its bytes do not fit spikes of the shape {tuple(shape)}")
    spikes = SpikeTrains.from_packed(np.ascontiguousarray(packed), shape, file["dt"] * second)
    return spikes.with_lengths(file["lengths"]) if "lengths" in file else spikes
