"""A network description as a differentiable function.

Layers run one after another, each for the whole sample, so that a projection is one large matrix
product and only the neurons' own dynamics are sequential.
"""

from dataclasses import dataclass
from math import prod
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from spikewright.learning.jax_neuron import NeuronStep, State
from spikewright.learning.products import WIDE, wide_product
from spikewright.models import STIMULUS, Convolution, Network, Pooling, Projection, Sparse
from spikewright.models.connectivity import Connectivity, Shape

type Numbers = dict[str, Any]
"""All that a `Graph` computes with: ``layers`` by name, ``projections`` in order, and ``dt``."""


@dataclass(frozen=True)
class Link:
    number: int
    source: str
    target: str
    kind: str
    window: Connectivity | None
    shapes: tuple[Shape, Shape]
    delay: int
    noisy: bool

    def carry(self, spikes: jax.Array, weights: jax.Array, numbers: dict[str, Any]) -> jax.Array:
        """Map spikes of shape (rows, sources) to input of shape (rows, targets)."""
        source, target = self.shapes
        if self.kind == "one_to_one":
            return spikes * weights
        if self.kind == "permutation":
            by_target = numbers["by_target"]
            return spikes[:, numbers["pre"][by_target]] * weights[by_target]
        if self.kind == "sparse":
            matrix = jnp.zeros((prod(source), prod(target)))
            weights = matrix.at[numbers["pre"], numbers["post"]].add(weights)
        if self.window is None:
            return wide_product(spikes, weights) if weights.size >= WIDE else spikes @ weights
        images = spikes.reshape(-1, *source)
        if isinstance(self.window, Convolution):
            stride, padding = self.window.stride, self.window.padding
            layout = ("NHWC", "HWIO", "NHWC")
            maps = jax.lax.conv_general_dilated(
                images, weights, (stride,) * 2, [(padding,) * 2] * 2, dimension_numbers=layout
            )
        else:
            assert isinstance(self.window, Pooling)
            size = self.window.size
            cropped = images[:, : target[0] * size, : target[1] * size]
            maps = (
                cropped.reshape(-1, target[0], size, target[1], size, target[2]).sum((2, 4))
                * weights
            )
        return maps.reshape(len(spikes), -1)

    def deliver(self, spikes: jax.Array, numbers: Numbers, key: jax.Array) -> jax.Array:
        """Like `carry`, with the gain, and with unreliable synapses as their mean and variance."""
        own = numbers["projections"][self.number]
        if own["weights"].size >= WIDE:  # scaling them would take a pass each way
            drive = self.carry(spikes, own["weights"], own) * (own["gain"] * own["mean"])
        else:
            drive = self.carry(spikes, own["weights"] * own["gain"] * own["mean"], own)
        if self.noisy:
            variance = self.carry(jax.lax.stop_gradient(spikes), own["weights"] ** 2, own)
            spread = own["gain"] * jnp.sqrt(variance * own["variance"] + 1e-6)
            drive += spread * jax.random.normal(key, drive.shape)
        return drive


@dataclass(frozen=True)
class Graph:
    """A network's structure. It holds no numbers, so that JAX can cache what it compiles."""

    layers: tuple[tuple[str, int, NeuronStep], ...]
    links: tuple[Link, ...]
    input_steps: int
    channels: int
    steps: int

    @classmethod
    def derive(cls, network: Network, steps: int, width: float = 1.0) -> Self:
        """Translate a network, for samples of that many steps and surrogates of that width."""
        order = [STIMULUS, *(layer.name for layer in network.layers)]
        links = []
        for number, each in enumerate(network.projections):
            if order.index(each.source) + bool(each.delay) > order.index(each.target):
                raise ValueError(
                    f"gradients cannot follow {each.label}: the only loops that they can follow "
                    "are those of a layer onto itself, without delay"
                )
            window = each.connectivity if each.connectivity.shared else None
            shapes = network.shape(each.source), network.shape(each.target)
            ends, noisy = (each.source, each.target), each.synapse is not None
            kind = "permutation" if _permutes(each, network) else each.connectivity.kind
            links.append(Link(number, *ends, kind, window, shapes, each.delay, noisy))
        layers = tuple(
            (each.name, each.size, NeuronStep.derive(each.neuron, width)) for each in network.layers
        )
        return cls(layers, tuple(links), steps, prod(network.input_shape), steps + network.latency)

    def simulate(self, numbers: Numbers, packed: jax.Array, key: jax.Array) -> dict[str, jax.Array]:
        """Return each layer's spikes, (steps, samples, neurons), for bit-packed samples.

        Where a projection's numbers hold ``arriving``, that is taken for what it delivers.
        """
        bits = jnp.unpackbits(
            packed, axis=1, count=self.input_steps * self.channels, bitorder="little"
        )
        stimulus = bits.reshape(len(packed), self.input_steps, self.channels).swapaxes(0, 1)
        silence = [(0, self.steps - self.input_steps), (0, 0), (0, 0)]
        spikes = {STIMULUS: jnp.pad(stimulus, silence).astype(float)}
        for name, size, neuron in self.layers:
            spikes[name] = self._run_layer(name, size, neuron, spikes, numbers, key)
        return spikes

    def _run_layer(
        self,
        name: str,
        size: int,
        neuron: NeuronStep,
        spikes: dict[str, jax.Array],
        numbers: Numbers,
        key: jax.Array,
    ) -> jax.Array:
        shape = (spikes[STIMULUS].shape[1], size)
        incoming = [link for link in self.links if link.target == name]
        drive = jnp.zeros((self.steps, *shape))
        for link in incoming:
            if "arriving" in (own := numbers["projections"][link.number]):
                drive += own["arriving"]
            elif link.source != name:
                sent = spikes[link.source][: self.steps - 1 - link.delay]
                rows = sent.reshape(-1, sent.shape[2])
                arrived = link.deliver(rows, numbers, jax.random.fold_in(key, link.number))
                drive += jnp.pad(arrived.reshape(-1, *shape), [(1 + link.delay, 0), (0, 0), (0, 0)])
        constants = {
            **numbers["layers"][name],
            "dt": numbers["dt"],
            "i": jnp.arange(size),
            "N": size,
        }

        def advance(carried: tuple[State, jax.Array], now: tuple[jax.Array, jax.Array]) -> tuple:
            (state, last), (step, arriving) = carried, now
            for link in incoming:
                if link.source == name:
                    own_key = jax.random.fold_in(jax.random.fold_in(key, link.number), step)
                    arriving += link.deliver(last, numbers, own_key)
            state, fired = neuron.step(state, arriving, {**constants, "t": step * numbers["dt"]})
            return (state, fired), fired

        start = (neuron.start(constants, shape), jnp.zeros(shape))
        # Recomputing a step is quicker than storing and fetching all its intermediate values.
        return jax.lax.scan(
            jax.checkpoint(advance, prevent_cse=False), start, (jnp.arange(self.steps), drive)
        )[1]


def numbers_of(network: Network) -> Numbers:
    """Collect the numbers that go with a network's `Graph`."""
    layers = {
        layer.name: {"threshold_shift": np.zeros(layer.size)}
        | NeuronStep.constants(layer.neuron)
        | layer.values
        for layer in network.layers
    }
    projections = [_projection_numbers(each, network) for each in network.projections]
    return jax.tree.map(
        jnp.asarray, {"layers": layers, "projections": projections, "dt": float(network.dt)}
    )


def _projection_numbers(projection: Projection, network: Network) -> dict[str, Any]:
    unit = float(network.layer(projection.target).neuron.unit_weight)
    numbers = {"weights": projection.weights, "gain": projection.gain * unit, "mean": 1.0}
    if projection.synapse is not None:
        transmission = projection.synapse.define()
        numbers |= {"mean": transmission.mean, "variance": transmission.variance}
    if isinstance(projection.connectivity, Sparse):
        numbers |= {"pre": projection.connectivity.pre, "post": projection.connectivity.post}
        if _permutes(projection, network):
            numbers["by_target"] = np.argsort(projection.connectivity.post)
    return numbers


def _permutes(projection: Projection, network: Network) -> bool:
    """Whether listed synapses reach each target once, so that they need no matrix."""
    listed, targets = projection.connectivity, network.layer(projection.target).size
    return isinstance(listed, Sparse) and np.array_equal(np.sort(listed.post), np.arange(targets))
