"""Random numbers that are a function of a key, so that every back end draws the same ones."""

import functools
import itertools
import re
import zlib
from importlib.resources import files
from typing import Any

import numpy as np
from brian2 import Function

from spikewright.encoders import SpikeTrains


def noise_mix(a: Any, b: Any) -> np.ndarray:
    """Hash the sum of two integers to 32 bits."""
    x = (np.asarray(a, np.int64) + np.asarray(b, np.int64)).astype(np.uint32)
    with np.errstate(over="ignore"):
        x = (x ^ x >> 16) * np.uint32(0x21F0AAAD)
        x = (x ^ x >> 15) * np.uint32(0x735A2D97)
    return x.astype(np.int32)


def noise_uniform(bits: Any) -> np.ndarray:
    """Turn a hash into a number in [0, 1)."""
    return (np.asarray(bits).astype(np.uint32) >> 8) / 2**24


def _function(python: Any, arguments: int, result: str) -> Function:
    function = Function(
        python,
        arg_units=[1] * arguments,
        return_unit=1,
        arg_types=["integer"] * arguments,
        return_type=result,
    )
    header = files("spikewright.simulations") / f"device/templates/shared/{python.__name__}.h"
    function.implementations.add_implementation("cpp", header.read_text(), name=python.__name__)
    return function


FUNCTIONS = {
    "noise_mix": _function(noise_mix, 2, "integer"),
    "noise_uniform": _function(noise_uniform, 1, "float"),
}


class Streams:
    """Rewrites each ``rand()``, ``randn()`` and ``xi`` to draw from a stream of its own."""

    def __init__(self) -> None:
        self._numbers = itertools.count(1)

    def rewrite(self, code: str, key: str, step: str, index: str) -> str:
        """Make `code` draw by sample key, step and the index of the neuron or synapse."""
        if "rand" not in code and "xi" not in code:
            return code

        def uniform() -> str:
            salt = f"noise_mix(noise_mix({key}, {next(self._numbers)}), {step})"
            return f"noise_uniform(noise_mix({salt}, {index}))"

        def normal() -> str:  # Box-Muller
            return f"(sqrt(-2*log(1 - {uniform()}))*cos(2*pi*{uniform()}))"

        for name in sorted(set(re.findall(r"\bxi(?:_\w+)?\b", code))):
            code = re.sub(rf"\b{name}\b", f"({normal()}/sqrt(dt))", code)
        code = re.sub(r"\brandn\(\s*\)", lambda _: normal(), code)
        return re.sub(r"\brand\(\s*\)", lambda _: uniform(), code)


def presentation_keys(seed: int, first: int, count: int) -> np.ndarray:
    """Return the keys of training presentations, numbered from `first`."""
    return noise_mix(noise_mix(seed, -1), np.arange(first, first + count))


def content_keys(seed: int, spikes: SpikeTrains, trial: int = 0) -> np.ndarray:
    """Return keys that depend on each sample's own spikes, and not on its place in a batch."""
    checksums = [zlib.crc32(row) for row in np.ascontiguousarray(spikes.packed)]
    return noise_mix(_trial_key(seed, trial), checksums)


@functools.lru_cache(maxsize=64)
def _trial_key(seed: int, trial: int) -> int:
    return int(noise_mix(noise_mix(seed, 0), trial))
