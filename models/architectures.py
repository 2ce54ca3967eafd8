"""Recipes that turn a task into an untrained network."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from numbers import Integral
from typing import Any, Literal

import numpy as np
from brian2 import Quantity
from sklearn.base import BaseEstimator

from spikewright.models import initial_weights
from spikewright.models.checks import check_count, check_number
from spikewright.models.connectivity import (
    Connectivity,
    Convolution,
    Dense,
    OneToOne,
    Pooling,
    Shape,
    Sparse,
)
from spikewright.models.hybrid import NeuronChoice, neuron_for_each
from spikewright.models.memory import check_memory
from spikewright.models.network import MAX_WEIGHTS, STIMULUS, Layer, Network, Projection

UNTAUGHT_POPULATIONS = 32
_DRAWING, _NEURON_BYTES = 12, 128  # bytes: while a weight is drawn; a neuron's variables
_RELAY_GAIN = 1.05  # a little above the gain at which one spike reaches the threshold


@dataclass(frozen=True)
class Brief:
    """What an architecture is asked for."""

    input_shape: Shape
    dt: Quantity
    neuron: NeuronChoice
    sizes: tuple[int, ...]
    """The sizes of the layers behind the input layer; the last is the output's."""
    classes: int
    supervised: bool
    trains: Literal["all", "last"] | None
    rate: float | Literal["auto"] | None
    rng: np.random.Generator
    steps: int = 16
    """The length of a sample, or of a segment."""
    continuous: bool = False
    """Whether the input follows a continuous signal."""
    weight_bytes: float = 4
    """The memory that simulating and training take for each weight."""


def layer_sizes(size: Any) -> tuple[int, ...]:
    """Read a classifier's `size`: one number for a hidden and an output layer, or one for each."""
    sizes = (size, size) if isinstance(size, Integral) else size
    if not (
        isinstance(sizes, Sequence)
        and sizes
        and all(isinstance(n, Integral) and int(n) > 0 for n in sizes)
    ):
        raise ValueError(f"size must be a positive whole number, or a tuple of them; got {size!r}")
    return tuple(int(n) for n in sizes)


class Architecture(BaseEstimator):
    """The base of all architectures. Each begins with an input layer that relays the stimulus."""

    def build(self, brief: Brief) -> Network:
        """Return the untrained, uncalibrated network."""
        raise NotImplementedError


class Feedforward(Architecture):
    """Input, hidden and output layers, joined all to all: the network of the LZC paper.

    Weights start local, because with uniform weights a wide layer fires all at once or not at all.

    Parameters
    ----------
    field : int, optional
        The width of a neuron's initial receptive field: by default 3 channels, and in images 5
        pixels, or 9 under a supervised rule.
    mean : float, optional
        Under a supervised rule, the mean of a field's weights, whose spread is 1. By default 0 in
        images, so that neurons answer to contrast, and 1 otherwise, so that they follow the rate.
    inhibition : float
        The weight with which each output neuron inhibits all others.
    """

    def __init__(
        self, field: int | None = None, mean: float | None = None, inhibition: float = 0.0
    ) -> None:
        self.field = field
        self.mean = mean
        self.inhibition = inhibition

    def build(self, brief: Brief) -> Network:
        if self.field is not None:
            check_count(self, "field")
        if self.mean is not None:
            check_number(self, "mean")
        network = start(brief, dense_shapes(brief))
        for source, target in pairwise(network.layers):
            last = target.name == "output"
            if last and brief.supervised:
                weights = brief.rng.standard_normal((source.size, target.size), np.float32)
            else:
                weights = initial_weights.local_fields(
                    source.shape, target.size, brief.rng, brief.supervised, self.field, self.mean
                )
            join(network, brief, source, target, Dense(), weights, last)
        _inhibit(self, network, network.layers[-1])
        return network


class Competitive(Architecture):
    """One layer whose neurons inhibit each other and so learn different prototypes.

    This is the network of Diehl and Cook (2015), with direct inhibition in place of interneurons.

    Parameters
    ----------
    inhibition : float
        The weight with which each neuron inhibits all others.
    """

    def __init__(self, inhibition: float = 1.0) -> None:
        self.inhibition = inhibition

    def build(self, brief: Brief) -> Network:
        network = start(brief, {"output": brief.sizes[-1:]})
        source, target = network.layers
        weights = 0.3 * brief.rng.random((source.size, target.size), np.float32)
        join(network, brief, source, target, Dense(), weights, last=True)
        _inhibit(self, network, target)
        return network


class Convolutional(Architecture):
    """A convolutional layer with shared kernels, which is the one that learns, and pooling.

    It takes images, and ignores the classifier's `size`.

    Parameters
    ----------
    channels, kernel : int
        The number of kernels and their width.
    pool : int
        The width of the squares that the output layer sums.
    inhibition : float
        The weight with which the channels at one place inhibit each other.
    """

    def __init__(
        self, channels: int = 32, kernel: int = 5, pool: int = 3, inhibition: float = 0.0
    ) -> None:
        self.channels = channels
        self.kernel = kernel
        self.pool = pool
        self.inhibition = inhibition

    def build(self, brief: Brief) -> Network:
        for name in ("channels", "kernel", "pool"):
            check_count(self, name)
        if len(brief.input_shape) not in (2, 3):
            raise ValueError(f"Convolutional needs images; got channels {brief.input_shape}")
        image = (*brief.input_shape, 1)[:3]
        convolution, pooling = Convolution(int(self.kernel)), Pooling(int(self.pool))
        maps = convolution.output_shape(image, self.channels)
        network = start(brief, {"hidden": maps, "output": pooling.output_shape(maps)})
        first, hidden, _ = network.layers
        first.shape = image
        kernels = initial_weights.kernels(convolution.weight_shape(image, maps), brief.rng)
        join(network, brief, first, hidden, convolution, kernels, last=False)
        _inhibit(self, network, hidden)
        ones = np.ones(self.channels, np.float32)
        network.projections.append(Projection("hidden", "output", pooling, ones, _RELAY_GAIN))
        return network


class Reservoir(Architecture):
    """One layer with fixed, sparse, random recurrent synapses. Read it with the ridge readout.

    Parameters
    ----------
    connections : int
        The number of recurrent synapses that leave each neuron.
    strength : float
        The root of the summed squares of a neuron's recurrent weights, in unit weights.
    """

    def __init__(self, connections: int = 16, strength: float = 0.5) -> None:
        self.connections = connections
        self.strength = strength

    def build(self, brief: Brief) -> Network:
        check_count(self, "connections")
        check_number(self, "strength", 0)
        network = start(brief, {"output": brief.sizes[-1:]})
        source, pool = network.layers
        weights = initial_weights.local_fields(source.shape, pool.size, brief.rng, brief.supervised)
        join(network, brief, source, pool, Dense(), weights, last=True)
        _check_synapses("the reservoir's loops", pool.size * self.connections, 32)
        pre = np.repeat(np.arange(pool.size), self.connections)
        loops = Sparse(pre, brief.rng.integers(pool.size, size=pre.size))
        weights = brief.rng.standard_normal(pre.size, np.float32)
        gain = self.strength / self.connections**0.5
        network.projections.append(
            Projection("output", "output", loops, weights, gain, synapse=pool.neuron.synapse)
        )
        return network


def dense_shapes(brief: Brief) -> dict[str, Shape]:
    """Name a flat layer for each of the sizes asked for."""
    hidden = [f"hidden{n + 1}" for n in range(len(brief.sizes) - 1)]
    names = ["hidden"] if len(hidden) == 1 else hidden
    return dict(zip([*names, "output"], [(n,) for n in brief.sizes], strict=True))


def start(brief: Brief, shapes: dict[str, Shape], counts: Sequence[int] | None = None) -> Network:
    """Make the layers, and the reliable relay from the stimulus to the first.

    It first checks that they fit in memory, with these `counts` of weights onto each: by default
    those of all-to-all synapses onto the flat layers.
    """
    shapes = {"input": brief.input_shape, **shapes}
    if counts is None:
        counts = [prod(a) * prod(b) * (len(b) == 1) for a, b in pairwise(shapes.values())]
    _check_room(brief, [prod(shape) for shape in shapes.values()], counts)
    neurons = neuron_for_each(brief.neuron, list(shapes))
    layers = [Layer(*each, neuron) for each, neuron in zip(shapes.items(), neurons, strict=True)]
    untaught = max(1, min(UNTAUGHT_POPULATIONS, layers[-1].size // 4))
    layers[-1].populations = brief.classes if brief.supervised else untaught
    ones = np.ones(layers[0].size, np.float32)
    relay = Projection(
        STIMULUS, "input", OneToOne(), ones, _RELAY_GAIN, rate="source" if brief.rate else None
    )
    return Network(brief.input_shape, layers, [relay], brief.dt)


def _check_room(brief: Brief, sizes: Sequence[int], counts: Sequence[int]) -> None:
    for (source, target), count in zip(pairwise(sizes), counts, strict=True):
        if count > MAX_WEIGHTS:
            raise ValueError(
                f"layers of {source:,} and {target:,} neurons need more than "
                f"{MAX_WEIGHTS:,} weights"
            )
    held = max(sum(counts) * brief.weight_bytes, sum(counts) * 4 + max(counts) * _DRAWING)
    check_memory(
        f"layers of {', '.join(f'{n:,}' for n in sizes)} neurons",
        held + sum(sizes) * (_NEURON_BYTES + brief.steps),
        "use a smaller size",
    )


def join(
    network: Network,
    brief: Brief,
    source: Layer,
    target: Layer,
    connectivity: Connectivity,
    weights: np.ndarray,
    last: bool,
) -> None:
    """Add a projection that a rule may train."""
    columns = weights.reshape(-1, weights.shape[-1])
    network.projections.append(
        Projection(
            source.name,
            target.name,
            connectivity,
            weights,
            gain=float(1 / np.linalg.norm(columns, axis=0).mean()),
            synapse=target.neuron.synapse,
            plastic=brief.trains == "all" or (brief.trains == "last" and last),
            rate=brief.rate,
        )
    )


def _check_synapses(what: str, count: int, each: int) -> None:
    if count > MAX_WEIGHTS:
        raise ValueError(f"{what} would need more than {MAX_WEIGHTS:,} weights")
    check_memory(what, count * each, "use a smaller size")


def _inhibit(architecture: Any, network: Network, layer: Layer) -> None:
    """Let neurons inhibit the others of their layer or, in feature maps, of their place."""
    check_number(architecture, "inhibition", 0)
    if architecture.inhibition:
        _check_synapses("the inhibition", layer.shape[-1] ** 2, 12)
        weights = np.eye(layer.shape[-1], dtype=np.float32) - 1
        connectivity: Connectivity = Dense()
        if len(layer.shape) == 3:
            connectivity, weights = Convolution(1), weights[None, None]
        network.projections.append(
            Projection(layer.name, layer.name, connectivity, weights, architecture.inhibition)
        )
