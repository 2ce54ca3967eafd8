"""A model's scores on test data, beside the controls that give them meaning."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import column_or_1d

from spikewright.analysis import CountReadout, Readout, Response, Scores, score
from spikewright.analysis.costs import synaptic_operations
from spikewright.analysis.metrics import comparable, measure_for
from spikewright.analysis.readouts import MAX_FEATURES
from spikewright.encoders import SpikeTrains, WindowEncoder
from spikewright.encoders.segments import cover, cut
from spikewright.models import STIMULUS, Network
from spikewright.simulations.backends import Outcome
from spikewright.simulations.runner import Runner

if TYPE_CHECKING:
    from spikewright.simulations.classifier import SpikingClassifier


@dataclass(frozen=True)
class Result(Scores):
    """Scores, firing rates, costs and controls."""

    rates: dict[str, float]
    """Each layer's mean firing rate on the test data, in Hz."""
    silent: list[str]
    """The layers that never fired."""
    spikes: dict[str, float]
    """The spikes a test sample, in the ``stimulus`` and in each layer."""
    synaptic_operations: float
    """How often a spike reaches a synapse, a test sample."""
    fit_seconds: float
    test_seconds: float
    controls: dict[str, float]
    """The accuracy of the readout on the ``input`` itself, of the input's spike ``count`` a step,
    and of the same network ``untrained``."""
    balanced_controls: dict[str, float]
    """Their balanced accuracy."""
    predictions: np.ndarray = field(repr=False)
    control_predictions: dict[str, np.ndarray] = field(repr=False)


def evaluate(model: "SpikingClassifier", X: Any, y: Any, train: tuple[Any, Any] | None) -> Result:
    """See `SpikingClassifier.evaluate`."""
    started, y = time.perf_counter(), column_or_1d(y)
    runner, readout, spikes = model._runner(), model.readout_, model.encode(X)

    def digest(outcome: Outcome) -> tuple[np.ndarray]:
        return (readout.decide(readout.read(runner.response(outcome))).argmax(axis=1),)

    (winners,), counts = predict_and_count(
        runner, spikes, y, digest, runner.level_trace(readout.needs_level)
    )
    steps, latency = float(spikes.steps), model.network_.latency
    if runner.segment:  # each segment is simulated with its own latency
        segments = cover(spikes.own_steps(), runner.segment)[0].mean()
        steps = segments * (runner.segment + latency) - latency
    return assemble_result(
        model, model.network_, steps, model.classes_[winners], counts, (X, y), train, started
    )


def predict_and_count(
    runner: Runner,
    spikes: SpikeTrains,
    y: np.ndarray,
    digest: Callable[[Outcome], tuple[np.ndarray, ...]],
    traces: Sequence[tuple[str, str]],
) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """Return the `digest`'s arrays by sample, and each channel's and neuron's mean spike count."""
    if len(y) != len(spikes):
        raise ValueError(f"X has {len(spikes)} samples, but y has {len(y)} labels")
    names = [layer.name for layer in runner.simulator.network.layers if layer.neuron.threshold]

    def both(outcome: Outcome) -> tuple[tuple[np.ndarray, ...], dict[str, np.ndarray]]:
        return digest(outcome), {name: outcome.spikes[name].counts().sum(axis=0) for name in names}

    digests, totals = [], dict.fromkeys([STIMULUS, *names], np.array(0))
    for part, (own, counts) in runner.stream(spikes, both, names, traces):
        digests.append(own)
        counts[STIMULUS] = cut(spikes[part], runner.segment)[0].counts().sum(axis=0)
        totals = {name: total + counts[name] for name, total in totals.items()}
    columns = [np.concatenate(each) for each in zip(*digests, strict=True)]
    return columns, {name: total / len(spikes) for name, total in totals.items()}


def assemble_result(
    model: "SpikingClassifier",
    network: Network,
    steps: float,
    predicted: np.ndarray,
    counts: dict[str, np.ndarray],
    test: tuple[Any, np.ndarray],
    train: tuple[Any, Any] | None,
    started: float,
) -> Result:
    """Score what was `predicted` since the time `started`, from input of that many `steps`."""
    seconds, (X, y) = time.perf_counter() - started, test
    duration = (steps + network.latency) * float(network.dt)
    rates = {
        name: float(each.mean() / duration) for name, each in counts.items() if name != STIMULUS
    }
    controls = {} if train is None else model._controls(train, X, predicted)
    scores = vars(score(y, predicted, model.classes_))
    if train is not None:  # a small test set may hide that the classes are unequal
        scores = scores | {"measure": measure_for(np.concatenate(comparable(train[1], y)))}
    return Result(
        **scores,
        rates=rates,
        silent=[name for name, rate in rates.items() if not rate],
        spikes={name: float(each.sum()) for name, each in counts.items()},
        synaptic_operations=synaptic_operations(network, counts),
        fit_seconds=model.fit_seconds_,
        test_seconds=seconds,
        **control_scores(y, controls),
        predictions=predicted,
    )


def control_scores(y: np.ndarray, predictions: dict[str, np.ndarray]) -> dict[str, Any]:
    """Return a `Result`'s controls in both measures."""
    scores = {name: score(y, each) for name, each in predictions.items()}
    return {
        "controls": {name: each.accuracy for name, each in scores.items()},
        "balanced_controls": {name: each.balanced_accuracy for name, each in scores.items()},
        "control_predictions": predictions,
    }


def control_predictions(
    model: "SpikingClassifier", train: tuple[Any, Any], X: Any, predicted: np.ndarray
) -> dict[str, np.ndarray]:
    """Fit each control, and return its classes for `X`, which the model has `predicted`."""

    def as_spikes(X: Any) -> SpikeTrains:
        if isinstance(model.encoder_, WindowEncoder):  # the sequence itself, without repeats
            return X if isinstance(X, SpikeTrains) else SpikeTrains(X)
        return model.encode(X)

    inputs = as_spikes(train[0]), column_or_1d(train[1]), as_spikes(X)
    populations = min(model.network_.layers[-1].populations, inputs[0].channels)
    segment = None if isinstance(model.encoder_, WindowEncoder) else model.segment_
    controls = input_controls(clone(model.readout_), populations, *inputs, segment)
    if model.rule is not None and model.epochs:
        predicted = untrained(model).fit(*train).predict(X)
    return controls | {"untrained": predicted}


def untrained(model: "SpikingClassifier") -> "SpikingClassifier":
    """Return an unfitted copy that will start from the same weights, and not train them."""
    return clone(model).set_params(
        epochs=0, encoder=clone(model.encoder_), random_state=model.seed_
    )


def input_controls(
    readout: Readout,
    populations: int,
    train: SpikeTrains,
    y: np.ndarray,
    test: SpikeTrains,
    segment: int | None = None,
) -> dict[str, np.ndarray]:
    """Classify the `test` spikes with no network: by their ``count``, and by the `readout`."""

    def features(part: SpikeTrains) -> np.ndarray:
        pieces, counts = cut(part, segment)
        return readout.read(Response(pieces, populations, segments=counts))

    def rate(part: SpikeTrains) -> np.ndarray:
        return (part.totals() / part.own_steps())[:, None]

    controls = {"count": _direct(CountReadout(), rate, train, y, test)}
    if features(train[:1]).shape[1] <= MAX_FEATURES:
        controls["input"] = _direct(readout, features, train, y, test)
    return controls


def _direct(
    readout: Readout,
    features: Callable[[SpikeTrains], np.ndarray],
    train: SpikeTrains,
    y: np.ndarray,
    test: SpikeTrains,
) -> np.ndarray:
    """Fit a readout with no network in front of it, and classify the `test` samples."""
    classes, labels = np.unique(y, return_inverse=True)
    order = np.random.default_rng(0).permutation(len(labels))
    for part in train.chunks():
        readout.observe(features(train[order[part]]), labels[order[part]], len(classes))
    readout.solve()
    winners = [readout.decide(features(test[part])).argmax(axis=1) for part in test.chunks()]
    return classes[np.concatenate(winners)]
