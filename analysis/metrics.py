"""How good a set of predictions is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix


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


def score(truth: ArrayLike, predicted: ArrayLike, classes: ArrayLike = ()) -> Scores:
    """Compare predictions with the truth. `classes` adds those that neither may contain."""
    labels = np.unique(np.concatenate([a for a in (truth, predicted, classes) if np.size(a)]))
    matrix = confusion_matrix(truth, predicted, labels=labels)
    hits, positives, total = np.diag(matrix), matrix.sum(axis=1), int(matrix.sum())
    rejections = total - positives - matrix.sum(axis=0) + hits
    counted = slice(1, None) if len(labels) == 2 else positives > 0

    def mean_ratio(part: np.ndarray, whole: np.ndarray) -> float | None:
        part, whole = part[counted], whole[counted]
        return float(np.mean(part / whole)) if whole.all() else None

    low, high = binomtest(int(hits.sum()), total).proportion_ci(method="wilson")
    return Scores(
        float(hits.sum() / total),
        (float(low), float(high)),
        mean_ratio(hits, positives),
        mean_ratio(rejections, total - positives),
        total,
        labels.tolist(),
        matrix.tolist(),
    )
