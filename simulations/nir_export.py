"""Writing a network as a graph of the Neuromorphic Intermediate Representation."""

from itertools import pairwise
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import Quantity
from scipy import sparse

from spikewright.datasets.destinations import check_folder
from spikewright.models import STIMULUS, Convolution, Layer, Network, Pooling, Projection
from spikewright.simulations.nir_conventions import (
    MAX_MATRIX,
    SNNTORCH_STEP,
    as_matrix,
    channels_first_order,
    is_by_channel,
    nir_package,
    seconds,
)
from spikewright.simulations.nir_dynamics import Dynamics, Inexpressible, derive

_TIE = 1e-6  # moves a threshold off exact ties, since NIR has only ">" and weights get rounded
_MAX_DIAGONAL = 2**24  # snnTorch lacks the node Scale, so a smaller diagonal becomes a matrix


def export_nir(model: Any, path: str | Path, step: Quantity = SNNTORCH_STEP) -> None:
    """Write a fitted classifier's network, or a `Network`, to a NIR file.

    Run by Euler steps of length `step`, the graph gives the network's spikes, less its one step
    of latency a layer. The encoder and the readout are not written. A layer that NIR cannot
    express is refused with a ValueError that names it and the feature.

    Parameters
    ----------
    step : Quantity
        The time that stands for one of the network's steps. The default is the one that snnTorch
        assumes; give ``network.dt`` for time constants in real time.
    """
    nir, path = nir_package(), Path(path).expanduser()
    network = getattr(model, "network_", model)
    if not isinstance(network, Network):
        raise ValueError(
            f"export_nir needs a Network or a fitted classifier; this {type(model).__name__} is "
            "neither"
        )
    check_folder(path)
    network.check()
    nir.write(path, _Writer(network, seconds("step", step)).graph())


class _Writer:
    def __init__(self, network: Network, step: float) -> None:
        self.network, self.step, self.nir = network, step, nir_package()
        self.order = _orders(network)
        self.depth = {STIMULUS: 0}
        self.nodes = {STIMULUS: self.nir.Input(np.array(self.order[STIMULUS].shape))}
        self.edges: list[tuple[str, str]] = []

    def graph(self) -> Any:
        network, last = self.network, self.network.layers[-1]
        for layer in network.layers:
            try:
                self._add_layer(layer)
            except Inexpressible as feature:
                raise ValueError(
                    f"NIR cannot express layer {layer.name!r} ({layer.neuron.name}): "
                    f"it has {feature}"
                ) from None
        # A layer's name starts with a letter, so this meets none.
        self.nodes["_output"] = self.nir.Output(np.array(self.order[last.name].shape))
        self.edges.append((last.name, "_output"))
        if unread := self.nodes.keys() - {source for source, _ in self.edges} - {"_output"}:
            raise ValueError(f"layer {min(unread)!r} feeds nothing, and is not the output layer")
        metadata = {
            "step": self.step,
            "dt": float(network.dt),
            "input_shape": np.array(network.input_shape),
            "channels_last": bool(np.any(np.diff(self.order[STIMULUS].ravel()) < 0)),
            "populations": last.populations,
            "hold": network.hold,
        }
        return self.nir.NIRGraph(self.nodes, self.edges, {"spikewright": metadata})

    def _add_layer(self, layer: Layer) -> None:
        incoming = [each for each in self.network.projections if each.target == layer.name]
        for each in incoming:
            if each.synapse is not None:
                raise Inexpressible("stochastic synapses")
            if each.source not in (layer.name, *self.depth):
                raise Inexpressible(f"feedback from the later layer {each.source!r}")
        forward = [self.depth[each.source] for each in incoming if each.source != layer.name]
        if not forward:
            raise Inexpressible("no input")
        self.depth[layer.name] = depth = 1 + min(forward)
        cell, order = derive(layer, float(self.network.dt), depth), self.order[layer.name]
        unit = _voltage_unit(cell, order)
        self.nodes[layer.name] = self._neurons(cell, unit, order)
        factor = (cell.gain / unit * float(layer.neuron.unit_weight))[order]
        bias = ((cell.bias + np.where(cell.decay == 1, cell.leak, 0)) / unit)[order]
        for number, each in enumerate(incoming):
            chain = self._delay(each) + self._weights(each, factor * each.gain, bias * (not number))
            names = [f"_{layer.name}_{number}_{type(node).__name__.lower()}" for node in chain]
            self.nodes.update(zip(names, chain, strict=True))
            self.edges += pairwise([each.source, *names, layer.name])

    def _neurons(self, cell: Dynamics, unit: np.ndarray, order: np.ndarray) -> Any:
        """Return the node whose Euler step is the layer's, and to which an input of 1 adds 1."""
        fields = {"r": np.ones(order.size)}
        kinds = ("I", "IF")
        if np.all(cell.decay < 1):
            steps, synaptic_steps = 1 / (1 - cell.decay), 1 / (1 - cell.keep)
            fields = {"r": steps, "v_leak": cell.leak / unit * steps}
            if cell.keep.any():
                kinds = ("CubaLI", "CubaLIF")
                fields["tau_mem"], fields["w_in"] = self.step * steps, synaptic_steps
                fields["tau_syn"] = self.step * synaptic_steps
            else:
                kinds, fields["tau"] = ("LI", "LIF"), self.step * steps
        if cell.threshold is not None:
            threshold = cell.threshold / unit
            fields["v_threshold"] = threshold + np.abs(threshold) * (
                -_TIE if cell.inclusive else _TIE
            )
            fields["v_threshold"][threshold == 0] = -_TIE * cell.inclusive
            fields["v_reset"] = cell.reset / unit
        node = getattr(self.nir, kinds[cell.threshold is not None])
        return node(**{name: np.float32(values[order]) for name, values in fields.items()})

    def _delay(self, projection: Projection) -> list[Any]:
        """NIR passes a spike on in the same step, and round a loop in one."""
        source, target = projection.source, projection.target
        detour = 0 if source == target else self.depth[source] + 1 - self.depth[target]
        steps = projection.delay + detour
        return [self.nir.Delay(np.full(self.order[source].shape, steps * self.step))] * bool(steps)

    def _weights(self, projection: Projection, factor: np.ndarray, bias: np.ndarray) -> list[Any]:
        """Return nodes for ``factor * (weights @ x) + bias``."""
        nir, connectivity = self.nir, projection.connectivity
        source, target = self.order[projection.source], self.order[projection.target]
        if isinstance(connectivity, Convolution):
            kernels = projection.weights.transpose(3, 2, 0, 1)
            return self._convolution(source.shape, kernels, factor, bias, connectivity)
        if isinstance(connectivity, Pooling):
            size = np.full(2, connectivity.size)
            pool = nir.SumPool2d(size, size, np.zeros(2, int))
            return [pool, *self._scale(factor * projection.weights[:, None, None], bias)]
        shapes = self.network.shape(projection.source), self.network.shape(projection.target)
        matrix = as_matrix(connectivity, projection.weights, *shapes)
        matrix = matrix[source.ravel()][:, target.ravel()]
        is_diagonal = source.shape == target.shape and _is_diagonal(matrix)
        if is_diagonal and (target.ndim == 3 or target.size**2 > _MAX_DIAGONAL):
            return self._scale(factor * matrix.diagonal().reshape(target.shape), bias)
        if target.ndim == 3:
            raise Inexpressible(f"feature maps that {connectivity.kind} synapses feed")
        if source.size * target.size > MAX_MATRIX:
            raise Inexpressible(f"a weight matrix over the limit of {MAX_MATRIX:,} entries")
        matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
        weight = np.ascontiguousarray((matrix * factor).T, np.float32)
        dense = nir.Affine(weight, np.float32(bias)) if bias.any() else nir.Linear(weight)
        return [nir.Flatten({"input": np.array(source.shape)}, 0)] * (source.ndim == 3) + [dense]

    def _scale(self, factor: np.ndarray, bias: np.ndarray) -> list[Any]:
        if is_by_channel(factor):
            identity = np.eye(len(factor))[:, :, None, None]
            return self._convolution(factor.shape, identity, factor, bias, Convolution(1))
        if bias.any():
            raise Inexpressible("a bias behind weights that differ from neuron to neuron")
        return [self.nir.Scale(np.float32(factor))]

    def _convolution(
        self, source: Any, kernels: np.ndarray, factor: np.ndarray, bias: np.ndarray, window: Any
    ) -> list[Any]:
        after = [] if is_by_channel(factor) else self._scale(factor, bias)
        if not is_by_channel(bias):
            raise Inexpressible("a bias that differs within a feature map")
        weight = kernels if after else kernels * factor[:, :1, :1, None]
        node = self.nir.Conv2d(
            input_shape=source[1:],
            weight=np.ascontiguousarray(weight, np.float32),
            stride=window.stride,
            padding=window.padding,
            dilation=1,
            groups=1,
            bias=np.float32(bias[:, 0, 0]),
        )
        return [node, *after]


def _voltage_unit(cell: Dynamics, order: np.ndarray) -> np.ndarray:
    """Return the voltage to call 1: the threshold, as most tools want one for a whole layer.

    Shared kernels cannot take up a threshold that differs within a map, so that one stays.
    """
    if cell.threshold is None:
        return np.ones(order.size)
    unit = np.where(cell.threshold == 0, 1, np.abs(cell.threshold))
    if order.ndim == 3 and not is_by_channel((cell.gain / unit)[order]):
        return np.abs(cell.gain)
    return unit


def _orders(network: Network) -> dict[str, np.ndarray]:
    """Return our numbers of the stimulus's channels and each layer's neurons, in NIR's layout."""
    names = [STIMULUS, *(layer.name for layer in network.layers)]
    orders = {name: np.arange(prod(network.shape(name))) for name in names}
    for each in network.projections:
        if isinstance(each.connectivity, Convolution | Pooling):
            for name in (each.source, each.target):
                orders[name] = channels_first_order(network.shape(name))
    for each in reversed(network.projections):  # what relays to feature maps has their layout
        source, target = orders[each.source], orders[each.target]
        if source.ndim < target.ndim and source.size == target.size:
            shapes = network.shape(each.source), network.shape(each.target)
            matrix = as_matrix(each.connectivity, each.weights, *shapes)
            if _is_diagonal(matrix):
                orders[each.source] = target
            elif each.source == STIMULUS and _is_diagonal(matrix[:, target.ravel()]):
                orders[STIMULUS] = source.reshape(target.shape)  # it is channels-first already
    return orders


def _is_diagonal(matrix: Any) -> bool:
    return np.array_equal(*matrix.nonzero())
