"""The device that turns a blueprint into the source of a library that stays loaded.

The library owns no memory. Python hands it a table of pointers with each batch, so inputs,
weights and parameters are data, and threads can share one library.
"""

import json
import re
from importlib.resources import files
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
from spikewright.simulations.device.generator import LoopGenerator, templater

_FLOAT_LITERAL = re.compile(r"(?<![\w.])(\d+\.\d*(?:e[-+]?\d+)?|\d+e[-+]?\d+)(?![\w.])")


class ResidentGenerator(LoopGenerator):
    """Keeps float32 code in float32, where Brian2's literals would widen it."""

    universal_support_code = ""  # the library has it once

    def translate_expression(self, expr: str) -> str:
        code = super().translate_expression(expr)
        single = brian2.prefs.core.default_float_dtype == np.float32
        return _FLOAT_LITERAL.sub(r"\1f", code) if single else code


class ResidentCodeObject(CPPStandaloneCodeObject):
    """A code object that becomes one function of the library."""

    templater = templater("resident")
    generator_class = ResidentGenerator


DEFAULT_FUNCTIONS["clip"].implementations.add_implementation(
    ResidentCodeObject, (files(__package__) / "templates/resident/clip.h").read_text(), name="_clip"
)


class ResidentDevice(CPPStandaloneDevice):
    """Collects code objects, and tells their templates the structure of each projection."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self._plans = {plan.name: plan for plan in blueprint.synapses}

    def code_object_class(self, codeobj_class: Any = None, fallback_pref: Any = None) -> Any:
        return ResidentCodeObject

    def code_object(self, owner: Any, *args: Any, **options: Any) -> Any:
        ours = {"plan": self._plans.get(owner.name), "prod": prod}
        options["template_kwds"] = (options.get("template_kwds") or {}) | ours
        return super().code_object(owner, *args, **options)


def generate(blueprint: Blueprint) -> tuple[str, str]:
    """Return the library's C++ source, and the JSON list of the arrays that it expects."""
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
        body = template.render(
            phases=phases, blueprint=blueprint, support=CPPCodeGenerator.universal_support_code
        )
        return _link_arrays(body, device)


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
        "support": support,
        "main": main,
        "arrays": arrays,
        "constants": constants,
    }


def _link_arrays(body: str, device: ResidentDevice) -> tuple[str, str]:
    """Number the slots of the pointer table that the code uses, and describe each."""
    variables = {name: variable for variable, name in device.arrays.items()}
    aranges = {variable: int(start) for variable, _, start in device.arange_arrays}
    slots = []
    names = sorted(set(re.findall(r"_slots\[([\w.]+)\]", body)))
    for name in names:
        if (variable := variables.get(name)) is not None:
            size = None if isinstance(variable, DynamicArrayVariable) else int(variable.size)
            slot = {"key": [variable.owner.name, variable.name], "size": size}
            slots.append(
                slot | {"dtype": np.dtype(variable.dtype).name, "arange": aranges.get(variable)}
            )
        else:  # a buffer of ours, written as owner.name
            slots.append({"key": name.split("."), "size": None, "dtype": None, "arange": None})
    numbers = {name: number for number, name in enumerate(names)}
    source = re.sub(r"_slots\[([\w.]+)\]", lambda m: f"_slots[{numbers[m[1]]}]", body)
    return source, json.dumps(slots)
