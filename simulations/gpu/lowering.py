"""From a blueprint to a `Program`, which does the same with none of the features that GeNN lacks.

Each neuron counts its lane's steps and samples, and all that Brian2 would schedule for it becomes
one block under conditions on those counts. Synapses only add to their target's ``inbox``. A rule's
stage on synapses takes a spare step after the sample, for which all its sources send a spike. A
custom event travels as a spike too. Neither kind is recorded or delivered.
"""

from typing import Any

import brian2
import numpy as np
from brian2.codegen.translation import analyse_identifiers
from brian2.devices.device import RuntimeDevice
from brian2.equations.unitcheck import check_units_statements
from brian2.groups.group import CodeRunner
from brian2.groups.neurongroup import Thresholder

from spikewright.models import STIMULUS
from spikewright.simulations.assembly import assemble, private_device
from spikewright.simulations.blueprint import SynapsePlan
from spikewright.simulations.gpu.program import Link, Neurons, Program
from spikewright.simulations.gpu.statements import Block, UnsupportedError, both, pick, split
from spikewright.simulations.gpu.tape import Entry, page_entries, spare_steps
from spikewright.simulations.planning import Plan

_COUNTERS = ("call", "page", "place", "step", "turn", "stage")
_KINDS = {"b": "boolean", "i": "integer", "f": "1"}
_SIDES = {"_presynaptic_idx": "_pre", "_postsynaptic_idx": "_post"}
# Counted in steps, since single precision cannot tell late steps apart by their times.
_SINCE_SPIKE = "timestep(t - lastspike, dt)"


def lower(plan: Plan, lanes: int, dt: float) -> Program:
    """Return the program, or raise ValueError that names what stands in its way."""
    for each in plan.blueprint.synapses:
        if each.structure.shared and (each.name, each.weight) in plan.learned:
            raise UnsupportedError(
                f"plastic shared kernels (from {each.source!r} to {each.target!r}): GeNN and "
                "brian2cuda cannot let many synapses update one weight in turn"
            )
    with private_device(RuntimeDevice(), plan.blueprint.dtype):
        whole = _Lowering(plan, dt)
        projections = [_Projection(whole, each) for each in plan.blueprint.synapses]
        groups = {name: layer.finish() for name, layer in whole.layers.items()}
    links = [
        Link(f"link{n}", groups[p.plan.source], groups[p.plan.target], p.plan.delay, *p.code)
        for n, p in enumerate(projections)
    ]
    return Program(list(groups.values()), links, lanes, dt, plan.blueprint.dtype)


class _Lowering:
    """The stock Brian2 objects of a plan, which give the statements and their order."""

    def __init__(self, plan: Plan, dt: float) -> None:
        self.blueprint, self.entries = plan.blueprint, page_entries(plan)
        self.clocks = {
            name: brian2.Clock(dt * brian2.second, name=f"{name}_clock")
            for name in ("step", "sample_start", "sample_end")
        }
        stimulus = brian2.SpikeGeneratorGroup(
            plan.blueprint.inputs, [], [] * brian2.ms, clock=self.clocks["step"], name=STIMULUS
        )
        self.made = assemble(plan.blueprint, stimulus, self.clocks, link=False)
        self.schedule = [o for o in self.made.network.sorted_objects if isinstance(o, CodeRunner)]
        self.stages: dict[str, int] = {}
        """The spare step in which each hook of a sample's end runs; 0 is the sample's last."""
        stage = 0
        for runner in self.schedule:
            if runner.clock is self.clocks["sample_end"]:
                stage += runner.group.name in self.made.synapses
                self.stages[runner.name] = stage
        self.layers = {
            name: _Layer(self, group, f"group{number}")
            for number, (name, group) in enumerate(self.made.groups.items())
        }

    def word(self, entry: Entry, side: str = "") -> str:
        return f"tape_word({self.entry(entry, side)})"

    def entry(self, entry: Entry, side: str = "") -> str:
        return f"page{side} + {self.entries[entry]}"

    def time(self, name: str, ending: bool, side: str = "") -> str:
        """Return what stands for a clock's variable. Each sample starts at step 0."""
        step = self.word("period", side) if ending else f"step{side}"
        return {"dt": "dt", "t": f"({step}*dt)", "timestep": step}[name]

    def is_clock(self, variable: Any) -> bool:
        return getattr(variable.owner, "name", None) == self.clocks["step"].name


def _code_of(runner: Any) -> str:
    """Return a runner's statements, with their units checked as a run would check them."""
    runner.update_abstract_code(run_namespace={})
    code, owner = runner.abstract_code, runner.group
    if runner.check_units:
        _, known, unknown = analyse_identifiers(code, owner.variables, recursive=True)
        variables = owner.resolve_all(sorted(known | unknown), {}, user_identifiers=set())
        check_units_statements(code, variables)
    return code


class _Layer:
    def __init__(self, whole: _Lowering, group: Any, name: str) -> None:
        self.whole, self.group, self.name = whole, group, name
        self.variables = dict.fromkeys(_COUNTERS, "integer") | {"emit": "boolean"}
        self.inputs: dict[int, str] = {}
        """The variable that the inbox is for, by stage; 0 stands for the steps of the sample."""
        self.sends: list[str] = []
        """The conditions, besides a spike, under which a neuron sends one."""
        self.watched: set[tuple[int, str]] = set()
        """The variables that synapses read, each with its stage."""
        self._kept: set[str] = set()
        self._ending = False
        self._block = Block(group, self._locate)

    def flag(self, event: str, side: str = "") -> str:
        """Return the variable that tells whether `event` took place in the last step."""
        self.variables[f"{event}_flag"] = "boolean"
        return f"{event}_flag{side}"

    def read(self, name: str, side: str = "") -> str:
        """Return what stands for a variable; in a synapse, with the `side` that it is on."""
        whole, variable = self.whole, self.group.variables[name]
        fixed = {
            "i": f"place{side}",
            "N": str(len(self.group)),
            "sample_start": "0",
            "sample_stop": whole.word("steps", side),
        }
        if name in fixed:
            return fixed[name]
        if (key := (self.group.name, name)) in whole.entries:
            value = (
                f"tape_get({whole.entry(key, side)}, {0 if variable.scalar else 'place' + side})"
            )
            return f"int({value})" if variable.is_integer else value
        self.variables[f"{name}_state"] = _KINDS[np.dtype(variable.dtype).kind]
        return f"{name}_state{side}"

    def _locate(self, name: str) -> str:
        if self.whole.is_clock(variable := self.group.variables[name]):
            return self.whole.time(variable.name, self._ending)
        return f"{name}_kept" if name in self._kept else self.read(name)

    def finish(self) -> Neurons:
        whole, size, lines = self.whole, len(self.group), self._block.lines
        period = whole.word("period")
        lines += [
            f"lane = tape_lane(i, {size})",
            f"place = i - lane*{size}",
            f"page = 1 + lane*{len(whole.entries)}",
            "step = tape_pick(call == tape_word(0), step, 0)",
            "turn = tape_pick(call == tape_word(0), turn, 0)",
            "call = tape_word(0)",
            f"stage = step + 1 - {period}",
            f"active = turn < {whole.word('samples')}",
            "running = active and stage <= 0",
            f"sample = {whole.word('first')} + turn",
        ]
        trains = f"{whole.entry(('spikes', self.group.name, ''))}, sample"
        if self.group.name == STIMULUS:
            steps = whole.word("input_steps")
            bit = f"tape_bit({trains}, {steps}*{size}, step*{size} + place)"
            lines.append(f"emit = active and step < {steps} and {bit} > 0")
        else:
            self._add_step()
            bit = f"{whole.word('steps')}*{size}, step*{size} + place"
            lines.append(f"marked = tape_mark({self.flag('spike')}, {trains}, {bit})")
            lines.append(f"emit = {' or '.join([self.flag('spike'), *self.sends])}")
        lines += [  # synapses come first in a step, and so read the counts from here
            f"finished = stage == {spare_steps(whole.blueprint)}",
            "turn += int(finished)",
            "step = tape_pick(finished, 0, step + 1)",
            f"stage = step + 1 - {period}",
        ]
        return Neurons(self.name, size, self.variables, "\n".join(lines))

    def _add_step(self) -> None:
        whole, group, block = self.whole, self.group, self._block
        if racing := self.watched & self.inputs.items():
            raise UnsupportedError(
                f"synaptic statements that read {min(racing)[1]!r} while synapses add to it"
            )
        group.equations.check_units(group, run_namespace={})
        codes = {o.name: _code_of(o) for o in whole.schedule if o.group.name == group.name}
        assigned = {name for code in codes.values() for name, _, _ in split(code)}
        assigned |= set(self.inputs.values())
        self._kept = {name for name in assigned if (group.name, name) in whole.entries}
        block.lines += [f"{name}_kept = {self.read(name)}" for name in sorted(self._kept)]
        for name, entry in (("sample_key", "keys"), ("sample_label", "labels")):
            block.assign(self.read(name), "=", f"tape_word({whole.word(entry)} + sample)", "active")
        for stage, name in self.inputs.items():
            when = f"stage == {stage}" if stage else both("running", self._unless_refractory(name))
            block.assign(self._locate(name), "+=", "inbox", when)
        block.lines.append("inbox = 0")
        if "lastspike" in group.variables:
            self.variables["since_spike"] = "integer"
            block.lines.append(f"since_spike = tape_pick(step == 0, {2**30}, since_spike + 1)")
        traces = {m.name: v for (layer, v), m in whole.made.traces.items() if layer == group.name}
        ending = [runner for runner in whole.schedule if runner.name in whole.stages]
        for runner in [each for each in whole.schedule if each not in ending] + ending:
            self._ending = runner in ending
            if runner.name in traces:
                self._add_trace(traces[runner.name])
            elif runner.name in codes:
                self._add_runner(runner, codes[runner.name])
        for name in sorted(self._kept):
            entry = whole.entry((group.name, name))
            block.lines.append(f"{name}_put = tape_put(active, {entry}, place, {name}_kept)")

    def _unless_refractory(self, name: str, *_: str) -> str | None:
        protected = self.group.variables[name].conditional_write is not None
        return self.read("not_refractory") if protected else None

    def _add_trace(self, name: str) -> None:
        steps, block = self.whole.word("steps"), self._block
        entry = self.whole.entry(("trace", self.group.name, name))
        where = f"{entry}, (sample*{steps} + step)*{len(self.group)} + place"
        value = block.expression(name)
        block.lines.append(f"{name}_trace = tape_put(active and step < {steps}, {where}, {value})")

    def _add_runner(self, runner: Any, code: str) -> None:
        whole, block = self.whole, self._block
        if isinstance(runner, Thresholder):
            flag = self.flag(runner.event)
            block.lines.append(f"{flag} = running and ({block.expression(code.partition('=')[2])})")
            if runner.event == "spike" and "lastspike" in self.group.variables:
                block.add("not_refractory = False; lastspike = t", flag)
                block.assign("since_spike", "=", "0", flag)
        elif runner.name == self.group.state_updater.name:
            block.add(code.replace(_SINCE_SPIKE, "since_spike"), "running", self._unless_refractory)
        elif space := (runner.template_kwds or {}).get("eventspace_variable"):
            block.add(code, self.flag(space.name.removeprefix("_").removesuffix("space")))
        elif self._ending:
            block.add(code, f"active and stage == {whole.stages[runner.name]}")
        else:
            starting = runner.clock is whole.clocks["sample_start"]
            block.add(code, "active and step == 0" if starting else "running")


class _Projection:
    def __init__(self, whole: _Lowering, plan: SynapsePlan) -> None:
        self.whole, self.plan, self.synapses = whole, plan, whole.made.synapses[plan.name]
        self.sides = {"_pre": whole.layers[plan.source], "_post": whole.layers[plan.target]}
        self._stage: int | None = 0
        self._kept: set[str] = set()
        pathways = {pathway.objname: pathway for pathway in self.synapses._pathways}
        hooks = [o for o in whole.schedule if o.name in whole.stages and o.group.name == plan.name]
        arrival = [(self._arrival(), 0, pathways["pre"])]
        for hook in hooks:
            stage = whole.stages[hook.name]
            self.sides["_pre"].sends.append(f"(active and stage == {stage - 1})")
            arrival.append((f"stage_post == {stage}", stage, hook))
        target = self.sides["_post"]
        target.sends += [target.flag(event) for event in plan.on_post if event != "spike"]
        firing = [(target.flag(e, "_post"), None, pathways[f"post_{e}"]) for e in plan.on_post]
        self.code = self._merge(arrival), self._merge(sorted(firing, key=lambda f: f[2].name))

    def _arrival(self) -> str:
        """Return the condition that tells a real spike from the others that a source sends."""
        blueprint, plan = self.whole.blueprint, self.plan
        real = "stage_post <= 0" if spare_steps(blueprint) else ""
        if not any(group.events for group in blueprint.groups if group.name == plan.source):
            return real
        if plan.delay:
            raise UnsupportedError(
                f"a rule's own event on the layer {plan.source!r}, which a delayed projection "
                "leaves: GeNN has one kind of spike"
            )
        return self.sides["_pre"].flag("spike", "_pre")

    def _merge(self, parts: list[Any]) -> str:
        codes = [_code_of(runner) for _, _, runner in parts]
        assigned = {name for code in codes for name, _, _ in split(code)}
        self._kept = {name for name in assigned if (self.plan.name, name) in self.whole.entries}
        block, sent = Block(self.synapses, self._locate), []
        block.lines += [f"{name}_kept = {self._own(name)}" for name in sorted(self._kept)]
        for (condition, stage, _), code in zip(parts, codes, strict=True):
            self._stage = stage
            sent += self._add(block, code, condition)
        for name in sorted(self._kept):
            entry = self.whole.entry((self.plan.name, name), "_post")
            block.lines.append(f"{name}_put = tape_put(True, {entry}, tap, {name}_kept)")
        if sent:
            block.lines.append(f"inbox_post += {' + '.join(sent)}")
        return "\n".join(block.lines)

    def _add(self, block: Block, code: str, condition: str) -> list[str]:
        """Append `code`, and return the name of what it sends to the target, if it sends."""
        variables, sent = self.synapses.variables, list[str]()

        def divert(name: str, operator: str, value: str) -> str | None:
            if name in self._kept:
                return None
            on_target = _SIDES.get(variables.indices[name]) == "_post"
            if self._stage is None or not on_target or operator != "+=" or sent:
                raise UnsupportedError(
                    f"the synaptic statement '{name} {operator} ...': in GeNN, a synapse changes "
                    "neurons only by adding to one variable of its target, when a spike arrives"
                )
            self.sides["_post"].inputs[self._stage] = variables[name].name
            sent.append(f"sent{self._stage}")
            block.lines.append(f"{sent[0]} = {pick(condition, value, '0.0')}")
            return ""

        block.add(code, condition, divert)
        return sent

    def _own(self, name: str) -> str:
        index = 0 if self.synapses.variables[name].scalar else "tap"
        return f"tape_get({self.whole.entry((self.plan.name, name), '_post')}, {index})"

    def _locate(self, name: str) -> str:
        variables, sides = self.synapses.variables, self.sides
        variable = variables[name]
        fixed = {"i": "place_pre", "j": "place_post"}
        fixed |= {f"N{side}": str(len(layer.group)) for side, layer in sides.items()}
        if name in fixed:
            return fixed[name]
        if self.whole.is_clock(variable):
            return self.whole.time(variable.name, bool(self._stage), "_post")
        if (self.plan.name, name) in self.whole.entries:
            return f"{name}_kept" if name in self._kept else self._own(name)
        owner = getattr(variable.owner, "name", None)
        if owner not in (self.plan.source, self.plan.target):
            raise UnsupportedError(f"the variable {name!r} in synaptic statements")
        side = _SIDES.get(variables.indices[name], "_post" if owner == self.plan.target else "_pre")
        sides[side].watched.add((self._stage or 0, variable.name))
        return sides[side].read(variable.name, side)
