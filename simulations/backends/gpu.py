"""The back ends ``genn``, ``genn-cpu`` and ``cuda``: build a plan once, then call its process."""

import functools
import shutil
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np

from spikewright.models import Network, Sparse
from spikewright.simulations import compiler
from spikewright.simulations.backends.base import Batch, Outcome
from spikewright.simulations.cache import cached_build, content_key
from spikewright.simulations.gpu import sizing, toolkit
from spikewright.simulations.gpu.lowering import lower
from spikewright.simulations.gpu.meeting import meet
from spikewright.simulations.gpu.process import Process
from spikewright.simulations.gpu.program import Program
from spikewright.simulations.gpu.statements import UnsupportedError
from spikewright.simulations.gpu.tape import Job, Tape, page_entries
from spikewright.simulations.planning import Plan
from spikewright.simulations.stopwatch import compiling

type Widths = list[tuple[int, int]]

_CARD_THREADS = 2**17  # about what a large card runs at once
_CPU_MEMORY, _CPU_LANES = 2**33, 4  # lanes gain nothing on a CPU, but are part of what it tests
_lock = threading.RLock()
_processes: dict[tuple[object, ...], Process] = {}
_accepted: set[str] = set()


@dataclass(frozen=True)
class GpuBackend:
    """A back end that runs a `Program`. A subclass says how to build one."""

    on_card: bool = True

    def __call__(self, plan: Plan, batch: Batch) -> Outcome:
        if not plan.learned:
            return self._run([(plan, batch)], self.prediction_lanes(batch.network))[0]
        kind = (self, repr(plan.blueprint), float(batch.network.dt))
        return meet(kind, (plan, batch), self._prepare)

    def check(self, plan: Plan, dt: float) -> None:
        """Raise ValueError that names what stands in the way of `plan`, and compile nothing."""
        if (text := repr(plan.blueprint)) not in _accepted:
            lower(plan, 1, dt)
            _accepted.add(text)

    def prediction_lanes(self, network: Network) -> int:
        """Return how many samples run side by side."""
        lanes = sizing.prediction_lanes(network, self._memory(), _CARD_THREADS)
        return lanes if self.on_card else min(lanes, _CPU_LANES)

    def chunk_size(self, network: Network, steps: int) -> int:
        """Return how many samples of that many steps one call should take."""
        return sizing.chunk_size(network, steps, self._memory(), self.prediction_lanes(network))

    def tools(self) -> list[str]:
        """Identify the translator and the compilers."""
        found = [compiler.fingerprint()]
        if self.on_card:
            command = toolkit.nvcc_command(toolkit.find_card().capability)
            found += [*command, toolkit.run_tool([command[0], "--version"])]
        return found

    def widths(self, wiring: list[list[np.ndarray]], plan: Plan) -> Widths:
        """Return what a build must know of the wiring."""
        return []

    def build(self, program: Program, widths: Widths, folder: Path) -> None:
        """Make the executable ``main`` in `folder`."""
        raise NotImplementedError

    def _memory(self) -> int:
        return toolkit.find_card().memory if self.on_card else _CPU_MEMORY

    def _prepare(self, jobs: list[Job], party: int) -> Callable[[], list[Outcome]]:
        turns = -(-party // sizing.fitting_lanes(jobs[0][1].network, self._memory()))
        lanes = -(-party // turns)
        parts = [jobs[start : start + lanes] for start in range(0, len(jobs), lanes)]
        with _lock:
            self._process(parts[0], lanes)
        return lambda: [outcome for part in parts for outcome in self._run(part, lanes)]

    def _run(self, jobs: list[Job], lanes: int) -> list[Outcome]:
        tape = Tape(jobs, lanes)
        with _lock:
            return self._process(jobs, lanes).run(tape)

    def _process(self, jobs: list[Job], lanes: int) -> Process:
        """Return the process for these jobs, and end the one that has been idle longest."""
        plan, batch = jobs[0]
        networks = {_wiring_key(each.network): each.network for _, each in jobs}
        keys = [_wiring_key(each.network) for _, each in jobs]
        keys += keys[-1:] * (lanes - len(keys))
        name = (self, repr(plan.blueprint), float(batch.network.dt), *keys)
        process = _processes.pop(name, None)
        if process is None or not process.alive:
            while len(_processes) >= sizing.RESIDENT:
                _processes.pop(next(iter(_processes))).close()
            with compiling():
                rows = {key: _wiring(network) for key, network in networks.items()}
                wiring = [list(link) for link in zip(*(rows[key] for key in keys), strict=True)]
                process = self._start(plan, float(batch.network.dt), lanes, wiring)
        _processes[name] = process
        return process

    def _start(self, plan: Plan, dt: float, lanes: int, wiring: list[list[np.ndarray]]) -> Process:
        widths = self.widths(wiring, plan)

        def build(entry: Path) -> None:
            program = lower(plan, lanes, dt)
            with tempfile.TemporaryDirectory(prefix="spikewright-gpu-") as folder:
                self.build(program, widths, Path(folder))
                shutil.move(Path(folder) / "main", entry)

        described = repr((self, plan.blueprint, page_entries(plan), dt, lanes, widths))
        with cached_build(content_key(described, _own_version(), *self.tools()), build) as entry:
            return Process(entry / "main", wiring)


class Genn(GpuBackend):
    """brian2genn and GeNN, on a card or in GeNN's CPU mode."""

    def tools(self) -> list[str]:
        version = (toolkit.find_genn() / "version.txt").read_text()
        return [*super().tools(), version, metadata.version("brian2genn")]

    def widths(self, wiring: list[list[np.ndarray]], plan: Plan) -> Widths:
        """GeNN compiles in the most synapses that leave and that reach one neuron."""
        widths = []
        for lanes, each in zip(wiring, plan.blueprint.synapses, strict=True):
            distinct = {id(rows): rows for rows in lanes}.values()
            most = [max(int(np.bincount(r[n]).max(initial=1)) for r in distinct) for n in (0, 1)]
            sizes = np.array([np.prod(each.structure.source), np.prod(each.structure.target)])
            if each.structure.kind == "sparse":  # leave room for the synapses of other seeds
                usual = 2 * lanes[0].shape[1] // sizes + 16
                most = [1 << int(count - 1).bit_length() for count in np.maximum(most, usual)]
            if len(lanes) * max(np.multiply(sizes, most)) >= 2**32:
                raise UnsupportedError(f"{each.name}, which pads to over 2**32 synapses in GeNN")
            widths.append((most[0], most[1]))
        return widths

    def build(self, program: Program, widths: Widths, folder: Path) -> None:
        from spikewright.simulations.gpu import genn

        genn.generate(program, widths, folder, self.on_card)
        genn.compile_project(folder, toolkit.find_card().capability if self.on_card else None)


class Cuda(GpuBackend):
    """brian2cuda."""

    def tools(self) -> list[str]:
        return [*super().tools(), metadata.version("brian2cuda")]

    def build(self, program: Program, widths: Widths, folder: Path) -> None:
        from spikewright.simulations.gpu import cuda

        cuda.generate(program, folder)
        cuda.compile_project(folder, toolkit.find_card().capability)


def _wiring_key(network: Network) -> str:
    """Identify the synapses that a blueprint leaves open."""
    listed = [each.connectivity for each in network.projections]
    ends = [end for each in listed if isinstance(each, Sparse) for end in (each.pre, each.post)]
    return content_key(*(end.astype(np.int32).tobytes() for end in ends))


def _wiring(network: Network) -> list[np.ndarray]:
    return [
        np.array(
            each.connectivity.pairs(network.shape(each.source), network.shape(each.target)),
            np.int32,
        )
        for each in network.projections
    ]


@functools.cache
def _own_version() -> str:
    """Identify the code that turns a blueprint into a project."""
    package = toolkit.TEMPLATES.parent
    sources = [package.parent / "assembly.py", *package.glob("*.py"), *toolkit.TEMPLATES.iterdir()]
    sources += toolkit.NOISE_TEMPLATES.glob("noise_*.h")
    return content_key(metadata.version("brian2"), *(each.read_bytes() for each in sorted(sources)))
