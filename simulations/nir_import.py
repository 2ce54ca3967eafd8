"""Reading a graph of the Neuromorphic Intermediate Representation as a network."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import Quantity, ms, second

from spikewright.models import STIMULUS, Convolution, Dense, Layer, Network, Perceptron, Projection
from spikewright.simulations.nir_conventions import (
    SNNTORCH_STEP,
    channels_first_order,
    nir_package,
    seconds,
)
from spikewright.simulations.nir_nodes import NEURONS, euler_step, make_layer
from spikewright.simulations.nir_signals import Route, Signal

MAX_BYTES = 2**32
_MAX_ROUTES = 256  # into one node; they double at each fork that joins again


def import_nir(
    path: str | Path, step: Quantity | None = None, dt: Quantity | None = None
) -> Network:
    """Read a NIR file. Its neurons take Euler steps, and each layer adds one step of latency.

    What Spikewright cannot run is refused with a ValueError that names the node.

    Parameters
    ----------
    step : Quantity, optional
        The length of a step in the file's time. Files from `export_nir` state it, and snnTorch's
        are recognised; other files with time constants or delays need it.
    dt : Quantity, optional
        The length of the network's step, which must be the encoder's. By default that of the
        exported network, or else 1 ms. It changes no spike.
    """
    nir, path = nir_package(), Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    try:
        _check_size(path)
        graph = nir.read(path)
    except (OSError, KeyError, TypeError, ValueError, AssertionError, AttributeError) as error:
        raise ValueError(f"cannot read {path} as a NIR graph: {error}") from None
    notes = graph.metadata.get("spikewright", {})
    nodes, edges = _flattened(graph)
    file_step = notes.get("step", _snntorch_step(nodes)) if step is None else seconds("step", step)
    own_step = notes.get("dt", float(1 * ms)) if dt is None else seconds("dt", dt)
    try:
        if len(graph.inputs) != 1 or len(graph.outputs) != 1:
            raise ValueError("a network has one input and one output")
        (entry,) = graph.inputs
        reader = _Reader(nodes, edges, file_step, float(own_step), entry, notes)
        network = reader.read(*graph.outputs)
        network.layers[-1].populations = int(notes.get("populations", network.layers[-1].size))
        network.hold = int(notes.get("hold", 0))
        network.check()
    except ValueError as error:
        raise ValueError(f"cannot import {path}: {error}") from None
    return network


def _check_size(path: Path) -> None:
    import h5py

    sizes: list[int] = []
    with h5py.File(path) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    if sum(sizes) > MAX_BYTES:
        raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")


def _kind(node: Any) -> str:
    return type(node).__name__


def _flattened(graph: Any, prefix: str = "") -> tuple[dict[str, Any], list[tuple[str, str]]]:
    """Return nodes and edges, with those of subgraphs in their places."""
    nodes, edges, entries, exits = {}, [], {}, {}
    for name, node in graph.nodes.items():
        entries[name] = exits[name] = [prefix + name]
        if _kind(node) != "NIRGraph":
            nodes[prefix + name] = node
            continue
        inside = f"{prefix}{name}."
        inner_nodes, inner_edges = _flattened(node, inside)
        nodes |= inner_nodes
        edges += inner_edges
        entries[name] = [inside + each for each in node.inputs]
        exits[name] = [inside + each for each in node.outputs]
    return nodes, edges + [(a, b) for x, y in graph.edges for a in exits[x] for b in entries[y]]


def _snntorch_step(nodes: dict[str, Any]) -> float | None:
    """Recognise snnTorch's files, in which each resistance is the time constant in its steps."""
    step = float(SNNTORCH_STEP)
    fits = [
        np.allclose(node.r * step, node.tau if hasattr(node, "tau") else node.tau_mem, 1e-4, 0)
        for node in nodes.values()
        if hasattr(node, "v_leak")
    ]
    return step if fits and all(fits) else None


class _Reader:
    def __init__(
        self,
        nodes: dict[str, Any],
        edges: list[tuple[str, str]],
        step: float | None,
        dt: float,
        entry: str,
        notes: dict[str, Any],
    ) -> None:
        self.nodes, self.step, self.dt = nodes, step, dt
        self.sources = {name: [a for a, b in edges if b == name] for name in nodes}
        self.cells = [name for name, node in nodes.items() if _kind(node) in NEURONS]
        shape = tuple(map(int, nodes[entry].output_type["output"]))
        self.network = Network(
            tuple(map(int, notes.get("input_shape", shape))), [], [], dt * second
        )
        self.is_crossed = len(shape) == 3 and shape[0] > 1 and not notes.get("channels_last")
        self.names, self.depth = {entry: STIMULUS}, {entry: 0}
        self.signals = {
            name: Signal.spikes(name, _our_shape(nodes[name])) for name in (entry, *self.cells)
        }

    def read(self, exit: str) -> Network:
        """Return the network that leads to the node `exit`."""
        linear = {n: s for n, s in self.sources.items() if n not in self.signals}
        for name in _in_order(linear, "has no neuron in it"):
            if name not in self.signals:
                with self._naming(name):
                    self.signals[name] = self._input(name).through(self.nodes[name], self.step)
        inputs = {name: self._input(name) for name in self.cells}
        output, last = self.signals[exit], self._last_layer(exit)
        if last is None:  # weights that end the graph need a layer to add up in
            last, inputs[exit] = exit, output
        before = {n: {route.source for route in each.routes} - {n} for n, each in inputs.items()}
        needed = {last}
        order = _in_order(before, "passes several layers, and NIR does not say when it arrives")
        for name in reversed(order):
            needed |= before.get(name, set()) if name in needed else set()
        for name in (name for name in order if name in needed and name in inputs):
            with self._naming(name):
                self._add_layer(name, inputs[name])
        return self.network

    @contextmanager
    def _naming(self, name: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"node {name!r} ({_kind(self.nodes[name])}): {error}") from None

    def _input(self, name: str) -> Signal:
        signals = [self.signals[source] for source in self.sources[name]]
        if not 0 < sum(len(each.routes) for each in signals) <= _MAX_ROUTES:
            raise ValueError(f"{name!r} must be reached in 1 to {_MAX_ROUTES} ways")
        return reduce(add, signals)

    def _last_layer(self, name: str) -> str | None:
        """Return the neurons whose output reaches this node unchanged, if there are any."""
        while _kind(self.nodes[name]) in ("Input", "Output") and len(self.sources[name]) == 1:
            name = self.sources[name][0]
        return name if name in self.cells else None

    def _add_layer(self, name: str, signal: Signal) -> None:
        zeros = np.zeros(signal.bias.shape)
        values = {"gain": zeros + 1, "keep": zeros, "decay": zeros, "leak": zeros}
        if name in self.cells:
            values = euler_step(self.nodes[name], self.step)
        routes = [self._uncrossed(route) for route in signal.routes]
        forward = [(self.depth[each.source], each.lag) for each in routes if each.source != name]
        if not forward:
            raise ValueError("no input reaches it")
        # As early as its delays allow, so that NIR's step n is this layer's step n + depth.
        self.depth[name] = depth = 1 + max(min(forward)[0], *(d - lag for d, lag in forward))
        layer = make_layer(self._name(name), values | {"bias": signal.bias}, depth * self.dt)
        self.network.layers.append(layer)
        for route in routes:
            waiting = 0 if route.source == name else depth - self.depth[route.source] - 1
            self._project(route, layer.name, route.lag + waiting)

    def _project(self, route: Route, target: str, delay: int) -> None:
        source = self.names[route.source]
        trainable = isinstance(route.connectivity, Dense | Convolution) and source != STIMULUS
        weights = np.ascontiguousarray(route.weights, np.float32)
        self.network.projections.append(
            Projection(
                source,
                target,
                route.connectivity,
                weights,
                delay=delay,
                plastic=trainable and not delay,
            )
        )

    def _uncrossed(self, route: Route) -> Route:
        """Fit a route from the input to how the stimulus is laid out."""
        if self.names.get(route.source) != STIMULUS:
            return route
        shape = route.source_shape
        if route.connectivity.shared and (self.is_crossed or shape != self.network.input_shape):
            # Kernels slide over (rows, columns, channels), so a relay puts the input in that form.
            relay = f"{route.source}/relay"  # no name in an HDF5 file has a slash
            if relay not in self.names:
                self.network.layers.append(Layer(self._name(relay), shape, Perceptron().define()))
                (direct,) = self.signals[route.source].routes
                self._project(self._uncrossed(direct), self.names[relay], 0)
                self.depth[relay] = 1
            return replace(route, source=relay)
        if self.is_crossed:
            return route.with_matrix(route.matrix[channels_first_order(shape).ravel()], route.shape)
        return route

    def _name(self, node: str) -> str:
        """Give a node's layer a name that generated code can use."""
        name = re.sub(r"[^A-Za-z0-9_]", "_", node)
        name = name if name[:1].isalpha() else f"layer_{name.lstrip('_')}"
        while name in self.names.values():
            name += "_2"
        return self.names.setdefault(node, name)


def _our_shape(node: Any) -> tuple[int, ...]:
    shape = tuple(map(int, node.output_type["output"]))
    return (*shape[1:], shape[0]) if len(shape) == 3 else shape


def _in_order(sources: dict[str, Any], fault: str) -> list[str]:
    try:
        return list(TopologicalSorter({n: sorted(s) for n, s in sources.items()}).static_order())
    except CycleError as error:
        raise ValueError(f"the loop through {error.args[1][0]!r} {fault}") from None
