"""What every speed benchmark uses: timing a call, a command or a peer, and the table's `Row`.

A benchmark is a file in this folder with a generator ``rows()``; lzc.py is a short one. run.py
starts it in a process of its own, held to one core. If it sets ``ALL_CORES = True`` it runs a
second time on all, and if it sets ``ON_REQUEST = True`` it runs only when it is named.

The peers' environment imports this file too, so it needs only the standard library.
"""

import ctypes
import functools
import gc
import json
import os
import pickle
import re
import select
import subprocess
import sys
import time
import traceback
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
KEPT = HERE.parent / "output"
"""Holds what is slow to make and never timed: trained ANNs, and the peers' builds."""

_SETTINGS = json.loads(os.environ.get("BENCHMARK_SETTINGS", "{}"))
QUICK, OURS_ONLY, CPU_TIME = (_SETTINGS.get(name, False) for name in ("quick", "ours", "cpu"))
THREADS = _SETTINGS.get("threads", 1)
CORES = _SETTINGS.get("cores") or sorted(os.sched_getaffinity(0))
clock = time.process_time if CPU_TIME else time.perf_counter

_PEER_SECONDS = 600
_SHORTEST_SECONDS = 0.3
# Without this, glibc maps each large tensor afresh, and torch takes several times as long.
_KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**34)}


class UnavailableError(Exception):
    """The benchmark needs data or hardware that is not here. Its rows in the docs are kept."""


@dataclass
class Timing:
    """One side's result. `seconds` is for one unit of work; memory is in MiB."""

    seconds: float
    work: float | None = None
    """What shows that both sides did the same, such as a count of spikes or an accuracy."""
    peak: float | None = None
    rise: float | None = None
    """How far the peak lies above what the process held before the call."""


@dataclass
class Row:
    """A line of the table."""

    workload: str
    ours: Timing
    peers: dict = field(default_factory=dict)
    """By name: a `Timing`, the text of a failure, or None for a peer that was not run."""
    per: str = ""
    """The unit of work, such as "sample"."""
    check: str = ""
    """What `Timing.work` counts. A peer whose count is off by more than `tolerance` is marked."""
    tolerance: float = 0.02
    limit: str = ""
    """The share of the machine's limit, from `machine.share`."""
    note: str = ""


def sized(full, quick):
    """Choose between the real setting and that of ``--quick``."""
    return quick if QUICK else full


def wanted(workload):
    """Whether ``--match`` lets this workload run. Asking first saves a slow one's setting up."""
    return re.search(_SETTINGS.get("match") or "", workload) is not None


def data_folder(name):
    folder = Path(os.environ.get("SPIKEWRIGHT_DATA", "")) / name
    if "SPIKEWRIGHT_DATA" not in os.environ or not folder.exists():
        raise UnavailableError(f"needs {name} in SPIKEWRIGHT_DATA")
    return folder


def _megabytes(name):
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def timed(call, units=1, repeat=3, work=None, setup=None):
    """Time the best of `repeat` calls, or of more if they are short. Each does `units` of work.

    `work` turns the first call's result into `Timing.work`. `setup` runs untimed before each call,
    which gets its result. With ``repeat=1`` there is exactly one call.
    """
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, times, done = _megabytes("VmRSS"), [], None
    end = clock() + (0 if QUICK or repeat == 1 else _SHORTEST_SECONDS)
    while len(times) < sized(repeat, min(repeat, 2)) or clock() < end:
        arguments = [setup()] if setup else []
        started = clock()
        result = call(*arguments)
        times.append(clock() - started)
        peak = _megabytes("VmHWM")
        if work and done is None:
            done = float(work(result))
        del result, arguments
    return Timing(min(times) / units, done, peak, max(peak - before, 0))


def command(*words, repeat=1, **environment):
    """Time the best of `repeat` runs of a whole command. The peak is its largest process's."""
    # Linux starts a child's peak at its parent's size, so a small process has to be the parent.
    launch = [sys.executable, "-S", HERE / "launcher.py", *words]
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    runs = [
        json.loads(subprocess.check_output(list(map(str, launch)), env=variables))
        for _ in range(sized(repeat, 1))
    ]
    best = min(runs, key=lambda run: run["wall"])
    return Timing(best["cpu" if CPU_TIME else "wall"], peak=best["peak"])


def spikewright(*words, **options):
    """Time our command line; see `command`."""
    return command(Path(sys.executable).with_name("spikewright"), *words, **options)


@contextmanager
def all_cores():
    """Let untimed work, such as a peer's compiler, use every core."""
    held = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES)
    try:
        yield
    finally:
        os.sched_setaffinity(0, held)


def describe(error):
    traceback.print_exception(error)
    return " ".join(f"{type(error).__name__}: {error}".split())[:100]


def attempt(function, *arguments, **keywords):
    """Run a peer in this process, and return an entry for `Row.peers`."""
    if OURS_ONLY:
        return None
    try:
        return function(*arguments, **keywords)
    except Exception as error:
        return describe(error)


def peer(name, *arguments, **keywords):
    """Call ``"file.function"`` of peers/ in PEER_PYTHON, and return an entry for `Row.peers`.

    The function gets plain data and NumPy arrays, and returns a `Timing`, as a rule from `timed`.
    """
    return attempt(_ask, *name.split("."), arguments, keywords)


def _ask(module, function, arguments, keywords):
    worker = _worker(module)
    try:
        pickle.dump((function, arguments, keywords), worker.stdin)
        worker.stdin.flush()
        if not select.select([worker.stdout], [], [], _PEER_SECONDS)[0]:
            raise TimeoutError(f"no answer in {_PEER_SECONDS} s")
        return pickle.load(worker.stdout)
    except (OSError, EOFError):
        worker.kill()
        _worker.cache_clear()
        raise


@functools.cache
def _worker(module):
    """Start a peer's process. It stays for the next call, since torch is slow to import."""
    python = Path(os.environ.get("PEER_PYTHON") or sys.executable).absolute()
    path = {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(HERE)}
    return subprocess.Popen(
        [python, "-P", "-m", "peers", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _KEEP_MEMORY | path,
    )
