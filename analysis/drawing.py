"""What all figures share."""

from collections.abc import Sequence
from typing import Any

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's colours, which stay distinct under colour blindness."""
MARKERS = "os^DvP*Xp"
CONTROL_NAMES = {
    "input": "readout on the input",
    "count": "input spike count",
    "untrained": "untrained network",
}
_LONGEST = 48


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
