"""An `ANN` as a differentiable function."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from spikewright.learning.jax_network import Link
from spikewright.models import Convolution, Sparse
from spikewright.models.ann import ANN, MaxPool, Weighted
from spikewright.models.connectivity import Shape

type Numbers = list[dict[str, Any]]
"""For each layer its ``weights`` and ``bias``; with a ``ceiling``, it is clipped and rounded."""

_ACTIVATIONS = {"relu": jax.nn.relu, "tanh": jnp.tanh, "linear": lambda x: x}
_BATCH = 128


@dataclass(frozen=True)
class _Step:
    source: Shape
    shape: Shape
    operation: Link | Convolution
    """A weighted layer's link, or the window of max pooling."""
    activation: str = "linear"
    dropout: float = 0.0


@dataclass(frozen=True)
class Chain:
    """An ANN's structure. It holds no numbers, so that JAX can cache what it compiles."""

    steps: tuple[_Step, ...]

    @classmethod
    def derive(cls, ann: ANN) -> Self:
        """Translate an ANN."""
        steps = []
        for number, (source, layer) in enumerate(zip(ann.sources, ann.layers, strict=True)):
            if isinstance(layer, MaxPool):
                steps.append(_Step(source, layer.shape, layer.window))
                continue
            kind, window = layer.connectivity.kind, layer.connectivity
            link = Link(
                number,
                "",
                "",
                kind,
                window if window.shared else None,
                (source, layer.shape),
                0,
                False,
            )
            steps.append(_Step(source, layer.shape, link, layer.activation, layer.dropout))
        return cls(tuple(steps))

    def outputs(
        self, numbers: Numbers, x: jax.Array, key: jax.Array | None = None, levels: Any = 2**20
    ) -> Iterator[jax.Array]:
        """Yield each layer's output. A `key` turns dropout on.

        A layer with a ceiling is rounded to `levels` steps below it, as a spike count would be.
        """
        for number, (step, own) in enumerate(zip(self.steps, numbers, strict=True)):
            if isinstance(window := step.operation, Link):
                x = window.carry(x.reshape(len(x), -1), own["weights"], own)
                x = _ACTIVATIONS[step.activation](x.reshape(-1, *step.shape) + own.get("bias", 0))
            else:
                sides, strides = ((1, n, n, 1) for n in (window.size, window.stride))
                padding = [(0, 0), *[(window.padding,) * 2] * 2, (0, 0)]
                x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, sides, strides, padding)
            if "ceiling" in own:
                x, unit = jnp.minimum(x, own["ceiling"]), own["ceiling"] / levels
                x += jax.lax.stop_gradient(jnp.round(x / unit) * unit - x)
            if key is not None and step.dropout:
                kept = jax.random.bernoulli(
                    jax.random.fold_in(key, number), 1 - step.dropout, x.shape
                )
                x = x * kept / (1 - step.dropout)
            yield x


def numbers_of(ann: ANN) -> Numbers:
    """Collect the numbers that go with an ANN's `Chain`."""
    return [_numbers(layer) if isinstance(layer, Weighted) else {} for layer in ann.layers]


def activations(
    ann: ANN, X: Any, ceilings: dict[int, np.ndarray] | None = None
) -> list[np.ndarray]:
    """Return every layer's output for a few samples, clipped at the `ceilings` by position."""
    return [np.concatenate(each) for each in zip(*_batches(ann, X, 0, ceilings or {}), strict=True)]


def ann_scores(ann: ANN, X: Any) -> np.ndarray:
    """Return the last layer's output, of shape (samples, classes)."""
    return np.concatenate([each.reshape(len(each), -1) for (each,) in _batches(ann, X, -1, {})])


def _batches(
    ann: ANN, X: Any, first: int, ceilings: dict[int, np.ndarray]
) -> Iterator[list[np.ndarray]]:
    chain, numbers = Chain.derive(ann), numbers_of(ann)
    for position, ceiling in ceilings.items():
        numbers[position]["ceiling"] = ceiling
    for start in range(0, len(X), _BATCH):
        x = ann.inputs(X[start : start + _BATCH])
        full = np.resize(x, (_BATCH, *x.shape[1:]))  # one shape, so one compilation
        yield [np.asarray(each)[: len(x)] for each in _outputs(chain, numbers, full, first)]


@functools.partial(jax.jit, static_argnums=(0, 3))
def _outputs(chain: Chain, numbers: Numbers, x: jax.Array, first: int) -> list[jax.Array]:
    return list(chain.outputs(numbers, x))[first:]


def _numbers(layer: Weighted) -> dict[str, Any]:
    numbers = {"weights": layer.weights} | ({} if layer.bias is None else {"bias": layer.bias})
    if isinstance(layer.connectivity, Sparse):
        numbers |= {"pre": layer.connectivity.pre, "post": layer.connectivity.post}
    return {name: jnp.asarray(value) for name, value in numbers.items()}
