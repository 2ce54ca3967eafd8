"""Backpropagation through time, with surrogate gradients."""

import math
from typing import Literal

import numpy as np

from spikewright.learning.rule import DivergenceError, Rule, Trainer, annealing, equal_batches
from spikewright.learning.shifts import shifted
from spikewright.learning.validation import set_aside
from spikewright.models.checks import check_count, check_number


class Backprop(Rule):
    """Trains every projection by gradient descent on the output populations' firing rates.

    The gradient comes from the neuron's own equations, so any `Neuron` works. Predictions and
    test scores always come from the Brian2 simulation of the trained network.

    Parameters
    ----------
    rate : float
        Adam's step size, where the initial weights have a spread of about 1. It falls to zero
        over the training.
    batch_size : int
        The samples in one update.
    goal : float
        The spikes a step that a population should reach for its class.
    learn_neurons : bool
        Also train each neuron's threshold, and each layer's ``Neuron.learnable`` parameters.
    validation : float
        The fraction of the training data that is held out to pick the best epoch; 0 keeps the last.
    patience : int
        Stop after this many epochs without a lower validation loss.
    weight_decay : float
        Each update shrinks the weights by this fraction times the step size, as in AdamW.
    smoothing : float
        The share of each label that is spread evenly over all classes.
    shift : int
        Move each training image by up to this many pixels along both axes, anew in each epoch.
    penalty : float
        The weight, in the loss, of firing for a wrong class or far above `goal`. The LZC readout
        needs it; the others do without.
    relative : bool
        Whether `rate` is in units of each projection's initial spread, or of its weights.
    width : float
        How far from the threshold the surrogate derivative reaches. It has fallen to a quarter at
        a third of this, in units of the distance from rest to threshold.
    """

    def __init__(
        self,
        rate: float = 0.04,
        batch_size: int = 32,
        goal: float = 0.15,
        learn_neurons: bool = True,
        validation: float = 0.1,
        patience: int = 5,
        weight_decay: float = 0.0,
        smoothing: float = 0.0,
        shift: int = 0,
        penalty: float = 1.0,
        relative: bool = True,
        width: float = 1.0,
    ) -> None:
        self.rate = rate
        self.batch_size = batch_size
        self.goal = goal
        self.learn_neurons = learn_neurons
        self.validation = validation
        self.patience = patience
        self.weight_decay = weight_decay
        self.smoothing = smoothing
        self.shift = shift
        self.penalty = penalty
        self.relative = relative
        self.width = width

    @property
    def supervised(self) -> bool:
        return True

    @property
    def trains(self) -> Literal["all"]:
        return "all"

    def train(self, trainer: Trainer) -> None:
        from spikewright.learning.descent import Descent, Recipe  # JAX takes a second to import

        for name in ("rate", "weight_decay", "penalty"):
            check_number(self, name, 0)
        check_number(self, "smoothing", 0, 0.9)
        check_number(self, "width", 0, above=True)
        check_count(self, "shift", 0)
        check_number(self, "goal", 0, 1, above=True)
        check_number(self, "validation", 0, 0.9)
        check_count(self, "batch_size")
        check_count(self, "patience")
        rng, labels, epochs = trainer.rng, trainer.labels, trainer.epochs
        held_out, rest = set_aside(labels, trainer.groups, self.validation, rng)
        steps, seed = trainer.spikes(rest[:1]).steps, int(rng.integers(2**31))
        recipe = Recipe(self.weight_decay, self.smoothing, self.penalty, self.relative, self.width)
        descent = Descent(trainer.network, steps, self.goal, self.learn_neurons, seed, recipe)
        best, best_loss, best_epoch = descent.snapshot(), math.inf, 0
        for epoch in range(epochs):
            order = trainer.balanced(rng.permutation(rest))
            batches, losses = equal_batches(order, self.batch_size), []
            for number, batch in enumerate(batches):
                progress = (epoch + number / len(batches)) / epochs
                rate = self.rate * annealing(progress)
                spikes = trainer.spikes(batch)
                if self.shift:
                    moves = rng.integers(-self.shift, self.shift + 1, (len(batch), 2))
                    spikes = shifted(spikes, moves)
                losses.append(descent.step(spikes, labels[batch], rate))
                # Waiting for the batch before this one keeps the queue of work short.
                self._check_finite(float(losses[max(number - 1, 0)]), trainer, epoch)
                trainer.report(progress)
            self._check_finite(float(losses[-1]), trainer, epoch)
            report = {"loss": np.mean(losses)}
            if held_out.size:
                scores = [
                    descent.assess(trainer.spikes(b), labels[b])
                    for b in equal_batches(held_out, self.batch_size)
                ]
                loss, accuracy = np.concatenate(scores, axis=1)[:, : held_out.size].mean(axis=1)
                report |= {"validation_loss": loss, "validation_accuracy": accuracy}
            for name, value in report.items():
                trainer.history.setdefault(name, []).append(float(value))
            if not held_out.size or report["validation_loss"] < best_loss:
                best, best_epoch = descent.snapshot(), epoch
                best_loss = report.get("validation_loss", 0)
            elif epoch - best_epoch >= self.patience:
                break
        descent.write(best)

    def _check_finite(self, loss: float, trainer: Trainer, epoch: int) -> None:
        if not math.isfinite(loss):
            models = " and ".join(sorted({layer.neuron.name for layer in trainer.network.layers}))
            raise DivergenceError(
                f"Backprop's loss or its gradient diverged in epoch {epoch + 1}, with {models} "
                f"neurons. Lower Backprop.rate (now {self.rate:g}), or check their parameters"
            )
