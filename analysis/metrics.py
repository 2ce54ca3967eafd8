"""How good a set of predictions is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

PLAIN, BALANCED = "accuracy", "balanced_accuracy"
UNEQUAL = 1.3
"""Classes are unequal if the largest exceeds this many times the smallest by over one sample."""
_Z = special.ndtri(0.975)


@dataclass(frozen=True)
class Scores:
    """Scores as fractions.

    With two classes the later one is the positive; with more, sensitivity and specificity are
    means over the classes present. They are None where no sample defines them.
    """

    accuracy: float
    interval: tuple[float, float]
    """The 95% Wilson interval of the accuracy."""
    sensitivity: float | None
    specificity: float | None
    samples: int
    classes: list
    confusion: list[list[int]]
    """Counts by true class (rows) and predicted class (columns)."""
    balanced_accuracy: float
    """The mean recall of the classes present."""
    balanced_interval: tuple[float, float]
    """Its 95% interval: Wilson's, for the number of samples that `effective_samples` gives."""
    measure: str
    """The score to lead with: ``"balanced_accuracy"`` if classes are unequal, or ``"accuracy"``."""

    @property
    def score(self) -> float:
        """The value of `measure`."""
        return getattr(self, self.measure)


def score(truth: ArrayLike, predicted: ArrayLike, classes: ArrayLike = ()) -> Scores:
    """Compare predictions with the truth. `classes` adds those that neither may contain."""
    truth, predicted, classes = comparable(truth, predicted, classes)
    labels = np.unique(np.concatenate([a for a in (truth, predicted, classes) if np.size(a)]))
    matrix = np.zeros((len(labels), len(labels)), np.int64)
    if truth.shape != predicted.shape or not truth.size:
        raise ValueError(f"cannot compare {truth.size} labels with {predicted.size} predictions")
    np.add.at(matrix, (np.searchsorted(labels, truth), np.searchsorted(labels, predicted)), 1)
    hits, positives, total = np.diag(matrix), matrix.sum(axis=1), int(matrix.sum())
    rejections = total - positives - matrix.sum(axis=0) + hits
    counted = slice(1, None) if len(labels) == 2 else positives > 0

    def mean_ratio(part: np.ndarray, whole: np.ndarray) -> float | None:
        part, whole = part[counted], whole[counted]
        return float(np.mean(part / whole)) if whole.all() else None

    accuracy, balanced = float(hits.sum() / total), mean_recall(hits, positives)
    low, high = wilson(accuracy, total)
    lower, upper = wilson(balanced, effective_samples(hits, positives))
    return Scores(
        accuracy,
        (float(low), float(high)),
        mean_ratio(hits, positives),
        mean_ratio(rejections, total - positives),
        total,
        labels.tolist(),
        matrix.tolist(),
        balanced,
        (float(lower), float(upper)),
        measure_for(truth),
    )


def comparable(*labels: ArrayLike) -> list[np.ndarray]:
    """Return labels as arrays, all as text if any are: one file's "1" is another's 1."""
    arrays = [np.asarray(each) for each in labels]
    arrays = [np.array(each.tolist()) if each.dtype == object else each for each in arrays]
    text = any(each.dtype.kind in "SU" for each in arrays)
    return [each.astype(str) for each in arrays] if text else arrays


def measure_for(labels: ArrayLike) -> str:
    """Name the score to lead with for these labels."""
    counts = np.unique(labels, return_counts=True)[1]
    return BALANCED if are_unequal(counts) else PLAIN


def are_unequal(counts: np.ndarray) -> bool:
    """Tell whether the classes that have any samples differ much in size."""
    return bool(counts.max() > UNEQUAL * counts[counts > 0].min() + 1)


def by_class(truth: np.ndarray, correct: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Count the `correct` samples (first row) and all samples of each of the sorted `classes`."""
    codes = np.searchsorted(classes, truth)
    return np.array([np.bincount(each, minlength=len(classes)) for each in (codes[correct], codes)])


def mean_recall(hits: np.ndarray, counts: np.ndarray) -> float:
    """Return the balanced accuracy, given each class's right answers and samples."""
    return float(np.mean(hits[counts > 0] / counts[counts > 0]))


def measured(measure: str, hits: np.ndarray, counts: np.ndarray) -> float:
    """Return either measure, given each class's right answers and samples."""
    return mean_recall(hits, counts) if measure == BALANCED else float(hits.sum() / counts.sum())


def effective_samples(hits: np.ndarray, counts: np.ndarray) -> float:
    """Return the samples on which a plain accuracy would be as uncertain as this balanced one.

    That is the number with the same binomial variance, and at most the classes' number times the
    harmonic mean of their sizes. Each class gets one more right and wrong answer for this, since a
    few samples that are all right do not show that it has no variance.
    """
    sizes = counts[counts > 0]
    recalls = (hits[counts > 0] + 1) / (sizes + 2)
    binomial = recalls.mean() * (1 - recalls.mean()) / np.sum(recalls * (1 - recalls) / sizes)
    return float(len(sizes) ** 2 * min(binomial, 1 / np.sum(1 / sizes)))


def monte_carlo_p(observed: Any, null: np.ndarray) -> Any:
    """Return the share of the draws, along the first axis, that reach `observed`.

    The observation counts as a draw, so the result is never 0.
    """
    return (1 + np.sum(null >= observed - 1e-12, axis=0)) / (1 + len(null))


def wilson(share: Any, samples: Any) -> tuple[Any, Any]:
    """Return Wilson's 95% interval of a share of that many samples."""
    centre = (share * samples + _Z**2 / 2) / (samples + _Z**2)
    half = _Z * np.sqrt(share * (1 - share) * samples + _Z**2 / 4) / (samples + _Z**2)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)
