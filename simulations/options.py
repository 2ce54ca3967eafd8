"""From names and ``key=value`` text to a classifier."""

import ast
import copy
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

from sklearn.base import BaseEstimator

from spikewright.analysis.readouts import READOUTS, make_readout
from spikewright.encoders import ENCODERS
from spikewright.learning import (
    BAL,
    SDSP,
    STDP,
    Backprop,
    Conversion,
    RewardSTDP,
    Tempotron,
    read_onnx,
)
from spikewright.models import (
    LIF,
    Columns,
    Competitive,
    ConvDense,
    Convolutional,
    DiscreteLIF,
    Feedforward,
    Hybrid,
    LevyBaxter,
    MetaNeuron,
    Perceptron,
    Reservoir,
)
from spikewright.models.ann_architectures import ANN_ARCHITECTURES
from spikewright.models.checks import check_choice, suggestion
from spikewright.models.neuron import CONSTANTS
from spikewright.simulations.backends import BACKENDS
from spikewright.simulations.classifier import SpikingClassifier
from spikewright.simulations.presets import preset

PARTS: dict[str, dict[str, Callable[[], Any]]] = {
    "neuron": {
        "lif": LIF,
        "discrete-lif": DiscreteLIF,
        "levy-baxter": LevyBaxter,
        "perceptron": Perceptron,
        "meta": MetaNeuron,
        "hybrid": lambda: Hybrid(LIF(), Perceptron()),
    },
    "rule": {
        "stdp": STDP,
        "sdsp": SDSP,
        "tempotron": Tempotron,
        "reward": RewardSTDP,
        "bal": lambda: BAL(RewardSTDP()),
        "backprop": Backprop,
        "none": lambda: None,
    },
    "encoder": dict(ENCODERS),
    "conversion": {
        "default": Conversion,
        "classic": Conversion.classic,
        "loihi": lambda: Conversion(loihi=True),
    },
    "architecture": {
        "feedforward": Feedforward,
        "columns": Columns,
        "competitive": Competitive,
        "convolutional": Convolutional,
        "reservoir": Reservoir,
        "cte": ConvDense,
    },
}
_KINDS = {"first": "neuron", "rest": "neuron"}  # the parts of a Hybrid
_setting_names: dict[type, tuple[str, ...]] = {}  # get_params is too slow for a large grid


def starting_point(name: str | None) -> SpikingClassifier:
    """Return a preset, or without a `name` the classifier that commands and studies start from."""
    return preset(name) if name else SpikingClassifier(LIF(), STDP())


def configure(
    model: SpikingClassifier, options: Mapping[str, Any], assignments: Iterable[str] = ()
) -> SpikingClassifier:
    """Apply `options` that are not None, then assignments such as ``neuron__tau=8ms``."""
    settings = [(key, value) for key, value in options.items() if value is not None]
    for key, value in [*settings, *map(split_assignment, assignments)]:
        if not assign(model, key, resolve(key, value)):
            refuse_setting(key, model.get_params())
    return model


def split_assignment(assignment: str) -> tuple[str, str]:
    """Split ``KEY=VALUE``."""
    key, equals, text = assignment.partition("=")
    if not equals:
        raise ValueError(f"need KEY=VALUE, such as neuron__tau=8ms; got {assignment!r}")
    return key.strip().replace(".", "__"), text.strip()


def resolve(key: str, value: Any) -> Any:
    """Turn a part's name, or other text, into the value of the setting `key`."""
    if isinstance(value, list | tuple):
        return tuple(resolve(key, each) for each in value)
    if key == "ann" and isinstance(value, str | PathLike):
        return _read_ann(str(value))
    if not isinstance(value, str):
        return value
    name = key.rpartition("__")[2]
    if parts := PARTS.get(_KINDS.get(name, name)):
        check_choice(key, value.lower(), parts)
        return parts[value.lower()]()
    if key in ("readout", "backend"):
        check_choice(key, value.lower(), READOUTS if key == "readout" else BACKENDS)
    return parse_value(value)


def _read_ann(source: str) -> Any:
    """Return an architecture's name, or a file's ANN: a study's key must see its weights."""
    if source.lower() in ANN_ARCHITECTURES:
        return source.lower()
    if not Path(source).suffix:
        check_choice("an ANN that is no ONNX file", source, ANN_ARCHITECTURES)
    return read_onnx(source)


def assign(owner: Any, key: str, value: Any) -> bool:
    """Set a nested setting if `owner` has it. Its parts are copied, so they may be shared."""
    name, nested, rest = key.partition("__")
    if name not in setting_names(owner):
        return False
    if nested:
        part = make_readout(owner.readout) if name == "readout" else copy.copy(getattr(owner, name))
        if name == "architecture" and part is None:
            part = Feedforward()  # of the two defaults, the one that has settings
        if not assign(part, rest, value):
            return False
        value = part
    setattr(owner, name, value)
    return True


def setting_names(owner: Any) -> tuple[str, ...]:
    """List an estimator's own settings; any other object has none."""
    if isinstance(owner, BaseEstimator) and type(owner) not in _setting_names:
        _setting_names[type(owner)] = tuple(owner.get_params(deep=False))
    return _setting_names.get(type(owner), ())


def refuse_setting(key: str, known: Collection[str]) -> NoReturn:
    """Raise ValueError for a setting that does not exist, with the nearest one that does."""
    if key.startswith("encoder__") and not any(each.startswith("encoder__") for each in known):
        raise ValueError(f"{key} needs an encoder to be named, such as encoder=rate")
    hint = suggestion(key, known) or f"The settings are {', '.join(sorted(known))}"
    raise ValueError(f"there is no setting {key!r}. {hint}")


def parse_value(text: str) -> Any:
    """Read a number with a unit (``8ms``), a Python literal (``0.5``, ``128,10``), or a word."""
    quantity = re.fullmatch(r"([-+]?[\d.]+(?:e[-+]?\d+)?)\s*\*?\s*([A-Za-z]+)", text)
    if quantity and (unit := {"s": "second"}.get(quantity[2], quantity[2])) in CONSTANTS:
        return float(quantity[1]) * CONSTANTS[unit]
    try:
        return ast.literal_eval(text.capitalize())  # true, false and none in any case
    except (ValueError, SyntaxError):
        return text.lower()
