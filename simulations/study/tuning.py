"""The candidates that a cell tries on its validation data."""

import copy
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from brian2 import Quantity, have_same_dimensions
from scipy.stats import qmc

from spikewright.simulations.calibration import AUTO_RATES
from spikewright.simulations.classifier import SpikingClassifier
from spikewright.simulations.options import assign, resolve
from spikewright.simulations.study.description import describe, digest

FACTORS = {
    "rule__rate": 5,
    "rule__rule__rate": 5,
    "training__rate": 5,
    "rule__jump": 3,
    "neuron__tau": 3,
    "neuron__tau_s": 3,
}
"""The default space: each setting that a model has, up to this factor either side of its value."""


@dataclass(frozen=True)
class Range:
    """Values from `low` to `high`: whole if both are, and with `log` spread evenly in ratio."""

    low: Any
    high: Any
    log: bool = False

    def at(self, position: float) -> Any:
        """Return the value at a position in [0, 1)."""
        whole = isinstance(self.low, Integral) and isinstance(self.high, Integral)
        low, high = self.low, self.high + 1 if whole else self.high
        value = low * (high / low) ** position if self.log else low + (high - low) * position
        return int(np.floor(value)) if whole else value


type Space = dict[str, Range | list[Any]]


def read_space(space: Mapping[str, Any]) -> Space:
    """Read a list of values, or a table with ``low``, ``high`` and ``log``, for each setting."""
    return {key.replace(".", "__"): _read_values(key, values) for key, values in space.items()}


def _read_values(key: str, values: Any) -> Range | list[Any]:
    if isinstance(values, list) and values:
        return [resolve(key, each) for each in values]
    if isinstance(values, Mapping) and set(values) - {"log"} == {"low", "high"}:
        low, high = (resolve(key, values[end]) for end in ("low", "high"))
        span = Range(low, high, values.get("log", False))
        numbers = all(isinstance(end, Real | Quantity) for end in (span.low, span.high))
        ordered = numbers and have_same_dimensions(span.low, span.high) and span.low < span.high
        if ordered and (float(span.low) > 0 or not span.log):
            return span
    raise ValueError(
        f"space.{key} must be a list of values, or a table with low < high and optionally "
        f"log = true (which needs low > 0); got {values!r}"
    )


def space_for(model: SpikingClassifier, space: Space | None, fixed: Collection[str]) -> Space:
    """Return the part of `space`, or of the default one, that applies and that is not `fixed`."""
    if space is None:
        settings = model.get_params()
        space = {
            key: Range(settings[key] / factor, settings[key] * float(factor), log=True)
            for key, factor in FACTORS.items()
            if settings.get(key)
        }
        if (rate := settings.get("target_rate")) is not None:
            low, high = AUTO_RATES if rate == "auto" else [float(rate)] * 2
            space["target_rate"] = Range(low / 2, min(2 * high, 1.0), log=True)
    return {
        key: values
        for key, values in sorted(space.items())
        if key not in fixed and assign(copy.copy(model), key, None)
    }


def candidates(space: Space, budget: int, seed: int) -> list[dict[str, Any]]:
    """Return the untuned settings, and distinct others that cover the space, `budget` in all."""
    found: dict[str, dict[str, Any]] = {"": {}}
    points = qmc.Halton(len(space), seed=seed).random(64 * budget) if space else []
    for point in points:
        if len(found) == budget:
            break
        values = {
            key: each.at(float(x)) if isinstance(each, Range) else each[int(x * len(each))]
            for (key, each), x in zip(space.items(), point, strict=True)
        }
        found.setdefault(digest(describe(values)), values)
    return list(found.values())
