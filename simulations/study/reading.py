"""Studies as TOML files, the built-in ones among them."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from spikewright.datasets import TASKS
from spikewright.models.checks import suggestion
from spikewright.simulations.options import parse_value, split_assignment
from spikewright.simulations.study import BUILT_IN

MAX_BYTES = 2**24


def read_study(source: str | Path, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of `Study`. A built-in name wins over a file of that name."""
    path = (
        BUILT_IN[source]
        if isinstance(source, str) and source in BUILT_IN
        else Path(source).expanduser()
    )
    if not path.is_file():
        hint = suggestion(source, BUILT_IN) or f"Those are {', '.join(BUILT_IN)}."
        raise FileNotFoundError(f"{source} is no file or built-in study. {hint}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of 16 MiB, so it is no study")
    try:
        body = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        clash = "overwrite" in str(error) or "mutate" in str(error)
        hint = "; beside neuron = ..., write neuron__tau and not neuron.tau" if clash else ""
        raise ValueError(f"cannot read {path} as TOML in UTF-8: {error}{hint}") from None
    settings = {"name": path.stem} | _settings(body, path.parent)
    if isinstance(cases := settings.get("cases"), list):
        settings["cases"] = [
            _changed(_settings(case, path.parent), changes) if isinstance(case, dict) else case
            for case in cases
        ]
    data = changes.get("data", TASKS[0])
    if not any(
        isinstance(each, str) and each in TASKS
        for each in (data if isinstance(data, list) else [data])
    ):
        settings.pop("samples", None)  # it sized the task that the data replace
    return settings | dict(changes)


def read_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Read ``KEY=VALUE,VALUE`` as an axis. Commas within brackets stay in one value."""
    settings: dict[str, Any] = {}
    for key, text in map(split_assignment, assignments):
        if key.startswith("read__"):
            settings[key] = text
            continue
        words = [each.strip() for each in re.findall(r"(?:\([^)]*\)|[^,])+", text)]
        if key == "classes":
            words = [each.strip("()") for each in words] if "(" in text else [text]
        # Text keeps its spelling, to serve as a label.
        parsed = zip(
            words,
            words if key in ("data", "name", "classes", "left_out") else map(parse_value, words),
            strict=True,
        )
        values = [value if isinstance(value, Real | tuple) else word for word, value in parsed]
        settings[key] = values[0] if len(values) == 1 else values
    return settings


def _changed(case: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Let `changes` win over a case's settings. Its name says so, or it would claim too much."""
    replaced = [key for key in case if key != "name" and key in changes]
    kept = {key: value for key, value in case.items() if key not in replaced}
    if replaced and "name" in kept:
        kept["name"] = f"{kept['name']} (with other {' and '.join(replaced)})"
    return kept


def _settings(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in _flatten(table):
        if key in settings:
            raise ValueError(f"the study sets {key} twice")
        settings[key] = value
    if isinstance(space := settings.get("space"), dict):
        settings["space"] = dict(_flatten(space))
    if "data" in settings:
        settings["data"] = _named_data(settings["data"], folder)
    return settings


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Turn ``neuron.tau``, which TOML reads as a table, into ``neuron__tau``."""
    for name, value in table.items():
        key = prefix + name.replace(".", "__")
        if (
            isinstance(value, dict)
            and key not in ("data", "space")
            and not key.startswith("read__")
            and (key == "read" or not {"low", "high"} & set(value))
        ):
            yield from _flatten(value, f"{key}__")
        else:
            yield key, value


def _named_data(data: Any, folder: Path) -> dict[str, Any]:
    """Keep each source's name as it was typed, and find its files from the study's folder."""
    values = data if isinstance(data, list) else [data]
    named = list(data.items()) if isinstance(data, dict) else [(each, each) for each in values]
    if not all(isinstance(value, str) for _, value in named):
        raise ValueError(f"data must be tasks' names or paths, in quotes; got {data!r}")

    def located(value: str) -> str | Path:
        beside = folder / Path(value).expanduser()
        return value if value in TASKS or not beside.exists() else beside

    return {name: located(value) for name, value in named}
