"""The loss and the optimiser of `Backprop`."""

import copy
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from spikewright.encoders import SpikeTrains
from spikewright.learning.jax_network import Graph, Numbers, numbers_of
from spikewright.models import Network
from spikewright.models.neuron import with_unit

_ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())
_CONFIDENCE = 8.0
"""The logit of a population that fires at the goal rate."""
_THRESHOLD_RATE = 0.1
"""The learning rate of thresholds, relative to that of weights and of a layer's parameters."""
_BOUND = 2.0
"""A parameter stays within exp(_BOUND) of its start, so that a stable model stays stable."""


class Descent:
    """Adam on the plastic weights, and on the thresholds and parameters of their targets."""

    def __init__(
        self, network: Network, steps: int, goal: float, learn_neurons: bool, seed: int
    ) -> None:
        self._network, self._graph = network, Graph.derive(network, steps)
        last = network.layers[-1]
        members = np.eye(last.populations)[last.population]
        self._fixed: dict[str, Any] = {
            "numbers": numbers_of(network),
            "pooling": jnp.asarray(members / members.sum(axis=0) / (goal * steps)),
            "key": jax.random.key(seed),
        }
        plastic = {n: each for n, each in enumerate(network.projections) if each.plastic}
        trained = [network.layer(each.target) for each in plastic.values()] if learn_neurons else []
        self.free: dict[str, Any] = {
            "weights": {n: jnp.asarray(each.weights, float) for n, each in plastic.items()},
            "layers": {
                layer.name: {"threshold_shift": jnp.zeros(layer.size)}
                | {name: jnp.zeros((), float) for name in layer.neuron.learnable}
                for layer in trained
            },
        }
        self._fixed["scales"] = {
            "weights": {
                n: jnp.sqrt(jnp.mean(w**2)) + 1e-3 for n, w in self.free["weights"].items()
            },
            "layers": jax.tree.map(
                lambda x: jnp.asarray(_THRESHOLD_RATE if x.ndim else 1.0, float),
                self.free["layers"],
            ),
        }
        self._moments, self._updates = _ADAM.init(self.free), 0

    def step(self, spikes: SpikeTrains, labels: np.ndarray, rate: float) -> jax.Array:
        """Learn from one batch, and return its loss without waiting for it."""
        self._updates += 1
        self.free, self._moments, loss = _step(
            self._graph,
            self.free,
            self._moments,
            self._fixed,
            spikes.packed,
            labels,
            rate,
            self._updates,
        )
        return loss

    def assess(self, spikes: SpikeTrains, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each sample's loss, and whether its class's population fired most."""
        losses, rates = _assess(self._graph, self.free, self._fixed, spikes.packed, labels, 0)
        return np.asarray(losses), np.argmax(np.asarray(rates), axis=1) == labels

    def write(self, free: dict[str, Any]) -> None:
        """Put a value of `free` into the network description."""
        numbers = _combine(free, self._fixed["numbers"])
        for number, weights in free["weights"].items():
            self._network.projections[number].weights = np.array(weights)
        for name, learned in free["layers"].items():
            layer = self._network.layer(name)
            layer.neuron = copy.copy(layer.neuron)
            for parameter in learned:
                value = np.array(numbers["layers"][name][parameter], float)
                if value.ndim:
                    layer.values[parameter] = value
                else:
                    unit = getattr(layer.neuron.constants[parameter], "dim", None)
                    new = float(value) if unit is None else with_unit(float(value), unit)
                    layer.neuron.parameters = layer.neuron.constants | {parameter: new}


def _combine(free: dict[str, Any], numbers: Numbers) -> Numbers:
    """Apply what is being learned. A parameter changes by a factor, so it keeps its sign."""
    layers = {name: dict(own) for name, own in numbers["layers"].items()}
    for name, learned in free["layers"].items():
        for parameter, change in learned.items():
            start = layers[name][parameter]
            if parameter == "threshold_shift":
                layers[name][parameter] = (1 + start) * jnp.exp(change) - 1
            else:
                bounded = _BOUND * jnp.tanh(change / _BOUND)
                layers[name][parameter] = jnp.where(
                    start == 0, 0.1 * bounded, start * jnp.exp(bounded)
                )
    projections = [
        own | {"weights": free["weights"].get(number, own["weights"])}
        for number, own in enumerate(numbers["projections"])
    ]
    return numbers | {"layers": layers, "projections": projections}


def _losses(
    graph: Graph, free: dict, fixed: dict, packed: jax.Array, labels: jax.Array, update: Any
) -> tuple[jax.Array, jax.Array]:
    key = jax.random.fold_in(fixed["key"], update)
    spikes = graph.simulate(_combine(free, fixed["numbers"]), packed, key)
    rates = spikes[graph.layers[-1][0]].sum(axis=0) @ fixed["pooling"]  # 1 at the goal
    wanted = jax.nn.one_hot(labels, rates.shape[1])
    # LZC falls again at high rates, so the right order of the populations is not enough.
    excess = jnp.sum(jax.nn.relu(rates - 1.5 * wanted) ** 2, axis=1)
    return optax.softmax_cross_entropy(_CONFIDENCE * rates, wanted) + excess, rates


_assess = jax.jit(_losses, static_argnums=0)


@functools.partial(jax.jit, static_argnums=0, compiler_options={"xla_cpu_prefer_vector_width": 512})
def _step(
    graph: Graph,
    free: dict,
    moments: Any,
    fixed: dict,
    packed: jax.Array,
    labels: jax.Array,
    rate: Any,
    update: Any,
) -> tuple[dict, Any, jax.Array]:
    loss, gradient = jax.value_and_grad(
        lambda f: _losses(graph, f, fixed, packed, labels, update)[0].mean()
    )(free)
    direction, moments = _ADAM.update(gradient, moments)
    loss = jnp.where(jnp.isfinite(optax.tree.norm(gradient)), loss, jnp.nan)
    return (
        jax.tree.map(lambda x, d, s: x - rate * s * d, free, direction, fixed["scales"]),
        moments,
        loss,
    )
