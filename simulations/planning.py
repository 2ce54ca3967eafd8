"""A blueprint, with the numbers that a network has at this moment."""

import functools
from collections.abc import Hashable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spikewright.learning import Plasticity
from spikewright.models import Network
from spikewright.models.neuron import parse_equations
from spikewright.simulations.blueprint import Blueprint, Values
from spikewright.simulations.drafting import draft, geometry, rule_prefix

_PLAIN = (str, int, float, type(None))


@dataclass
class Plan:
    """A blueprint, the values to run it with, and where the values that it learns belong."""

    blueprint: Blueprint
    values: Values = field(default_factory=dict)
    learned: dict[tuple[str, str], tuple[MutableMapping[str, Any], str]] = field(
        default_factory=dict
    )

    def keep(self, results: Values) -> None:
        """Write learned values back into the network description."""
        for key, (owner, name) in self.learned.items():
            if key in results:  # a back end may drop a variable that no code uses
                owner[name] = np.reshape(results[key], np.shape(self.values[key]))


def plan(
    network: Network,
    dtype: str,
    rules: Mapping[int, Plasticity] | None = None,
    traces: Sequence[tuple[str, str]] = (),
) -> Plan:
    """Plan a simulation. `rules` holds the plasticity of projections, by their position.

    Equal plans share one blueprint, which must not be changed.
    """
    rules = rules or {}
    layers = [(x.name, *x.shape, _frozen(x.neuron), *x.values) for x in network.layers]
    links = [
        (x.source, x.target, x.delay, _frozen(x.synapse), x.connectivity.kind)
        + (tuple(geometry(x.connectivity).values()) if x.connectivity.shared else ())
        for x in network.projections
    ]
    settings = dtype, _frozen(dict(rules)), _frozen(traces)
    drafts = _drafts((tuple(network.input_shape), *layers, *links, *settings))
    if not drafts:
        drafts.append(draft(network, dtype, rules, traces))
    blueprint, constants = drafts[0]
    planned = Plan(blueprint, dict(constants))
    _bind(planned, network, rules)
    return planned


@functools.lru_cache(maxsize=256)
def _drafts(description: Hashable) -> list[tuple[Blueprint, Values]]:
    """Give each description a place for its draft, since a plan is made for every batch."""
    return []


def _frozen(value: Any) -> Any:
    """Return something hashable that is equal only for equal contents."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tobytes(), value.dtype, getattr(value, "dim", None)
    if isinstance(value, dict):
        return tuple(value), _frozen(list(value.values()))
    if isinstance(value, (list, tuple)):
        return tuple([each if isinstance(each, _PLAIN) else _frozen(each) for each in value])
    return type(value), _frozen(vars(value)) if hasattr(value, "__dict__") else repr(value)


def _bind(planned: Plan, network: Network, rules: Mapping[int, Plasticity]) -> None:
    """Add the gains and the arrays, and note where those that are learned belong."""
    values, learned = planned.values, planned.learned
    for layer in network.layers:
        for name, each in {"threshold_shift": np.zeros(layer.size), **layer.values}.items():
            values[layer.name, name] = each
    for number, projection in enumerate(network.projections):
        synapses = planned.blueprint.synapses[number]
        network.check_weights(projection, projection.weights)
        values[synapses.name, synapses.weight] = projection.weights
        values[synapses.name, "synapse_gain"] *= float(projection.gain)
        if number not in rules:
            continue
        target = network.layer(projection.target)
        values[target.name, "sample_population"] = target.population
        learned[target.name, "threshold_shift"] = (target.values, "threshold_shift")
        learned[synapses.name, synapses.weight] = (vars(projection), "weights")
        for name in parse_equations(rules[number].synapse):
            key, state = (synapses.name, rule_prefix(number) + name), projection.state.get(name)
            values[key] = np.zeros_like(projection.weights) if state is None else state
            network.check_weights(projection, values[key])
            learned[key] = (projection.state, name)
