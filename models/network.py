"""The one description of a network, read by the simulator, the gradient code and the model file."""

import re
from dataclasses import dataclass, field
from math import prod
from typing import Literal

import numpy as np
from brian2 import Quantity, ms

from spikewright.models.checks import check_count, check_number, check_time
from spikewright.models.connectivity import Connectivity, Shape
from spikewright.models.neuron import Neuron
from spikewright.models.synapses import QuantalSynapse

STIMULUS = "stimulus"
"""The name by which projections refer to the encoded input."""

MAX_WEIGHTS = 2**30
"""Synapses are numbered with 32-bit integers."""


@dataclass
class Layer:
    """Neurons of one model.

    `values` holds one number a neuron, in SI units, for any of the model's parameters, and for
    ``threshold_shift``, which raises the threshold by that fraction of its distance from rest.
    The layer is cut into `populations` consecutive parts, which teachers and readouts refer to.
    """

    name: str
    shape: Shape
    neuron: Neuron
    values: dict[str, np.ndarray] = field(default_factory=dict)
    populations: int = 1

    @property
    def size(self) -> int:
        """The number of neurons."""
        return prod(self.shape)

    @property
    def population(self) -> np.ndarray:
        """Each neuron's population."""
        return np.arange(self.size) * self.populations // self.size


@dataclass
class Projection:
    """Synapses from one layer to another, or to itself.

    A spike adds ``gain * w`` times the target model's unit weight to its input, one step later
    plus `delay` steps. Calibration sets `gain` so that the target fires at `rate` spikes a neuron
    and step: ``"source"`` matches the source's rate, ``"auto"`` suits it, None keeps the gain.
    `state` holds what a learning rule keeps between samples.
    """

    source: str
    target: str
    connectivity: Connectivity
    weights: np.ndarray
    gain: float = 1.0
    delay: int = 0
    synapse: QuantalSynapse | None = None
    plastic: bool = False
    rate: float | Literal["source", "auto"] | None = None
    state: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """What messages call it."""
        return f"the projection from {self.source!r} to {self.target!r}"


@dataclass
class Network:
    """Layers in the order in which spikes reach them; the last one is read out.

    A sample runs on for `hold` steps after its input has passed, as a constant current needs.
    """

    input_shape: Shape
    layers: list[Layer]
    projections: list[Projection]
    dt: Quantity = field(default_factory=lambda: 1 * ms)
    hold: int = 0

    def layer(self, name: str) -> Layer:
        """Return the layer of that name."""
        return next(layer for layer in self.layers if layer.name == name)

    def shape(self, name: str) -> Shape:
        """Return the shape of a layer or of the stimulus."""
        return self.input_shape if name == STIMULUS else self.layer(name).shape

    @property
    def latency(self) -> int:
        """A sample's extra steps: those that a spike needs to pass the network, and `hold`."""
        arrival = {STIMULUS: 0}
        for layer in self.layers:
            paths = [
                arrival[p.source] + p.delay
                for p in self.projections
                if p.target == layer.name and p.source in arrival
            ]
            arrival[layer.name] = max(paths, default=0) + 1
        return max(arrival.values()) + self.hold

    def check(self) -> None:
        """Raise ValueError if the parts do not fit together."""
        check_time(self, "dt")
        check_count(self, "hold", 0)
        names = [STIMULUS, *(layer.name for layer in self.layers)]
        if len(set(names)) != len(names) or not self.layers:
            raise ValueError(f"a network needs layers with distinct names; got {names[1:]}")
        for name in names:
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
                raise ValueError(f"a layer's name must be letters, digits and _; got {name!r}")
            if not all(isinstance(n, int | np.integer) and n > 0 for n in self.shape(name)):
                raise ValueError(f"{name} needs a positive whole shape; got {self.shape(name)}")
        for layer in self.layers:
            _check_layer(layer)
        for projection in self.projections:
            self._check_projection(projection, names)

    def check_weights(self, projection: Projection, weights: np.ndarray) -> None:
        """Raise ValueError unless `weights` has one number for each of the projection's weights."""
        shapes = self.shape(projection.source), self.shape(projection.target)
        expected = projection.connectivity.weight_shape(*shapes)
        if not isinstance(weights, np.ndarray) or weights.shape != expected:
            raise ValueError(
                f"{projection.label} needs an array of shape {expected}; got {np.shape(weights)}"
            )

    def _check_projection(self, projection: Projection, names: list[str]) -> None:
        label = projection.label
        if projection.source not in names or projection.target not in names[1:]:
            raise ValueError(f"{label} names a layer that is not among {names[1:]}")
        if projection.source != STIMULUS and not self.layer(projection.source).neuron.threshold:
            raise ValueError(f"{label} carries nothing: its source has no threshold")
        check_count(projection, "delay", 0)
        check_number(projection, "gain")
        self.check_weights(projection, projection.weights)
        if not np.isfinite(projection.weights).all():
            raise ValueError(f"{label} has weights that are NaN or infinite")


def _check_layer(layer: Layer) -> None:
    layer.neuron.define()
    check_count(layer, "populations")
    if layer.populations > layer.size:
        raise ValueError(
            f"layer {layer.name!r} has {layer.size} neurons, too few for {layer.populations} "
            "populations (one a class); raise size"
        )
    for name, values in layer.values.items():
        if name not in ("threshold_shift", *layer.neuron.constants):
            raise ValueError(f"layer {layer.name!r} has values for {name!r}, which is no parameter")
        if np.shape(values) != (layer.size,) or not np.isfinite(values).all():
            raise ValueError(f"layer {layer.name!r} needs {layer.size} finite values of {name!r}")
