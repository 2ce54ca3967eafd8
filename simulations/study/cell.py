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
from spikewright.analysis import multiscale_lzc, population_lzc
from spikewright.datasets import Dataset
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
    split = job.protocol.split(
        data, job.seed, job.fold, chosen["train_samples"], chosen["test_samples"]
    )
    model, best, trials = _tune(job, split, watch)
    test = split.test
    with watch("test"):
        result = model.evaluate(test.X, test.labels)
    predictions = {"model": result.predictions}
    with watch("analysis"):
        if job.protocol.controls:
            train = split.train.X, split.train.labels
            predictions |= model._controls(train, test.X, result.predictions)
        noisy = {
            f"accuracy_noise_{level:g}": model.score(
                datasets.add_noise(test.X, level, job.seed), test.labels
            )
            for level in job.protocol.noise
        }
        lzc, details = _complexity(model, test)
    correct = {name: each == test.labels for name, each in predictions.items()}
    curves = {
        name: each
        for name, each in model.history_.items()
        if all(isinstance(v, float) for v in each)
    }
    metrics = {
        "accuracy": result.accuracy,
        "validation_accuracy": best["validation_accuracy"],
        **{
            f"control_{name}": float(hits.mean())
            for name, hits in correct.items()
            if name != "model"
        },
        "ceiling": data.ceiling,
        **noisy,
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
        "correct": {
            name: base64.b64encode(np.packbits(hits).data).decode()
            for name, hits in correct.items()
        },
    }


def _tune(
    job: Job, split: Split, watch: Stopwatch
) -> tuple[SpikingClassifier, Record, list[Record]]:
    """Fit each candidate, and return the best on the validation data, its trial, and all trials."""
    trials: list[Record] = []
    best: tuple[SpikingClassifier, Record, float] | None = None
    for settings in candidates(job.space, job.protocol.tune, job.seed):
        model, before = copy.copy(job.model), watch.seconds["tune"]
        for key, value in {**settings, "random_state": job.seed, "verbose": False}.items():
            assign(model, key, value)
        trial: Record = {"settings": {key: label(value) for key, value in settings.items()}}
        trials.append(trial)
        try:
            with watch("tune"):
                _load_libraries(model)
                model.fit(split.train.X, split.train.labels)
            seconds = watch.seconds["tune"] - before
            with watch("tune"):
                held = split.validation
                trial["validation_accuracy"] = held and float(model.score(held.X, held.labels))
        except (ArithmeticError, ValueError) as error:
            trial["error"], last_error = failure(error)["error"], error
            continue
        if best is None or trial["validation_accuracy"] > best[1]["validation_accuracy"]:
            best = model, trial, seconds
    if best is None:
        raise last_error
    watch.seconds["fit"] = best[2]
    watch.seconds["tune"] -= best[2]
    return best[0], best[1], trials


def _load_libraries(model: SpikingClassifier) -> None:
    """Import what the fit will, or a worker's first cell would look slow."""
    if isinstance(model, ConvertedClassifier) or isinstance(model.rule, Backprop):
        with compiling():
            watch_jax()
            importlib.import_module("spikewright.learning.descent")


def _from_result(result: Result) -> dict[str, Any]:
    confusion = np.array(result.confusion)
    present = confusion.sum(axis=1) > 0
    return {
        "balanced_accuracy": float(
            np.mean(np.diag(confusion)[present] / confusion.sum(axis=1)[present])
        ),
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
    values = population_lzc(spikes, last.populations)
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
        "lzc_bin4": float(multiscale_lzc(spikes, [4]).mean()),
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
