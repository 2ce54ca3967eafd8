"""Figures of a study. Each takes the rows of one task from its table, and returns the axes.

Points are means over seeds and folds, and over the axes that a figure does not show. Bars are 95%
intervals. A task with unequal classes is drawn in balanced accuracy.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from spikewright.analysis.drawing import CONTROL_NAMES, axes, draw_matrix, legend, plain, style
from spikewright.analysis.metrics import BALANCED

if TYPE_CHECKING:
    from pandas import DataFrame

TITLES = {
    "accuracy": "Test accuracy (%)",
    BALANCED: "Balanced test accuracy (%)",
    "seconds": "Time to train and test (s)",
    "fit_seconds": "Training time (s)",
    "test_seconds": "Test time (s)",
    "synaptic_operations": "Synaptic operations a sample",
    "network_spikes": "Network spikes a sample",
    "ann": "ANN",
    "size": "Size (neurons a layer)",
    "lzc": "Normalised LZC of the output",
}
_REFERENCES = {f"control_{key}": name for key, name in CONTROL_NAMES.items()} | {
    "ceiling": "Bayes ceiling"
}
_DASHES = dict(zip(_REFERENCES, ("--", ":", "-.", (0, (8, 4)), "-"), strict=True))
_SIGNS = dict(zip(_REFERENCES, "1+x2|", strict=True))
_MAX_SERIES, _MAX_BARS, _GREY = 9, 60, "0.35"


def plot_ranking(table: "DataFrame", top: int = 15, ax: Any = None) -> Any:
    """Draw the configurations that are best on validation data, each beside its own controls."""
    ax = axes(ax)
    means = _means(table, ["configuration"])
    means = _ranked(means)[:top]
    places = np.arange(len(means))
    entries = {
        "trained network": ax.errorbar(
            100 * means["accuracy"], places, xerr=_bars(means), ls="", zorder=3, **style(0)
        )
    }
    for column, name in _references(means).items():
        entries[name] = ax.plot(
            100 * means[column], places, _SIGNS[column], color=_GREY, markersize=8
        )[0]
    ax.set_yticks(places, [plain(each) for each in means["configuration"]], size="small")
    ax.set(xlabel=_title("accuracy", means), ylim=(len(means) - 0.5, -0.5))
    ax.grid(axis="y", color="0.92")
    legend(ax, list(entries.values()), list(entries))
    return ax


def plot_heatmap(
    table: "DataFrame",
    rows: str = "neuron",
    columns: str = "rule",
    value: str = "accuracy",
    ax: Any = None,
) -> Any:
    """Draw a column's mean and interval over two axes. The colour bar marks the controls."""
    ax, means = axes(ax), _means(table, [rows, columns], value)
    (y, y_names), (x, x_names) = (_as_text(means[each]).factorize() for each in (rows, columns))
    accuracy = "accuracy" in value
    number, scale = ("{:.1f}".format, 100) if accuracy else (_three_digits, 1)
    grid = np.full((len(y_names), len(x_names)), np.nan)
    grid[y, x] = scale * means[value]
    texts = np.full(grid.shape, "", object)
    texts[y, x] = [
        number(mean)
        + (
            f"\n{number(max(low, 0))}-{number(high)}"
            if len(x_names) < 8 and len(y_names) < 10 and low <= high
            else ""
        )
        for mean, low, high in scale * means[[value, "low", "high"]].to_numpy()
    ]
    marks = {
        name: 100 * means[column].mean() for column, name in _references(means).items() if accuracy
    }
    span = [np.nanmin(grid), np.nanmax(grid), *marks.values()]
    norm = "linear" if accuracy or min(span) <= 0 or max(span) < 10 * min(span) else "log"
    colours = {"cmap": "cividis", "norm": norm, "vmin": min(span), "vmax": max(span)}
    bar = draw_matrix(ax, grid, y_names, x_names, texts.tolist(), _title(value, means), **colours)
    if marks:
        _mark(bar, marks, max(span) - min(span))
    ax.set(xlabel=_title(columns), ylabel=_title(rows))
    return ax


def plot_accuracy_by_size(
    table: "DataFrame", series: str | None = None, x: str = "size", ax: Any = None
) -> Any:
    """Draw accuracy against size, or against another axis `x`, with a line for each of `series`."""
    ax, means = axes(ax), _means(table[table[x].notna()], [x, *([series] if series else [])])
    values = means[x].infer_objects()
    if values.dtype.kind in "iuf":
        means["place"], ticks = values, np.unique(values)
        names = [f"{each:g}" for each in ticks]
        if ticks[0] > 0 and ticks[-1] >= 8 * ticks[0]:
            ax.set_xscale("log")
            ax.minorticks_off()
    else:
        means["place"], names = _as_text(values).factorize()
        ticks = np.arange(len(names))
    entries = {
        name: ax.errorbar(
            own["place"], 100 * own["accuracy"], _bars(own), capsize=2, markersize=4, lw=1, **look
        )
        for name, own, look in _series(means.sort_values("place"), series, means)
    }
    stride = -(-len(ticks) // 8)
    ax.set_xticks(ticks[::stride], [plain(each) for each in names[::stride]])
    return _finish(ax, means, entries, _title(x))


def plot_tradeoff(
    table: "DataFrame", series: str | None = None, cost: str = "seconds", ax: Any = None
) -> Any:
    """Draw accuracy against a cost, with the Pareto front. A bubble's area grows with its size."""
    from spikewright.analysis.statistics import pareto_front

    ax, means = axes(ax), _means(table, ["configuration", *([series] if series else [])])
    front = means.iloc[pareto_front(means[cost].to_numpy(), means["accuracy"].to_numpy())]
    sizes = (
        table.groupby("configuration")["size"].first().infer_objects() if "size" in table else None
    )
    scaled = sizes is not None and sizes.dtype.kind == "i" and sizes.nunique() > 1
    unit = 170 / sizes.max() if sizes is not None and scaled else 0
    means["area"] = means["configuration"].map(sizes) * unit if scaled else 36
    entries = _scatter(ax, means, cost, series, means if len(means) <= _MAX_BARS else front)
    entries["Pareto front"] = ax.step(
        front[cost], 100 * front["accuracy"], "k", where="post", lw=1.2
    )[0]
    for size in (sizes.min(), sizes.max()) if sizes is not None and scaled else ():
        entries[f"size {size}"] = ax.scatter([], [], size * unit, "none", edgecolors=_GREY)
    if means[cost].min() > 0 and means[cost].max() > 10 * means[cost].min():
        ax.set_xscale("log")
        ax.tick_params("x", which="minor", labelbottom=False)
        ax.xaxis.set_major_formatter("{x:g}")
        if means[cost].max() < 300 * means[cost].min():
            ax.locator_params("x", subs=(1, 2, 5))
    return _finish(ax, means, entries, _title(cost))


def plot_lzc_accuracy(table: "DataFrame", series: str | None = None, ax: Any = None) -> Any:
    """Draw each configuration's accuracy against the mean LZC of its output."""
    ax = axes(ax)
    means = _means(table, ["configuration", *([series] if series else [])]).assign(area=30)
    entries = _scatter(ax, means, "lzc", series, means if len(means) <= _MAX_BARS else means[:0])
    return _finish(ax, means, entries, _title("lzc"))


def plot_noise(table: "DataFrame", ax: Any = None) -> Any:
    """Draw accuracy against the noise that was added, for the best few configurations."""
    ax, prefix = axes(ax), "accuracy_noise_"
    columns = {0.0: "accuracy"} | {
        float(each[len(prefix) :]): each for each in table if each.startswith(prefix)
    }
    levels, clean = sorted(columns), _means(table, ["configuration"])
    parts = [
        _means(table, ["configuration"], columns[level]).set_index("configuration")
        for level in levels
    ]
    best = _ranked(clean)[:_MAX_SERIES]
    entries = {}
    for number, name in enumerate(best["configuration"]):
        rows = [
            part.reindex([name])[[columns[level], "low", "high"]].iloc[0]
            for level, part in zip(levels, parts, strict=True)
        ]
        mean, low, high = 100 * np.array(rows).T
        entries[name] = ax.errorbar(
            levels, mean, [mean - low, high - mean], capsize=2, markersize=4, lw=1, **style(number)
        )
    return _finish(ax, clean, entries, "Level of added noise")


def _means(table: "DataFrame", by: Sequence[str], column: str = "accuracy") -> "DataFrame":
    from spikewright.analysis.statistics import leading, summarize  # pandas takes a while to import

    if absent := [each for each in (*by, column) if each not in table]:
        raise ValueError(
            f"the table has no column {absent[0]!r}; it has {', '.join(table.columns)}"
        )
    if table["task"].nunique() != 1:
        raise ValueError(
            f"a figure shows one task; select rows by 'task' among {list(table['task'].unique())}"
        )
    means = summarize(leading(table), list(dict.fromkeys(by)), column).reset_index()
    return means.assign(balanced="measure" in table and (table["measure"] == BALANCED).any())


def _ranked(means: "DataFrame") -> "DataFrame":
    from spikewright.analysis.statistics import ranked

    return ranked(means)


def _as_text(column: Any) -> Any:
    return column.astype(object).fillna("n/a").astype(str)


def _title(column: str, means: "DataFrame | None" = None) -> str:
    if column == "accuracy" and means is not None and means["balanced"].any():
        column = BALANCED
    return TITLES.get(column) or plain(column.replace("__", ".").capitalize())


def _three_digits(value: float) -> str:
    return f"{value:.3g}" if value < 1000 else f"{value:.1e}".replace("e+0", "e")


def _bars(means: "DataFrame") -> np.ndarray:
    return 100 * np.array([means["accuracy"] - means["low"], means["high"] - means["accuracy"]])


def _references(means: "DataFrame") -> dict[str, str]:
    return {
        key: name for key, name in _REFERENCES.items() if key in means and means[key].notna().any()
    }


def _series(
    means: "DataFrame", series: str | None, order: "DataFrame"
) -> list[tuple[str, "DataFrame", dict[str, str]]]:
    """Split the rows by `series`, with styles in the order that its values have in `order`."""
    names = _as_text(order[series]).unique() if series else []
    if not 0 < len(names) <= _MAX_SERIES:
        return [("trained network", means, style(0))]
    return [
        (name, means[_as_text(means[series]) == name], style(n)) for n, name in enumerate(names)
    ]


def _scatter(
    ax: Any, means: "DataFrame", x: str, series: str | None, barred: "DataFrame"
) -> dict[str, Any]:
    ax.vlines(barred[x], 100 * barred["low"], 100 * barred["high"], "0.7", lw=0.8, zorder=1)
    entries = {}
    for name, own, look in _series(means, series, means):
        ax.scatter(
            own[x],
            100 * own["accuracy"],
            own["area"],
            alpha=0.7,
            lw=0,
            rasterized=len(means) > 1000,
            **look,
        )
        entries[name] = ax.scatter([], [], 36, **look)
    return entries


def _finish(ax: Any, means: "DataFrame", entries: dict[str, Any], xlabel: str) -> Any:
    """Add the controls' means and the ceiling as lines, the legend and the titles."""
    pairs = list(entries.items())
    for column, name in _references(means).items():
        level = 100 * means[column].mean()
        pairs.append((name, ax.axhline(level, ls=_DASHES[column], color=_GREY, lw=0.9, zorder=0)))
    legend(ax, [handle for _, handle in pairs], [name for name, _ in pairs])
    ax.set(xlabel=xlabel, ylabel=_title("accuracy", means))
    return ax


def _mark(bar: Any, marks: dict[str, float], span: float) -> None:
    """Name levels beside a colour bar; those too close to write apart share a label."""
    groups: list[tuple[float, list[str]]] = []
    for name, level in sorted(marks.items(), key=lambda each: -each[1]):
        bar.ax.axhline(level, color="#D55E00", lw=1.5, clip_on=False)
        if groups and groups[-1][0] - level <= 0.06 * span * len(groups[-1][1]):
            groups[-1][1].append(f"{name} {level:.1f}")
        else:
            groups.append((level, [f"{name} {level:.1f}"]))
    bar.ax.yaxis.set_ticks_position("left")
    bar.ax.yaxis.set_label_position("left")
    for level, names in groups:
        place = {
            "xycoords": ("axes fraction", "data"),
            "xytext": (4, 4),
            "textcoords": "offset points",
        }
        bar.ax.annotate(
            "\n".join(names), (1, level), va="top", size="x-small", annotation_clip=False, **place
        )
