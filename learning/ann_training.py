"""Training an `ANN` by gradient descent."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator

from spikewright.learning.rule import DivergenceError, annealing, equal_batches
from spikewright.learning.validation import set_aside
from spikewright.models.ann import ANN, Weighted
from spikewright.models.checks import check_choice, check_count, check_number

if TYPE_CHECKING:
    from spikewright.learning.jax_ann import Numbers

_WARM_UP = 0.15  # of a one-cycle schedule


class ANNTraining(BaseEstimator):
    """Adam on the cross-entropy, keeping the epoch of the lowest validation loss.

    The paper's recipe is ``ANNTraining(epochs=50, rate=0.001, schedule="constant")``.

    Parameters
    ----------
    epochs, batch_size : int
    rate : float
        Adam's step size, at its highest.
    schedule : {"one-cycle", "constant"}
        In one cycle the rate rises, and then falls to zero.
    dropout : float
        The dropout behind the hidden dense layers of a built-in architecture.
    augment : float
        The strength with which images are distorted. At 1 they turn by up to 10 degrees, and shift
        and zoom by up to 10%.
    validation : float
        The fraction of the samples that is held out to pick the epoch; 0 keeps the last.
    """

    def __init__(
        self,
        epochs: int = 20,
        rate: float = 0.004,
        batch_size: int = 128,
        schedule: str = "one-cycle",
        dropout: float = 0.2,
        augment: float = 1.0,
        validation: float = 0.1,
    ) -> None:
        self.epochs = epochs
        self.rate = rate
        self.batch_size = batch_size
        self.schedule = schedule
        self.dropout = dropout
        self.augment = augment
        self.validation = validation

    def check(self) -> None:
        """Raise ValueError for a bad setting."""
        check_count(self, "epochs", 0)
        check_count(self, "batch_size")
        check_number(self, "rate", 0)
        check_number(self, "dropout", 0, 0.95)
        check_number(self, "augment", 0, 5)
        check_number(self, "validation", 0, 0.9)
        check_choice("ANNTraining.schedule", self.schedule, ("one-cycle", "constant"))

    def train(
        self,
        ann: ANN,
        X: np.ndarray,
        labels: np.ndarray | None,
        rng: np.random.Generator,
        report: Callable[[float], None] = lambda fraction: None,
        rounding: tuple[dict[int, np.ndarray], int] | None = None,
        groups: np.ndarray | None = None,
    ) -> tuple[ANN, dict[str, list[float]]]:
        """Return a trained copy of `ann`, and the losses and accuracies by epoch.

        Without `labels`, it learns to answer as it did at the start. `rounding` holds ceilings by
        position, and a number of levels, to which the activations are clipped and rounded.
        """
        from spikewright.learning.ann_descent import ANNDescent  # JAX takes a second to import

        self.check()
        held_out, rest = set_aside(
            np.zeros(len(X)) if labels is None else labels, groups, self.validation, rng
        )
        descent = ANNDescent(ann, self.augment, int(rng.integers(2**31)), rounding)
        batches = functools.partial(self._batches, ann, X, labels)
        history: dict[str, list[float]] = {}
        best, lowest, updates = descent.free, math.inf, -(-len(rest) // self.batch_size)
        for epoch in range(self.epochs):
            losses: list[Any] = []
            for number, (x, wanted) in enumerate(batches(rng.permutation(rest))):
                progress = (epoch + (number + 0.5) / updates) / self.epochs
                losses.append(descent.step(x, wanted, self._rate(progress)))
                losses[max(number - 1, 0)].block_until_ready()  # keeps the queue of work short
                report(progress)
            scores = {"loss": float(np.mean(losses))}
            if not math.isfinite(scores["loss"]):
                raise DivergenceError(
                    f"the ANN's loss diverged in epoch {epoch + 1}; lower the rate"
                )
            if held_out.size:
                each = np.concatenate(
                    [descent.assess(*batch) for batch in batches(held_out)], axis=1
                )
                loss, accuracy = each[:, : held_out.size].mean(axis=1).tolist()
                scores |= {"validation_loss": loss, "validation_accuracy": accuracy}
            if scores.get("validation_loss", -epoch) < lowest:
                best, lowest = descent.free, scores.get("validation_loss", -epoch)
            for name, value in scores.items():
                history.setdefault(name, []).append(value)
        return _with_numbers(ann, best), history

    def _batches(
        self, ann: ANN, X: np.ndarray, labels: np.ndarray | None, samples: np.ndarray
    ) -> Any:
        for rows in equal_batches(samples, self.batch_size):
            yield ann.inputs(X[rows]), None if labels is None else labels[rows]

    def _rate(self, progress: float) -> float:
        if self.schedule == "constant":
            return self.rate
        return self.rate * min(
            progress / _WARM_UP, annealing(max(progress - _WARM_UP, 0) / (1 - _WARM_UP))
        )


def _with_numbers(ann: ANN, numbers: "Numbers") -> ANN:
    layers = [
        dataclasses.replace(layer, weights=np.array(own["weights"]), bias=np.array(own["bias"]))
        if own and isinstance(layer, Weighted)
        else layer
        for layer, own in zip(ann.layers, numbers, strict=True)
    ]
    return dataclasses.replace(ann, layers=layers)
