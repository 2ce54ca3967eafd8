"""One cell: a configuration, fitted and scored for one seed and fold."""

import base64
import copy
import functools
import importlib
import platform
import traceback
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from spikewright import datasets
from spikewright.analysis import Scores, multiscale_lzc, population_lzc
from spikewright.analysis.metrics import BALANCED, PLAIN, by_class, mean_recall, measured, score
from spikewright.datasets import Dataset
from spikewright.encoders.segments import average, cut
from spikewright.learning import Backprop
from spikewright.models import STIMULUS
from spikewright.simulations.classifier import SpikingClassifier
from spikewright.simulations.converted import ConvertedClassifier
from spikewright.simulations.converted_evaluation import ConvertedResult
from spikewright.simulations.evaluation import Result
from spikewright.simulations.options import assign
from spikewright.simulations.stopwatch import Stopwatch, compiling, watch_jax
from spikewright.simulations.study.converted_cell import converted_details, converted_metrics
from spikewright.simulations.study.grid import label
from spikewright.simulations.study.pooling import score_column
from spikewright.simulations.study.protocol import Protocol, Split
from spikewright.simulations.study.sources import Source
from spikewright.simulations.study.tuning import Space, candidates

LZC_SAMPLES = 500
_PERCENTILES = (5, 25, 50, 75, 95)
CONVERGED = 0.005
"""Training has converged once its validation accuracy is this close to its best."""

type Record = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """All that a worker needs for a cell, besides the data."""

    model: SpikingClassifier
    selection: dict[str, Any]
    protocol: Protocol
    space: Space
    seed: int
    fold: int
    measure: str = PLAIN
    """The score that tunes and chooses."""

    def split(self, data: Dataset) -> Split:
        """Return this cell's parts of the data."""
        sizes = self.selection["train_samples"], self.selection["test_samples"]
        return self.protocol.split(data, self.seed, self.fold, *sizes)


def run_cell(job: Job, source: Source) -> Record:
    """Return the cell's measurements, or the error that stopped it."""
    try:
        with _thread_pools().limit(limits=1):
            return {"versions": _versions(), **_measure(job, source)}
    except Exception as error:
        return {"versions": _versions(), **failure(error)}


def failure(error: BaseException) -> Record:
    """Describe an error."""
    message = " ".join(f"{type(error).__name__}: {error}".split())
    return {
        "error": message[:1000],
        "traceback": "".join(traceback.format_exception(error))[-8000:],
    }


def _measure(job: Job, source: Source) -> Record:
    chosen, watch = job.selection, Stopwatch()
    whole = source.data(chosen["samples"], job.seed)
    data = whole.select(chosen["classes"]) if chosen["classes"] else whole
    split = job.split(data)
    model, best, trials = _tune(job, split, watch)
    test = split.test
    with watch("test"):
        result = model.evaluate(test.X, test.labels)
    predictions = {"model": result.predictions}
    with watch("analysis"):
        if job.protocol.controls:
            train = split.train.X, split.train.labels
            predictions |= model._controls(train, test.X, result.predictions)
        for level in job.protocol.noise:
            noisy = datasets.add_noise(test.X, level, job.seed)
            predictions[f"noise_{level:g}"] = model.predict(noisy)
        lzc, details = _complexity(model, test)
    repeats = Stopwatch()
    null = [_permuted(job, data, number, repeats) for number in range(job.protocol.permutations)]
    watch.seconds["analysis"] += sum(repeats.seconds.values())
    # In the order of the classes, the bits also give each class's hits.
    order = np.argsort(test.labels, kind="stable") if job.measure == BALANCED else slice(None)
    correct = {name: (each == test.labels)[order] for name, each in predictions.items()}
    curves = {
        name: each
        for name, each in model.history_.items()
        if all(isinstance(v, float) for v in each)
    }
    metrics = {
        "accuracy": result.accuracy,
        **{name: each for name, each in best.items() if name.endswith("accuracy")},
        **_scores(job.measure, test.labels, predictions, null),
        "ceiling": data.ceiling,
        **_from_result(result),
        **lzc,
        "epochs_to_converge": _convergence(curves.get("validation_accuracy", [])),
        "trials": len(trials),
        "tuned": ", ".join(f"{key}={value}" for key, value in best["settings"].items()),
        "train_count": len(split.train.labels),
        "test_count": len(test.labels),
        "test_pool": split.pool,
        "seconds": watch.seconds["fit"] + watch.seconds["test"],
        **{
            f"{name}_seconds": watch.seconds[name]
            for name in ("compile", "fit", "test", "tune", "analysis")
        },
    }
    if isinstance(model, ConvertedClassifier) and isinstance(result, ConvertedResult):
        metrics |= converted_metrics(model, result)
        details |= converted_details(model, result)
    return {
        "metrics": metrics,
        "trials": trials,
        "history": curves,
        "rates": result.rates,
        "classes": result.classes,
        "confusion": result.confusion,
        **details,
        **({"permutations": np.array(null).tolist()} if null else {}),
        "correct": {
            name: base64.b64encode(np.packbits(hits).data).decode()
            for name, hits in correct.items()
        },
    }


def _scores(
    measure: str, truth: np.ndarray, predictions: dict[str, np.ndarray], null: list[np.ndarray]
) -> dict[str, Any]:
    """Return the table's accuracies; for unequal classes, each as balanced accuracy too."""
    classes = np.unique(truth)
    counted = {
        score_column(name): [by_class(truth, each == truth, classes)]
        for name, each in predictions.items()
    } | ({score_column("shuffled"): null} if null else {})
    scores: dict[str, Any] = {"measure": measure}
    for name, runs in counted.items():
        scores[name] = float(np.mean([measured(PLAIN, *each) for each in runs]))
        if measure == BALANCED:
            scores[f"balanced_{name}"] = float(np.mean([mean_recall(*each) for each in runs]))
    return scores


def _permuted(job: Job, data: Dataset, number: int, watch: Stopwatch) -> np.ndarray:
    """Split, tune and test again with shuffled labels; return the hits and samples by class.

    All seeds and folds get the same shuffles, as they get the same true labels.
    """
    split = job.split(data.shuffled(number))
    model, truth = _tune(job, split, watch)[0], split.test.labels
    with watch("test"):
        return by_class(truth, model.predict(split.test.X) == truth, np.unique(data.labels))


def _tune(
    job: Job, split: Split, watch: Stopwatch
) -> tuple[SpikingClassifier, Record, list[Record]]:
    """Fit each candidate, and return the best on the validation data, its trial, and all trials."""
    trials: list[Record] = []
    best: tuple[SpikingClassifier, Record, float] | None = None
    criterion = f"{'balanced_' * (job.measure == BALANCED)}validation_accuracy"
    for settings in candidates(job.space, job.protocol.tune, job.seed):
        model = copy.copy(job.model)
        for key, value in {**settings, "random_state": job.seed, "verbose": False}.items():
            assign(model, key, value)
        trial: Record = {"settings": {key: label(value) for key, value in settings.items()}}
        trials.append(trial)
        try:
            seconds, scores = _validate(model, split, watch)
        except (ArithmeticError, ValueError) as error:
            trial["error"], last_error = failure(error)["error"], error
            continue
        trial["validation_accuracy"] = scores and scores.accuracy
        trial[criterion] = scores and getattr(scores, job.measure)
        if best is None or trial[criterion] > best[1][criterion]:
            best = model, trial, seconds
    if best is None:
        raise last_error
    seconds = _fit(best[0], split.train, watch) if split.refits else best[2]
    watch.seconds["fit"] += seconds
    watch.seconds["tune"] -= seconds
    return best[0], best[1], trials


def _validate(
    model: SpikingClassifier, split: Split, watch: Stopwatch
) -> tuple[float, Scores | None]:
    """Fit the model; return the last fit's seconds, and the scores on all validation data."""
    if not split.inner:
        return _fit(model, split.train, watch), None
    truth, predicted = [], []
    for fitted, held in split.validations():
        seconds = _fit(model, fitted, watch)
        with watch("tune"):
            predicted.append(model.predict(held.X))
        truth.append(held.labels)
    return seconds, score(np.concatenate(truth), np.concatenate(predicted))


def _fit(model: SpikingClassifier, data: Dataset, watch: Stopwatch) -> float:
    before = watch.seconds["tune"]
    with watch("tune"):
        _load_libraries(model)
        model.fit(data.X, data.labels, data.groups)
    return watch.seconds["tune"] - before


def _load_libraries(model: SpikingClassifier) -> None:
    """Import what the fit will, or a worker's first cell would look slow."""
    if isinstance(model, ConvertedClassifier) or isinstance(model.rule, Backprop):
        with compiling():
            watch_jax()
            importlib.import_module("spikewright.learning.descent")


def _from_result(result: Result) -> dict[str, Any]:
    return {
        "balanced_accuracy": result.balanced_accuracy,
        "sensitivity": result.sensitivity,
        "specificity": result.specificity,
        "input_spikes": result.spikes[STIMULUS],
        "network_spikes": sum(each for name, each in result.spikes.items() if name != STIMULUS),
        "synaptic_operations": result.synaptic_operations,
        "silent_layers": ", ".join(result.silent),
    }


def _complexity(model: SpikingClassifier, test: Dataset) -> tuple[dict[str, float], Record]:
    """Measure the output's LZC: over all, and for each class as percentiles and by population."""
    some = test.subset(np.arange(0, len(test.labels), -(-len(test.labels) // LZC_SAMPLES)))
    last = next(each for each in reversed(model.network_.layers) if each.neuron.threshold)
    spikes = model.simulate(some.X, layers=[last.name])[last.name]
    spikes, counts = cut(spikes, model.segment_ and model.segment_ + model.network_.latency)
    values = average(population_lzc(spikes, last.populations), counts)
    classes = {str(name): values[some.labels == name] for name in np.unique(some.labels)}
    details = {
        "lzc_by_class": {
            name: np.percentile(own.mean(axis=1), _PERCENTILES).round(4).tolist()
            for name, own in classes.items()
        },
        "lzc_by_population": {
            name: own.mean(axis=0).round(4).tolist() for name, own in classes.items()
        },
    }
    return {
        "lzc": float(values.mean()),
        "lzc_bin4": float(average(multiscale_lzc(spikes, [4]), counts).mean()),
    }, details


def _convergence(accuracies: list[float]) -> int | None:
    close = (
        epoch for epoch, each in enumerate(accuracies, 1) if each >= max(accuracies) - CONVERGED
    )
    return next(close, None)


@functools.cache
def _thread_pools() -> ThreadpoolController:
    importlib.import_module("sklearn.linear_model")  # readouts import it on first use
    return ThreadpoolController()


@functools.cache
def _versions() -> dict[str, str]:
    packages = ("spikewright", "brian2", "numpy", "scikit-learn", "numba", "jax")
    return {"python": platform.python_version()} | {
        name: metadata.version(name) for name in packages
    }
