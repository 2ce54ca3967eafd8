"""The commands ``train`` and ``predict``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from spikewright.simulations.cli.common import (
    AsJson,
    Backend,
    Classes,
    Data,
    Jobs,
    Reading,
    Samples,
    Seed,
    show,
    text,
)


def train(
    data: Data,
    neuron: str | None = text(
        "lif (default), levy-baxter, perceptron, meta, hybrid or discrete-lif."
    ),
    rule: str | None = text("stdp (default), sdsp, tempotron, reward, bal, backprop or none."),
    size: str | None = text("Neurons a layer (default 128), or for each, such as 1000,100."),
    epochs: Annotated[int | None, Option(help="Passes over the data (default 10).")] = None,
    encoder: str | None = text(
        "rate, poisson, ttfs, population, dog, cte-2d, cte-3d, window, folded or spikes; for "
        "signals bands, threshold, median, delta or lif. By default chosen by the kind of data."
    ),
    readout: str | None = text(
        "lzc (default), binned-lzc, count, first-spike, peak, vote or ridge."
    ),
    architecture: str | None = text(
        "feedforward, columns, competitive, convolutional, reservoir or cte. By default columns "
        "for recordings, and otherwise feedforward."
    ),
    preset: str | None = text("Start from named settings, such as mnist-backprop."),
    assignments: Annotated[
        list[str] | None, Option("--set", help="Any setting, such as neuron__tau=8ms. Repeatable.")
    ] = None,
    classes: Classes = None,
    reading: Reading = None,
    samples: Samples = 2000,
    test_size: Annotated[
        float | None,
        Option(
            help="Fraction or number of test samples, or of groups; by default the file's own "
            "split, or 0.1."
        ),
    ] = None,
    folds: str | None = text(
        "Cross-validate: a number of folds, or 'groups' to leave out each group in turn. --out "
        "then saves a fit on all the data."
    ),
    permutations: Annotated[
        int, Option(min=0, max=10_000, help="Refit this often on shuffled labels, for a p-value.")
    ] = 0,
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
    dataset = commands.read(data, classes, samples, seed, reading)
    report = commands.train(
        dataset, preset, options, assignments or [], test_size, controls, out, folds, permutations
    )
    show(report, as_json, score_rows(report))


def predict(
    model: Annotated[Path, Argument(help="A file that train --out wrote.")],
    data: Data,
    classes: Classes = None,
    reading: Reading = None,
    part: str | None = text("test, train or all; by default test if the data have a split."),
    samples: Samples = 2000,
    seed: Seed = 42,
    backend: Backend = None,
    jobs: Jobs = -1,
    as_json: AsJson = False,
) -> None:
    """Classify data with a saved model. --json lists every prediction."""
    from spikewright.simulations import commands

    dataset = commands.read(data, classes, samples, seed, reading)
    report = commands.predict(
        model, data, dataset, part, seed, {"backend": backend, "n_jobs": jobs}
    )
    if "accuracy" in report:
        rows = [("part", report["part"]), *score_rows(report)]
    else:
        rows = [("sample", "class"), *enumerate(report["predictions"])]
    show(report, as_json, rows)


def score_rows(report: dict[str, Any]) -> list[tuple[Any, Any]]:
    """Return a result's rows of the table."""
    from spikewright.analysis.drawing import CONTROL_NAMES

    balanced = report["measure"] == "balanced_accuracy"
    prefix = "balanced_" * balanced
    low, high = report[f"{prefix}interval"]
    lead = f"{report[report['measure']]:.1%}  (95% interval {low:.1%} to {high:.1%}, "
    lead += f"{report['samples']} samples"
    lead += f"; plain accuracy {report['accuracy']:.1%})" if balanced else ")"
    controls = report[f"{prefix}controls"]
    fractions = {f"control: {CONTROL_NAMES[name]}": value for name, value in controls.items()}
    if test := report.get("permutation_test"):
        fractions[f"control: {CONTROL_NAMES['shuffled']}"] = test["chance"]
    folds = report.get("folds", {})
    fractions["Bayes ceiling"] = report.get("ceiling")
    fractions |= {name: report[name] for name in ("sensitivity", "specificity")}
    rates = ", ".join(f"{layer} {rate:.3g}" for layer, rate in report["rates"].items())
    rows = [
        (report["measure"].replace("_", " "), lead),
        *((name, f"{value:.1%}") for name, value in fractions.items() if value is not None),
        ("permutation test", test and f"p = {test['p']:.2g}, of {len(test['shuffled'])} shuffles"),
        (
            "by fold",
            ", ".join(f"{name}: {own[report['measure']]:.1%}" for name, own in folds.items()),
        ),
        ("firing rates (Hz)", rates),
        ("silent layers", ", ".join(report["silent"])),
        ("time (s)", f"fit {report['fit_seconds']:.2f}, test {report['test_seconds']:.2f}"),
        ("saved to", report.get("model")),
    ]
    return [row for row in rows if row[1]]
