"""What the command ``convert`` does."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from spikewright import analysis
from spikewright.datasets import Dataset
from spikewright.datasets.destinations import check_figure_name, check_folder
from spikewright.learning import ANNTraining
from spikewright.simulations import commands
from spikewright.simulations.classifier import SpikingClassifier
from spikewright.simulations.converted import ConvertedClassifier
from spikewright.simulations.converted_evaluation import ConvertedResult
from spikewright.simulations.options import configure, resolve


def classifier_for(
    source: str, options: dict[str, Any], assignments: list[str]
) -> ConvertedClassifier:
    """Return the classifier for an architecture's name, an ONNX file or a converted model."""
    model = ConvertedClassifier(training=ANNTraining())
    if source.lower().endswith(".npz"):
        saved = SpikingClassifier.load(source)
        if not isinstance(saved, ConvertedClassifier):
            raise ValueError(f"{source} is a spiking network already, and holds no ANN")
        model.set_params(ann=saved.ann_, edges=saved.edges)
    else:
        model.set_params(ann=resolve("ann", source))
    configure(model, options, assignments)
    return model


def default_test_size(source: str, model: ConvertedClassifier) -> float:
    """Return the share to test on, where the data have no split of their own.

    A user's ANN needs few samples to calibrate. A saved one must get the split that it was trained
    with, or it would be tested on its training data.
    """
    return 0.2 if model.trains or source.lower().endswith(".npz") else 0.8


def convert(
    model: ConvertedClassifier,
    data: Dataset,
    test_size: float | None,
    controls: bool,
    out: Path | None,
    figure: Path | None,
) -> commands.Report:
    """Fit and score the model, and estimate its costs."""
    if figure:
        _check_figure(figure)
    result = commands.fit_and_score(model, data, test_size, controls, out)
    assert isinstance(result, ConvertedResult)
    if figure:
        _draw(result, figure)
    estimate, ann = result.loihi(model.network_), model.ann_
    mean, spread = (np.round(np.float64(each), 4).tolist() for each in (ann.mean, ann.spread))
    stick = (
        model.trains and ann.input_shape == (28, 28, 1) and analysis.compute_stick(str(model.ann))
    )
    return commands.report_of(result, data, out) | {
        "input": f"(X - {mean}) / {spread}" if np.size(mean) <= 4 else "standardised",
        "loihi_estimate": estimate and dataclasses.asdict(estimate),
        "first_layer_on_chip": model.conversion_.loihi,
        "compute_stick": stick._asdict() if stick else None,
    }


def _check_figure(path: Path) -> None:
    check_figure_name(path)
    check_folder(path)
    if path.exists():
        raise ValueError(f"{path} exists; --figure replaces no file")


def _draw(result: ConvertedResult, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(14, 4), dpi=150, layout="constrained")
    curve, rates, confusions = figure.subplots(1, 3)
    analysis.plot_duration({"spiking": result.curve}, result.ann_accuracy, ax=curve)
    analysis.plot_bars(result.rates, "Mean firing rate (Hz)", ax=rates)
    analysis.plot_confusion_difference(result.confusion_difference, result.classes, ax=confusions)
    figure.savefig(path)
