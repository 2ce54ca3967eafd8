"""An estimate of what a simulated network would cost on Loihi. No chip was run."""

from collections.abc import Mapping
from math import inf
from numbers import Real

from spikewright.analysis.loihi_model import LoihiEstimate, fit_costs
from spikewright.analysis.loihi_partition import partition
from spikewright.analysis.loihi_wiring import Wiring
from spikewright.analysis.loihi_workload import operations_by_target, workload
from spikewright.models import Network

__all__ = ["LoihiEstimate", "estimate_loihi"]


def estimate_loihi(
    network: Network,
    steps: float,
    spikes: Mapping[str, float],
    synaptic_operations: float,
    spiking_input: bool = False,
) -> LoihiEstimate:
    """Estimate the cores, and one sample's latency, power and energy, on Loihi.

    Parameters
    ----------
    steps : float
        All of a sample's steps, the pipeline's included; their mean if samples stop early.
    spikes : dict
        The mean spikes a sample by layer, and in the ``stimulus``, as in ``Result.spikes``.
    synaptic_operations : float
        The mean for a sample over all projections, those from the stimulus too, as in `Result`.
    spiking_input : bool
        See `partition`. By default the stimulus's projections are the host's work, and are free.
    """
    placed = partition(network, spiking_input)
    _check_amount("steps", steps, 1)
    _check_amount("synaptic_operations", synaptic_operations, 0)
    sources = dict.fromkeys(projection.source for projection in network.projections)
    for name in sources:
        if name not in spikes:
            raise ValueError(f"spikes has no count for {name!r}; it has {list(spikes)}")
        _check_amount(f"spikes[{name!r}]", spikes[name], 0)
    # Spike totals say how the operations divide among projections, but not exactly how many
    # there are, because neurons differ in fan-out.
    wirings = (Wiring(network, projection) for projection in network.projections)
    even = sum(float(operations_by_target(network, each, spikes).sum()) for each in wirings)
    if synaptic_operations and not even:
        raise ValueError(f"synaptic_operations is {synaptic_operations}, but spikes cause none")
    scale = synaptic_operations / even / steps if even else 0.0
    load = workload(network, placed, {name: spikes[name] * scale for name in sources})
    return fit_costs().estimate(load, float(steps))


def _check_amount(name: str, value: float, low: int) -> None:
    if not (isinstance(value, Real) and low <= value < inf):
        raise ValueError(f"{name} must be a finite number of at least {low}; got {value!r}")
