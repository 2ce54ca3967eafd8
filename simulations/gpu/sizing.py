"""How many lanes and samples a card takes at a time."""

from math import prod

from spikewright.models import Network, Pooling, Projection

RESIDENT = 3
"""The builds that one Python process keeps loaded: for learning, for prediction, and one more."""
WORKERS = 2
"""The workers of a study that may share a card."""
_SHARE = RESIDENT * WORKERS + 2  # the rest is for the calls' data
_SYNAPSE_BYTES = 32  # both ends, the tap, a place in each pathway's list, a weight, two states
_NEURON_BYTES = 256
_MOST_SYNAPSES = 2**27  # the host lists them all when a process starts
_CALL_BYTES = 64  # of memory, for each neuron-step of a call; a trace takes 4 or 8 of them
_MOST_WORK, _MOST_SAMPLES = 2**28, 2**14


def fitting_lanes(network: Network, memory: int) -> int:
    """Return how many copies of the network may be side by side, and at least one."""
    synapses = sum(_synapses(network, each) for each in network.projections)
    needed = synapses * _SYNAPSE_BYTES + _neurons(network) * _NEURON_BYTES
    return max(1, min(memory // _SHARE // needed, _MOST_SYNAPSES // max(1, synapses)))


def prediction_lanes(network: Network, memory: int, threads: int) -> int:
    """Return the lanes that give each of the card's `threads` a neuron, as far as they fit.

    It is a power of two and ignores the number of samples, so that one build serves every call.
    """
    lanes = min(fitting_lanes(network, memory), max(1, threads // _neurons(network)))
    return 1 << (lanes.bit_length() - 1)


def chunk_size(network: Network, steps: int, memory: int, lanes: int) -> int:
    """Return the samples of one call: as many for each lane, where each can have one."""
    work = min(memory // _CALL_BYTES, _MOST_WORK) // ((steps + network.latency) * _neurons(network))
    samples = max(1, min(work, _MOST_SAMPLES))
    return samples // lanes * lanes or samples


def _neurons(network: Network) -> int:
    return prod(network.input_shape) + sum(layer.size for layer in network.layers)


def _synapses(network: Network, projection: Projection) -> int:
    connectivity, uses = projection.connectivity, 1
    if connectivity.shared:
        uses = prod(network.shape(projection.target)[:2])
        uses *= connectivity.size**2 if isinstance(connectivity, Pooling) else 1
    return projection.weights.size * uses
