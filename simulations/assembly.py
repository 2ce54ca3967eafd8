"""From a blueprint to Brian2 objects, on whichever device is active."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import brian2
import numpy as np
from brian2.core.base import BrianObjectException
from brian2.groups.group import CodeRunner
from brian2.stateupdaters.base import StateUpdateMethod

from spikewright.models import STIMULUS
from spikewright.simulations.blueprint import SCHEDULE, Blueprint, GroupPlan, Hook, SynapsePlan
from spikewright.simulations.noise import FUNCTIONS

_BRIAN_LOCK = threading.RLock()


@dataclass
class Assembly:
    """The Brian2 objects of one network. Its synapses are not yet connected."""

    network: brian2.Network
    clocks: dict[str, Any]
    """The clocks of the steps (``"step"``), and of each ``"sample_start"`` and ``"sample_end"``."""
    groups: dict[str, Any] = field(default_factory=dict)
    synapses: dict[str, brian2.Synapses] = field(default_factory=dict)
    monitors: dict[str, brian2.SpikeMonitor] = field(default_factory=dict)
    traces: dict[tuple[str, str], brian2.StateMonitor] = field(default_factory=dict)


def assemble(
    blueprint: Blueprint, stimulus: brian2.SpikeGeneratorGroup, clocks: dict[str, Any], link: bool
) -> Assembly:
    """Create the objects. With `link`, shared weights are declared as linked variables."""
    made = Assembly(brian2.Network(name="spikewright_network"), clocks, {STIMULUS: stimulus})
    made.network.schedule = SCHEDULE
    for group in blueprint.groups:
        made.groups[group.name] = _group(group, clocks)
        if group.threshold:
            made.monitors[group.name] = brian2.SpikeMonitor(
                made.groups[group.name], name=f"{group.name}_spikes"
            )
    for synapses in blueprint.synapses:
        made.synapses[synapses.name] = _synapses(synapses, made, link)
    for layer, variable in blueprint.traces:
        made.traces[layer, variable] = brian2.StateMonitor(
            made.groups[layer],
            variable,
            record=True,
            when="after_thresholds",  # before the reset, so that the peaks show
            name=f"{layer}_trace_{variable}",
        )
    made.network.add(made.groups, made.synapses, made.monitors, made.traces)
    for each in made.network.sorted_objects:
        each._network = made.network.id  # or an error in the equations also warns of unused objects
    return made


def _group(plan: GroupPlan, clocks: dict[str, Any]) -> brian2.NeuronGroup:
    group = brian2.NeuronGroup(
        plan.size,
        "\n".join(plan.equations),
        method=plan.method,
        threshold=plan.threshold,
        reset=plan.reset if plan.threshold else None,
        refractory="refractory_time" if plan.refractory else False,
        events=dict(plan.events),  # Brian2 adds "spike" to the one that it is given
        namespace=dict(FUNCTIONS),
        clock=clocks["step"],
        name=plan.name,
    )
    _add_hooks(group, plan.hooks, clocks)
    return group


def _synapses(plan: SynapsePlan, made: Assembly, link: bool) -> brian2.Synapses:
    weight = f"{plan.weight} : 1"
    if link and plan.structure.shared:
        weight += " (linked)\nsynapse_tap : integer (constant)"
    clock = made.clocks["step"]
    on_post = {f"post_{event}": code for event, code in plan.on_post.items()}
    synapses = brian2.Synapses(
        made.groups[plan.source],
        made.groups[plan.target],
        "\n".join([weight, *plan.equations]),
        on_pre=plan.on_pre,
        on_post=on_post or None,
        on_event={"pre": "spike"} | dict(zip(on_post, plan.on_post, strict=True)),
        delay=plan.delay * clock.dt,
        namespace=dict(FUNCTIONS),
        clock=clock,
        name=plan.name,
    )
    _add_hooks(synapses, plan.hooks, made.clocks)
    return synapses


def _add_hooks(owner: Any, hooks: list[Hook], clocks: dict[str, Any]) -> None:
    for number, hook in enumerate(hooks):
        code = hook.code
        if hook.equations:
            equations = brian2.Equations(hook.equations)
            equations.check_units(owner, run_namespace={})
            code = StateUpdateMethod.apply_stateupdater(
                equations, owner.variables, "exponential_euler"
            )
        options: dict[str, Any] = {}
        if hook.event:
            space = f"_{hook.event}space"
            options["needed_variables"] = [space]
            options["template_kwds"] = {"eventspace_variable": owner.variables[space]}
        runner = CodeRunner(
            owner,
            "reset" if hook.event else "stateupdate",
            code,
            clock=clocks.get(hook.when, clocks["step"]),
            when="start" if hook.when in clocks else hook.when,
            order=hook.order,
            name=f"{owner.name}_{hook.when}_{number}",
            check_units=not hook.equations,
            override_conditional_write=["not_refractory"],
            **options,
        )
        owner.contained_objects.append(runner)


@contextmanager
def private_device(
    device: Any, dtype: str, preferences: dict[str, Any] | None = None
) -> Iterator[None]:
    """Run Brian2 on `device`, then give the caller back their device, clock and preferences.

    ``set_device`` will not do, since it resets the device that it returns to. Brian2's errors
    about the equations become one-line ValueErrors.
    """
    devices = import_module("brian2.devices.device")
    ours = {"core.default_float_dtype": np.dtype(dtype).type, "codegen.target": "numpy"}
    ours["codegen.loop_invariant_optimisations"] = True  # the resident library's code relies on it
    ours |= preferences or {}
    with _BRIAN_LOCK, np.errstate(all="ignore"):  # divergence is reported after the run
        theirs, their_device = {name: brian2.prefs[name] for name in ours}, devices.active_device
        try:
            brian2.prefs.update(ours)
            devices.active_device = device  # type: ignore[attr-defined]
            device.activate(build_on_run=False)
            yield
        except (
            BrianObjectException,
            brian2.DimensionMismatchError,
            SyntaxError,
            KeyError,
        ) as error:
            cause = " ".join(str(error.__cause__ or error).split())
            raise ValueError(f"Brian2 cannot run these equations: {cause}") from error
        finally:
            devices.active_device = their_device  # type: ignore[attr-defined]
            brian2.prefs.update(theirs)
