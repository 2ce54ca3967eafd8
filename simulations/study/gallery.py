"""Which figures a task's results call for, and drawing them to files."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import style
from matplotlib.figure import Figure

from spikewright import analysis
from spikewright.analysis.drawing import plain
from spikewright.analysis.duration import Curve

_STYLE = {"pdf.fonttype": 42, "font.size": 10, "axes.spines.top": False, "axes.spines.right": False}
_FAVOURED = ("ann", "neuron", "rule", "case", "encoder", "architecture", "readout")
_MAX_SERIES, _MAX_CLASSES, _MAX_BARS = 9, 50, 24
_BARS = {
    "firing_rate": "Spikes a neuron and step",
    "estimated_balanced_energy_mj": "Estimated Loihi energy, balanced point (mJ)",
}


@dataclass(frozen=True)
class Plot:
    """A figure that is yet to be drawn. `draw` takes ``ax=``."""

    name: str
    caption: str
    draw: Callable[..., Any]
    height: float

    def render(self, title: str) -> dict[str, bytes]:
        """Return the figure as ``png`` and ``pdf``."""
        with style.context(["default", _STYLE]):
            figure = Figure(figsize=(7, self.height), dpi=200, layout="constrained")
            self.draw(ax=figure.subplots()).set_title(plain(title), size="medium")
            figure.draw_without_rendering()
            figure.set_layout_engine(None)  # or each file would lay it out again
            files = {kind: io.BytesIO() for kind in ("png", "pdf")}
            for kind, file in files.items():
                figure.savefig(file, format=kind)
        return {kind: file.getvalue() for kind, file in files.items()}


def _plot(
    name: str, caption: str, function: Callable[..., Any], *arguments: Any, height: float = 3.6
) -> Plot:
    return Plot(name, caption, partial(function, *arguments), height)


def plots_for(
    cells: pd.DataFrame, axes: Sequence[str], cost: str, featured: str, records: Mapping[str, Any]
) -> Iterator[Plot]:
    """Yield the figures of one task's `cells`, with those of the `featured` configuration last."""
    levels = {axis: cells[axis].nunique(dropna=False) for axis in axes}
    varying = sorted(
        (axis for axis in axes if levels[axis] > 1),
        key=lambda axis: _FAVOURED.index(axis) if axis in _FAVOURED else len(_FAVOURED),
    )
    few = [axis for axis in varying if axis != "size" and levels[axis] <= _MAX_SERIES]
    series = "rule" if "rule" in few else next(iter(few), None)
    shown = min(15, cells["configuration"].nunique())
    caption = "The leading configurations, in the order of their validation accuracy."
    yield _plot(
        "ranking", caption, analysis.plot_ranking, cells, shown, height=max(1.8, 1 + shown / 4.5)
    )
    if len(varying) > 1:
        rest = f", averaged over {', '.join(varying[2:])}" if varying[2:] else ""
        for name, column in (("accuracy", "accuracy"), ("time", "seconds")):
            caption = f"{name.capitalize()} by {varying[0]} and {varying[1]}{rest}."
            yield _plot(f"{name}-map", caption, analysis.plot_heatmap, cells, *varying[:2], column)
    if "size" in varying:
        for axis in few[:2] or [""]:
            caption = (
                f"Accuracy by size{f' and {axis}' if axis else ''}, averaged over any other axes."
            )
            yield _plot(
                f"size-{axis or 'all'}", caption, analysis.plot_accuracy_by_size, cells, axis
            )
    if varying:
        caption = "Accuracy against cost, a mark for each configuration. Upper left is better."
        yield _plot("tradeoff", caption, analysis.plot_tradeoff, cells, series, cost)
        caption = "Accuracy against the output's complexity, a mark for each configuration."
        yield _plot("lzc-accuracy", caption, analysis.plot_lzc_accuracy, cells, series)
    if any(
        column.startswith("accuracy_noise_") and cells[column].notna().any() for column in cells
    ):
        yield _plot("noise", "Accuracy on test data with added noise.", analysis.plot_noise, cells)
    own = [records[key] for key in cells.loc[cells["configuration"] == featured, "cell"]]
    first = own[0]
    if len(first["classes"]) <= _MAX_CLASSES:
        caption = (
            f"The output's LZC by class for {featured}, seed {first['seed']}: median, quartiles, "
            "and 5th and 95th percentile."
        )
        height = max(2.2, 1 + len(first["classes"]) / 5)
        yield _plot(
            "lzc-classes", caption, analysis.plot_lzc_by_class, first["lzc_by_class"], height=height
        )
        if len(next(iter(first["lzc_by_population"].values()))) > 1:
            caption = "The same by output population, which is what the LZC readout reads."
            yield _plot(
                "lzc-populations",
                caption,
                analysis.plot_lzc_by_population,
                first["lzc_by_population"],
            )
    counts = np.sum(
        [each["confusion"] for each in own if each["classes"] == first["classes"]], axis=0
    )
    yield _plot(
        "confusion",
        f"What {featured} confuses, over all its splits.",
        analysis.plot_confusion,
        counts,
        first["classes"],
    )
    if "curve" in first:
        yield from _converted_plots(cells, featured, records)
    if first["history"]:
        caption = f"The training of {featured}, seed {first['seed']}."
        yield _plot("learning", caption, analysis.plot_learning_curve, first["history"])


def _converted_plots(
    cells: pd.DataFrame, featured: str, records: Mapping[str, Any]
) -> Iterator[Plot]:
    cells = cells[cells["ann_accuracy"].notna()]
    own = cells[cells["configuration"] == featured]
    groups = cells.groupby("case", sort=False) if "case" in cells else [("all", cells)]
    for case, rows in groups:
        curves = {}
        for name, keys in list(rows.groupby("configuration", sort=False)["cell"])[:_MAX_SERIES]:
            runs = [records[key]["curve"] for key in keys]
            curves[str(name)] = Curve(
                runs[0]["first"], np.mean([each["accuracies"] for each in runs], axis=0).tolist()
            )
        caption = (
            "Mean accuracy by duration. A mark is the balanced point, within 2 points of the best."
        )
        yield _plot(f"duration-{case}", caption, analysis.plot_duration, curves)
    record = records[own["cell"].iloc[0]]
    caption = f"Where {featured} differs from its ANN, seed {record['seed']}."
    difference = record["confusion_difference"], record["classes"]
    yield _plot("difference", caption, analysis.plot_confusion_difference, *difference)
    means = cells.groupby("configuration", sort=False).mean(numeric_only=True)[:_MAX_BARS]
    for column, title in _BARS.items():
        if column in means and (values := means[column].dropna().to_dict()):
            height = max(1.8, 1 + len(values) / 4.5)
            yield _plot(column, f"{title}.", analysis.plot_bars, values, title, height=height)
