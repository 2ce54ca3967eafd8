"""A picture of what each stage of an encoder does to one sample."""

from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np

from spikewright.analysis.drawing import tile
from spikewright.encoders import SpikeTrains
from spikewright.encoders.images import has_colour_last

_COLUMNS = 4
_MAX_MARKS = 20_000  # a raster with more spikes shows an even selection


def plot_stages(stages: Mapping[str, Any], title: str = "") -> Any:
    """Draw what `Encoder.stages` returns, and return the matplotlib figure."""
    from matplotlib.figure import Figure

    spikes: SpikeTrains = stages["spikes"]
    step, channel = _spike_list(spikes)
    panels = {name: np.asarray(value) for name, value in stages.items() if name != "spikes"}
    if len(shape := spikes.shape[2:]) > 1:
        counts = np.bincount(channel, minlength=spikes.channels)
        if counts.max() > 1:
            panels["spikes a channel"] = counts.reshape(shape)
        first = np.full(spikes.channels, np.nan)
        np.fmin.at(first, channel, step)
        panels["step of the first spike"] = first.reshape(shape)
    rows = ceil((len(panels) + 1) / _COLUMNS)
    columns = ceil((len(panels) + 1) / rows)
    figure = Figure((3.6 * columns, 2.9 * rows + 0.4), layout="constrained")
    figure.suptitle(title, parse_math=False, wrap=True)
    for number, (name, values) in enumerate(panels.items(), start=1):
        ax = figure.add_subplot(rows, columns, number, title=f"{number}. {name}")
        _plot_values(ax, values, "gray" if name == "grey image" else "viridis")
    ax = figure.add_subplot(rows, columns, len(panels) + 1)
    _plot_raster(ax, step, channel, spikes)
    ax.set_title(f"{len(panels) + 1}. all {len(step):,} spikes")
    return figure


def _spike_list(spikes: SpikeTrains) -> tuple[np.ndarray, np.ndarray]:
    """Return the step and channel of each spike, without unpacking the silent bytes."""
    used = np.flatnonzero(spikes.packed[0])
    byte, bit = np.nonzero(np.unpackbits(spikes.packed[0, used, None], axis=1, bitorder="little"))
    return np.divmod(used[byte] * 8 + bit, spikes.channels)


def _plot_raster(ax: Any, step: np.ndarray, channel: np.ndarray, spikes: SpikeTrains) -> None:
    shown = slice(None, None, max(1, ceil(len(step) / _MAX_MARKS)))
    thickness = np.clip(150 / spikes.channels, 0.3 if len(step) < 5000 else 0.05, 2)
    ax.hlines(channel[shown], step[shown] - 0.4, step[shown] + 0.4, "black", linewidth=thickness)
    ax.set(xlabel="Step", ylabel="Channel")
    ax.set(xlim=(-1, spikes.steps), ylim=(spikes.channels, -1))
    ax.locator_params(integer=True)
    ax.ticklabel_format(style="plain")


def _plot_values(ax: Any, values: np.ndarray, colours: str) -> None:
    if values.ndim < 2:
        ax.plot(np.atleast_1d(values), color="black", drawstyle="steps-mid", linewidth=0.6)
        ax.set(xlabel="Position", ylabel="Value")
        return
    image = _mosaic(values.astype(float))
    aspect = "equal" if max(image.shape) < 4 * min(image.shape) else "auto"
    options: dict[str, Any] = {"cmap": "gray", "vmin": 0, "vmax": 1}
    if values.dtype != bool:
        known = image[np.isfinite(image)]
        # A few hot pixels would otherwise leave all the others black.
        lit = known[known > known.min(initial=0)]
        top = np.percentile(lit, 99.5, method="higher") if lit.size else 1
        options = {"cmap": colours, "vmin": known.min(initial=0), "vmax": top}
    drawn = ax.imshow(image, aspect=aspect, interpolation_stage="rgba", **options)
    ax.set(xticks=[], yticks=[], facecolor="0.85")
    if values.dtype != bool:
        ax.figure.colorbar(drawn, cax=ax.inset_axes([1.03, 0, 0.05, 1]))


def _mosaic(values: np.ndarray) -> np.ndarray:
    """Lay the planes of (..., y, x) out side by side. Colours are planes too."""
    values = np.moveaxis(values, -1, 0) if has_colour_last(values.shape) else values
    return tile(values.reshape(-1, *values.shape[-2:]), gap=ceil(values.shape[-1] / 40))
