"""The idx files in which MNIST and its relatives come."""

import gzip
import re
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.failures import check_size, naming

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_NAME = re.compile(r"(train|t10k|test)[-_.](images|labels)[-_.]idx\d[-_.]ubyte(\.gz)?$", re.I)


def read_idx(path: str | Path) -> np.ndarray:
    """Read one idx file, gzipped if its name ends in ``.gz``."""
    path = Path(path)
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with naming(path, gzip.BadGzipFile), opener(path, "rb") as file:
        magic = file.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES or not magic[3]:
            raise ValueError("it does not start like an idx file")
        dtype = np.dtype(_TYPES[magic[2]])
        shape = np.frombuffer(file.read(4 * magic[3]), ">u4", magic[3]).tolist()
        check_size(size := prod(shape) * dtype.itemsize, "its header promises")
        data = file.read(size + 1)
        if len(data) != size:
            fault = "is cut off" if len(data) < size else "is too long"
            raise ValueError(f"it {fault}: its header promises {size:,} bytes")
    return np.frombuffer(data, dtype).reshape(shape).astype(dtype.newbyteorder("="))


def load_idx_folder(folder: Path) -> Dataset | None:
    """Read a folder's pairs of images and labels, ``train-*`` and ``t10k-*`` or ``test-*``.

    Return None if it has no idx files.
    """
    found: dict[tuple[bool, str], Path] = {}
    for path in sorted(folder.iterdir()):  # so a plain file precedes its gzipped twin
        if (match := _NAME.search(path.name)) and path.is_file() and path.name[0] != ".":
            first = found.setdefault((match[1].lower() != "train", match[2].lower()), path)
            if path.name not in (first.name, f"{first.name}{match[3]}"):
                raise ValueError(f"{folder} holds two sets: {first.name} and {path.name}")
    if not found:
        return None
    parts: list[tuple[np.ndarray, ...]] = []
    for is_test in sorted({is_test for is_test, _ in found}):
        images, labels = found.get((is_test, "images")), found.get((is_test, "labels"))
        if not (images and labels):
            raise ValueError(
                f"{images or labels} has no {'labels' if images else 'images'} beside it"
            )
        X, y = read_idx(images), read_idx(labels)
        if y.shape != X.shape[:1] or (parts and X.shape[1:] != parts[0][0].shape[1:]):
            raise ValueError(f"{images} (shape {X.shape}) does not fit the files beside it")
        parts.append((X, y, np.full(len(y), is_test)))
    X, y, split = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Dataset(X, y, is_test=split)
