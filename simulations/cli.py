"""The ``spikewright`` command. It imports the rest only once a command runs."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Find the spike encoder, neuron model and learning rule that classify your data best.",
    add_completion=False,
    rich_markup_mode=None,
)

Data = Annotated[
    str,
    Argument(
        help="bernoulli, markov, poisson, markov-matched, patterns, a folder of idx files, or an "
        ".npz file with X and y."
    ),
]
Classes = Annotated[str | None, Option(help="Keep only these classes, such as 0,1.")]
Samples = Annotated[int, Option(help="How many samples a built-in task has.")]
Seed = Annotated[int, Option(min=0, help="Fixes built-in data, the split, weights and noise.")]
Backend = Annotated[str | None, Option(help="cpp (default), standalone or numpy.")]
Jobs = Annotated[int, Option(help="Threads for prediction; -1 uses all cores.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]


def _text(help_: str) -> Any:
    return Option(None, help=help_, show_default=False)


@app.command()
def train(
    data: Data,
    neuron: str | None = _text("lif (default), levy-baxter, perceptron, meta or hybrid."),
    rule: str | None = _text("stdp (default), sdsp, tempotron, reward, bal, backprop or none."),
    size: str | None = _text("Neurons a layer (default 128), or for each, such as 1000,100."),
    epochs: Annotated[int | None, Option(help="Passes over the data (default 10).")] = None,
    encoder: str | None = _text("rate, window or spikes; by default chosen by the kind of data."),
    readout: str | None = _text("lzc (default), count, first-spike, peak, vote or ridge."),
    architecture: str | None = _text(
        "feedforward (default), competitive, convolutional, reservoir."
    ),
    preset: str | None = _text("Start from named settings, such as mnist-backprop."),
    assignments: Annotated[
        list[str] | None, Option("--set", help="Any setting, such as neuron__tau=8ms. Repeatable.")
    ] = None,
    classes: Classes = None,
    samples: Samples = 2000,
    test_size: Annotated[
        float | None,
        Option(help="Fraction or number of test samples; by default the file's own split, or 0.1."),
    ] = None,
    controls: Annotated[bool, Option(help="Also score the three controls.")] = True,
    out: Annotated[Path | None, Option(help="Save the model here.")] = None,
    seed: Seed = 42,
    backend: Backend = None,
    jobs: Jobs = -1,
    as_json: AsJson = False,
) -> None:
    """Train a classifier, and score it on held-out data beside its controls."""
    from spikewright.simulations import commands

    parts = {"neuron": neuron, "rule": rule, "encoder": encoder, "architecture": architecture}
    settings = {"size": size, "epochs": epochs, "readout": readout, "backend": backend}
    options = parts | settings | {"random_state": seed, "n_jobs": jobs}
    dataset = commands.read(data, classes, samples, seed)
    report = commands.train(dataset, preset, options, assignments or [], test_size, controls, out)
    _show(report, as_json, _score_rows(report))


@app.command()
def predict(
    model: Annotated[Path, Argument(help="A file that train --out wrote.")],
    data: Data,
    classes: Classes = None,
    part: str | None = _text("test, train or all; by default test if the data have a split."),
    samples: Samples = 2000,
    seed: Seed = 42,
    backend: Backend = None,
    jobs: Jobs = -1,
    as_json: AsJson = False,
) -> None:
    """Classify data with a saved model. --json lists every prediction."""
    from spikewright.simulations import commands

    dataset = commands.read(data, classes, samples, seed)
    report = commands.predict(
        model, data, dataset, part, seed, {"backend": backend, "n_jobs": jobs}
    )
    if "accuracy" in report:
        rows = [("part", report["part"]), *_score_rows(report)]
    else:
        rows = [("sample", "class"), *enumerate(report["predictions"])]
    _show(report, as_json, rows)


@app.command()
def lzc(
    data: Data,
    classes: Classes = None,
    samples: Samples = 2000,
    seed: Seed = 42,
    as_json: AsJson = False,
) -> None:
    """Measure the normalised Lempel-Ziv complexity of the data themselves, by class."""
    from spikewright.simulations import commands

    report = commands.lzc(commands.read(data, classes, samples, seed))
    rows = [
        (f"class {label}", "{mean:.3f} (sd {sd:.3f}, {samples} samples)".format(**summary))
        for label, summary in report["classes"].items()
    ]
    _show(report, as_json, rows)


_CONTROLS = {
    "input": "readout on the input",
    "count": "input spike count",
    "untrained": "untrained network",
}


def _score_rows(report: dict[str, Any]) -> list[tuple[Any, Any]]:
    low, high = report["interval"]
    accuracy = f"{report['accuracy']:.1%}  (95% interval {low:.1%} to {high:.1%}, "
    accuracy += f"{report['samples']} samples)"
    fractions = {f"control: {_CONTROLS[name]}": value for name, value in report["controls"].items()}
    fractions["Bayes ceiling"] = report.get("ceiling")
    fractions |= {name: report[name] for name in ("sensitivity", "specificity")}
    rates = ", ".join(f"{layer} {rate:.3g}" for layer, rate in report["rates"].items())
    rows = [
        ("accuracy", accuracy),
        *((name, f"{value:.1%}") for name, value in fractions.items() if value is not None),
        ("firing rates (Hz)", rates),
        ("silent layers", ", ".join(report["silent"])),
        ("time (s)", f"fit {report['fit_seconds']:.2f}, test {report['test_seconds']:.2f}"),
        ("saved to", report.get("model")),
    ]
    return [row for row in rows if row[1]]


def _show(report: dict[str, Any], as_json: bool, rows: list[tuple[Any, Any]]) -> None:
    width = max(len(str(name)) for name, _ in rows)
    print(json.dumps(report) if as_json else "\n".join(f"{a!s:{width}}  {b}" for a, b in rows))


def main() -> None:
    """Run the command line. A user's mistake is one line on standard error, and exit status 2."""
    from spikewright.simulations.compiler import CompilerError

    try:
        sys.exit(app(sys.argv[1:] or ["--help"], "spikewright", standalone_mode=False))
    except typer.TyperException as error:
        message = error.format_message()
    except (ValueError, OSError, ArithmeticError, MemoryError, CompilerError) as error:
        message = str(error)
    print(f"spikewright: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(2)
