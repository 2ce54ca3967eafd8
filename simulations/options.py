"""From names and ``key=value`` text to a classifier."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from spikewright.analysis.readouts import make_readout
from spikewright.encoders import RateEncoder, SpikeInput, WindowEncoder
from spikewright.learning import BAL, SDSP, STDP, Backprop, RewardSTDP, Tempotron
from spikewright.models import (
    LIF,
    Competitive,
    Convolutional,
    Feedforward,
    Hybrid,
    LevyBaxter,
    MetaNeuron,
    Perceptron,
    Reservoir,
)
from spikewright.models.checks import check_choice
from spikewright.models.neuron import CONSTANTS
from spikewright.simulations.classifier import SpikingClassifier

PARTS: dict[str, dict[str, Callable[[], Any]]] = {
    "neuron": {
        "lif": LIF,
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
    "encoder": {"rate": RateEncoder, "window": WindowEncoder, "spikes": SpikeInput},
    "architecture": {
        "feedforward": Feedforward,
        "competitive": Competitive,
        "convolutional": Convolutional,
        "reservoir": Reservoir,
    },
}


def configure(
    model: SpikingClassifier, options: Mapping[str, Any], assignments: Iterable[str] = ()
) -> SpikingClassifier:
    """Apply `options` that are not None, then assignments such as ``neuron__tau=8ms``."""
    settings = [(key, value) for key, value in options.items() if value is not None]
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"--set needs KEY=VALUE, such as neuron__tau=8ms; got {assignment!r}")
        settings.append((key.strip().replace(".", "__"), text.strip()))
    for key, value in settings:
        if key.startswith("readout__"):
            model.set_params(readout=make_readout(model.readout))
        if key.startswith("encoder__") and model.encoder is None:
            raise ValueError(f"{key} needs an encoder to be named, such as --encoder rate")
        check_choice("a setting", key, model.get_params())
        if key in PARTS:
            check_choice(key, value.lower(), PARTS[key])
            value = PARTS[key][value.lower()]()
        model.set_params(**{key: parse_value(value) if isinstance(value, str) else value})
    return model


def parse_value(text: str) -> Any:
    """Read a number with a unit (``8ms``), a Python literal (``0.5``, ``128,10``), or a word."""
    quantity = re.fullmatch(r"([-+]?[\d.]+(?:e[-+]?\d+)?)\s*\*?\s*([A-Za-z]+)", text)
    if quantity and (unit := {"s": "second"}.get(quantity[2], quantity[2])) in CONSTANTS:
        return float(quantity[1]) * CONSTANTS[unit]
    try:
        return ast.literal_eval(text.capitalize())  # true, false and none in any case
    except (ValueError, SyntaxError):
        return text.lower()
