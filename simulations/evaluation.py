"""A model's scores on test data, beside the controls that give them meaning."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import column_or_1d

from spikewright.analysis import CountReadout, Readout, Response, Scores, score
from spikewright.analysis.readouts import MAX_FEATURES
from spikewright.encoders import SpikeTrains, WindowEncoder
from spikewright.simulations.backends import Outcome

if TYPE_CHECKING:
    from spikewright.simulations.classifier import SpikingClassifier


@dataclass(frozen=True)
class Result(Scores):
    """Scores, firing rates, times and controls."""

    rates: dict[str, float]
    """Each layer's mean firing rate on the test data, in Hz."""
    silent: list[str]
    """The layers that never fired."""
    fit_seconds: float
    test_seconds: float
    controls: dict[str, float]
    """The accuracy of the readout on the ``input`` itself, of the input's total spike ``count``,
    and of the same network ``untrained``."""
    predictions: np.ndarray = field(repr=False)


def evaluate(model: "SpikingClassifier", X: Any, y: Any, train: tuple[Any, Any] | None) -> Result:
    """See `SpikingClassifier.evaluate`."""
    started, y = time.perf_counter(), column_or_1d(y)
    spikes = model.encode(X)
    if len(y) != len(spikes):
        raise ValueError(f"X has {len(spikes)} samples, but y has {len(y)} labels")
    predicted, rates = _predict_and_count(model, spikes)
    seconds = time.perf_counter() - started
    scores = score(y, predicted, model.classes_)
    return Result(
        **vars(scores),
        rates=rates,
        silent=[name for name, rate in rates.items() if not rate],
        fit_seconds=model.fit_seconds_,
        test_seconds=seconds,
        controls={} if train is None else _controls(model, train, (X, y), scores.accuracy),
        predictions=predicted,
    )


def _predict_and_count(
    model: "SpikingClassifier", spikes: SpikeTrains
) -> tuple[np.ndarray, dict[str, float]]:
    runner, readout, network = model._runner(), model.readout_, model.network_
    layers = network.layers

    def digest(outcome: Outcome) -> tuple[np.ndarray, list[float]]:
        winners = readout.decide(readout.features(runner.response(outcome))).argmax(axis=1)
        return winners, [outcome.spikes[layer.name].rate() * len(winners) for layer in layers]

    traces = runner.level_trace(readout.needs_level)
    chunks = runner.stream(spikes, digest, [layer.name for layer in layers], traces)
    winners, sums = zip(*(each for _, each in chunks), strict=True)
    hertz = np.sum(sums, axis=0) / len(spikes) / float(network.dt)
    rates = {layer.name: float(rate) for layer, rate in zip(layers, hertz, strict=True)}
    return model.classes_[np.concatenate(winners)], rates


def _controls(
    model: "SpikingClassifier", train: tuple[Any, Any], test: tuple[Any, Any], accuracy: float
) -> dict[str, float]:
    def as_spikes(X: Any) -> SpikeTrains:
        if isinstance(model.encoder_, WindowEncoder):  # the sequence itself, without repeats
            return X if isinstance(X, SpikeTrains) else SpikeTrains(X)
        return model.encode(X)

    inputs = [(as_spikes(X), column_or_1d(y)) for X, y in (train, test)]
    populations = min(model.network_.layers[-1].populations, inputs[0][0].channels)
    controls = {"count": _direct(CountReadout(), lambda part: part.totals()[:, None], *inputs)}
    readout = clone(model.readout_)

    def features(part: SpikeTrains) -> np.ndarray:
        return readout.features(Response(part, populations))

    if features(inputs[0][0][:1]).shape[1] <= MAX_FEATURES:
        controls["input"] = _direct(readout, features, *inputs)
    if model.rule is not None and model.epochs:
        accuracy = untrained(model).fit(*train).score(*test)
    return controls | {"untrained": float(accuracy)}


def untrained(model: "SpikingClassifier") -> "SpikingClassifier":
    """Return an unfitted copy that will start from the same weights, and not train them."""
    return clone(model).set_params(epochs=0, random_state=model.seed_)


def _direct(
    readout: Readout,
    features: Callable[[SpikeTrains], np.ndarray],
    train: tuple[SpikeTrains, np.ndarray],
    test: tuple[SpikeTrains, np.ndarray],
) -> float:
    """Fit and score a readout with no network in front of it."""
    classes, labels = np.unique(train[1], return_inverse=True)
    order = np.random.default_rng(0).permutation(len(labels))
    for part in train[0].chunks():
        readout.observe(features(train[0][order[part]]), labels[order[part]], len(classes))
    readout.solve()
    winners = [readout.decide(features(test[0][part])).argmax(axis=1) for part in test[0].chunks()]
    return float(np.mean(classes[np.concatenate(winners)] == test[1]))
