"""A convolutional layer that is computed only where and when spikes reach it.

Until input arrives, a neuron at rest sends nothing, and no weight has a gradient through it. So
leaving it out changes no result. The same holds for the weights behind a neuron that does not fire.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import jax
import numpy as np

from spikewright.learning import event_loops
from spikewright.learning.elementwise import compile_loop
from spikewright.learning.jax_network import Graph
from spikewright.learning.jax_neuron import NeuronStep
from spikewright.models import Convolution, Dense, Network

type Arrays = dict[int, Any]
"""An array for each of some projections, by their position."""
type Pull = Callable[[Arrays], Arrays]
"""Maps the gradient by what a layer delivers to the gradient by its weights."""

_PASSAGE = 2  # the steps from a source's spike, through the layer, to the input of its target
_ALIGNMENT = 64  # at which JAX uses an array where it lies


class EventLayer:
    """A layer between a plastic convolution and a plastic dense projection, with its gradient."""

    def __init__(self, network: Network, graph: Graph, into: int, out: int) -> None:
        self.projections = (into, out)
        entering, leaving = (network.projections[n] for n in self.projections)
        layer, window = network.layer(entering.target), entering.connectivity
        assert isinstance(window, Convolution)
        position = [name for name, *_ in graph.layers].index(layer.name)
        self.source = entering.source
        self.before = dataclasses.replace(graph, layers=graph.layers[:position])
        """The layers up to the source, none of which learns."""
        self.behind = dataclasses.replace(
            graph, layers=self.before.layers + graph.layers[position + 1 :]
        )
        """The network without this layer."""
        self._image, self._width = network.shape(self.source), layer.shape[2]
        geometry = (window.size, window.stride, window.padding, self._image[2], layer.shape[1])
        self._window = event_loops.Window(*map(int, geometry))
        self._gains = [
            np.float32(each.gain * float(network.layer(each.target).neuron.unit_weight))
            for each in (entering, leaving)
        ]
        constants = NeuronStep.constants(layer.neuron) | {"dt": float(network.dt)}
        self._rest, self._advance, self._retreat = _compile_neuron(
            graph.layers[position][2], constants | {"threshold_shift": 0.0}
        )
        memory = np.empty(leaving.weights.size + _ALIGNMENT, np.float32)
        start = -memory.ctypes.data % _ALIGNMENT // memory.itemsize
        self._by_weights = memory[start:][: leaving.weights.size].reshape(leaving.weights.shape)

    @classmethod
    def find(cls, network: Network, graph: Graph) -> Self | None:
        """Return the first layer that learns, if it can be run event by event."""
        if jax.default_backend() != "cpu":  # a GPU is faster at dense products
            return None
        links = network.projections
        learning = {each.target for each in links if each.plastic}
        layer = next(each for each in network.layers if each.name in learning)
        into = [n for n, each in enumerate(links) if each.target == layer.name]
        out = [n for n, each in enumerate(links) if each.source == layer.name]
        if len(into) != 1 or len(out) != 1 or layer.values or jax.config.read("jax_enable_x64"):
            return None
        for each, kind in ((links[into[0]], Convolution), (links[out[0]], Dense)):
            if not (isinstance(each.connectivity, kind) and each.plastic):
                return None
            if each.delay or each.synapse is not None:
                return None
        try:
            return cls(network, graph, into[0], out[0])
        except NotImplementedError:
            return None

    def run(self, fired: Any, kernels: Any, weights: Any) -> tuple[Arrays, Pull]:
        """From the source's spikes, (steps, samples, neurons), compute what the layer delivers.

        That is of shape (samples, steps, targets). The gradient by `weights` that the second
        result gives is overwritten by the next.
        """
        (into, out), (inner_gain, outer_gain) = self.projections, self._gains
        steps, samples, _ = fired.shape
        rows, columns, channels = self._image
        events = event_loops.sort_events(
            np.flatnonzero(np.asarray(fired)), (steps, samples, rows, columns * channels), channels
        )
        taps = inner_gain * np.asarray(kernels).reshape(-1, self._width)
        by_place = (-1, self._width, weights.shape[1])
        layer = (events, self._window, taps, self._rest, self._advance)

        def view() -> np.ndarray:  # a lasting one would bar JAX from updating the weights in place
            return np.asarray(weights).reshape(by_place)

        def pull(gradient: Arrays) -> Arrays:
            by_sums = np.asarray(gradient[out])[:, _PASSAGE:]
            heeded = np.flatnonzero(by_sums.any(axis=(0, 2))).max(initial=0) + 1
            by_taps = event_loops.backward(
                *layer,
                self._retreat,
                view(),
                outer_gain * by_sums[:, :heeded],
                self._by_weights.reshape(by_place),
            )
            return {into: inner_gain * by_taps.reshape(kernels.shape), out: self._by_weights}

        sums = event_loops.forward(*layer, view(), steps - _PASSAGE)
        return {out: np.pad(outer_gain * sums, [(0, 0), (_PASSAGE, 0), (0, 0)])}, pull


def _compile_neuron(neuron: NeuronStep, constants: dict[str, float]) -> tuple[np.ndarray, Any, Any]:
    """Return the state at rest, and loops for a step and for its derivative."""

    def advance(drive: Any, *state: Any) -> tuple:
        after, fired = neuron.step(dict(zip(rest, state, strict=True)), drive, constants)
        return fired, *(after[name] for name in rest)

    def retreat(*numbers: Any) -> tuple:
        half = len(numbers) // 2
        return jax.vjp(advance, *numbers[:half])[1](numbers[half:])

    try:
        rest = neuron.start(constants, ())
        fired, *idle = advance(0.0, *rest.values())
    except ValueError as error:  # `constants` lacks t, i and N
        raise NotImplementedError("the neurons differ by place or by time") from error
    if fired or idle != list(rest.values()):
        raise NotImplementedError("the neurons do not rest without input")
    variables = range(len(rest))
    now = ["drive[now + j]", *(f"states[{n}, now + j]" for n in variables)]
    later = ["fired[now + j]", *(f"states[{n}, later + j]" for n in variables)]
    owed = ["credit[now + j]", *(f"owed[{n}, j]" for n in variables)]
    return (
        np.array(list(rest.values()), np.float32),
        compile_loop(
            advance, event_loops.ADVANCE, "states, drive, fired, now, later, count", now, later
        ),
        compile_loop(
            retreat,
            event_loops.RETREAT,
            "states, drive, owed, credit, now, count",
            now + owed,
            owed,
        ),
    )
