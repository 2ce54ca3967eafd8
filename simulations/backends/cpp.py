"""The default back end: a compiled network that stays loaded and takes batches in memory."""

import ctypes
import functools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import brian2
import numpy as np

from spikewright.encoders import SpikeTrains
from spikewright.models import Sparse
from spikewright.simulations import compiler
from spikewright.simulations.backends.base import Batch, Outcome, wanted
from spikewright.simulations.blueprint import Blueprint, Values
from spikewright.simulations.cache import cached_build, content_key
from spikewright.simulations.compiler import ALIGNMENT
from spikewright.simulations.planning import Plan
from spikewright.simulations.stopwatch import compiling

_WEIGHTS_A_SAMPLE = 2**11
_MOST_LANES = 128
_LANE_BYTES = 2**25
"""What the states of samples side by side may take."""


class Library:
    """A compiled blueprint. It keeps nothing of a batch, so threads may share it."""

    def __init__(self, folder: Path) -> None:
        self._simulate = ctypes.CDLL(str(folder / "network.so")).simulate
        pointer, number = ctypes.c_void_p, ctypes.c_int
        self._simulate.argtypes = [pointer, ctypes.c_size_t, number, pointer, *[number] * 4]
        self._simulate.restype = None
        layout = json.loads((folder / "layout.json").read_text())
        self._bytes, self._real = layout["bytes"], np.dtype(layout["real"])
        self._lanes = min(_MOST_LANES, _LANE_BYTES // self._bytes or 1) if layout["lanes"] else 1
        self._buffers = {tuple(each["key"]): each for each in layout["buffers"]}
        self._arrays = {tuple(each["key"]): each for each in layout["arrays"]}
        # Most values are single numbers, which one assignment sets together.
        numbers = {key: each for key, each in self._arrays.items() if each["number"]}
        self._numbers = list(numbers)
        self._places = np.array([each["offset"] for each in numbers.values()], int)
        self._places //= self._real.itemsize
        self._others = {key: each for key, each in self._arrays.items() if key not in numbers}

    def run(self, values: Values, batch: Batch, keys: Iterable[tuple[str, str]]) -> Values:
        """Simulate a batch, and return those of the arrays `keys` that the code uses.

        A neuron's variable has a row for each of the samples that could run side by side.
        """
        samples, learned = len(batch.spikes), set(keys)
        lanes = -(-samples // -(-samples // self._lanes)) if samples else 1  # equal rounds
        states, start = _aligned_zeros(lanes * self._bytes)

        def view(array: dict[str, Any]) -> np.ndarray:
            strides = self._bytes, np.dtype(array["dtype"]).itemsize
            shape = lanes, array["size"]
            return np.ndarray(shape, array["dtype"], states, array["offset"], strides)

        states.view(self._real)[self._places] = [values.get(key, 0) for key in self._numbers]
        for key, array in self._others.items():
            if key in values:
                view(array)[0] = values[key]
            elif array["arange"] is not None:
                view(array)[0] = array["arange"] + np.arange(array["size"])
        buffers, addresses = {}, []
        for key, buffer in self._buffers.items():
            if buffer["dtype"]:
                # Aligned rows are faster, if the copy is kept or is small beside the batch.
                worth = key in learned or values[key].size < _WEIGHTS_A_SAMPLE * samples
                buffers[key], address = _placed(values[key], buffer["dtype"], worth)
            elif buffer["bytes"]:
                buffers[key], address = _aligned_zeros(buffer["bytes"])
            else:
                address = values[key].ctypes.data if key in values else 0
            addresses.append(address)
        table = (ctypes.c_void_p * len(addresses))(*addresses)
        sizes = samples, batch.spikes.steps, batch.steps, batch.period
        self._simulate(start, self._bytes, lanes, table, *sizes)
        return {
            key: buffers[key] if key in buffers else view(self._arrays[key])
            for key in learned
            if key in buffers or key in self._arrays
        }


_loaded: dict[str, Library] = {}


class _Same:
    """Hashes a blueprint by its identity. Plans share theirs, and describing one takes a while."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint

    def __hash__(self) -> int:
        return id(self.blueprint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.blueprint is self.blueprint


@functools.lru_cache(maxsize=256)
def _described(same: _Same) -> str:
    return repr(same.blueprint)


def load(blueprint: Blueprint) -> Library:
    """Return the blueprint's library: from memory, from the disk cache, or newly compiled."""
    text = _described(_Same(blueprint))
    if text not in _loaded:

        def build(folder: Path) -> None:
            from spikewright.simulations.device.resident import generate

            source, layout = generate(blueprint)
            (folder / "network.cpp").write_text(source)
            (folder / "layout.json").write_text(json.dumps(layout))
            compiler.compile_library(folder / "network.cpp", folder / "network.so")

        with compiling():
            key = content_key(text, _generator_version(), compiler.fingerprint())
            with cached_build(key, build) as folder:
                _loaded[text] = Library(folder)
    return _loaded[text]


@functools.cache
def _generator_version() -> str:
    """Identify the code that turns a blueprint into C++."""
    package = Path(compiler.__file__).parent
    sources = [package / "assembly.py", package / "noise.py"]
    sources += sorted([*package.glob("device/*.py"), *package.glob("device/templates/*/*")])
    return content_key(brian2.__version__, *(source.read_bytes() for source in sources))


def run_resident(plan: Plan, batch: Batch) -> Outcome:
    """Run a batch in the loaded library. Plastic weights change in place where they can."""
    network, samples = batch.network, len(batch.spikes)
    spikes = {
        name: SpikeTrains.zeros((samples, batch.steps, network.layer(name).size), network.dt)
        for name in batch.layers
    }
    traces = {
        key: np.empty((samples, batch.steps, network.layer(key[0]).size), plan.blueprint.dtype)
        for key in plan.blueprint.traces
    }
    buffers: Values = {
        ("spikewright_clock", "dt"): float(network.dt),
        ("_batch", "spikes"): np.ascontiguousarray(batch.spikes.packed),
        ("_batch", "keys"): np.ascontiguousarray(batch.keys, np.int32),
        ("_batch", "labels"): np.ascontiguousarray(batch.labels, np.int32),
        **{(name, "spikes"): trains.packed for name, trains in spikes.items()},
        **{(layer, f"trace_{name}"): array for (layer, name), array in traces.items()},
        **_structure_buffers(plan, batch),
    }
    values = load(plan.blueprint).run(plan.values | buffers, batch, wanted(plan))
    return Outcome(spikes, traces, values)


def _structure_buffers(plan: Plan, batch: Batch) -> Values:
    """Make the index arrays of sparse projections."""
    buffers: Values = {}
    for projection, each in zip(batch.network.projections, plan.blueprint.synapses, strict=True):
        if not isinstance(listed := projection.connectivity, Sparse):
            continue
        sources, targets = np.prod(each.structure.source), np.prod(each.structure.target)
        own: dict[str, Any] = {"sources": listed.pre, "targets": listed.post}
        own["pre_starts"] = np.searchsorted(listed.pre, np.arange(sources + 1))
        if each.on_post:
            own["by_target"] = order = np.argsort(listed.post, kind="stable")
            own["post_starts"] = np.searchsorted(listed.post[order], np.arange(targets + 1))
        for name, array in own.items():
            buffers[each.name, name] = np.ascontiguousarray(array, np.int32)
    return buffers


def _aligned_zeros(size: int) -> tuple[np.ndarray, int]:
    """Return bytes, and their address."""
    memory = np.zeros(size + ALIGNMENT, np.uint8)
    address = memory.ctypes.data
    skipped = -address % ALIGNMENT
    return memory[skipped : skipped + size], address + skipped


def _placed(array: np.ndarray, dtype: str, align: bool) -> tuple[np.ndarray, int]:
    """Return `array`, or a copy if the library cannot work on it where it lies, and the address."""
    address = array.ctypes.data
    if array.dtype == dtype and array.flags.carray and not (align and address % ALIGNMENT):
        return array, address
    memory, address = _aligned_zeros(array.size * np.dtype(dtype).itemsize)
    copy = memory.view(dtype).reshape(array.shape)
    copy[...] = array
    return copy, address
