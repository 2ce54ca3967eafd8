"""An artificial neural network: a chain of layers, joined by the spiking networks' connectivity."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any, Literal, Self

import numpy as np

from spikewright.models.connectivity import Connectivity, Convolution, Shape


@dataclass
class Weighted:
    """``activation(carry(x, weights) + bias)``, of which `dropout` is dropped in training.

    Average pooling is `Pooling` with weights of ``1 / size**2`` and no bias, and a scale for each
    channel is ``Pooling(1)``. `bias` has one number for each entry of the last axis of `shape`.
    Training changes the layers that have a bias.
    """

    name: str
    shape: Shape
    connectivity: Connectivity
    weights: np.ndarray
    bias: np.ndarray | None = None
    activation: Literal["relu", "tanh", "linear"] = "linear"
    dropout: float = 0.0


@dataclass
class MaxPool:
    """The largest value in each window, for each channel. Padding never wins."""

    name: str
    shape: Shape
    window: Convolution


@dataclass
class ANN:
    """Layers that each feed the next. Spatial shapes are (rows, columns, channels).

    The first layer sees ``(x - mean) / spread``, where both are one number or one a channel. The
    last gives each class's score, before any softmax. With `channels_first`, samples are expected
    as (channels, rows, columns).
    """

    input_shape: Shape
    layers: list[Weighted | MaxPool]
    channels_first: bool = False
    mean: Any = 0.0
    spread: Any = 1.0

    @property
    def sources(self) -> list[Shape]:
        """The shape that feeds each layer."""
        return [self.input_shape, *(layer.shape for layer in self.layers[:-1])]

    def parameter_counts(self) -> dict[str, int]:
        """Return the number of weights and biases in each layer that can learn."""
        return {
            layer.name: layer.weights.size + layer.bias.size
            for layer in self.layers
            if isinstance(layer, Weighted) and layer.bias is not None
        }

    def rescaled(self, mean: Any, spread: Any) -> Self:
        """Return the network that answers to `x` as this one does to ``(x - mean) / spread``."""
        for name, value in (("mean", mean), ("spread", spread)):
            if np.shape(value) not in ((), self.input_shape[-1:]) or not np.isfinite(value).all():
                raise ValueError(f"{name} must be one finite number, or one a channel; got {value}")
        if not np.all(spread):
            raise ValueError("spread must not be zero")
        return replace(
            self,
            mean=np.add(mean, np.multiply(spread, self.mean)),
            spread=np.multiply(spread, self.spread),
        )

    def standardized(self, X: Any) -> Self:
        """Return the network that sees each channel of `X` with a mean of 0 and a spread of 1."""
        values = self.arrange(X[:: -(-len(X) // 4096)]).reshape(-1, self.input_shape[-1])
        spread = values.std(axis=0)
        return replace(
            self,
            mean=values.mean(axis=0),
            spread=np.maximum(spread, 1e-2 * spread.mean()) + (not spread.any()),
        )

    def inputs(self, X: Any) -> np.ndarray:
        """Return samples as the first layer sees them."""
        mean, spread = np.asarray(self.mean, np.float32), np.asarray(self.spread, np.float32)
        return (self.arrange(X).astype(np.float32) - mean) / spread

    def arrange(self, X: Any) -> np.ndarray:
        """Return samples in the shape (samples, *input_shape)."""
        X, shape = np.asarray(X), self.input_shape
        spatial = len(shape) == 3
        first = (shape[-1], *shape[:-1])
        if spatial and X.shape[1:] == first and (self.channels_first or first != shape):
            X = np.moveaxis(X, 1, -1)
        fits = X.shape[1:] == shape or not spatial
        if spatial and shape[2] == 1:
            fits = X.shape[1:] in (shape, shape[:2], (prod(shape),))
        if not fits or prod(X.shape[1:]) != prod(shape):
            expected = first if spatial and self.channels_first else shape
            raise ValueError(f"the network takes samples of shape {expected}; got {X.shape[1:]}")
        return X.reshape(-1, *shape)
