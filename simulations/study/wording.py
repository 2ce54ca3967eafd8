"""A study's findings in words, for the terminal and for the report."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from spikewright.analysis.drawing import CONTROL_NAMES
from spikewright.analysis.metrics import BALANCED
from spikewright.simulations.study.results import ALPHA


def measure_name(row: Mapping[str, Any]) -> str:
    """Name the score that a row leads with."""
    return row["measure"].replace("_", " ")


def accuracy_text(row: Mapping[str, Any]) -> str:
    """Give the test score of a summary's `leading` row, with its interval."""
    text = f"{row['accuracy']:.1%} (95% interval {row['low']:.1%} to {row['high']:.1%}"
    if row["measure"] == BALANCED:
        return f"{text}; plain accuracy {row['plain_accuracy']:.1%})"
    return f"{text})"


def controls_text(row: Mapping[str, Any]) -> str:
    """Say which controls a `leading` row of the answer beats."""
    groups: dict[str, list[str]] = {"Beats": [], "Trails": [], "Not shown to beat": []}
    for name, title in CONTROL_NAMES.items():
        if name != "shuffled" and pd.notna(p := row.get(f"p_{name}", pd.NA)):
            clear = "Beats" if name in row["beats"] else "Trails"
            verdict = clear if p < ALPHA else "Not shown to beat"
            groups[verdict].append(f"the {title} ({row[f'control_{name}']:.1%}, {_p_text(p)})")
    sentences = [
        f"{verdict} {_listed(each, joint)}."
        for (verdict, each), joint in zip(groups.items(), ("and", "and", "or"), strict=True)
        if each
    ]
    if pd.notna(chance := row.get("control_shuffled", pd.NA)):
        test = ""
        if pd.notna(p := row.get("p_shuffled", pd.NA)):
            test = f" (permutation test of {row['permutations']:.0f} shuffles: {_p_text(p)})"
        sentences.append(f"With shuffled labels it scores {chance:.1%}{test}.")
    return " ".join(sentences) or "No controls were run."


def groups_text(rows: Iterable[Mapping[str, Any]]) -> str:
    """List the `leading` scores of groups that were left out, with those on shuffled labels."""

    def one(row: Mapping[str, Any]) -> str:
        chance = row.get("control_shuffled", pd.NA)
        control = f" (shuffled {chance:.1%})" if pd.notna(chance) else ""
        return f"{row['left_out']}: {row['accuracy']:.1%}{control}"

    return f"By group left out: {', '.join(map(one, rows))}."


def _p_text(p: Any) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def _listed(items: list[str], joint: str) -> str:
    return f" {joint} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
