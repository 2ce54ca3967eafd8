"""How a converted network's accuracy grows with the steps that it is given."""

from dataclasses import dataclass

import numpy as np

BALANCE = 0.02
"""The accuracy that the balanced point may give up, as in the ASL paper."""


@dataclass(frozen=True)
class Point:
    """A duration, with the pipeline's steps, and the accuracy at it."""

    steps: int
    accuracy: float


@dataclass(frozen=True)
class Curve:
    """The accuracy after each number of steps, from `first` on, when the output gets its input."""

    first: int
    accuracies: list[float]

    def at(self, steps: int) -> float:
        """Return the accuracy after that many steps."""
        if not 0 <= steps - self.first < len(self.accuracies):
            last = self.first + len(self.accuracies) - 1
            raise ValueError(f"the curve runs from {self.first} to {last} steps; got {steps}")
        return self.accuracies[steps - self.first]

    def relaxed(self, loss: float) -> Point:
        """Return the first point that is at most `loss` below the best."""
        enough = np.array(self.accuracies) >= max(self.accuracies) - loss - 1e-12
        return Point(self.first + int(enough.argmax()), self.accuracies[enough.argmax()])

    @property
    def points(self) -> dict[str, Point]:
        """The ``best`` point, those relaxed by 1 to 5 points, and the ``balanced`` one."""
        relaxed = {f"relaxed_{n}": self.relaxed(n / 100) for n in range(1, 6)}
        return {"best": self.relaxed(0), **relaxed, "balanced": self.relaxed(BALANCE)}


def running_scores(voltages: np.ndarray, depth: int, warm_up: float) -> np.ndarray:
    """Return the mean gain in voltage a step, for each duration, without its first part.

    `voltages` is of shape (samples, steps, classes), and gets its first input in step `depth`.
    """
    fed = np.arange(1, voltages.shape[1] - depth + 1)
    skipped = (warm_up * fed).astype(int)
    before = np.where(warm_up > 0, voltages[:, depth - 1 + skipped], 0)
    return (voltages[:, depth:] - before) / (fed - skipped).astype(voltages.dtype)[:, None]


def first_decided(scores: np.ndarray, margin: float) -> np.ndarray:
    """Return the first duration at which each sample's lead is clear, or -1 if there is none.

    A lead is clear when, times the steps that it was measured over, it reaches `margin`.
    """
    second, best = np.moveaxis(np.partition(scores, -2, axis=2)[..., -2:], 2, 0)
    clear = (best - second) * np.arange(scores.shape[1]) >= margin
    return np.where(clear.any(axis=1), clear.argmax(axis=1), -1)
