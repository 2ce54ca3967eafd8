"""The device that turns a blueprint into the source of a library that stays loaded.

The library owns no memory. Python hands it the state and a table of pointers with each batch, so
inputs, weights and parameters are data, and threads can share one library.
"""

import re
from importlib.resources import files
from itertools import groupby
from math import prod
from typing import Any

import brian2
import numpy as np
from brian2.codegen.generators.cpp_generator import CPPCodeGenerator, c_data_type
from brian2.core.clocks import EventClock
from brian2.core.functions import DEFAULT_FUNCTIONS
from brian2.core.variables import ArrayVariable, Constant, DynamicArrayVariable
from brian2.devices.cpp_standalone.codeobject import CPPStandaloneCodeObject
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice

from spikewright.models import STIMULUS
from spikewright.simulations.assembly import assemble, private_device
from spikewright.simulations.blueprint import Blueprint
from spikewright.simulations.compiler import ALIGNMENT
from spikewright.simulations.device.generator import templater
from spikewright.simulations.device.resident_generator import ResidentGenerator

_SLOT = re.compile(r"_slots\[([\w.]+(?::\d+(?::shared)?)?)\]")
_CACHED_WEIGHTS = 2**21
"""A matrix of up to this many weights stays in the last cache from sample to sample."""


class ResidentCodeObject(CPPStandaloneCodeObject):
    """A code object that becomes one function of the library."""

    templater = templater("resident")
    generator_class = ResidentGenerator


def padded(size: int) -> int:
    """Round a number of neurons up to whole vectors of bytes."""
    return size + -size % ALIGNMENT


ResidentCodeObject.templater.env.globals |= {"prod": prod, "padded": padded}
DEFAULT_FUNCTIONS["clip"].implementations.add_implementation(
    ResidentCodeObject, (files(__package__) / "templates/resident/clip.h").read_text(), name="_clip"
)


class ResidentDevice(CPPStandaloneDevice):
    """Collects code objects, and tells their templates the structure of each projection."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.plans = {plan.name: plan for plan in blueprint.synapses}
        self.banded = _banded(blueprint)

    def code_object_class(self, codeobj_class: Any = None, fallback_pref: Any = None) -> Any:
        return ResidentCodeObject

    def code_object(self, owner: Any, *args: Any, **options: Any) -> Any:
        ours = {
            "plan": self.plans.get(owner.name),
            "banded": owner.name in self.banded,
            "array_name": self.arrays.get,
        }
        options["template_kwds"] = (options.get("template_kwds") or {}) | ours
        return super().code_object(owner, *args, **options)


def _banded(blueprint: Blueprint) -> dict[str, tuple[int, int]]:
    """Return the rows and columns of the matrices that samples side by side should share."""
    if any(plan.plastic for plan in blueprint.synapses):
        return {}
    shapes = {
        plan.name: (prod(plan.structure.source), prod(plan.structure.target))
        for plan in blueprint.synapses
        if plan.structure.kind == "dense" and not plan.delay
    }
    return {name: shape for name, shape in shapes.items() if prod(shape) > _CACHED_WEIGHTS}


def generate(blueprint: Blueprint) -> tuple[str, dict[str, Any]]:
    """Return the library's C++ source, and the layout of the memory that it expects."""
    device = ResidentDevice(blueprint)
    with private_device(device, blueprint.dtype):
        clocks = {
            "step": brian2.Clock(1 * brian2.ms, name="spikewright_clock"),
            "sample_start": EventClock([0] * brian2.ms, name="start_clock"),
            "sample_end": EventClock([0] * brian2.ms, name="end_clock"),
        }
        stimulus = brian2.SpikeGeneratorGroup(
            blueprint.inputs, [], [] * brian2.ms, clock=clocks["step"], name=STIMULUS
        )
        made = assemble(blueprint, stimulus, clocks, link=False)
        # Unless a rule reads it, ``lastspike`` holds a step: doubles halve the width of vectors.
        resting = [made.groups[group.name] for group in blueprint.groups if group.refractory]
        if repr(blueprint).count("lastspike") == len(resting):  # only where a sample starts
            for group in resting:
                group.variables["lastspike"].dtype = np.int32
        for synapses in made.synapses.values():
            synapses.connect(False)
        made.network._clocks = set(clocks.values())  # as a run would, before this call
        made.network.before_run({})
        phases = {
            phase: [
                _function(code, device)
                for each in made.network.sorted_objects
                if each.clock is clock
                for code in each._code_objects
                if code.code.cpp_file.strip()
            ]
            for phase, clock in clocks.items()
        }
        template = ResidentCodeObject.templater.env.get_template("library.cpp")
        step = groupby(phases["step"], lambda function: function["owner"] in device.banded)
        body = template.render(
            phases=phases,
            step=[(in_bands, list(functions)) for in_bands, functions in step],
            banded=device.banded,
            blueprint=blueprint,
            support=CPPCodeGenerator.universal_support_code,
        )
        source, layout = _link_arrays(body, device)
        return source, layout | {"lanes": bool(device.banded), "real": blueprint.dtype}


def _function(code: Any, device: ResidentDevice) -> dict[str, Any]:
    """Describe one code object, with the arrays and constants that its code names."""
    text = code.code.cpp_file
    words = set(re.findall(r"\w+", text))
    arrays, constants = {}, {}
    for name, variable in code.variables.items():
        if isinstance(variable, ArrayVariable) and variable in device.arrays:
            if f"_ptr{device.arrays[variable]}" in words:
                arrays[device.arrays[variable]] = c_data_type(variable.dtype)
        elif isinstance(variable, Constant) and name in words:
            real = np.dtype(variable.dtype).kind == "f"
            value = repr(np.asarray(variable.value).item()).lower().replace("inf", "INFINITY")
            constants[name] = ("real" if real else c_data_type(variable.dtype), value)
    support, _, main = text.partition("%MAIN%")
    return {
        "name": code.name,
        "owner": code.owner.name,
        "plan": device.plans.get(code.owner.name),
        "support": support,
        "main": main,
        "arrays": arrays,
        "constants": constants,
    }


def _link_arrays(body: str, device: ResidentDevice) -> tuple[str, dict[str, Any]]:
    """Give each array that the code names a place in the state or in the table of pointers.

    Templates name Brian2's arrays, the batch's buffers as ``owner.name``, and zeroed scratch
    memory as ``name:bytes``, which with ``:shared`` is not copied for each lane.
    """
    variables = {name: variable for variable, name in device.arrays.items()}
    aranges = {variable: int(start) for variable, _, start in device.arange_arrays}
    buffers: list[dict[str, Any]] = []
    arrays, places, room = [], {}, {}
    for name in sorted(set(_SLOT.findall(body))):
        variable, (label, *scratch) = variables.get(name), name.split(":")
        if variable is None:
            entry: dict[str, Any] = {"key": label.split("."), "dtype": None}
        else:
            key = [variable.owner.name, variable.name]
            entry = {"key": key, "dtype": np.dtype(variable.dtype).name}
        if len(scratch) == 1:
            room[name] = int(scratch[0])
        elif variable is None or isinstance(variable, DynamicArrayVariable):
            places[name] = f"_slots[{len(buffers)}]"
            buffers.append(entry | {"bytes": int(scratch[0]) if scratch else None})
        else:
            # With room for whole vectors, which the loops over neurons fill to their end.
            cells = 1 if variable.scalar else padded(int(variable.size))
            room[name] = cells * np.dtype(variable.dtype).itemsize
            real = variable.dtype == brian2.prefs.core.default_float_dtype
            entry["number"] = bool(variable.scalar and real)
            arrays.append(
                (name, entry | {"size": int(variable.size), "arange": aranges.get(variable)})
            )
    offsets, end = {}, 0
    for name in sorted(room, key=lambda each: room[each] > 16):  # single numbers share cache lines
        offsets[name] = end + -end % (16 if room[name] <= 16 else ALIGNMENT)
        places[name], end = f"(_state + {offsets[name]})", offsets[name] + room[name]
    layout = {
        "bytes": end + -end % ALIGNMENT,
        "arrays": [entry | {"offset": offsets[name]} for name, entry in arrays],
        "buffers": buffers,
    }
    return _SLOT.sub(lambda slot: places[slot[1]], body), layout
