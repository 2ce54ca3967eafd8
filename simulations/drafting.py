"""From a network description, and the rules that train it, to Brian2's equations and statements."""

import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from brian2.equations.equations import DIFFERENTIAL_EQUATION, SUBEXPRESSION

from spikewright.learning import Plasticity, Side
from spikewright.models import STIMULUS, Layer, Network, Projection
from spikewright.models.connectivity import Connectivity
from spikewright.models.neuron import check_parameters, parse_equations, strip_comments, with_unit
from spikewright.simulations.blueprint import (
    Blueprint,
    GroupPlan,
    Hook,
    Structure,
    SynapsePlan,
    Values,
    declaration,
)
from spikewright.simulations.noise import Streams

SAMPLE_VARIABLES = ("sample_key", "sample_label", "sample_start", "sample_stop")
"""What the back end tells each layer before a sample; the last two are clock steps."""

_WORD = re.compile(r"\b[A-Za-z_]\w*")
_ASSIGNED = re.compile(r"(?:^|;)\s*([A-Za-z]\w*)\s*[-+*/]?=(?!=)", re.MULTILINE)


def draft(
    network: Network, dtype: str, rules: Mapping[int, Plasticity], traces: Sequence[tuple[str, str]]
) -> tuple[Blueprint, Values]:
    """Return the blueprint and its constants. Gains, weights and other arrays are not read."""
    drafter = _Drafter(network, dtype, traces)
    drafter.finish(rules)
    return drafter.blueprint, drafter.constants


class _Drafter:
    def __init__(self, network: Network, dtype: str, traces: Sequence[tuple[str, str]]) -> None:
        self.network = network
        self.streams = Streams()
        self.blueprint = Blueprint(int(np.prod(network.input_shape)), dtype, [], [], list(traces))
        self.constants: Values = {}
        self.groups: dict[str, GroupPlan] = {}
        self.margins: dict[str, list[str]] = {layer.name: [] for layer in network.layers}

    def finish(self, rules: Mapping[int, Plasticity]) -> None:
        self.groups = {layer.name: self._group(layer) for layer in self.network.layers}
        for number, projection in enumerate(self.network.projections):
            synapses = self._synapses(number, projection)
            if number in rules:
                self._add_rule(rule_prefix(number), rules[number], projection, synapses)
            self.blueprint.synapses.append(synapses)
        for layer in self.network.layers:
            self._add_threshold(layer)
        self.blueprint.groups = list(self.groups.values())

    def _localise(self, code: str, suffix: str = "", index: str = "i") -> str:
        """Make time count from the sample's start, and random numbers depend on its key."""
        step = f"(t_in_timesteps - sample_start{suffix})"
        code = self.streams.rewrite(_with_time(code, step), f"sample_key{suffix}", step, index)
        self.blueprint.noisy |= "sample_key" in code
        return code

    def _declare(self, owner: GroupPlan | SynapsePlan, name: str, value: Any) -> None:
        if (owner.name, name) not in self.constants:
            owner.equations.append(declaration(name, value))
            self.constants[owner.name, name] = float(value)

    def _group(self, layer: Layer) -> GroupPlan:
        neuron = layer.neuron
        equations = [self._localise(neuron.equations), "threshold_shift : 1", "sample_diverged : 1"]
        equations += [f"{name} : integer (shared)" for name in SAMPLE_VARIABLES]
        refractory = neuron.refractory is not None and neuron.threshold is not None
        reset = self._localise(neuron.reset)
        group = GroupPlan(layer.name, layer.size, equations, neuron.method, None, reset, refractory)
        for name, value in neuron.constants.items():
            if name in layer.values:
                equations.append(declaration(name, value, "constant"))
            else:
                self._declare(group, name, value)
        start = []
        if refractory:
            self._declare(group, "refractory_time", neuron.refractory)
            start += ["lastspike = -1e9*second", "not_refractory = True"]
        for name, value in neuron.start.items():
            if not isinstance(value, str):
                self._declare(group, f"sample_initial_{name}", value)
                value = f"sample_initial_{name}"
            start.append(f"{name} = {self._localise(value)}")
        finite = [
            f"abs({name}/sample_unit_{name}) < 1e30" for name in sorted(neuron.parsed.diff_eq_names)
        ]
        for name in sorted(neuron.parsed.diff_eq_names):
            self._declare(group, f"sample_unit_{name}", with_unit(1.0, neuron.parsed[name].dim))
        group.hooks.append(Hook("sample_start", 0, "\n".join(start)))
        if finite:
            check = f"sample_diverged += 1 - int({' and '.join(finite)})"
            group.hooks.append(Hook("sample_end", -1, check))
        return group

    def _add_threshold(self, layer: Layer) -> None:
        group, neuron = self.groups[layer.name], layer.neuron
        condition = self._localise(neuron.threshold or "")
        if crossing := neuron.crossing:
            self._declare(group, "sample_scale", crossing.scale)
            bound = self._localise(crossing.bound)
            distance = f"({crossing.variable} - ({bound}))/sample_scale"
            group.equations.append(f"level = 1 + {distance} - threshold_shift : 1")
            shift = " + ".join(["threshold_shift", *self.margins[layer.name]])
            condition = f"{crossing.variable} {crossing.operator} {bound} + sample_scale*({shift})"
        # No spike in a sample's last steps, since it would arrive in the next sample.
        events = {"spike": condition} if condition else {}
        events = {
            name: f"({each}) and t_in_timesteps < sample_stop"
            for name, each in (events | group.events).items()
        }
        group.threshold, group.events = events.pop("spike", None), events

    def _synapses(self, number: int, projection: Projection) -> SynapsePlan:
        target, connectivity = self.network.layer(projection.target), projection.connectivity
        ends = [projection.source, projection.target]
        name = "_to_".join(ends)
        if any(other.name == name for other in self.blueprint.synapses):
            name += f"_{number}"
        neurons = [self.network.layer(end).neuron for end in ends if end != STIMULUS]
        taken = any("w" in neuron.parsed or "w" in neuron.constants for neuron in neurons)
        weight = "w_synapse" if taken else "w"
        shapes = [tuple(map(int, self.network.shape(end))) for end in ends]
        structure = Structure(
            connectivity.kind, shapes[0], shapes[1], connectivity.shared, geometry(connectivity)
        )
        synapses = SynapsePlan(name, ends[0], ends[1], structure, int(projection.delay), weight)
        synapses.idle_zeros = True
        statements, delivered, gain = "", f"synapse_gain*{weight}", 1.0
        if projection.synapse is not None:
            transmission = projection.synapse.define()
            own = [*transmission.parameters, *_ASSIGNED.findall(transmission.statements)]
            statements = _renamed(transmission.statements, {n: f"synapse_{n}" for n in own})
            delivered, gain = f"{delivered}*synapse_amplitude", transmission.scale
            for parameter, value in transmission.parameters.items():
                self._declare(synapses, f"synapse_{parameter}", value)
        self._declare(synapses, "synapse_gain", gain * target.neuron.unit_weight)  # at a gain of 1
        synapses.on_pre = self._synaptic(
            f"{statements}\n{target.neuron.input}_post += {delivered}", projection
        )
        return synapses

    def _synaptic(self, code: str, projection: Projection) -> str:
        return self._localise(code, "_post", f"i*{self.network.layer(projection.target).size} + j")

    def _add_rule(
        self, prefix: str, rule: Plasticity, projection: Projection, synapses: SynapsePlan
    ) -> None:
        _check_rule_fits(rule, projection, self.network)
        groups = {"pre": self.groups[projection.source], "post": self.groups[projection.target]}
        names = _rule_names(prefix, rule, self.network.layer(projection.target))
        for name, value in rule.parameters.items():
            for group in groups.values():
                self._declare(group, prefix + name, value)

        def neuronal(code: str) -> str:
            derivatives = {f"d{old}": f"d{new}" for old, new in names.items()}
            return self._localise(_renamed(code, derivatives | names))

        def synaptic(code: str) -> str:
            sided = {
                f"{old}_{side}": f"{new}_{side}" for old, new in names.items() for side in groups
            }
            shared = {name: f"{prefix}{name}_post" for name in rule.parameters}
            renamed = _renamed(code, names | sided | shared | {"w": synapses.weight})
            return self._synaptic(renamed, projection)

        for side, declared in (("pre", rule.pre), ("post", rule.post)):
            text = Side(*(neuronal(code) for code in vars(declared).values()))
            _add_side(groups[side], text, side)
        self._add_teacher(self.network.layer(projection.target))
        for name, equation in parse_equations(rule.synapse).items():
            synapses.equations.append(declaration(prefix + name, with_unit(1.0, equation.dim), ""))
        synapses.plastic, synapses.idle_zeros = True, rule.idle_zeros
        synapses.on_pre += "\n" + synaptic(rule.on_pre)
        if rule.on_post:
            synapses.on_post["spike"] = synaptic(rule.on_post)
        if rule.event:
            event = f"{prefix}event"
            groups["post"].events[event] = neuronal(rule.event.condition)
            groups["post"].hooks.append(
                Hook("resets", -1, neuronal(rule.event.neuron), event=event)
            )
            synapses.on_post[event] = synaptic(rule.event.synapse)
        for order, (side, code) in enumerate(rule.sample_end):
            if side == "synapse":
                synapses.hooks.append(Hook("sample_end", order, synaptic(code)))
            else:
                groups[side].hooks.append(Hook("sample_end", order, neuronal(code)))
        if rule.margin:
            self.margins[projection.target].append(f"({neuronal(rule.margin)})")

    def _add_teacher(self, layer: Layer) -> None:
        group = self.groups[layer.name]
        if "target : 1" not in group.equations:
            group.equations += ["sample_population : integer (constant)", "target : 1"]
            group.hooks.append(
                Hook("sample_start", 1, "target = int(sample_population == sample_label)")
            )


def geometry(connectivity: Connectivity) -> dict[str, int]:
    """Return the sizes that describe a connectivity, without any list of synapses."""
    settings = dataclasses.fields(connectivity)
    return {each.name: getattr(connectivity, each.name) for each in settings if each.type is int}


def rule_prefix(number: int) -> str:
    """Return what the names of the rule on that projection start with."""
    return f"rule{number}_"


def _renamed(code: str, names: Mapping[str, str]) -> str:
    """Replace whole words, in one pass."""
    return _WORD.sub(lambda word: names.get(word[0], word[0]), code) if code else code


@functools.lru_cache(maxsize=1024)
def _with_time(code: str, step: str) -> str:
    return _renamed(strip_comments(code), {"t": f"({step}*dt)"})


def _rule_code(rule: Plasticity) -> list[str]:
    event = list(vars(rule.event).values()) if rule.event else []
    sides = [code for side in (rule.pre, rule.post) for code in (side.on_spike, side.on_step)]
    stages = [code for _, code in rule.sample_end]
    return [strip_comments(code) for code in (rule.on_pre, rule.on_post, *event, *sides, *stages)]


def _rule_names(prefix: str, rule: Plasticity, target: Layer) -> dict[str, str]:
    """Give a rule's own names a prefix, so that they meet no neuron's and no other rule's."""
    declared = [*rule.parameters]
    for equations in (rule.pre.equations, rule.post.equations, rule.synapse):
        declared += parse_equations(equations).names
    if len(set(declared)) < len(declared):
        twice = next(name for name in declared if declared.count(name) > 1)
        raise ValueError(f"the rule defines {twice!r} twice")
    temporary = {
        name
        for name in _ASSIGNED.findall("\n".join(_rule_code(rule)))
        if not name.endswith(("_pre", "_post"))
    } - {"w", "threshold_shift", *target.neuron.parsed.names}
    return {name: prefix + name for name in sorted({*declared, *temporary})}


def _add_side(group: GroupPlan, side: Side, which: str) -> None:
    zeros, differential = [], []
    for name, equation in sorted(parse_equations(side.equations).items()):
        unit = with_unit(1.0, equation.dim)
        line = declaration(name, unit, "")
        if equation.type == SUBEXPRESSION:
            group.equations.append(line.replace(" : ", f" = {equation.expr} : "))
            continue
        group.equations.append(line)
        zeros.append(f"{name} = 0*({line.partition(' : ')[2]})")
        if equation.type == DIFFERENTIAL_EQUATION:
            differential.append(line.replace(f"{name} : ", f"d{name}/dt = {equation.expr} : "))
    hooks = [
        Hook("sample_start", 1, "\n".join(zeros)),
        Hook("groups", 1, equations="\n".join(differential)),
        # In the slot "groups", the list of spikes is still that of the step before.
        Hook("groups" if which == "pre" else "resets", 2, side.on_spike, event="spike"),
        Hook("groups", 3, side.on_step),
    ]
    group.hooks += [hook for hook in hooks if hook.code or hook.equations]


def _check_rule_fits(rule: Plasticity, projection: Projection, network: Network) -> None:
    check_parameters("the rule", rule.parameters)
    label = projection.label
    if projection.source == STIMULUS or projection.delay:
        raise ValueError(f"{label} cannot be plastic: it needs a layer as its source, and no delay")
    if projection.connectivity.shared and (
        rule.synapse or any(side == "synapse" for side, _ in rule.sample_end)
    ):
        raise ValueError(f"{label} shares its weights, and this rule keeps state in each synapse")
    if any(equation.expr for equation in parse_equations(rule.synapse).values()):
        raise ValueError("a rule's synapse variables cannot have equations; keep traces on a Side")
    neuron = network.layer(projection.target).neuron
    reads_voltage = re.search(r"\b(level|threshold_shift)", "\n".join(_rule_code(rule)))
    if (reads_voltage or rule.margin) and not neuron.crossing:
        raise ValueError(
            f"this rule needs {neuron.name}.threshold in the form 'variable > expression'; "
            f"got {neuron.threshold!r}"
        )
