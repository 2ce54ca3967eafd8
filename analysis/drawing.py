"""What all figures share."""

from collections.abc import Sequence
from math import ceil, sqrt
from typing import Any

import numpy as np

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's colours, which stay distinct under colour blindness."""
MARKERS = "os^DvP*Xp"
CONTROL_NAMES = {
    "input": "readout on the input",
    "count": "input spike count",
    "untrained": "untrained network",
    "shuffled": "shuffled labels",
}
_LONGEST, _TICKS = 48, 16


def axes(ax: Any) -> Any:
    """Return `ax`, or else matplotlib's current axes."""
    from matplotlib import pyplot

    return pyplot.gca() if ax is None else ax


def style(number: int) -> dict[str, str]:
    """Return a series' colour and marker. Either tells series apart."""
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def plain(value: Any) -> str:
    """Return a user's text such that matplotlib draws it as it is, cut in the middle if long."""
    text = " ".join(str(value).split())
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}…{text[-_LONGEST // 2 :]}"
    return text.replace("$", r"\$")


def legend(ax: Any, handles: Sequence[Any], labels: Sequence[Any]) -> None:
    """Put a legend to the right of the axes, where it hides nothing."""
    if handles:
        options = {"loc": "upper left", "bbox_to_anchor": (1, 1), "fontsize": "small"}
        ax.legend(handles, [plain(each) for each in labels], frameon=False, **options)


def tile(planes: np.ndarray, gap: int = 1) -> np.ndarray:
    """Lay planes of shape (count, y, x) out in rows, with NaN between them."""
    count, height, width = planes.shape
    columns = ceil(sqrt(count))
    tiles = np.full((ceil(count / columns) * columns, height + gap, width + gap), np.nan)
    tiles[:count, :height, :width] = planes
    rows = tiles.reshape(-1, columns, height + gap, width + gap).swapaxes(1, 2)
    return rows.reshape(-1, columns * (width + gap))[:-gap, :-gap]


def draw_matrix(
    ax: Any,
    values: Any,
    rows: Sequence[Any],
    columns: Sequence[Any],
    texts: Sequence[Sequence[str]],
    title: str,
    **colours: Any,
) -> Any:
    """Draw a heat map, with `texts` in its cells where they fit, and return its colour bar."""
    image = ax.imshow(values, aspect="auto", interpolation="nearest", **colours)
    for axis, names in ((ax.yaxis, rows), (ax.xaxis, columns)):
        stride = -(-len(names) // _TICKS)
        axis.set_ticks(range(0, len(names), stride), [plain(each) for each in names[::stride]])
    if max(len(str(each)) for each in columns) * min(len(columns), _TICKS) > 40:
        ax.tick_params("x", labelrotation=35, labelrotation_mode="xtick")
    if (
        len(rows) <= _TICKS
        and len(columns) * max(len(t.partition("\n")[0]) for row in texts for t in row) <= 60
    ):
        for y, row in enumerate(texts):
            for x, text in enumerate(row):
                red, green, blue, _ = image.to_rgba(values[y][x])
                ink = "black" if 0.3 * red + 0.6 * green + 0.1 * blue > 0.5 else "white"
                ax.text(
                    x,
                    y,
                    text,
                    ha="center",
                    va="center",
                    color=ink,
                    size="small" if len(columns) <= 4 else "x-small",
                    in_layout=False,
                )
    return ax.figure.colorbar(image, ax=ax, label=plain(title))
