"""From axes and cases to the configurations that a study compares."""

import copy
import itertools
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from brian2 import Quantity
from sklearn.base import BaseEstimator

from spikewright.analysis.readouts import make_readout
from spikewright.learning import BAL
from spikewright.models import Feedforward
from spikewright.models.checks import check_choice
from spikewright.simulations.classifier import SpikingClassifier
from spikewright.simulations.commands import reading_value
from spikewright.simulations.converted import ConvertedClassifier
from spikewright.simulations.options import assign, refuse_setting, resolve, starting_point
from spikewright.simulations.study.description import describe, digest
from spikewright.simulations.study.sources import Source, Sources
from spikewright.simulations.study.table import READ_AXES, SELECTING, TASK_KEYS

MAX_CELLS = 1_000_000
_RESERVED = {
    "random_state": "seeds",
    "n_jobs": "run(n_jobs=) or --jobs",
    "verbose": "run(verbose=)",
}
_LONGEST = 60  # characters in a label
_NO_EFFECT = (*_RESERVED, "batch_size")

type Label = str | int | float | bool | None


@dataclass(frozen=True)
class Choice:
    """One value of an axis, and what tables call it."""

    label: Label
    value: Any


@dataclass(frozen=True)
class Configuration:
    """One point of the grid."""

    labels: dict[str, Label]
    model: SpikingClassifier
    source: Source
    selection: dict[str, Any]
    """The values of the `TASK_KEYS` that pick samples from the source."""
    settings: dict[str, Any]
    """The model's description."""
    key: str


def configurations(
    grid: Mapping[str, Any],
    cases: Sequence[Mapping[str, Any]],
    other_keys: Sequence[str],
    cells: int,
) -> list[Configuration]:
    """Cross each case with the grid. Each configuration will have that many `cells`.

    A nested setting is left out where the part lacks it, and refused if every part does.
    """
    shared, sources = _axes(grid), Sources()
    tables = [shared] if not cases else [_case_axes(case, shared) for case in cases]
    if len({case["name"] for case in cases}) < len(cases):
        raise ValueError("two cases have the same name")
    check_size(cells * sum(math.prod(map(len, axes.values())) for axes in tables))
    found: dict[tuple, Configuration] = {}
    for axes in tables:
        if "data" not in axes:
            _refuse_unknown(
                [key for key in axes if "__" not in key],
                [_start({key: choices[0] for key, choices in axes.items()})],
                [*other_keys, "case"],
            )
            raise ValueError("the study needs data: a task's name or a path, as data= or --data")
        for choices in itertools.product(*axes.values()):
            made = _configure(dict(zip(axes, choices, strict=True)), sources)
            found.setdefault((made.key, *made.labels.items()), made)
    result = list(found.values())
    if unused := {key for axes in tables for key in axes} - {k for c in result for k in c.labels}:
        _refuse_unknown(sorted(unused), [each.model for each in result[:1000]], other_keys)
        raise ValueError("samples sizes built-in tasks only; for files, use train_samples")
    return result


def check_size(cells: int) -> None:
    """Refuse a study of too many cells."""
    if cells > MAX_CELLS:
        raise ValueError(f"the study has {cells:,} cells, over the limit of {MAX_CELLS:,}")


def label(value: Any) -> Label:
    """Return a value as a number or as short text."""
    if isinstance(value, Quantity):
        return value.in_best_unit(precision=6).replace(". ", " ")
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return f"({', '.join(str(label(each)) for each in value)})"
    if isinstance(value, Mapping):
        return f"({', '.join(f'{key}: {label(each)}' for key, each in value.items())})"
    if value is None:
        return "none"
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    text = (
        " ".join(repr(value).split()).removesuffix("()") if isinstance(value, BaseEstimator) else ""
    )
    return text if 0 < len(text) <= _LONGEST else str(getattr(value, "name", type(value).__name__))


def known_settings(models: Sequence[SpikingClassifier]) -> set[str]:
    """List every nested setting of the models."""
    readouts = (
        f"readout__{n}"
        for each in models
        for n in make_readout(getattr(each, "readout", "lzc")).get_params()
    )
    return {*(key for each in models for key in each.get_params()), *readouts} - {*_RESERVED}


def _refuse_unknown(
    keys: Sequence[str], models: Sequence[SpikingClassifier], others: Sequence[str]
) -> None:
    known = {*known_settings(models), *TASK_KEYS, "preset", *others}
    for key in keys:
        if key not in known:
            refuse_setting(key, known)


def _axes(settings: Mapping[str, Any]) -> dict[str, list[Choice]]:
    """Make an axis of each setting. A value under ``read`` is one choice, even a list or table."""
    axes, reading = {}, settings.get("read", {})
    if not isinstance(reading, Mapping):
        raise ValueError(f"read must be a table of arguments of load; got {reading!r}")
    for name, values in settings.items():
        if name in _RESERVED:
            raise ValueError(f"{name} is not a setting of a study; use {_RESERVED[name]}")
        if (key := name.replace(".", "__")).startswith("read__"):
            reading = {**reading, key.removeprefix("read__"): values}
        elif key != "read":
            axes[key] = _axis(key, values)
    for key, value in reading.items():
        check_choice("a key of read", key, READ_AXES)
        axes[READ_AXES[key]] = [Choice(label(value), reading_value(key, value))]
    return axes


def _axis(key: str, values: Any) -> list[Choice]:
    several = isinstance(values, list | range) or getattr(values, "ndim", 0) == 1
    named = values if isinstance(values, Mapping) else _named(key, values if several else [values])
    if not named:
        raise ValueError(f"{key} lists no value")
    return [Choice(label(name), _value(key, value)) for name, value in named.items()]


def _value(key: str, value: Any) -> Any:
    if key == "data":  # read when its other settings are known, and then only once
        return value
    if key in READ_AXES.values():
        return reading_value(key, value)
    if key == "preset":
        return starting_point(value)
    if key == "classes":
        names = value.split(",") if isinstance(value, str) else np.atleast_1d(value)
        if value != "all" and len(names) < 2:
            raise ValueError(f'classes needs two or more in one value, as "0,1"; got {value!r}')
        return None if value == "all" else sorted(str(name).strip() for name in names)
    value = resolve(key, value)
    count = value is None or (isinstance(value, Integral) and int(value) > 0)
    if key.endswith("samples") and key in TASK_KEYS and not count:
        raise ValueError(f"{key} must be a positive whole number; got {value!r}")
    return value


def _named(key: str, values: Iterable[Any]) -> dict[Label, Any]:
    """Label an axis's values. Objects that would get one label are numbered."""
    named: dict[Label, Any] = {}
    for number, value in enumerate(values, 1):
        plain = isinstance(value, str | os.PathLike | Real | None)
        name = f"data {number}" if key == "data" and not plain else label(value)
        if name in named and plain:
            raise ValueError(f"{key} lists {value!r} twice")
        named[f"{name} {number}" if name in named else name] = value
    return named


def _case_axes(case: Mapping[str, Any], shared: dict[str, list[Choice]]) -> dict[str, list[Choice]]:
    if not (isinstance(case, Mapping) and isinstance(case.get("name"), str)):
        raise ValueError(f"each case must be a table of settings with a name; got {case!r}")
    own = _axes({key: values for key, values in case.items() if key != "name"})
    return {"case": [Choice(case["name"], None)]} | shared | own


def _start(chosen: dict[str, Choice]) -> SpikingClassifier:
    if "preset" in chosen:
        return chosen["preset"].value
    return starting_point("converted" if "ann" in chosen else None)


def _configure(chosen: dict[str, Choice], sources: Sources) -> Configuration:
    reading = {key: chosen[axis].value for key, axis in READ_AXES.items() if axis in chosen}
    source = sources.open(
        chosen["data"].value, {key: each for key, each in reading.items() if each is not None}
    )
    model = copy.copy(_start(chosen))
    skipped = set() if source.is_task else {"samples"}
    for key in sorted(chosen, key=lambda key: key.count("__")):  # parts before their settings
        if key not in (*TASK_KEYS, "preset", "case") and not assign(model, key, chosen[key].value):
            skipped.add(key)
    chosen = {key: choice for key, choice in chosen.items() if key not in skipped}
    selection = {key: describe(chosen[key].value) if key in chosen else None for key in SELECTING}
    settings = {key: value for key, value in describe(model).items() if key not in _NO_EFFECT}
    if settings.get("segment") is None:  # the data decide it, and they are in the key
        settings.pop("segment", None)
    if settings.get("architecture", "") is None and not source.is_time_course(model.encoder):
        settings["architecture"] = describe(Feedforward())  # the key is that of what will run
    labels = {key: choice.label for key, choice in chosen.items()}
    key = digest(settings, selection, source.fingerprint, *_implied(model, source))
    return Configuration(labels, model, source, selection, settings, key)


def _implied(model: SpikingClassifier, source: Source) -> list[str]:
    """Name what shapes a result, and shows in no setting."""
    if isinstance(model, ConvertedClassifier):
        return []
    applies = {
        "filter bank": model.encoder is None and source.holds_waveforms,
        "balanced labels": isinstance(model.rule, BAL),  # those it picks are unequal on any data
    }
    return [name for name, holds in applies.items() if holds]
