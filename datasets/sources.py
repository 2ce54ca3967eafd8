"""Random bit sequences with one source for each class, and the best accuracy they allow."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from brian2 import Hz, Quantity, have_same_dimensions, ms, second
from numpy.typing import ArrayLike
from scipy.special import xlogy
from sklearn.utils import check_scalar

MAX_BITS = 2**33
_CHUNK = 2**22

type Labelled = tuple[np.ndarray, np.ndarray]


def bernoulli(
    p: Sequence[float] = (0.1, 0.2),
    samples: int = 2000,
    length: int = 1024,
    random_state: Any = None,
) -> Labelled:
    """Return sequences of independent bits that are 1 with a probability `p` for each class.

    Examples
    --------
    >>> X, y = bernoulli(p=(0.1, 0.2), samples=10, length=64, random_state=42)
    >>> X.shape, int(y.sum())
    ((10, 64), 5)
    """
    return markov(bernoulli_transitions(p), samples, length, random_state)


def poisson(
    rates: Quantity = (20, 60) * Hz,
    samples: int = 2000,
    length: int = 1024,
    dt: Quantity = 1 * ms,
    random_state: Any = None,
) -> Labelled:
    """Return Poisson spike trains of one rate for each class. A bin with any spike is 1."""
    return markov(poisson_transitions(rates, dt), samples, length, random_state)


def markov(
    transitions: ArrayLike = ((0.1, 0.6), (0.2, 0.4)),
    samples: int = 2000,
    length: int = 1024,
    random_state: Any = None,
) -> Labelled:
    """Return two-state Markov chains in equilibrium, with ``(p01, p10)`` for each class."""
    table = _check_transitions(transitions)
    check_scalar(length, "length", Integral, min_val=1)
    check_scalar(samples, "samples", Integral, min_val=len(table), max_val=MAX_BITS // length)
    rng = np.random.default_rng(random_state)
    y = balanced_labels(samples, len(table), rng)
    X = np.empty((samples, length), np.uint8)
    rows = max(1, _CHUNK // length)
    for start in range(0, samples, rows):
        X[start : start + rows] = _chains(table[y[start : start + rows]], length, rng)
    return X, y


def bayes_ceiling(transitions: ArrayLike, length: int = 1024, samples: int = 2000) -> float:
    """Estimate the best accuracy on Markov sources: that of their exact likelihood ratio."""
    table = _check_transitions(transitions)
    X, y = markov(table, samples, length, random_state=0)
    pairs = 2 * X[:, :-1] + X[:, 1:]
    counts = [X[:, 0] == 0, X[:, 0] == 1, *(np.sum(pairs == pair, axis=1) for pair in range(4))]
    rise, fall = table.T
    chances = [fall / (rise + fall), rise / (rise + fall), 1 - rise, rise, fall, 1 - fall]
    likelihood = np.sum(
        [xlogy(n[:, None], p) for n, p in zip(counts, chances, strict=True)], axis=0
    )
    return float(np.mean(likelihood.argmax(axis=1) == y))


def bernoulli_transitions(p: ArrayLike) -> np.ndarray:
    """Write independent bits as Markov chains."""
    p = np.asarray(p, float)
    if p.ndim != 1 or len(p) < 2 or not np.all((p >= 0) & (p <= 1)):
        raise ValueError(f"p needs a probability for each of two or more classes; got {p}")
    return np.column_stack([p, 1 - p])


def poisson_transitions(rates: Any, dt: Quantity = 1 * ms) -> np.ndarray:
    """Write binned Poisson processes as Markov chains."""
    rates = Quantity(rates)
    if not (have_same_dimensions(rates, Hz) and have_same_dimensions(dt, second)):
        raise ValueError(
            f"rates and dt need units, such as (20, 60)*Hz and 1*ms; got {rates}, {dt}"
        )
    if rates.size < 2 or not (np.all(rates >= 0 * Hz) and dt > 0 * ms):
        raise ValueError(f"need two or more rates, none negative, and dt > 0; got {rates}, {dt}")
    return bernoulli_transitions(-np.expm1(-np.asarray(rates * dt)))


def balanced_labels(samples: int, classes: int, rng: np.random.Generator) -> np.ndarray:
    """Return equally many labels of each class, in random order."""
    return rng.permutation(np.arange(samples) % classes)


def _check_transitions(transitions: ArrayLike) -> np.ndarray:
    table = np.asarray(transitions, float)
    if table.ndim != 2 or table.shape[1] != 2 or len(table) < 2:
        raise ValueError("transitions needs a pair (p01, p10) for each of two or more classes")
    if not (np.all((table >= 0) & (table <= 1)) and table.any(axis=1).all()):
        raise ValueError(f"p01 and p10 must be in [0, 1] and not both 0; got {table.tolist()}")
    return table


def _chains(table: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """Run chains without a loop: each draw either settles the bit, or copies or flips the last."""
    rise, fall = table[:, :1], table[:, 1:]
    draws = rng.random((len(table), length))
    after_zero, after_one = draws < rise, draws < 1 - fall
    after_zero[:, :1] = after_one[:, :1] = draws[:, :1] < rise / (rise + fall)
    settled = np.maximum.accumulate((after_zero == after_one) * np.arange(length), axis=1)
    flips = np.logical_xor.accumulate(after_zero & ~after_one, axis=1)
    return np.take_along_axis(after_zero ^ flips, settled, axis=1) ^ flips
