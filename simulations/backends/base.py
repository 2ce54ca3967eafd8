"""What every back end takes and returns."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spikewright.encoders import SpikeTrains
from spikewright.models import Network
from spikewright.simulations.blueprint import Values
from spikewright.simulations.planning import Plan


@dataclass(frozen=True)
class Batch:
    """Samples to run one after another, each from a fresh state."""

    network: Network
    spikes: SpikeTrains
    keys: np.ndarray
    labels: np.ndarray
    layers: Collection[str]
    """The layers whose spikes are wanted."""

    @cached_property
    def steps(self) -> int:
        """The steps of a sample in which neurons may fire, all of which are recorded."""
        return self.spikes.steps + self.network.latency

    @cached_property
    def period(self) -> int:
        """The steps of a sample, with those in which its last spikes arrive."""
        return self.steps + 1 + max((p.delay for p in self.network.projections), default=0)


@dataclass(frozen=True)
class Outcome:
    """What a run recorded, and the final values of the variables in `wanted`."""

    spikes: dict[str, SpikeTrains]
    traces: dict[tuple[str, str], np.ndarray]
    """Arrays of shape (samples, steps, neurons), by layer and variable."""
    values: Values


type Backend = Callable[[Plan, Batch], Outcome]


def wanted(plan: Plan) -> list[tuple[str, str]]:
    """List the variables whose final values a back end returns."""
    return [*plan.learned, *((group.name, "sample_diverged") for group in plan.blueprint.groups)]
