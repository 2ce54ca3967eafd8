"""The adapter that lets brian2genn 1.7.0 translate a `Program` beside Brian2 2.10.

brian2genn writes the neuron and synapse models. Its host code, which does not fit that Brian2 and
copies spikes and calls the host in each step, gives way to ``templates/genn_main.cpp``.
"""

import contextlib
import functools
import io
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from brian2.core.functions import DEFAULT_FUNCTIONS
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice, CPPWriter
from brian2.utils.stringtools import word_substitute
from filelock import FileLock

from spikewright.simulations.blueprint import SCHEDULE
from spikewright.simulations.cache import cache_directory
from spikewright.simulations.compiler import find_compiler
from spikewright.simulations.gpu import toolkit
from spikewright.simulations.gpu.program import Program, instantiated

_GONE = ("objects.h", "objects.cpp", "brianlib/randomkit/randomkit.cc")


@functools.cache
def _mended_device() -> Any:
    """Import brian2genn, mend it in memory, and return a class for its device."""
    # brian2genn imports pkg_resources, which is gone, for a method that is not used here.
    stand_in: Any = SimpleNamespace(parse_version=None)
    try:
        sys.modules.setdefault("pkg_resources", stand_in)
        from brian2genn.codeobject import GeNNCodeObject
        from brian2genn.device import GeNNDevice
        from brian2genn.genn_generator import GeNNCodeGenerator
    finally:
        if sys.modules["pkg_resources"] is stand_in:
            del sys.modules["pkg_resources"]

    class Generator(GeNNCodeGenerator):
        def translate_statement_sequence(self, scalar: Any, vector: Any) -> Any:
            # brian2genn's synapses drop the statements that are the same for all of them.
            joined = {block: [*scalar[block], *vector[block]] for block in vector}
            return super().translate_statement_sequence({block: [] for block in scalar}, joined)

    GeNNCodeObject.generator_class = Generator
    # It lacks compile_block and run_block, which Brian2 requires and it never calls.
    GeNNCodeObject.__abstractmethods__ = frozenset()
    for name in ("int", "clip", "exprel", "expm1", "log1p"):
        DEFAULT_FUNCTIONS[name].implementations.add_implementation(
            GeNNCodeGenerator, None, name=name if name in ("expm1", "log1p") else f"mended_{name}"
        )

    class Device(GeNNDevice):
        def activate(self, **options: Any) -> None:
            # brian2genn's own changes the caller's preferences for good.
            CPPStandaloneDevice.activate(self, **options)

        def add_parameter(self, model: Any, name: str, constant: Any) -> None:
            number = SimpleNamespace(value=float(constant.value))  # NumPy 2's repr is not C++
            super().add_parameter(model, name, number)

        def add_array_variable(self, model: Any, name: str, variable: Any) -> None:
            if name != "i":  # GeNN knows the index, which nobody would fill in here
                super().add_array_variable(model, name, variable)

        def collect_synapses_variables(self, model: Any, pathway: str, code: Any) -> None:
            # GeNN 4 reads both sides' variables in any pathway; brian2genn allows it in one.
            super().collect_synapses_variables(model, "dynamics", code)

    return Device


def generate(
    program: Program, widths: Sequence[tuple[int, int]], folder: Path, on_card: bool
) -> None:
    """Write the project. `widths` holds each link's most synapses from and onto one neuron."""
    device = _mended_device()()
    preferences = {"devices.genn.connectivity": "SPARSE", "codegen.cpp.headers": []}
    with (
        contextlib.redirect_stdout(io.StringIO()),
        instantiated(program, device, SCHEDULE, preferences),
    ):
        objects = {each.name: each for each in device.net_objects}
        device.process_neuron_groups([objects[each.name] for each in program.groups], objects)
        device.process_synapses([objects[each.name] for each in program.links], objects)
        for model in device.neuron_models:
            model.code_lines = [word_substitute(code, {"i": "$(id)"}) for code in model.code_lines]
        device.dtDef = f"model.setDT({program.dt!r});"
        device.max_row_length_include, device.max_row_length_synapses = [], set()
        device.max_row_length_run_calls = [
            f"const int maxRow{each.name} = 1, maxCol{each.name} = 1;" for each in program.links
        ]
        device.generate_model_source(CPPWriter(str(folder)), [], use_GPU=False)
    for name in _GONE:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    toolkit.render("genn_model.cpp", folder, program=program, widths=widths, on_card=on_card)
    toolkit.render("genn_main.cpp", folder, program=program)


def compile_project(folder: Path, capability: int | None) -> None:
    """Let GeNN generate its code, and compile ``main``: for such a card, or else for the CPU."""
    script = [str(toolkit.find_genn() / "bin/genn-buildmodel.sh")]
    settings = {"CXX": shlex.join(find_compiler()), "CXXFLAGS": "-w"}
    if capability is None:
        script.append("-c")
        command = [*find_compiler(), "-std=c++17", "-O2", "-w", "-fno-math-errno"]
    else:
        cuda = toolkit.find_cuda()
        settings["CUDA_PATH"] = str(cuda)
        settings["LDFLAGS"] = shlex.join([f"-L{cuda}/lib64/stubs", f"-Wl,-rpath,{cuda}/lib64"])
        settings["CXXFLAGS"] += f" -include {shlex.quote(str(toolkit.TEMPLATES / 'genn_cuda13.h'))}"
        command = toolkit.nvcc_command(capability)
    with FileLock(cache_directory() / "genn.lock"):  # its first run builds GeNN's own libraries
        toolkit.run_tool([*script, "genn_model.cpp"], folder, settings)
    toolkit.run_tool([*command, "genn_main.cpp", "-o", "main"], folder)
