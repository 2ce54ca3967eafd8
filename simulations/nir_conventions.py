"""What writing and reading NIR share: its time step, its order of axes, and the package."""

from math import prod
from typing import Any

import numpy as np
from brian2 import Quantity, have_same_dimensions, ms, second
from scipy import sparse

from spikewright.models.connectivity import Connectivity, Dense, Shape

SNNTORCH_STEP = 0.1 * ms
"""NIR has no time step. snnTorch writes and reads time constants as if a step were this long."""

MAX_MATRIX = 2**28
"""Entries in the matrix of one projection."""


def nir_package() -> Any:
    """Import the optional dependency."""
    try:
        import nir
    except ImportError:
        raise ImportError(
            "NIR files need nir: install Spikewright with its extra 'exchange'"
        ) from None
    return nir


def seconds(name: str, time: Any) -> float:
    """Return a positive time as a number."""
    is_time = isinstance(time, Quantity) and time.size == 1 and have_same_dimensions(time, second)
    if not is_time or not 0 < float(time) < np.inf:
        raise ValueError(f"{name} must be a positive time such as 1*ms; got {time!r}")
    return float(time)


def channels_first_order(shape: Shape) -> np.ndarray:
    """Return the numbers of a layer of (rows, columns, channels), in NIR's layout."""
    return np.moveaxis(np.arange(prod(shape)).reshape(shape), 2, 0)


def as_matrix(connectivity: Connectivity, weights: np.ndarray, source: Shape, target: Shape) -> Any:
    """Return weights by source and target neuron: an array if they are dense, or else sparse."""
    if isinstance(connectivity, Dense):
        return weights
    pre, post, index = connectivity.pairs(source, target)
    return sparse.csr_array((weights.ravel()[index], (pre, post)), (prod(source), prod(target)))


def is_by_channel(values: np.ndarray) -> bool:
    """Tell whether values of the shape (channels, rows, columns) are the same at every place."""
    return values.ndim == 3 and bool((values == values[:, :1, :1]).all())
