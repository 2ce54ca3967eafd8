"""Figures of one network. Each function draws on the axes given, or else on the current ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from brian2 import Quantity, get_dimensions, ms
from brian2.units.fundamentalunits import get_unit
from numpy.typing import ArrayLike

from spikewright.analysis.drawing import axes, draw_matrix, legend, plain, style, tile
from spikewright.encoders import SpikeTrains


def plot_raster(spikes: SpikeTrains, sample: int = 0, ax: Any = None) -> Any:
    """Draw one sample's spikes, and return the axes."""
    ax = axes(ax)
    step, neuron = np.nonzero(np.asarray(spikes[sample].reshape(spikes.steps, spikes.channels))[0])
    dt = float(spikes.dt) * 1e3
    ax.scatter(step * dt, neuron, s=12, marker="_", color=style(0)["color"])
    ax.set(xlabel="Time (ms)", ylabel="Neuron")
    ax.set(xlim=(-dt / 2, spikes.steps * dt), ylim=(-1, spikes.channels))
    return ax


def plot_traces(
    traces: Any,
    sample: int = 0,
    neurons: Sequence[int] | None = None,
    dt: Quantity = 1 * ms,
    name: str = "Membrane potential",
    ax: Any = None,
) -> Any:
    """Draw traces of shape (samples, steps, neurons), by default of the first three neurons."""
    ax, values = axes(ax), np.asarray(traces)[sample]
    chosen = range(min(3, values.shape[1])) if neurons is None else neurons
    times = np.arange(len(values)) * float(dt) * 1e3
    lines = [
        ax.plot(times, values[:, neuron], markevery=0.2, markersize=4, **style(number))[0]
        for number, neuron in enumerate(chosen)
    ]
    legend(ax, lines, [f"neuron {each}" for each in chosen])
    dimensions = get_dimensions(traces)
    unit = "model units" if dimensions.is_dimensionless else get_unit(dimensions)
    ax.set(xlabel="Time (ms)", ylabel=plain(f"{name} ({unit})"))
    return ax


def plot_weights(weights: ArrayLike, ax: Any = None) -> Any:
    """Draw a projection's weights: a matrix as it is, and convolution kernels side by side."""
    ax, values = axes(ax), np.atleast_2d(np.asarray(weights, float))
    if values.ndim == 4:
        values = tile(np.moveaxis(values.reshape(*values.shape[:2], -1), -1, 0))
        ax.set_axis_off()
    else:
        ax.set(xlabel="Target neuron", ylabel="Source neuron")
    reach = np.nanmax(np.abs(values)) or 1
    signed = np.nanmin(values) < 0
    colours = {"cmap": "RdBu_r", "vmin": -reach} if signed else {"cmap": "cividis", "vmin": 0}
    image = ax.imshow(values, vmax=reach, aspect="auto", **colours)
    ax.figure.colorbar(image, ax=ax, label="Weight (before the gain)")
    return ax


def plot_learning_curve(
    history: Mapping[str, Sequence[float]], names: Sequence[str] | None = None, ax: Any = None
) -> Any:
    """Draw values by epoch, such as a model's ``history_``: by default its losses."""
    names = names or [name for name in history if "loss" in name] or list(history)
    if not names:
        raise ValueError("the history is empty; of the built-in rules, Backprop keeps one by epoch")
    ax = axes(ax)
    lines = [
        ax.plot(np.arange(len(history[name])) + 1, history[name], markersize=4, **style(number))[0]
        for number, name in enumerate(names)
    ]
    legend(ax, lines, [name.replace("_", " ") for name in names])
    kinds = dict.fromkeys(name.rpartition("_")[2] for name in names)
    ax.set(xlabel="Epoch", ylabel=plain(", ".join(kinds).capitalize()))
    ax.locator_params("x", integer=True)
    return ax


def plot_confusion(confusion: ArrayLike, classes: Sequence[Any], ax: Any = None) -> Any:
    """Draw counts by true class (rows) and predicted class, as percentages of each row."""
    ax, counts = axes(ax), np.asarray(confusion)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    texts = [[f"{share:.0f}" if share >= 0.5 else "" for share in row] for row in shares]
    title = "Share of the true class (%)"
    draw_matrix(ax, shares, classes, classes, texts, title, cmap="Blues", vmin=0, vmax=100)
    ax.set(xlabel="Predicted class", ylabel="True class")
    return ax


def plot_lzc_histogram(values: ArrayLike, labels: ArrayLike, ax: Any = None) -> Any:
    """Draw the distribution of one normalised LZC a sample, by class, and return the axes."""
    ax, values, labels = axes(ax), np.asarray(values), np.asarray(labels)
    edges = np.histogram_bin_edges(values, bins=min(30, len(np.unique(values))))
    for number, label in enumerate(np.unique(labels)):
        colour = style(number)["color"]
        ax.hist(
            values[labels == label], edges, alpha=0.6, color=colour, label=plain(f"class {label}")
        )
    ax.legend(frameon=False)
    ax.set(xlabel="Normalised LZC", ylabel="Samples")
    return ax


def plot_lzc_by_class(percentiles: Mapping[str, Sequence[float]], ax: Any = None) -> Any:
    """Draw each class's 5th, 25th, 50th, 75th and 95th percentile of the LZC as a box."""
    ax = axes(ax)
    parts = ("whislo", "q1", "med", "q3", "whishi")
    boxes = [
        dict(zip(parts, each, strict=True), label=plain(name)) for name, each in percentiles.items()
    ]
    ax.bxp(
        boxes, showfliers=False, orientation="horizontal", medianprops={"color": style(1)["color"]}
    )
    ax.invert_yaxis()
    ax.set(xlabel="Normalised LZC of the output", ylabel="Class")
    return ax


def plot_lzc_by_population(means: Mapping[str, Sequence[float]], ax: Any = None) -> Any:
    """Draw the mean LZC of each output population, for each class."""
    ax, values = axes(ax), np.array(list(means.values()))
    texts = [[f"{each:.2f}" for each in row] for row in values]
    draw_matrix(
        ax, values, list(means), range(values.shape[1]), texts, "Normalised LZC", cmap="cividis"
    )
    ax.set(xlabel="Output population", ylabel="Class")
    return ax
