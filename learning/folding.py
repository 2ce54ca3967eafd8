"""Folding an ANN's linear layers, such as average pooling, into the projections behind them."""

import dataclasses
from dataclasses import dataclass
from math import prod

import numpy as np
from scipy import sparse

from spikewright.models import Convolution, Dense, Pooling, Sparse
from spikewright.models.ann import ANN, MaxPool, Weighted
from spikewright.models.connectivity import Connectivity, Shape

MAX_LISTED = 2**26
"""The most synapses that a fold may have to list one by one."""


@dataclass
class Map:
    """A linear map between two shapes."""

    connectivity: Connectivity
    weights: np.ndarray
    source: Shape
    target: Shape

    def matrix(self) -> sparse.csr_array:
        """Return the map as a matrix of shape (sources, targets)."""
        places = prod(self.target[:-1]) if self.connectivity.shared else 1
        if self.weights.size * places > MAX_LISTED:
            raise ValueError(f"it would take more than {MAX_LISTED:,} synapses of their own")
        pre, post, weight = self.connectivity.pairs(self.source, self.target)
        return sparse.csr_array(
            (self.weights.ravel()[weight], (pre, post)), (prod(self.source), prod(self.target))
        )

    def scaled(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the weights times a factor for each source channel and each target channel."""
        if isinstance(self.connectivity, Convolution):
            return self.weights * before[:, None] * after
        sources, targets = np.resize(before, prod(self.source)), np.resize(after, prod(self.target))
        if isinstance(self.connectivity, Dense):
            return self.weights * sources[:, None] * targets
        if isinstance(self.connectivity, Sparse):
            return self.weights * sources[self.connectivity.pre] * targets[self.connectivity.post]
        return self.weights * before * after


@dataclass
class Stage:
    """A layer of the ANN that becomes neurons, with all that is linear before it."""

    layer: Weighted | MaxPool
    map: Map | None
    bias: np.ndarray
    """For each neuron; minus infinity where it must stay silent."""


def fold(ann: ANN) -> list[Stage]:
    """Return the stages. Raises ValueError, with the layer's name, for what cannot spike."""
    stages: list[Stage] = []
    pending: list[tuple[Shape, Weighted]] = []
    for source, layer in zip(ann.sources, ann.layers, strict=True):
        last = layer is ann.layers[-1]
        try:
            if isinstance(layer, MaxPool):
                if not stages or last or not all(_keeps_order(each) for _, each in pending):
                    raise ValueError("max pooling must follow a ReLU, and lead to a weighted layer")
                pending = [
                    (layer.shape, dataclasses.replace(each, shape=layer.shape))
                    for _, each in pending
                ]
                stages.append(Stage(layer, None, np.zeros(prod(layer.shape))))
                continue
            if layer.activation not in ("relu", "linear"):
                raise ValueError(f"spikes cannot stand for {layer.activation}; train it with ReLU")
            pending.append((source, layer))
            if layer.activation == "relu" or last:
                stages.append(Stage(layer, _fold_maps(pending, stages), _fold_biases(pending)))
                pending = []
        except ValueError as error:
            raise ValueError(f"cannot convert the layer {layer.name!r}: {error}") from None
    return stages


def _keeps_order(layer: Weighted) -> bool:
    """Tell whether a layer only rescales each channel upwards, so that it can follow a maximum."""
    return layer.connectivity == Pooling(1) and bool(np.all(layer.weights > 0))


def _fold_maps(pending: list[tuple[Shape, Weighted]], stages: list[Stage]) -> Map:
    *earlier, whole = (
        Map(each.connectivity, each.weights, source, each.shape) for source, each in pending
    )
    for first in reversed(earlier):
        behind = stages[-1] if stages and first is earlier[0] and stages[-1].map else None
        whole = _as_kernel(first, whole, behind) or _as_matrix(first, whole)
    return whole


def _as_kernel(first: Map, second: Map, behind: Stage | None) -> Map | None:
    """Fold pooling, or a mixing of channels, into a convolution."""
    inner, outer = first.connectivity, second.connectivity
    if not isinstance(outer, Convolution):
        return None
    if inner == Convolution(1):
        return Map(outer, first.weights[0, 0] @ second.weights, first.source, second.target)
    if not isinstance(inner, Pooling):
        return None
    size, (rows, columns, _) = inner.size, first.target
    if outer.padding and first.source[:2] != (rows * size, columns * size):
        # The wider kernel reaches the ragged edge that pooling drops, where padding should be.
        if behind is None:
            return None
        bias = behind.bias.reshape(first.source)
        bias[rows * size :] = bias[:, columns * size :] = -np.inf
    kernels = (second.weights * first.weights[:, None]).repeat(size, 0).repeat(size, 1)
    window = Convolution(outer.size * size, outer.stride * size, outer.padding * size)
    return Map(window, kernels, first.source, second.target)


def _as_matrix(first: Map, second: Map) -> Map:
    if isinstance(second.connectivity, Dense):
        return Map(Dense(), first.matrix() @ second.weights, first.source, second.target)
    product = (first.matrix() @ second.matrix()).tocoo()
    return Map(Sparse(*product.coords), product.data, first.source, second.target)


def _fold_biases(pending: list[tuple[Shape, Weighted]]) -> np.ndarray:
    """Return what the layers give for an input of zeros. Padding makes that differ by place."""
    from spikewright.learning.jax_ann import ann_scores

    *earlier, last = (layer for _, layer in pending)
    if not any(each.bias is not None and each.bias.any() for each in earlier):
        return np.resize(0.0 if last.bias is None else last.bias, prod(last.shape)).astype(float)
    linear = ANN(pending[0][0], [*earlier, dataclasses.replace(last, activation="linear")])
    return ann_scores(linear, np.zeros((1, *linear.input_shape)))[0].astype(float)
