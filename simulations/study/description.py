"""Settings as JSON, which says how a cell was run and decides whether a stored one still holds."""

import dataclasses
import hashlib
import json
import marshal
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np
from brian2 import Quantity
from sklearn.base import BaseEstimator

from spikewright.simulations.options import setting_names

_LIBRARIES = ("spikewright", "sklearn", "builtins")


def describe(value: Any) -> Any:
    """Return JSON's types for a value, with every default of an estimator written out."""
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case Quantity():
            return f"{np.asarray(value).tolist()!r} {value.dim}"
        case np.ndarray():
            return {"shape": list(value.shape), "sha256": digest_arrays([value])}
        case list() | tuple():
            return [describe(part) for part in value]
        case Mapping():
            return {str(key): describe(part) for key, part in value.items()}
        case FunctionType():
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            code = digest(_code(value.__code__).hex(), describe([cells, value.__defaults__]))
            return {"function": value.__qualname__, "code": code}
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    names = [*setting_names(value), *(each.name for each in fields)]
    if not names and not isinstance(value, BaseEstimator):
        return {"class": type(value).__name__, "hash": joblib.hash(value)}
    return _identify(type(value)) | {name: describe(getattr(value, name)) for name in names}


def digest(*parts: Any) -> str:
    """Return a short hash of values of JSON's types."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def digest_arrays(arrays: Iterable[Any]) -> str:
    """Return a hash of the arrays' types, shapes and contents."""
    state = hashlib.sha256()
    for each in arrays:
        array = np.ascontiguousarray(each)
        array = array.astype(str) if array.dtype == object else array
        state.update(f"{array.dtype}{array.shape}".encode())
        state.update(array.reshape(-1).view(np.uint8).data)
    return state.hexdigest()


def _identify(cls: type) -> dict[str, str]:
    """Name a class. A user's own equations are in its code, so that counts as a setting."""
    theirs = [base for base in cls.__mro__ if base.__module__.partition(".")[0] not in _LIBRARIES]
    if not theirs:
        return {"class": cls.__name__}
    parts = [part for base in theirs for part in _class_parts(base)]
    return {"class": cls.__qualname__, "code": digest(*parts)}


def _class_parts(cls: type) -> Iterator[Any]:
    """Describe a class's constants and methods, and the global values and functions they use."""
    for name, member in sorted(vars(cls).items()):
        member = getattr(member, "fget", getattr(member, "__func__", member))
        if isinstance(member, FunctionType) and not member.__module__.startswith("sklearn"):
            used = [member.__globals__.get(each) for each in member.__code__.co_names]
            yield _code(member.__code__).hex()
        else:
            used = [] if name.startswith("__") or callable(member) else [member]
        for each in used:
            if isinstance(each, FunctionType):
                yield _code(each.__code__).hex()
            elif isinstance(each, str | int | float | np.ndarray | list | tuple | dict):
                yield describe(each)


def _code(code: CodeType) -> bytes:
    """Return what a function does, without the file and the lines that it stands in."""
    constants = [_code(each) if isinstance(each, CodeType) else each for each in code.co_consts]
    # Version 2 writes no references, which would depend on what else is in memory.
    return marshal.dumps((code.co_code, constants, code.co_names), 2)
