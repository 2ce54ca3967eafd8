"""The arguments and the output that commands share."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from typer import Argument, Option

Data = Annotated[
    str,
    Argument(
        help="bernoulli, markov, poisson, markov-matched, patterns, nmnist, an .npz file with X "
        "and y, a CSV file of pixels, or a folder of idx files, images or event recordings."
    ),
]
Classes = Annotated[str | None, Option(help="Keep only these classes, such as 0,1.")]
Reading = Annotated[
    list[str] | None,
    Option(
        "--read", help="How to read images: image_size=28, colour=true or groups=runs. Repeatable."
    ),
]
Samples = Annotated[int, Option(help="How many samples a built-in task has.")]
Seed = Annotated[int, Option(min=0, help="Fixes built-in data, the split, weights and noise.")]
Backend = Annotated[str | None, Option(help="cpp (default), standalone or numpy.")]
Jobs = Annotated[int, Option(help="Threads for prediction; -1 uses all cores.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]


def text(help_: str) -> Any:
    """Declare an option that takes a word."""
    return Option(None, help=help_, show_default=False)


def show(report: dict[str, Any], as_json: bool, rows: Sequence[Sequence[Any]]) -> None:
    """Print the report as JSON, or else the rows as aligned columns."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    print(json.dumps(report) if as_json else "\n".join(lines))
