"""The default back end: a compiled network that stays loaded and takes batches in memory."""

import ctypes
import functools
import json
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
from spikewright.simulations.planning import Plan
from spikewright.simulations.stopwatch import compiling

_ALIGNMENT = 64  # a cache line, and the widest vector


class Library:
    """A compiled blueprint. It has no state, so threads may share it."""

    def __init__(self, folder: Path) -> None:
        self._simulate = ctypes.CDLL(str(folder / "network.so")).simulate
        self._simulate.argtypes = [ctypes.c_void_p, *[ctypes.c_int] * 4]
        self._simulate.restype = None
        self._slots = json.loads((folder / "slots.json").read_text())
        self._bytes = 0
        for slot in self._slots:
            slot["key"], slot["offset"] = tuple(slot["key"]), self._bytes
            if slot["size"] is not None:
                size = slot["size"] * np.dtype(slot["dtype"]).itemsize
                self._bytes += -(-size // _ALIGNMENT) * _ALIGNMENT

    def run(self, values: Values, batch: Batch) -> Values:
        """Simulate a batch, and return every array of the simulation by its key."""
        state = _aligned_zeros(self._bytes)
        start = state.ctypes.data
        arrays, pointers = {}, []
        array: Any
        for slot in self._slots:
            key, dtype = slot["key"], slot["dtype"]
            if slot["size"] is not None:
                array = np.frombuffer(state, dtype, slot["size"], slot["offset"])
                if key in values:
                    array[:] = values[key]
                elif slot["arange"] is not None:
                    array[:] = slot["arange"] + np.arange(slot["size"])
                pointers.append(start + slot["offset"])
            else:  # weights, which are used where they lie, and the batch's own buffers
                array = _aligned(values[key], dtype) if dtype else values.get(key)
                pointers.append(0 if array is None else array.ctypes.data)
            arrays[key] = array
        table = np.array(pointers, np.uintp)
        spikes = batch.spikes
        self._simulate(table.ctypes.data, len(spikes), spikes.steps, batch.steps, batch.period)
        return arrays


_loaded: dict[str, Library] = {}


def load(blueprint: Blueprint) -> Library:
    """Return the blueprint's library: from memory, from the disk cache, or newly compiled."""
    text = repr(blueprint)
    if text not in _loaded:

        def build(folder: Path) -> None:
            from spikewright.simulations.device.resident import generate

            source, slots = generate(blueprint)
            (folder / "network.cpp").write_text(source)
            (folder / "slots.json").write_text(slots)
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
    arrays = load(plan.blueprint).run(plan.values | buffers, batch)
    return Outcome(spikes, traces, {key: arrays[key] for key in wanted(plan) if key in arrays})


def _structure_buffers(plan: Plan, batch: Batch) -> Values:
    """Make the rings of delayed projections and the index arrays of sparse ones."""
    buffers: Values = {}
    for projection, each in zip(batch.network.projections, plan.blueprint.synapses, strict=True):
        sources, targets = np.prod(each.structure.source), np.prod(each.structure.target)
        own: dict[str, Any] = {}
        if each.delay:
            own["ring"] = np.zeros((each.delay + 1) * (sources + 1))
        if isinstance(listed := projection.connectivity, Sparse):
            own["sources"], own["targets"] = listed.pre, listed.post
            own["pre_starts"] = np.searchsorted(listed.pre, np.arange(sources + 1))
            if each.on_post:
                own["by_target"] = order = np.argsort(listed.post, kind="stable")
                own["post_starts"] = np.searchsorted(listed.post[order], np.arange(targets + 1))
        for name, array in own.items():
            buffers[each.name, name] = np.ascontiguousarray(array, np.int32)
    return buffers


def _aligned_zeros(size: int) -> np.ndarray:
    memory = np.zeros(size + _ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % _ALIGNMENT :][:size]


def _aligned(array: np.ndarray, dtype: Any) -> np.ndarray:
    """Return `array`, or a copy if the library cannot work on it where it lies."""
    if array.dtype == dtype and array.flags.carray and array.ctypes.data % _ALIGNMENT == 0:
        return array
    copy = _aligned_zeros(array.size * np.dtype(dtype).itemsize).view(dtype).reshape(array.shape)
    copy[...] = array
    return copy
