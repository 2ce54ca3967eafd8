"""An assignment of a network's neurons to Loihi's cores, under the chip's limits."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spikewright.analysis.loihi_wiring import Wiring
from spikewright.models import STIMULUS, Layer, Network, Neuron
from spikewright.models.neuron import strip_comments

CORES_A_CHIP = 128
LIMITS = {"compartments": 1024, "input_axons": 4096, "output_axons": 4096, "synapse_bytes": 2**17}
"""What one core holds (section 5.2 of the paper on sign language and Loihi)."""

SYNAPSE_BYTES = 3
"""8 bits of weight, 6 of delay and 10 to name the compartment. No weight is shared."""


class DoesNotFitError(ValueError):
    """A single neuron needs more than a core has."""


class Core(NamedTuple):
    """The neurons of one layer that a core holds, and what they use of each of its `LIMITS`."""

    neurons: range
    compartments: int
    input_axons: int
    output_axons: int
    synapse_bytes: int


@dataclass(frozen=True)
class Partition:
    """Each layer's cores, by the layer's name, and the projections that are on the chip."""

    layers: dict[str, list[Core]]
    wirings: list[Wiring]

    @property
    def cores(self) -> int:
        """The number of cores in all."""
        return sum(map(len, self.layers.values()))

    @property
    def chips(self) -> int:
        """The number of chips that hold them."""
        return -(-self.cores // CORES_A_CHIP)


def partition(network: Network, spiking_input: bool = False) -> Partition:
    """Fill cores with consecutive neurons of one layer, each core until a limit is reached.

    A projection takes one axon, at both ends, for each source neuron and each core that it
    reaches. A neuron that resets by subtraction takes a second compartment, and a synapse and an
    axon back to itself. The host applies the projections from the stimulus and writes the result
    as biases; with `spiking_input` it sends spikes, and their synapses are on the chip.

    Raises
    ------
    ValueError
        If a single neuron exceeds one of a core's limits.
    """
    network.check()
    wirings = [
        Wiring(network, projection)
        for projection in network.projections
        if spiking_input or projection.source != STIMULUS
    ]
    packers = {layer.name: _Packer(layer, wirings) for layer in network.layers}
    # A layer's output axons depend on how its targets are cut, so the last layer goes first. Round
    # a loop, layers are cut again until none outgrows the axons reserved, which only ever rise.
    unsettled = list(packers)
    while unsettled:
        packer = packers[unsettled.pop()]
        packer.cut()
        for source in {wiring.source for wiring in packer.incoming} - {STIMULUS}:
            if packers[source].reserve(packers) and source not in unsettled:
                unsettled.insert(0, source)
    return Partition({name: each.cores(packers) for name, each in packers.items()}, wirings)


def resets_by_subtraction(neuron: Neuron) -> bool:
    """Whether the variable that the threshold tests keeps part of its value through a reset."""
    if not (crossing := neuron.crossing):
        return False
    name = rf"\b{crossing.variable}\b"
    return bool(re.search(rf"{name}\s*([-+]=|=[^\n;]*{name})", strip_comments(neuron.reset)))


class _Packer:
    """Cuts one layer into cores."""

    def __init__(self, layer: Layer, wirings: list[Wiring]) -> None:
        self.layer = layer
        self.incoming = [wiring for wiring in wirings if wiring.target == layer.name]
        self.outgoing = [wiring for wiring in wirings if wiring.source == layer.name]
        self.loops = np.full(layer.size, int(resets_by_subtraction(layer.neuron)))
        synapses = sum((wiring.fan_in for wiring in self.incoming), self.loops)
        self.needs = {
            "compartments": 1 + self.loops,
            "output_axons": self.loops,
            "synapse_bytes": SYNAPSE_BYTES * synapses,
        }
        self.cuts: list[int] = []

    def input_axons(self, start: int, stop: int) -> int:
        shared = sum(wiring.sources(start, stop).size for wiring in self.incoming)
        return shared + int(self.loops[start:stop].sum())

    def output_axons(self, packers: dict[str, "_Packer"]) -> np.ndarray:
        axons = self.loops.copy()
        for wiring in self.outgoing:
            for run in pairwise(packers[wiring.target].cuts):
                axons[wiring.sources(*run)] += 1
        return axons

    def reserve(self, packers: dict[str, "_Packer"]) -> bool:
        """Make room for the axons to the targets' present cores, and say if that took more."""
        before = self.needs["output_axons"]
        self.needs["output_axons"] = np.maximum(before, self.output_axons(packers))
        return bool(np.any(self.needs["output_axons"] > before))

    def cut(self) -> None:
        for limit, needs in self.needs.items():
            self.require(limit, int(needs.max()))
        totals = {limit: np.append(0, needs.cumsum()) for limit, needs in self.needs.items()}
        self.cuts = [0]
        while (start := self.cuts[-1]) < self.layer.size:
            stop = min(
                int(total.searchsorted(total[start] + LIMITS[limit], "right")) - 1
                for limit, total in totals.items()
            )
            self.cuts.append(self.within_input_axons(start, stop))

    def within_input_axons(self, start: int, stop: int) -> int:
        """Return the furthest end, up to `stop`, of a core that begins at `start`."""
        limit = LIMITS["input_axons"]
        if self.input_axons(start, stop) <= limit:
            return stop
        self.require("input_axons", self.input_axons(start, start + 1))
        ends = range(start + 1, stop)
        return start + bisect_right(ends, limit, key=lambda end: self.input_axons(start, end))

    def require(self, limit: str, needed: int) -> None:
        if needed > LIMITS[limit]:
            raise DoesNotFitError(
                f"layer {self.layer.name!r} does not fit Loihi: one of its neurons needs "
                f"{needed:,} {limit.replace('_', ' ')}, and a core has {LIMITS[limit]:,}"
            )

    def cores(self, packers: dict[str, "_Packer"]) -> list[Core]:
        used = self.needs | {"output_axons": self.output_axons(packers)}
        return [
            Core(
                range(start, stop),
                input_axons=self.input_axons(start, stop),
                **{limit: int(each[start:stop].sum()) for limit, each in used.items()},
            )
            for start, stop in pairwise(self.cuts)
        ]
