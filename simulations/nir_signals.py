"""NIR's linear nodes between two layers of neurons, folded into projections."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import numpy as np
from scipy import sparse

from spikewright.models.connectivity import (
    Connectivity,
    Convolution,
    Dense,
    OneToOne,
    Pooling,
    Shape,
    Sparse,
)
from spikewright.simulations.nir_conventions import (
    MAX_MATRIX,
    as_matrix,
    channels_first_order,
    is_by_channel,
)


@dataclass(frozen=True)
class Route:
    """What the spikes of one layer add to a signal, `lag` steps later. Shapes are ours."""

    source: str
    source_shape: Shape
    shape: Shape
    connectivity: Connectivity
    weights: np.ndarray
    lag: int = 0

    @property
    def matrix(self) -> Any:
        """The weights by source and target neuron."""
        return as_matrix(self.connectivity, self.weights, self.source_shape, self.shape)

    def with_matrix(self, matrix: Any, shape: Shape) -> Self:
        """Return the route with other weights."""
        if not sparse.issparse(matrix):
            return replace(self, shape=shape, connectivity=Dense(), weights=matrix)
        cells = sparse.csr_array(matrix).sorted_indices().tocoo()
        if cells.nnz == prod(shape) == prod(self.source_shape) and np.array_equal(*cells.coords):
            return replace(self, shape=shape, connectivity=OneToOne(), weights=cells.data)
        return replace(self, shape=shape, connectivity=Sparse(*cells.coords), weights=cells.data)

    def then(self, connectivity: Connectivity, weights: np.ndarray, shape: Shape) -> Self:
        """Append a linear map, and keep kernels shared where that is exact."""
        first = self.connectivity
        joined = replace(self, shape=shape, connectivity=connectivity)
        if isinstance(connectivity, OneToOne):
            if isinstance(first, OneToOne):
                return replace(self, weights=self.weights * weights)
            if first.shared and is_by_channel(weights[channels_first_order(shape)]):
                return replace(self, weights=self.weights * weights[: shape[2]])
        elif (
            connectivity.shared and self.source_shape == self.shape and isinstance(first, OneToOne)
        ):
            if is_by_channel(self.weights[channels_first_order(self.shape)]):
                gains = self.weights[: self.shape[2]]
                return replace(
                    joined, weights=weights * (gains[:, None] if weights.ndim > 1 else gains)
                )
        elif isinstance(first, Pooling) and isinstance(connectivity, Convolution):
            n = first.size
            if not (self.source_shape[0] % n or self.source_shape[1] % n):
                wide = Convolution(
                    n * connectivity.size, n * connectivity.stride, n * connectivity.padding
                )
                kernels = (weights * self.weights[:, None]).repeat(n, 0).repeat(n, 1)
                return replace(joined, connectivity=wide, weights=kernels)
        is_dense = Dense() in (first, connectivity)
        if is_dense and prod(self.source_shape) * prod(shape) > MAX_MATRIX:
            raise ValueError(f"it makes a weight matrix over the limit of {MAX_MATRIX:,} entries")
        return self.with_matrix(
            self.matrix @ as_matrix(connectivity, weights, self.shape, shape), shape
        )


@dataclass(frozen=True)
class Signal:
    """A node's output: a sum of routes, and a constant that has the signal's shape (ours)."""

    routes: tuple[Route, ...]
    bias: np.ndarray

    @classmethod
    def spikes(cls, source: str, shape: Shape, lag: int = 0) -> Self:
        """Return a layer's own output."""
        route = Route(source, shape, shape, OneToOne(), np.ones(prod(shape)), lag)
        return cls((route,), np.zeros(shape))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.routes + other.routes, self.bias + other.bias)

    def through(self, node: Any, step: float | None) -> Self:
        """Return the output of a linear node that gets this signal."""
        shape = self.bias.shape
        match type(node).__name__:
            case "Input" | "Output" | "Identity":
                return self
            case "Scale":
                return self._then(OneToOne(), channels_last(node.scale).ravel(), shape)
            case "Flatten" if len(node.output_type["output"]) == 1:
                order = channels_first_order(shape) if len(shape) == 3 else np.arange(prod(shape))
                crossed = Sparse(np.arange(order.size), np.argsort(order.ravel()))
                return self._then(crossed, np.ones(order.size), (order.size,))
            case "Linear" | "Affine" if node.weight.ndim == 2:
                weights, size = np.asarray(node.weight, float).T, len(node.weight)
                bias = getattr(node, "bias", 0)
                if weights.shape == (size, size) and not np.diff(weights.nonzero(), axis=0).any():
                    return self._then(OneToOne(), weights.diagonal(), shape, bias)
                return self._then(Dense(), weights, (size,), bias)
            case "Conv2d":
                return self._convolved(node)
            case "SumPool2d" | "AvgPool2d" as kind:
                window = _window(node.kernel_size, node.stride, node.padding)
                weights = np.full(shape[2], window.size**-2 if kind == "AvgPool2d" else 1.0)
                if window == Convolution(window.size, window.size):
                    pooling = Pooling(window.size)
                    return self._then(pooling, weights, pooling.output_shape(shape))
                kernels = np.tile(np.diag(weights), (window.size, window.size, 1, 1))
                return self._then(window, kernels, window.output_shape(shape, shape[2]))
            case "Delay":
                return self._delayed(np.asarray(node.delay, float), step)
        raise ValueError("Spikewright has no counterpart of it")

    def _then(self, connectivity: Connectivity, weights: Any, shape: Shape, bias: Any = 0) -> Self:
        constant = np.zeros(shape)
        if self.bias.any():
            matrix = as_matrix(connectivity, weights, self.bias.shape, shape)
            constant = (self.bias.ravel() @ matrix).reshape(shape)
        routes = tuple(route.then(connectivity, weights, shape) for route in self.routes)
        return type(self)(routes, constant + bias)

    def _convolved(self, node: Any) -> Self:
        if np.any(np.asarray(node.dilation) != 1) or node.groups != 1:
            raise ValueError("Spikewright has no dilated or grouped convolution")
        kernels, padding = np.asarray(node.weight, float).transpose(2, 3, 1, 0), node.padding
        if isinstance(padding, str):
            sides = (len(kernels) - 1) // 2, len(kernels) // 2
            padding = sides if padding == "same" else 0
        window, shape = _window(kernels.shape[:2], node.stride, padding), self.bias.shape
        mixes = kernels.shape[3] != shape[2] or not np.array_equal(*kernels[0, 0].nonzero())
        if window == Convolution(1) and not mixes:
            factors = np.broadcast_to(kernels[0, 0].diagonal(), shape).ravel()
            return self._then(OneToOne(), factors, shape, node.bias)
        return self._then(window, kernels, window.output_shape(shape, kernels.shape[3]), node.bias)

    def _delayed(self, delays: np.ndarray, step: float | None) -> Self:
        if step is None:
            raise ValueError("the file does not say how long a step is; give step")
        steps = round(delays.flat[0] / step)
        if steps < 0 or not np.allclose(delays / step, steps, atol=1e-3):
            raise ValueError(f"its delays must all be the same whole number of steps of {step:g} s")
        if steps and self.bias.any():
            raise ValueError("Spikewright cannot delay a bias")
        return replace(self, routes=tuple(replace(p, lag=p.lag + steps) for p in self.routes))


def channels_last(values: Any) -> np.ndarray:
    """Return a node's values in our layout."""
    values = np.asarray(values, float)
    return np.moveaxis(values, 0, 2) if values.ndim == 3 else values


def _window(size: Any, stride: Any, padding: Any) -> Convolution:
    settings = [np.unique(each) for each in (size, stride, padding)]
    if any(len(each) != 1 for each in settings):
        raise ValueError("Spikewright needs one kernel size, stride and padding for all sides")
    return Convolution(*(int(each[0]) for each in settings))
