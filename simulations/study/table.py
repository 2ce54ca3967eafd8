"""From stored cells to a tidy table, and from that to a CSV file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from spikewright.analysis.metrics import PLAIN
from spikewright.datasets.loading import READING
from spikewright.simulations.study.store import write_whole

SELECTING = ("classes", "samples", "train_samples", "test_samples")
READ_AXES = {key: f"read__{key}" if key in SELECTING else key for key in READING}
"""The axis of each argument of `load`."""
TASK_KEYS = ("data", *READ_AXES.values(), *SELECTING)
"""The axes that change the task. Configurations are ranked within each of their combinations."""

_PLAIN_KEYS = (
    "data",
    "case",
    "preset",
    "neuron",
    "rule",
    "encoder",
    "architecture",
    "ann",
    "conversion",
)
_PLACE = ("seed", "fold", "left_out")


def label_table(labels: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Put the cells' labels into columns. Whole numbers stay whole where some cells lack them."""
    table = pd.DataFrame(list(labels), dtype=object)
    table = table[
        [*table.columns.difference(_PLACE, sort=False), *table.columns.intersection(_PLACE)]
    ]
    return table.apply(lambda column: column if column.hasnans else column.infer_objects())


def tidy(
    cells: Sequence[tuple[str, Mapping[str, Any], Mapping[str, Any]]],
) -> tuple[pd.DataFrame, list[str]]:
    """Return a row for each (study, labels, record), and the axes that vary."""
    studies, labels, records = zip(*cells, strict=True)
    places = label_table(labels)
    on_task = _varying(places, [key for key in TASK_KEYS if key in places])
    task = _names(labels, lambda _: ["data", *(key for key in on_task if key != "data")])
    settings = list(places.columns.difference([*TASK_KEYS, *_PLACE], sort=False))
    axes = {"case": None} if "case" in places else {}
    by_case = {}
    for case, rows in places.groupby(
        places.get("case", pd.Series("", places.index)).fillna(""), sort=False
    ):
        by_case[case] = ["case", *_varying(rows, settings)]
        axes |= dict.fromkeys(by_case[case][1:])
    name = _names(labels, lambda each: by_case[each.get("case", "")])
    identity = pd.DataFrame({"study": studies, "task": task, "configuration": name})
    # Studies that share a folder can give one name to different things.
    for column, within in (("task", ["task"]), ("configuration", ["task", "configuration"])):
        keys = pd.Series([each[column] for each in records])
        clash = keys.groupby([identity[each] for each in within]).transform("nunique") > 1
        identity.loc[clash, column] += " (" + identity["study"][clash] + ")"
    metrics = pd.DataFrame([each.get("metrics", {}) for each in records])
    metrics["measure"] = [each.get("metrics", {}).get("measure", PLAIN) for each in records]
    blank = metrics.columns[metrics.isna().all()]
    details = {
        "error": [each.get("error", "") for each in records],
        "sample_set": [_sample_set(each) for each in records],
        "cell": [each["cell"] for each in records],
    }
    parts = [identity, places, metrics.astype(dict.fromkeys(blank, float)), pd.DataFrame(details)]
    return pd.concat(parts, axis=1), list(axes)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table, with an apostrophe before text that a spreadsheet would run as a formula."""

    def inert(value: Any) -> Any:
        risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if risky else value

    text = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(
        **{name: pd.Series(map(inert, text[name]), text.index, object) for name in text}
    )
    write_whole(path, safe.to_csv(index=False))


def _varying(table: pd.DataFrame, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if table[key].nunique(dropna=False) > 1]


def _names(
    labels: Iterable[Mapping[str, Any]], keys_of: Callable[[Mapping[str, Any]], list[str]]
) -> list[str]:
    def name(own: Mapping[str, Any]) -> str:
        words = (
            str(own[key])
            if key in _PLAIN_KEYS and own[key] != "none"
            else f"{key.replace('__', '.')} {own[key]}"
            for key in keys_of(own)
            if key in own
        )
        return ", ".join(words) or "the model"

    return [name(each) for each in labels]


def _sample_set(record: Mapping[str, Any]) -> str:
    """Name the samples that a cell split. A built-in task has new ones for each seed."""
    return record["task"][:8] + (f"-{record['seed']}" if record["data"]["drawn"] else "")
