"""Letting brian2cuda translate a `Program`."""

import logging
import re
from pathlib import Path
from typing import Any

from brian2cuda.device import CUDAStandaloneDevice

from spikewright.simulations.gpu import toolkit
from spikewright.simulations.gpu.program import Program, instantiated

_INCLUDE = re.compile(r"^\s*#\s*include\s*([<\"].+[>\"]).*$", re.MULTILINE)
# With synapses before thresholds, brian2cuda reads the wrong place in its ring of delayed spikes.
_SCHEDULE = ["start", "groups", "thresholds", "synapses", "resets", "end"]
_PREFERENCES = {
    "core.stop_on_keyboard_interrupt": False,  # or Ctrl-C would end a call as if it were whole
    "devices.cuda_standalone.use_atomics": True,
    "devices.cuda_standalone.cuda_backend.detect_gpus": False,
    "devices.cuda_standalone.cuda_backend.gpu_id": 0,
    "devices.cuda_standalone.cuda_backend.compute_capability": 9.0,  # only its makefile asks
}


class _Device(CUDAStandaloneDevice):
    def network_run(self, *arguments: Any, **options: Any) -> None:
        self.insert_code("before_start", "tape::open();")
        self.insert_code("main", "receive_links();")
        self.insert_code("before_network_run", "serve();")
        super().network_run(*arguments, **options)

    def generate_makefile(self, *arguments: Any) -> None:
        """Write none: its C++11 fails under CUDA 13, and one file compiles many times sooner."""


def generate(program: Program, folder: Path) -> None:
    """Write the project, and ``cuda_main.cu``, which holds all its sources."""
    device, logger = _Device(), logging.getLogger("brian2.brian2cuda")
    level = logger.level
    logger.setLevel(logging.WARNING)  # it lists all its preferences
    try:
        with instantiated(program, device, _SCHEDULE, _PREFERENCES):
            device.build(str(folder), compile=False, run=False)
    finally:
        logger.setLevel(level)
    # What runs after a run uses the kernels of its code object, so it comes later.
    sources = sorted(device.writer.source_files, key=lambda name: ("after_run" in name, name))
    units = [name for name in sources if name.startswith("code_objects/")]
    others = [name for name in sources if name not in units]
    texts = [(folder / name).read_text() for name in units + others]
    headers = dict.fromkeys(header for text in texts for header in _INCLUDE.findall(text))
    bodies = [_INCLUDE.sub("", text) for text in texts]
    toolkit.render(
        "cuda_main.cu",
        folder,
        program=program,
        headers=[header for header in headers if "code_objects/" not in header],
        code_objects=bodies[: len(units)],
        others=bodies[len(units) :],
    )


def compile_project(folder: Path, capability: int) -> None:
    """Compile and link ``main`` for a card of that compute capability."""
    command = toolkit.nvcc_command(capability)
    toolkit.run_tool([*command, "cuda_main.cu", "-o", "main"], folder)
