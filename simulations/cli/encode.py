"""The command ``encode``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spikewright.simulations.cli.common import AsJson, Classes, Samples, Seed, show, text


def encode(
    data: Annotated[
        str,
        Argument(
            help="An image, an event file (.bin, .aedat4, .dat, .raw), or any data that train "
            "takes."
        ),
    ],
    encoder: str | None = text(
        "cte-2d (default for images), cte-3d (default for events), rate, poisson, ttfs, "
        "population, dog, window or spikes."
    ),
    assignments: Annotated[
        list[str] | None, Option("--set", help="A setting, such as threshold=0.05. Repeatable.")
    ] = None,
    out: Annotated[Path | None, Option(help="Write the spikes to this .npz file.")] = None,
    figure: Annotated[
        Path | None, Option(help="Draw each stage of the encoder in this .png, .pdf or .svg file.")
    ] = None,
    sample: Annotated[int, Option(min=0, help="The sample that the figure shows.")] = 0,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files that exist.")] = False,
    classes: Classes = None,
    samples: Samples = 2000,
    seed: Seed = 42,
    as_json: AsJson = False,
) -> None:
    """Turn data into spike trains, count them, and draw each stage of the encoder."""
    from spikewright.simulations import commands, encoding

    encoding.check_outputs(data, out, figure, overwrite)
    dataset = commands.read(data, classes, samples, seed)
    report = encoding.encode(dataset, encoder, assignments or [], out, figure, sample)
    steps, *channels = report["shape"]
    rows = [
        ("encoder", report["encoder"]),
        ("samples", f"{report['samples']:,}"),
        ("steps", steps),
        ("channels", " x ".join(map(str, channels))),
        ("spikes a sample", "{spikes:,.1f} (from {fewest:,} to {most:,})".format(**report)),
        ("samples with no spike", report["silent"]),
        ("hint", not report["most"] and "nothing fired; if the data are sparse, lower threshold"),
        ("spikes saved to", report["out"]),
        ("figure saved to", report["figure"]),
    ]
    show(report, as_json, [row for row in rows if row[1]])
