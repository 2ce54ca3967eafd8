"""Figures of converted networks. Each draws on the axes given, or else on the current ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spikewright.analysis.drawing import axes, draw_matrix, legend, plain, style
from spikewright.analysis.duration import Curve


def plot_duration(curves: Mapping[str, Curve], ann: float | None = None, ax: Any = None) -> Any:
    """Draw accuracy against duration, with each balanced point, and the `ann`'s accuracy."""
    ax, handles = axes(ax), []
    for number, curve in enumerate(curves.values()):
        steps, marked = curve.first + np.arange(len(curve.accuracies)), curve.points["balanced"]
        handles += ax.plot(
            steps,
            100 * np.array(curve.accuracies),
            markevery=[marked.steps - curve.first],
            **style(number),
        )
    if ann is not None:
        handles.append(ax.axhline(100 * ann, color="0.35", ls="--", lw=0.9))
    legend(ax, handles, [*curves, *["ANN"] * (ann is not None)])
    ax.set(
        xlabel="Duration (steps, with the pipeline's)", ylabel="Test accuracy (%)", xlim=(0, None)
    )
    return ax


def plot_confusion_difference(difference: ArrayLike, classes: Sequence[Any], ax: Any = None) -> Any:
    """Draw the spiking network's confusion matrix less the ANN's."""
    ax, counts = axes(ax), np.asarray(difference)
    texts = [[f"{each:+d}" if each else "" for each in row] for row in counts]
    reach = max(1, np.abs(counts).max())
    colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    draw_matrix(ax, counts, classes, classes, texts, "Samples, spiking less ANN", **colours)
    ax.set(xlabel="Predicted class", ylabel="True class")
    return ax


def plot_bars(values: Mapping[str, float], title: str, ax: Any = None) -> Any:
    """Draw named figures as bars, such as the layers' firing rates, or estimated energies."""
    ax = axes(ax)
    bars = ax.barh(range(len(values)), list(values.values()), color=style(0)["color"])
    ax.bar_label(bars, fmt="{:.3g}", padding=2, size="small")
    ax.margins(x=0.12)
    ax.set_yticks(range(len(values)), [plain(name) for name in values])
    ax.set(xlabel=plain(title), ylim=(len(values) - 0.5, -0.5))
    return ax
