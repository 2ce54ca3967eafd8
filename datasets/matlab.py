"""The variables of MATLAB files: up to version 7 through SciPy, and 7.3 through h5py."""

import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from spikewright.datasets.failures import check_size, library

_HEADER_BYTES = 128
_COMPRESSED = 15


def read_mat(file: IO[bytes]) -> dict[str, np.ndarray]:
    """Return all arrays, with a struct's fields as ``struct.field`` and cells as object arrays."""
    from scipy.io import matlab

    try:
        version = matlab.matfile_version(file)[0]
        if version == 2:
            with library("h5py").File(file) as root:
                sizes: list[int] = []
                root.visititems(lambda _, node: sizes.append(getattr(node, "nbytes", 0)))
                check_size(sum(sizes))
                return dict(_flat("", _from_hdf5(root, root)))
        if version == 1:
            check_size(_unpacked_size(file))
        file.seek(0)
        return dict(_flat("", matlab.loadmat(file, simplify_cells=True)))
    except (matlab.MatReadError, OSError, IndexError, TypeError, struct.error) as error:
        raise ValueError(f"it is cut off, or no MATLAB file ({error})") from None


def _unpacked_size(file: IO[bytes]) -> int:
    """Add up the sizes in the variables' tags. SciPy lists shapes, but not a struct's content."""
    file.seek(_HEADER_BYTES - 2)
    tag = struct.Struct("<II" if file.read(2) == b"IM" else ">II")
    total = 0
    while head := file.read(tag.size):
        kind, size = tag.unpack(head)
        end = file.tell() + size
        if kind == _COMPRESSED:
            size = tag.unpack(zlib.decompressobj().decompress(file.read(1024), tag.size))[1]
        total += size
        file.seek(end)
    return total


def _flat(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        value = {field: _cells([each[field] for each in value]) for field in value[0]}
    if isinstance(value, dict):
        for field, inner in value.items():
            if not field.startswith(("__", "#")):
                yield from _flat(f"{name}.{field}" if name else field, inner)
    elif hasattr(value, "toarray"):
        check_size(value.shape[0] * value.shape[1] * value.dtype.itemsize)
        yield name, value.toarray()
    else:
        array = _cells(value) if isinstance(value, list) else np.asarray(value)
        if array.dtype == object and array.size and all(isinstance(v, str) for v in array.flat):
            array = array.astype(str)
        yield name, array


def _cells(values: list[Any]) -> np.ndarray:
    if all(np.isscalar(each) for each in values):
        return np.array(values)
    return np.fromiter(values, object, len(values))


def _from_hdf5(node: Any, root: Any) -> Any:
    """Return what `loadmat` would. MATLAB stores arrays transposed, and text as UTF-16 codes."""
    if hasattr(node, "keys"):
        if "MATLAB_sparse" in node.attrs:
            from scipy.sparse import csc_array

            shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
            if "data" not in node:
                return csc_array(shape)
            return csc_array(tuple(node[key][()] for key in ("data", "ir", "jc")), shape)
        return {key: _from_hdf5(node[key], root) for key in node if not key.startswith("#")}
    if node.attrs.get("MATLAB_empty"):
        return np.empty(0)
    array = np.asarray(node[()]).T
    if array.dtype == object:
        return _cells([_from_hdf5(root[each], root) for each in array.flat]).reshape(
            array.squeeze().shape
        )
    if node.attrs.get("MATLAB_class") == b"char":
        rows = [row.astype("<u2").tobytes().decode("utf-16-le") for row in array]
        return rows[0] if len(rows) == 1 else np.array(rows)
    return array.squeeze()[()]
