"""Stock Brian2 as a back end, and the plain Brian2 objects for scripts."""

import gc
import tempfile
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import brian2
import numpy as np
from brian2.core.clocks import EventClock
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice
from brian2.devices.device import RuntimeDevice

from spikewright.encoders import SpikeTrains
from spikewright.models import STIMULUS
from spikewright.simulations.assembly import Assembly, assemble, private_device
from spikewright.simulations.backends.base import Batch, Outcome, wanted
from spikewright.simulations.compiler import find_compiler
from spikewright.simulations.planning import Plan
from spikewright.simulations.stopwatch import compiling


@dataclass(frozen=True)
class BrianModel:
    """A network and its input as plain Brian2 objects, ready to run on the active device.

    Add monitors to `network`, then call ``network.run(duration)``. Sample ``k`` starts at step
    ``k * period``, and its first `steps` steps can hold spikes.
    """

    network: brian2.Network
    groups: dict[str, Any]
    synapses: dict[str, brian2.Synapses]
    monitors: dict[str, brian2.SpikeMonitor]
    traces: dict[tuple[str, str], brian2.StateMonitor]
    steps: int
    period: int
    duration: brian2.Quantity

    def spikes(self, layer: str) -> SpikeTrains:
        """Return a layer's spikes after the run, cut into samples."""
        return SpikeTrains.from_monitor(self.monitors[layer], self.steps, self.period)


def build_brian(plan: Plan, batch: Batch) -> BrianModel:
    """Create and fill the Brian2 objects on the active device."""
    dt, period, samples = batch.network.dt, batch.period, len(batch.spikes)
    # Brian2 compares the times of two clocks to 1e-14 s, which long runs cannot meet, so samples
    # end and start between the steps.
    starts = np.arange(samples) * period
    clocks = {
        "step": brian2.Clock(dt, name="step_clock"),
        "sample_start": EventClock(np.maximum(starts - 0.25, 0) * dt, name="start_clock"),
        "sample_end": EventClock((starts + period - 0.5) * dt, name="end_clock"),
    }
    stimulus = batch.spikes.to_generator(period, clock=clocks["step"], name=STIMULUS)
    made = assemble(plan.blueprint, stimulus, clocks, link=True)
    _feed_samples(made, batch)
    _connect(made, plan, batch)
    owners = made.groups | made.synapses
    for (owner, name), value in plan.values.items():
        variable = owners[owner].variables[name]
        variable.set_value(np.ravel(value).astype(variable.dtype))
    return BrianModel(
        made.network,
        made.groups,
        made.synapses,
        made.monitors,
        made.traces,
        batch.steps,
        period,
        samples * period * dt,
    )


def _feed_samples(made: Assembly, batch: Batch) -> None:
    """Let each layer look up the key and the label at the start of a sample."""
    table = np.column_stack([batch.keys, batch.labels]).astype(float)
    lookup = brian2.TimedArray(table, dt=batch.period * batch.network.dt, name="sample_table")
    code = f"""
        sample_key = int(sample_table(t + dt, 0))
        sample_label = int(sample_table(t + dt, 1))
        sample_start = t_in_timesteps
        sample_stop = t_in_timesteps + {batch.steps}
        """
    for layer in batch.network.layers:
        group = made.groups[layer.name]
        group.namespace["sample_table"] = lookup
        group.run_on_clock(code, made.clocks["sample_start"], order=-1, name=f"{layer.name}_feed")


def _connect(made: Assembly, plan: Plan, batch: Batch) -> None:
    """Create the synapses, and a group for each set of shared weights."""
    for projection, each in zip(batch.network.projections, plan.blueprint.synapses, strict=True):
        synapses = made.synapses[each.name]
        pairs = projection.connectivity.pairs(each.structure.source, each.structure.target)
        if not pairs.pre.size:
            synapses.active = False
        synapses.connect(i=pairs.pre, j=pairs.post)
        if each.structure.shared:
            kernel = brian2.NeuronGroup(
                projection.weights.size,
                f"{each.weight} : 1",
                clock=made.clocks["step"],
                name=f"{each.name}_kernel",
            )
            synapses.synapse_tap = pairs.weight
            setattr(
                synapses, each.weight, brian2.linked_var(kernel, each.weight, index="synapse_tap")
            )
            made.groups[kernel.name] = kernel
            made.network.add(kernel)


def _collect(model: BrianModel, plan: Plan, batch: Batch) -> Outcome:
    owners = model.groups | model.synapses
    traces = {
        key: np.array(monitor.variables[key[1]].get_value()).reshape(
            len(batch.spikes), batch.period, -1
        )[:, : batch.steps]
        for key, monitor in model.traces.items()
    }
    values = {key: np.array(owners[key[0]].variables[key[1]].get_value()) for key in wanted(plan)}
    return Outcome({layer: model.spikes(layer) for layer in batch.layers}, traces, values)


def run_numpy(plan: Plan, batch: Batch) -> Outcome:
    """Run in Brian2's runtime mode, which needs no compiler."""
    with private_device(RuntimeDevice(), plan.blueprint.dtype):
        model = build_brian(plan, batch)
        model.network.run(model.duration, namespace={})
        return _collect(model, plan, batch)


def run_standalone(plan: Plan, batch: Batch) -> Outcome:
    """Build and run a ``cpp_standalone`` project."""
    find_compiler()
    device = CPPStandaloneDevice()
    gc.collect()  # Brian2 numbers its files after the objects alive; equal names compile less
    with private_device(device, plan.blueprint.dtype):
        model = build_brian(plan, batch)
        with compiling():
            model.network.run(model.duration, namespace={})
            device.build(directory=_project(repr(plan.blueprint)).name, run=False)
        device.run(with_output=False)
        return _collect(model, plan, batch)


@lru_cache(maxsize=4)
def _project(blueprint: str) -> tempfile.TemporaryDirectory[str]:
    """Keep a folder for each blueprint: Brian2's makefile misses a change of an array's type."""
    return tempfile.TemporaryDirectory(prefix="spikewright-standalone-")
