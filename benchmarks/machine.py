"""The machine's limits, and the share of them that a loop reaches. Each run measures them."""

import functools
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import numba
import numpy as np
from harness import CORES, THREADS, Row, timed

from spikewright.simulations.compiler import find_compiler

_STREAMED_BYTES = 2**27  # in one timing
_MATRIX = 1024


@numba.njit(cache=True)
def _read(values, passes):
    half = len(values) // 2
    for _ in range(passes):
        values[0] = np.dot(values[:half], values[half:]) > 0  # BLAS has wider loads than numba


@numba.njit(cache=True)
def _update(values, passes):
    for _ in range(passes):
        for place in range(len(values)):
            values[place] += np.float32(1)


@functools.cache
def stream(size, writing):
    """Time one byte of passes over `size` bytes. An update in place moves each byte twice."""
    size -= size % 128  # two halves, each on a cache line's edge
    memory = np.ones(size // 4 + 16, np.float32)
    values = memory[-memory.ctypes.data % 64 // 4 :][: size // 4]
    passes, loop = -(-_STREAMED_BYTES // size), _update if writing else _read
    loop(values, 1)
    return timed(lambda: loop(values, passes), passes * size * (1 + writing))


@functools.cache
def multiply_add():
    """Time one float32 multiply-add of a matrix product, on the benchmark's threads."""
    matrix = np.ones((_MATRIX, _MATRIX), np.float32)
    other, product = matrix.copy(), matrix.copy()
    return timed(lambda: np.matmul(matrix, other, out=product), _MATRIX**3)


def share(seconds, operations, moved=0, held=0, writing=False):
    """Say what share of `seconds` the work needs at the limit that binds it.

    The work is `operations` multiply-adds, and `moved` bytes to and from a set of `held` bytes.
    """
    bounds = {"vector rate": operations * multiply_add().seconds}
    if moved:
        each = max(held // THREADS, 2**14)  # a shorter pass measures the loop around it
        bounds["bandwidth"] = moved * stream(each, writing).seconds / THREADS
    name = max(bounds, key=bounds.get)
    percent = 100 * bounds[name] / seconds
    return f"{percent:.{0 if percent >= 10 else 1 if percent >= 1 else 2}f}% of {name}"


def rows():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    compiler = subprocess.check_output([*find_compiler(), "--version"], text=True).splitlines()[0]
    setting = (
        f"{processor[1] if processor else platform.machine()}, {len(CORES)} cores; {compiler}; "
        f"Python {platform.python_version()}; Brian2 {version('brian2')}"
    )
    rate = multiply_add()
    note = f"{1e-9 / rate.seconds:.0f} billion a second; {setting}"
    yield Row("vector rate", rate, per="multiply-add", note=note)
    for name, size in (("32 KiB", 2**15), ("512 KiB", 2**19), ("8 MiB", 2**23), ("128 MiB", 2**27)):
        read, update = stream(size, False), stream(size, True)
        note = f"{1e-9 / read.seconds:.0f} GB/s; updating in place {1e-9 / update.seconds:.0f} GB/s"
        yield Row(f"reading {name}", read, per="byte", note=note)
