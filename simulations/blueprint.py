"""The structure of a simulation, as text and sizes: all that the compiled code depends on.

Every number that a user may change lives in a `Values` mapping instead.
"""

import functools
from dataclasses import dataclass, field
from typing import Any, Literal

from spikewright.models.connectivity import Shape

SCHEDULE = ["start", "synapses", "groups", "thresholds", "resets", "end"]

type Values = dict[tuple[str, str], Any]
"""Numbers and arrays in SI units, by the names of the Brian2 object and of its variable."""


@dataclass(frozen=True)
class Hook:
    """Statements that run each step, at a sample's start or end, or for each neuron in an event."""

    when: Literal["sample_start", "groups", "resets", "sample_end"]
    order: int
    code: str = ""
    equations: str = ""
    """Differential equations to advance by one step, in place of `code`."""
    event: str | None = None


@dataclass
class GroupPlan:
    """A `NeuronGroup`."""

    name: str
    size: int
    equations: list[str]
    method: str
    threshold: str | None
    reset: str
    refractory: bool
    events: dict[str, str] = field(default_factory=dict)
    hooks: list[Hook] = field(default_factory=list)


@dataclass(frozen=True)
class Structure:
    """A connectivity, without any list of synapses."""

    kind: str
    source: Shape
    target: Shape
    shared: bool
    geometry: dict[str, int]


@dataclass
class SynapsePlan:
    """A `Synapses` object."""

    name: str
    source: str
    target: str
    structure: Structure
    delay: int
    weight: str
    """The weight's name: ``w``, unless the neurons have a variable of that name."""
    equations: list[str] = field(default_factory=list)
    on_pre: str = ""
    on_post: dict[str, str] = field(default_factory=dict)
    """Statements by the target's event."""
    hooks: list[Hook] = field(default_factory=list)
    idle_zeros: bool = False
    """Whether a synapse of weight 0 changes nothing, so that a back end may pass over it."""
    plastic: bool = False


@dataclass
class Blueprint:
    """A whole simulation."""

    inputs: int
    dtype: str
    groups: list[GroupPlan]
    synapses: list[SynapsePlan]
    traces: list[tuple[str, str]]
    """The (layer, variable) pairs that are recorded in every step."""
    noisy: bool = False
    """Whether anything draws random numbers, and so depends on the samples' keys."""


def declaration(name: str, value: Any, flags: str = "shared, constant") -> str:
    """Return the line of Brian2 equations that declares a variable with the unit of `value`."""
    unit = _unit(getattr(value, "dim", None))
    return f"{name} : {unit} ({flags})" if flags else f"{name} : {unit}"


@functools.cache
def _unit(dimensions: Any) -> str:
    return "1" if dimensions is None or dimensions.is_dimensionless else repr(dimensions)
