"""What a network's activity costs, in units that do not depend on the machine."""

from collections.abc import Mapping
from math import prod

import numpy as np

from spikewright.models import Network


def synaptic_operations(network: Network, counts: Mapping[str, np.ndarray]) -> float:
    """Return the number of times that a spike reaches a synapse.

    `counts` holds each neuron's spikes by its layer's name, and each channel's as ``"stimulus"``.
    """
    total = 0.0
    for projection in network.projections:
        source, target = network.shape(projection.source), network.shape(projection.target)
        spikes = np.ravel(counts[projection.source])
        if projection.connectivity.kind == "dense":  # too many synapses to list
            total += spikes.sum() * prod(target)
        else:
            total += spikes[projection.connectivity.pairs(source, target).pre].sum()
    return float(total)
