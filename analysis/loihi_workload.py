"""What a network and its spikes ask of Loihi in one step."""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

import numpy as np

from spikewright.analysis.loihi_partition import Partition
from spikewright.analysis.loihi_wiring import Wiring
from spikewright.models import Network


class Workload(NamedTuple):
    """The hardware in use, and the mean work of one step."""

    chips: int
    cores: int
    compartments: int
    operations: float
    """Synaptic operations on all cores."""
    dense_operations: float
    """Those of them in all-to-all projections."""
    busiest_operations: float
    """Those of them on the core that has most."""


def operations_by_target(
    network: Network, wiring: Wiring, spikes: Mapping[str, float]
) -> np.ndarray:
    """Return the synaptic operations at each target, if all of the source's neurons fire alike."""
    return wiring.fan_in * (spikes[wiring.source] / prod(network.shape(wiring.source)))


def workload(network: Network, placed: Partition, spikes: Mapping[str, float]) -> Workload:
    """Return the work of a step in which each layer fires that number of `spikes`."""
    arriving = {layer.name: np.zeros(layer.size) for layer in network.layers}
    dense = 0.0
    for wiring in placed.wirings:
        operations = operations_by_target(network, wiring, spikes)
        arriving[wiring.target] += operations
        dense += float(operations.sum()) if wiring.dense else 0.0
    by_core = [
        float(arriving[name][core.neurons.start : core.neurons.stop].sum())
        for name, cores in placed.layers.items()
        for core in cores
    ]
    compartments = sum(core.compartments for cores in placed.layers.values() for core in cores)
    return Workload(placed.chips, placed.cores, compartments, sum(by_core), dense, max(by_core))
