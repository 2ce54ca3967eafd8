"""The command ``lzc``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from spikewright.simulations.cli.common import (
    AsJson,
    Classes,
    Data,
    Reading,
    Samples,
    Seed,
    show,
    text,
)

_LISTED = 6


def lzc(
    data: Data,
    scales: str | None = text("Block lengths to coarse-grain by; by default 1,2,4,8."),
    window: str | None = text(
        "The sliding window, as values or a time such as 2s; by default an eighth of a trial, up "
        "to 2048. 0 for none."
    ),
    hop: str | None = text("How far the window moves; by default half its length."),
    segment: str | None = text("Average over segments of this length; by default whole trials."),
    surrogates: Annotated[int, Option(min=0, help="Shuffled copies of each sequence.")] = 19,
    encoder: str | None = text("Measure this encoder's spikes, such as threshold or delta."),
    assignments: Annotated[
        list[str] | None, Option("--set", help="A setting of the encoder. Repeatable.")
    ] = None,
    symbols: Annotated[
        bool | None,
        Option(
            "--symbols/--median",
            help="Take values as symbols, or split them at the median. By default, spikes and "
            "arrays of whole numbers from 0 to 255 are symbols.",
        ),
    ] = None,
    csv: Annotated[Path | None, Option(help="Write every value to this .csv file.")] = None,
    figure: Annotated[Path | None, Option(help="Draw them in this .png, .pdf or .svg.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files that exist.")] = False,
    classes: Classes = None,
    reading: Reading = None,
    samples: Samples = 2000,
    seed: Seed = 42,
    as_json: AsJson = False,
) -> None:
    """Measure the data's own Lempel-Ziv complexity, by class, channel, scale and window."""
    from spikewright.simulations import commands, measuring

    measuring.check_files(data, csv, figure, overwrite)
    dataset = commands.read(data, classes, samples, seed, reading)
    what = measuring.sequences(dataset, encoder, assignments or [], symbols)
    lengths = {"segment": segment, "window": window, "hop": hop}
    profiles = measuring.measure(what, scales, lengths, surrogates, seed)
    if csv:
        measuring.write_values(csv, dataset, what, *profiles)
    if figure:
        measuring.draw(figure, dataset, what, *profiles)
    report = measuring.summarize(dataset, what, *profiles)
    report |= {"surrogates": surrogates, "csv": csv and str(csv), "figure": figure and str(figure)}
    show(report, as_json, [row for row in _rows(report) if row[1]])


def _rows(report: dict[str, Any]) -> list[tuple[str, Any]]:
    rows: list[tuple[str, Any]] = []
    for label, own in report["classes"].items():
        rows.append((f"class {label}", "{mean:.3f} (sd {sd:.3f}, {samples} samples)".format(**own)))
        if report["surrogates"]:
            z = "" if own["z"] is None else f", mean z {own['z']:.1f}"
            share = f"; p <= 0.05 in {own['significant']:.0%} of sequences"
            enough = report["surrogates"] >= 19
            rows.append(("  to shuffled", f"ratio {own['ratio']:.3f}{z}{share * enough}"))
        rows.append(("  by scale", _series(report["scales"], own["by_scale"])))
        rows.append(("  by channel", _series(report["channels"], own["by_channel"])))
        if report["window"]:
            rate, starts = report["rate"], report["window_starts"]
            places = [f"{each / rate:g} s" if rate else f"value {each}" for each in starts]
            rows.append(("  by window", _series(places, own["by_window"])))
    windows = f", windows of {report['window']:,}" if report["window"] else ""
    return [
        *rows,
        ("values", f"{report['values']}; sequences of {report['segment']:,}{windows}"),
        ("values saved to", report["csv"]),
        ("figure saved to", report["figure"]),
    ]


def _series(names: list[Any], means: dict[str, list[Any]]) -> str:
    """List a few values, or give the range of many."""
    pairs = [(each, name) for each, name in zip(means["lzc"], names, strict=True) if each]
    if len(pairs) > _LISTED:
        return "from {:.3f} ({}) to {:.3f} ({})".format(*min(pairs), *max(pairs))
    return ", ".join(f"{name}: {each:.3f}" for each, name in pairs) if len(pairs) > 1 else ""
