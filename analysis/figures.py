"""Figures. Each function draws on the matplotlib axes that it is given, or on the current ones."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spikewright.encoders import SpikeTrains

# Okabe and Ito's colours, which stay distinct under colour blindness.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")


def plot_raster(spikes: SpikeTrains, sample: int = 0, ax: Any = None) -> Any:
    """Draw one sample's spikes, and return the axes."""
    ax = _axes(ax)
    step, neuron = np.nonzero(np.asarray(spikes[sample].reshape(spikes.steps, spikes.channels))[0])
    dt = float(spikes.dt) * 1e3
    ax.scatter(step * dt, neuron, s=12, marker="_", color=_COLOURS[0])
    ax.set(xlabel="Time (ms)", ylabel="Neuron")
    ax.set(xlim=(-dt / 2, spikes.steps * dt), ylim=(-1, spikes.channels))
    return ax


def plot_lzc_histogram(values: ArrayLike, labels: ArrayLike, ax: Any = None) -> Any:
    """Draw the distribution of one normalised LZC a sample, by class, and return the axes."""
    ax, values, labels = _axes(ax), np.asarray(values), np.asarray(labels)
    edges = np.histogram_bin_edges(values, bins=min(30, len(np.unique(values))))
    for number, label in enumerate(np.unique(labels)):
        colour = _COLOURS[number % len(_COLOURS)]
        ax.hist(values[labels == label], edges, alpha=0.6, color=colour, label=f"class {label}")
    for text in ax.legend(frameon=False).get_texts():
        text.set_parse_math(False)
    ax.set(xlabel="Normalised LZC", ylabel="Samples")
    return ax


def _axes(ax: Any) -> Any:
    from matplotlib import pyplot

    return pyplot.gca() if ax is None else ax
