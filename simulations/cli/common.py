"""The arguments and the output that commands share."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from typer import Argument, Option

Data = Annotated[
    str,
    Argument(
        help="bernoulli, markov, poisson, markov-matched, patterns, nmnist, or a file, folder or "
        "zip of tables, arrays (.npy, .npz, .mat), EDF, BDF or WFDB recordings, spike times, NWB "
        "units, images, idx files or event recordings."
    ),
]
Classes = Annotated[str | None, Option(help="Keep only these classes, such as 0,1.")]
Reading = Annotated[
    list[str] | None,
    Option(
        "--read",
        help="How to read files, as KEY=VALUE: label=COLUMN, group=COLUMN, variable=NAME, "
        "rate=250, unit=ms, dt=1ms, window=-250ms,400ms, channels=C3,C4, events=T1,T2, "
        "classes=Z+O,S, axes=samples,time, decimal=comma, image_size=28, colour=true or "
        "groups=runs. Repeatable.",
    ),
]
Samples = Annotated[int, Option(help="How many samples a built-in task has.")]
Seed = Annotated[int, Option(min=0, help="Fixes built-in data, the split, weights and noise.")]
Backend = Annotated[
    str | None, Option(help="cpp (default), standalone, numpy, cuda, genn or genn-cpu.")
]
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
