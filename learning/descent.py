"""The loss and the optimiser of `Backprop`."""

import copy
import functools
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from spikewright.encoders import SpikeTrains
from spikewright.learning.event_layer import EventLayer, Pull
from spikewright.learning.heap import keep_freed_memory
from spikewright.learning.jax_network import Graph, Numbers, numbers_of
from spikewright.learning.products import WIDE
from spikewright.models import Network
from spikewright.models.neuron import with_unit

ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())
_CONFIDENCE = 8.0
"""The logit of a population that fires at the goal rate."""
_THRESHOLD_RATE = 0.1
"""The learning rate of thresholds, relative to that of weights and of a layer's parameters."""
_BOUND = 2.0
"""A parameter stays within exp(_BOUND) of its start, so that a stable model stays stable."""
compile_wide = functools.partial(jax.jit, compiler_options={"xla_cpu_prefer_vector_width": 512})


@dataclass(frozen=True)
class Recipe:
    """The settings of `Backprop` that shape the loss and the update."""

    weight_decay: float = 0.0
    smoothing: float = 0.0
    penalty: float = 1.0
    relative: bool = True
    width: float = 1.0


class Descent:
    """Adam on the plastic weights, and on the thresholds and parameters of their targets."""

    def __init__(
        self,
        network: Network,
        steps: int,
        goal: float,
        learn_neurons: bool,
        seed: int,
        recipe: Recipe | None = None,
    ) -> None:
        self._network, self._recipe = network, recipe or Recipe()
        self._graph = Graph.derive(network, steps, self._recipe.width)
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
            "weights": {n: jnp.array(each.weights, float) for n, each in plastic.items()},
            "layers": {
                layer.name: {"threshold_shift": jnp.zeros(layer.size)}
                | {name: jnp.zeros((), float) for name in layer.neuron.learnable}
                for layer in trained
            },
        }
        self._fixed["scales"] = {
            "weights": {
                n: jnp.sqrt(jnp.mean(w**2)) + 1e-3 if self._recipe.relative else 1.0
                for n, w in self.free["weights"].items()
            },
            "layers": jax.tree.map(
                lambda x: jnp.asarray(_THRESHOLD_RATE if x.ndim else 1.0, float),
                self.free["layers"],
            ),
        }
        if any(each.weights.size >= WIDE for each in plastic.values()):
            keep_freed_memory(self)
        self._moments, self._updates = ADAM.init(self.free), 0
        self.events = None if learn_neurons else EventLayer.find(network, self._graph)
        """The layer that runs event by event, outside JAX, if there is one."""

    def step(self, spikes: SpikeTrains, labels: np.ndarray, rate: float) -> jax.Array:
        """Learn from one batch, and return its loss without waiting for it."""
        self._updates += 1
        batch = (spikes.packed, labels, self._updates)
        if self.events is None:
            loss, gradient = _gradient(self._graph, self._recipe, self.free, self._fixed, batch)
        else:
            free, pull = self._past_events(self.events, spikes, self._updates)
            loss, gradient = _gradient(self.events.behind, self._recipe, free, self._fixed, batch)
            gradient["weights"] |= pull(gradient.pop("arriving"))
        self.free, self._moments, loss = _update_in_place(
            self._recipe, self.free, self._moments, self._fixed["scales"], loss, gradient, rate
        )
        return loss

    def assess(self, spikes: SpikeTrains, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each sample's loss, and whether its class's population fired most."""
        graph, free = self._graph, self.free
        if self.events is not None:
            graph, (free, _) = self.events.behind, self._past_events(self.events, spikes, 0)
        losses, rates = _assess(graph, self._recipe, free, self._fixed, (spikes.packed, labels, 0))
        return np.asarray(losses), np.argmax(np.asarray(rates), axis=1) == labels

    def snapshot(self) -> dict[str, Any]:
        """Return a value of `free` that later steps leave alone."""
        return jax.tree.map(jnp.copy, self.free)

    def _past_events(
        self, events: EventLayer, spikes: SpikeTrains, update: int
    ) -> tuple[dict[str, Any], Pull]:
        """Run the event layer. Return `free` with what it delivers in place of its weights."""
        fired = _fired(events.before, events.source, self._fixed, spikes.packed, update)
        others = dict(self.free["weights"])
        arriving, pull = events.run(fired, *(others.pop(n) for n in events.projections))
        return self.free | {"weights": others, "arriving": arriving}, pull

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
    for number, arriving in free.get("arriving", {}).items():
        projections[number]["arriving"] = arriving.swapaxes(0, 1)
    return numbers | {"layers": layers, "projections": projections}


def _losses(
    graph: Graph, recipe: Recipe, free: dict, fixed: dict, batch: tuple
) -> tuple[jax.Array, jax.Array]:
    packed, labels, update = batch
    key = jax.random.fold_in(fixed["key"], update)
    spikes = graph.simulate(_combine(free, fixed["numbers"]), packed, key)
    rates = spikes[graph.layers[-1][0]].sum(axis=0) @ fixed["pooling"]  # 1 at the goal
    wanted = jax.nn.one_hot(labels, rates.shape[1])
    # LZC falls again at high rates, so the right order of the populations is not enough.
    excess = recipe.penalty * jnp.sum(jax.nn.relu(rates - 1.5 * wanted) ** 2, axis=1)
    if recipe.smoothing:
        wanted = optax.smooth_labels(wanted, recipe.smoothing)
    return optax.softmax_cross_entropy(_CONFIDENCE * rates, wanted) + excess, rates


_assess = jax.jit(_losses, static_argnums=(0, 1))


def _differentiate(
    graph: Graph, recipe: Recipe, free: dict, fixed: dict, batch: tuple
) -> tuple[jax.Array, dict]:
    return jax.value_and_grad(lambda f: _losses(graph, recipe, f, fixed, batch)[0].mean())(free)


def _update(
    recipe: Recipe,
    free: dict,
    moments: Any,
    scales: dict,
    loss: jax.Array,
    gradient: dict,
    rate: Any,
) -> tuple[dict, Any, jax.Array]:
    direction, moments = ADAM.update(gradient, moments)
    loss = jnp.where(jnp.isfinite(optax.tree.norm(gradient)), loss, jnp.nan)
    if recipe.weight_decay:
        kept = 1 - rate * recipe.weight_decay
        free = free | {"weights": optax.tree.scale(kept, free["weights"])}
    return jax.tree.map(lambda x, d, s: x - rate * s * d, free, direction, scales), moments, loss


# Two programs, since an event layer may run between them.
_gradient = compile_wide(_differentiate, static_argnums=(0, 1))
_update_in_place = compile_wide(_update, static_argnums=0, donate_argnums=(1, 2))


@functools.partial(compile_wide, static_argnums=(0, 1))
def _fired(graph: Graph, name: str, fixed: dict, packed: jax.Array, update: Any) -> jax.Array:
    key = jax.random.fold_in(fixed["key"], update)
    return graph.simulate(fixed["numbers"], packed, key)[name] > 0
