"""Figures of a `Profile`. Lines are means by class, and dashed ones those of the surrogates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spikewright.analysis.drawing import axes, legend, plain, style
from spikewright.analysis.profiles import Profile

_MAX_CLASSES, _MAX_NAMES, _MAX_MARKS = 9, 64, 128


def plot_lzc_by_channel(
    profile: Profile,
    labels: ArrayLike | None = None,
    channels: Sequence[str] | None = None,
    ax: Any = None,
) -> Any:
    """Draw the first scale of what `lzc_by_scale` returns, by channel."""
    ax, count = axes(ax), profile.lzc.shape[2]
    _draw(ax, np.arange(count), profile.lzc[:, 0], profile.shuffled[:, 0], labels, joined=False)
    _name_channels(ax.xaxis, channels or range(count))
    ax.tick_params("x", labelrotation=90 if channels and count > 6 else 0)
    ax.set(xlabel="Channel", xlim=(-1, count))
    return ax


def plot_lzc_by_scale(profile: Profile, labels: ArrayLike | None = None, ax: Any = None) -> Any:
    """Draw what `lzc_by_scale` returns, averaged over the channels."""
    ax, scales = axes(ax), profile.positions
    _draw(ax, scales, profile.lzc.mean(axis=2), profile.shuffled.mean(axis=2), labels)
    ax.set(xscale="log", xlabel="Scale (values in a block)")
    ax.minorticks_off()
    shown = scales[:: -(-len(scales) // 10)]
    ax.set_xticks(shown, map(str, shown))
    return ax


def plot_lzc_by_window(
    profile: Profile, labels: ArrayLike | None = None, rate: float | None = None, ax: Any = None
) -> Any:
    """Draw what `lzc_by_window` returns, averaged over the channels; with a `rate`, in seconds."""
    ax = axes(ax)
    times = _middles(ax, profile, rate)
    _draw(ax, times, profile.lzc.mean(axis=2), profile.shuffled.mean(axis=2), labels)
    return ax


def plot_lzc_map(
    profile: Profile,
    channels: Sequence[str] | None = None,
    rate: float | None = None,
    ax: Any = None,
) -> Any:
    """Draw what `lzc_by_window` returns by channel and time, averaged over the samples."""
    ax, values = axes(ax), mean_of_known(profile.lzc).T
    times = _middles(ax, profile, rate)
    reach = (times[1] - times[0] if len(times) > 1 else 2 * times[0]) / 2
    extent = times[0] - reach, times[-1] + reach, len(values) - 0.5, -0.5
    image = ax.imshow(values, cmap="cividis", aspect="auto", extent=extent, interpolation="nearest")
    _name_channels(ax.yaxis, channels or range(len(values)), _MAX_NAMES // 2)
    ax.set_ylabel("Channel")
    ax.figure.colorbar(image, cax=ax.inset_axes([1.02, 0, 0.03, 1]), label="Normalised LZC")
    return ax


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """Average over the first axis. NaN is passed over, and results where there is nothing else."""
    known = np.sum(~np.isnan(values), axis=0)
    return np.nansum(values, axis=0) / np.where(known, known, np.nan)


def _draw(
    ax: Any, x: np.ndarray, lzc: np.ndarray, shuffled: np.ndarray, labels: Any, joined: bool = True
) -> None:
    names: Any = [] if labels is None else np.unique(labels)
    series: dict[Any, Any] = {"data": slice(None)}
    if 0 < len(names) <= _MAX_CLASSES:
        series = {name: np.asarray(labels) == name for name in names}
    sparse, lines = len(x) <= (_MAX_NAMES if joined else _MAX_MARKS), []
    for number, rows in enumerate(series.values()):
        look = style(number) | {"lw": 1, "markersize": 4 * sparse}
        dotted = sparse and (not joined or len(x) == 1)
        lines += ax.plot(x, mean_of_known(lzc[rows]), ls="" if dotted else "-", **look)
        faint = {"marker": "_" if dotted else "", "markersize": 8, "alpha": 0.6}
        ax.plot(x, mean_of_known(shuffled[rows]), ls="" if dotted else "--", **look | faint)
    if has_surrogates := not np.isnan(shuffled).all():
        lines += ax.plot([], [], "--", color="0.35", lw=1)
    legend(ax, lines, [*series, *["shuffled"] * has_surrogates])
    ax.set(ylabel="Normalised LZC", ylim=(0, 1.05 * ax.dataLim.y1))


def _middles(ax: Any, profile: Profile, rate: float | None) -> np.ndarray:
    ax.set_xlabel(f"The window's middle ({'s' if rate else 'values'})")
    return (profile.positions + profile.length / 2) / (rate or 1)


def _name_channels(axis: Any, names: Sequence[Any], most: int = _MAX_NAMES) -> None:
    stride = -(-len(names) // most)
    texts = [plain(each) for each in names[::stride]]
    axis.set_ticks(range(0, len(names), stride), texts, size=6 if len(texts) > 16 else "small")
