"""A converted network's scores beside its ANN's, at every duration."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from spikewright.analysis import RidgeReadout, score
from spikewright.analysis.duration import Curve, Point
from spikewright.analysis.loihi_costs import estimate_loihi
from spikewright.analysis.loihi_model import LoihiEstimate
from spikewright.analysis.loihi_partition import DoesNotFitError
from spikewright.encoders import RateEncoder
from spikewright.models import STIMULUS, Network
from spikewright.simulations.backends import Outcome
from spikewright.simulations.evaluation import (
    Result,
    assemble_result,
    input_controls,
    predict_and_count,
)

if TYPE_CHECKING:
    from spikewright.simulations.converted import ConvertedClassifier


@dataclass(frozen=True)
class ConvertedResult(Result):
    """Also the ANN's accuracy, and the curve. Spikes and operations are those of all the steps."""

    ann_accuracy: float
    balanced_ann_accuracy: float
    precision: float
    """The mean over the classes, as are recall and F1."""
    recall: float
    f1: float
    confusion_difference: list[list[int]]
    """The spiking network's confusion matrix less the ANN's."""
    firing_rate: float
    """The spikes a spiking neuron and step."""
    steps: int
    mean_steps: float
    """The steps that a sample needs, which an early exit lowers."""
    curve: Curve
    """In plain accuracy, as are its `points`."""
    points: dict[str, Point]

    def loihi(self, network: Network, steps: int | None = None) -> LoihiEstimate | None:
        """Estimate a sample's cost on Loihi; at other `steps`, with activity in proportion.

        Returns None for a network that does not fit the chip; `partition` says why.
        """
        share = (steps or self.steps) / self.steps
        spikes = {
            name: each if name == STIMULUS else each * share for name, each in self.spikes.items()
        }
        try:
            return estimate_loihi(
                network, steps or self.steps, spikes, self.synaptic_operations * share
            )
        except DoesNotFitError:
            return None


def evaluate(
    model: "ConvertedClassifier", X: Any, y: Any, train: tuple[Any, Any] | None
) -> ConvertedResult:
    """See `ConvertedClassifier.evaluate`."""
    started, y = time.perf_counter(), column_or_1d(y)
    runner, spikes = model._runner(), model.encode(X)

    def digest(outcome: Outcome) -> tuple[np.ndarray, ...]:
        running = model._running(outcome)
        scores, stops = model._decide(running)
        return (
            scores.argmax(axis=1),
            stops % running.shape[1],
            running.argmax(axis=2).astype(np.int32),
        )

    (winners, stops, by_duration), counts = predict_and_count(
        runner, spikes, y, digest, [("output", "v")]
    )
    network = runner.simulator.network
    result = assemble_result(
        model, network, spikes.steps, model.classes_[winners], counts, (X, y), train, started
    )
    ann = score(y, model.predict_ann(X), result.classes)
    curve = Curve(
        len(network.layers) + 1,
        [float(np.mean(model.classes_[each] == y)) for each in by_duration.T],
    )
    from sklearn.metrics import precision_recall_fscore_support  # slow to import

    present = np.unique(y)
    precision, recall, f1, _ = precision_recall_fscore_support(
        y, result.predictions, labels=present, average="macro", zero_division=0
    )
    fired = np.concatenate(
        [[], *(np.ravel(each) for name, each in counts.items() if name != STIMULUS)]
    )
    return ConvertedResult(
        **vars(result),
        ann_accuracy=ann.accuracy,
        balanced_ann_accuracy=ann.balanced_accuracy,
        precision=float(precision),
        recall=float(recall),
        f1=float(f1),
        confusion_difference=np.subtract(result.confusion, ann.confusion).tolist(),
        firing_rate=float(fired.sum() / max(fired.size, 1) / model.steps),
        steps=model.steps,
        mean_steps=float(curve.first + stops.mean()),
        curve=curve,
        points=curve.points,
    )


def rate_coded_controls(train: tuple[Any, Any], X: Any) -> dict[str, np.ndarray]:
    """Classify `X` by the total, and by a ridge readout, of its rate-coded values."""
    encoder = RateEncoder(max_rate=1).fit(train[0])
    inputs = encoder.transform(train[0]), column_or_1d(train[1]), encoder.transform(X)
    return input_controls(RidgeReadout(), 1, *inputs)
