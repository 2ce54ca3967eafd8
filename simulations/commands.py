"""What the commands do. Each returns a report, which cli.py prints."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from spikewright.analysis.metrics import measure_for
from spikewright.datasets import TASKS, Dataset, load
from spikewright.datasets.destinations import check_folder
from spikewright.datasets.loading import READING
from spikewright.models.checks import check_choice
from spikewright.simulations.classifier import SpikingClassifier
from spikewright.simulations.evaluation import Result
from spikewright.simulations.options import (
    configure,
    parse_value,
    resolve,
    split_assignment,
    starting_point,
)
from spikewright.simulations.resampling import CrossValidation, cross_validate, permutation_test

type Report = dict[str, Any]


def read(
    source: str, classes: str | None, samples: int, seed: int, reading: list[str] | None = None
) -> Dataset:
    """Load data, with ``KEY=VALUE`` arguments of `load`, and keep the comma-separated `classes`."""
    options = {key: reading_value(key, text) for key, text in map(split_assignment, reading or [])}
    for key in options:
        check_choice("a key of --read", key, READING)
    data = load(source, samples=samples, random_state=seed, **options)
    return data.select(name.strip() for name in classes.split(",")) if classes else data


def reading_value(key: str, value: Any) -> Any:
    """Return an argument of `load`. It reads text itself, but for the options of images."""
    return resolve(key, value) if key in ("image_size", "colour", "groups") else value


def train(
    data: Dataset,
    start: str | None,
    options: dict[str, Any],
    assignments: list[str],
    test_size: float | None,
    controls: bool,
    out: Path | None,
    folds: str | None = None,
    permutations: int = 0,
) -> Report:
    """Fit a classifier, and score it on held-out data or by cross-validation."""
    model = configure(starting_point(start), options, assignments)
    count: Any = None if folds is None else parse_value(folds)
    seed = model.random_state
    if folds is None:
        result = fit_and_score(model, data, test_size, controls, out)
    else:
        if test_size is not None:
            raise ValueError("give either --folds or --test-size, not both")
        if out:
            _check_destination(out)
        result = cross_validate(model, data, count, controls=controls, random_state=seed)
        if out:
            model.fit(data.X, data.labels, data.groups).save(out)
    report = report_of(result, data, out)
    if permutations:
        test = permutation_test(
            model, data, permutations, folds=count, test_size=_size(test_size), random_state=seed
        )
        report["permutation_test"] = asdict(test) | {"chance": test.chance}
    return report


def _size(test_size: float | None) -> float | None:
    return int(test_size) if test_size is not None and test_size >= 1 else test_size


def fit_and_score(
    model: SpikingClassifier,
    data: Dataset,
    test_size: float | None,
    controls: bool,
    out: Path | None,
) -> Result:
    """Split the data, fit, save to `out`, and evaluate."""
    if out:
        _check_destination(out)
    training, test = data.split(_size(test_size), random_state=model.random_state)
    model.fit(training.X, training.labels, training.groups)
    if out:
        model.save(out)
    known = (training.X, training.labels) if controls else None
    return replace(model.evaluate(test.X, test.labels, known), measure=measure_for(data.labels))


def report_of(result: Result, data: Dataset, out: Path | None) -> Report:
    """Return a result, without its predictions, in JSON's types."""
    report = _plain(result) | {"ceiling": data.ceiling, "model": out and str(out)}
    if isinstance(result, CrossValidation):
        report["folds"] = {name: _plain(each) for name, each in result.folds.items()}
    return report


def _plain(result: Result) -> Report:
    return {key: each for key, each in asdict(result).items() if not key.endswith("predictions")}


def _check_destination(out: Path) -> None:
    """Find out before training that the model can be written, and would replace no data."""
    check_folder(out)
    if out.exists():
        try:
            SpikingClassifier.load(out)
        except (ValueError, OSError):
            raise ValueError(f"{out} exists and is no model; --out replaces only models") from None


def predict(
    path: Path, source: str, data: Dataset, part: str | None, seed: int, options: dict[str, Any]
) -> Report:
    """Classify data with a saved model, and score it if the data have labels."""
    model = configure(SpikingClassifier.load(path), options)
    has_test = source in TASKS or data.has_split
    part = part or ("test" if has_test else "all")
    check_choice("--part", part, ("test", "train", "all") if has_test else ("all",))
    if part != "all":
        data = data.split(random_state=seed)[part == "test"]
    if data.y is None:
        return {"part": part, "samples": len(data.X), "predictions": model.predict(data.X).tolist()}
    result = model.evaluate(data.X, data.y)
    return {"part": part} | _plain(result) | {"predictions": result.predictions.tolist()}
