"""The command ``convert``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from spikewright.simulations.cli.classify import score_rows
from spikewright.simulations.cli.common import (
    AsJson,
    Backend,
    Classes,
    Data,
    Jobs,
    Reading,
    Seed,
    show,
    text,
)


def convert(
    model: Annotated[
        str,
        Argument(help="An ONNX file, a converted model, or mlp, lenet, alexnet or vgg9 to train."),
    ],
    data: Data,
    steps: Annotated[int, Option(help="The length of a sample, with the pipeline's steps.")] = 64,
    conversion: str | None = text("default, classic or loihi."),
    assignments: Annotated[
        list[str] | None,
        Option(
            "--set",
            help="Any setting, such as early_exit=200 or spread=255. Repeatable.",
        ),
    ] = None,
    classes: Classes = None,
    reading: Reading = None,
    test_size: Annotated[
        float | None,
        Option(
            help="Fraction or number of test samples; by default the file's own split, or "
            "else 0.2, and 0.8 for an ONNX file."
        ),
    ] = None,
    controls: Annotated[bool, Option(help="Also score the controls.")] = True,
    out: Annotated[Path | None, Option(help="Save the spiking network here.")] = None,
    figure: Annotated[
        Path | None, Option(help="Draw the curve, rates and confusions into this new file.")
    ] = None,
    seed: Seed = 42,
    backend: Backend = None,
    jobs: Jobs = -1,
    as_json: AsJson = False,
) -> None:
    """Convert an ANN into a spiking network, and score both on held-out data."""
    from spikewright.simulations import commands, converting

    options = {
        "steps": steps,
        "conversion": conversion or "default",
        "backend": backend,
        "random_state": seed,
        "n_jobs": jobs,
    }
    classifier = converting.classifier_for(model, options, assignments or [])
    dataset = commands.read(data, classes, 2000, seed, reading)
    if test_size is None and not dataset.has_split:
        test_size = converting.default_test_size(model, classifier)
    report = converting.convert(classifier, dataset, test_size, controls, out, figure)
    show(report, as_json, _rows(report))


def _rows(report: dict[str, Any]) -> list[tuple[Any, Any]]:
    first, *rest = score_rows(report)
    ann, plain = ("ANN accuracy", f"{report['ann_accuracy']:.1%}"), ""
    if report["measure"] == "balanced_accuracy":
        both = f"{report['balanced_ann_accuracy']:.1%}  (plain accuracy {ann[1]})"
        ann, plain = ("ANN balanced accuracy", both), " plain accuracy"
    points = [
        (
            f"{name.replace('_', ' by ')} point{'s' * (name[-1] in '2345')}",
            f"{point['accuracy']:.1%}{plain} at {point['steps']} steps",
        )
        for name, point in report["points"].items()
    ]
    costs = "{latency_ms:.3g} ms, {power_mw:.3g} mW, {energy_mj:.3g} mJ"
    loihi, stick = report["loihi_estimate"], report["compute_stick"]
    host = "" if report["first_layer_on_chip"] else ", without the first layer's weighted sum"
    rows = [
        first,
        ann,
        ("the ANN's input", report["input"]),
        *rest,
        ("precision, recall, F1", "{precision:.1%}, {recall:.1%}, {f1:.1%}".format(**report)),
        *points,
        ("mean steps", f"{report['mean_steps']:.1f}"),
        (
            "a sample",
            "{firing_rate:.3f} spikes a neuron and step, "
            "{synaptic_operations:,.0f} synaptic operations".format(**report),
        ),
        (
            "Loihi, estimated",
            f"{costs}, {{cores}} cores{host}".format(**loihi) if loihi else "does not fit",
        ),
        ("Compute Stick 2, from the paper", stick and costs.format(**stick)),
    ]
    return [row for row in rows if row[1]]
