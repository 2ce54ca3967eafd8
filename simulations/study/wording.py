"""A study's findings in words, for the terminal and for the report."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from spikewright.analysis.drawing import CONTROL_NAMES
from spikewright.simulations.study.results import ALPHA


def accuracy_text(row: Mapping[str, Any]) -> str:
    """Give a summary row's test accuracy, with its interval."""
    return f"{row['accuracy']:.1%} (95% interval {row['low']:.1%} to {row['high']:.1%})"


def controls_text(row: Mapping[str, Any]) -> str:
    """Say which controls a row of the answer beats."""
    groups: dict[str, list[str]] = {"Beats": [], "Trails": [], "Not shown to beat": []}
    for name, title in CONTROL_NAMES.items():
        if pd.notna(p := row.get(f"p_{name}", pd.NA)):
            clear = "Beats" if name in row["beats"] else "Trails"
            verdict = clear if p < ALPHA else "Not shown to beat"
            groups[verdict].append(f"the {title} ({row[f'control_{name}']:.1%}, {_p_text(p)})")
    sentences = [
        f"{verdict} {_listed(each, joint)}."
        for (verdict, each), joint in zip(groups.items(), ("and", "and", "or"), strict=True)
        if each
    ]
    return " ".join(sentences) or "No controls were run."


def _p_text(p: Any) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def _listed(items: list[str], joint: str) -> str:
    return f" {joint} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
