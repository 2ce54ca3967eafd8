"""The model file: an ``.npz`` of arrays, with a JSON description and no pickle.

See docs/formats.md. Loading creates only our own classes, and subclasses of our base classes
that the running program has already defined.
"""

import dataclasses
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import Quantity
from brian2.units.fundamentalunits import get_or_create_dimension
from sklearn.base import BaseEstimator

import spikewright.models as models
from spikewright.analysis import Readout
from spikewright.datasets.destinations import replacing
from spikewright.encoders import Encoder, SpikeInput
from spikewright.learning import Rule
from spikewright.learning.ann_training import ANNTraining
from spikewright.learning.conversion import Conversion
from spikewright.models.ann import ANN, MaxPool, Weighted

FORMAT, VERSION = "spikewright-model", 3
MAX_BYTES = 2**35

_BASES = (models.NeuronModel, models.Architecture, Rule, Encoder, Readout, Conversion, ANNTraining)
_PLAIN = (
    *(models.Hybrid, models.QuantalSynapse, models.Network, models.Layer, models.Projection),
    *(models.Dense, models.OneToOne, models.Convolution, models.Pooling, models.Sparse),
    *(ANN, Weighted, MaxPool),
)
_BASE_UNITS = ("m", "kg", "s", "A", "K", "mol", "cd")


@dataclasses.dataclass(repr=False)
class Undefined:
    """Stands for a user's class that is not defined here. Predicting does not need it."""

    name: str
    settings: dict[str, Any]

    def __repr__(self) -> str:
        return f"<{self.name}, whose class must be defined before the model is loaded>"


def save(model: Any, path: Path) -> None:
    """Write a fitted classifier, replacing `path` only once the new file is whole."""
    arrays: dict[str, Any] = {}
    settings = model.get_params(deep=False)
    if isinstance(settings["random_state"], np.random.RandomState):
        settings["random_state"] = model.seed_
    body = {"settings": settings, "learned": fitted_attributes(model)}
    description = {"format": FORMAT, "version": VERSION, "model": _encode(body, arrays)}
    arrays["description"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    with replacing(path, "model.npz") as draft:
        np.savez(draft, allow_pickle=False, **arrays)


def load(cls: type, converted: type, path: Path) -> Any:
    """Read a classifier as one of two classes, or raise ValueError with what is wrong."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError("it unpacks to more than the limit of 32 GiB")
        with np.load(path) as file:
            description = json.loads(file["description"].tobytes()) if "description" in file else {}
            if description.get("format") != FORMAT:
                raise ValueError("it is not a Spikewright model")
            if description["version"] not in range(1, VERSION + 1):
                raise ValueError(
                    f"it has format version {description['version']}, and this release reads "
                    f"up to version {VERSION}; upgrade Spikewright"
                )
            body = _decode(description["model"], file)
        cls = converted if "ann" in body["settings"] else cls
        model: Any = _restore(cls(**body["settings"]), body["learned"])
        for part in (model.encoder_, getattr(model, "readout_", None)):
            if isinstance(part, Undefined):
                raise ValueError(f"it needs {part!r}")
        model.network_.check()
        if description["version"] < 3 and isinstance(model.encoder_, SpikeInput):
            # In these files, no architecture means this one, however long the rasters are.
            model.architecture = model.architecture or models.Feedforward()
    except ValueError as error:
        raise ValueError(f"cannot load the model {path}: {error}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        raise ValueError(f"cannot load the model {path}: it is damaged ({error})") from error
    return model


def _classes() -> dict[str, type]:
    def family(cls: type) -> Iterator[type]:
        yield cls
        children: list[type] = cls.__subclasses__()
        for child in children:
            yield from family(child)

    known = [*_PLAIN, *(cls for base in _BASES for cls in family(base))]
    return {_name(cls): cls for cls in known}


def _name(cls: type) -> str:
    ours = cls.__module__.startswith("spikewright.")
    return cls.__name__ if ours else f"{cls.__module__}.{cls.__qualname__}"


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def fitted_attributes(estimator: Any) -> dict[str, Any]:
    """Return what fitting has added to an estimator."""
    return {name: value for name, value in vars(estimator).items() if _is_learned(name)}


def _restore(estimator: Any, learned: Mapping[str, Any]) -> Any:
    vars(estimator).update({name: value for name, value in learned.items() if _is_learned(name)})
    return estimator


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    def inner(part: Any) -> Any:
        return _encode(part, arrays)

    match value:
        case Quantity():
            powers = [value.dim.get_dimension(unit) for unit in _BASE_UNITS]
            return {"quantity": np.asarray(value).tolist(), "dimensions": powers}
        case np.ndarray():
            arrays[name := f"array{len(arrays)}"] = value
            return {"array": name}
        case Path():
            return str(value)
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [inner(part) for part in value]
        case tuple():
            return {"tuple": inner(list(value))}
        case Mapping():
            return {"dict": {key: inner(part) for key, part in value.items()}}
        case Undefined():
            return {"class": value.name, "settings": inner(value.settings), "learned": inner({})}
    if not isinstance(value, _BASES) and type(value) not in _PLAIN:
        raise ValueError(f"a model file cannot hold a {type(value).__name__}")
    settings = value.get_params(deep=False) if isinstance(value, BaseEstimator) else vars(value)
    return {
        "class": _name(type(value)),
        "settings": inner(settings),
        "learned": inner(fitted_attributes(value)),
    }


def _decode(node: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    def inner(part: Any) -> Any:
        return _decode(part, arrays)

    match node:
        case list():
            return [inner(part) for part in node]
        case {"quantity": number, "dimensions": powers}:
            return Quantity(number, dim=get_or_create_dimension(powers))
        case {"array": name}:
            return arrays[name]
        case {"tuple": parts}:
            return tuple(inner(parts))
        case {"dict": parts}:
            return {key: inner(part) for key, part in parts.items()}
        case {"class": name, "settings": settings, "learned": learned}:
            if cls := _classes().get(name):
                return _restore(cls(**inner(settings)), inner(learned))
            return Undefined(name, inner(settings))
    return node
