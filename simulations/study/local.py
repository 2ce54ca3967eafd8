"""Running cells in worker processes on this machine.

Workers import this module first, so it imports nothing heavy.
"""

import gc
import importlib
import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TYPE_CHECKING, Any, Self

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from spikewright.simulations.startup import without_pylab

if TYPE_CHECKING:
    from spikewright.simulations.study.plan import Cell

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "PJRT_NPROC",
    ),
    "1",
)
"""A cell gets one core. Sums then also keep their order, so any machine's workers agree."""
ENVIRONMENT = ONE_THREAD | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
"""Otherwise the first worker's JAX would take three quarters of a card's memory."""


class LocalPool:
    """Gives each worker a pool of its own, so that its death takes no other cell with it."""

    def __init__(self, workers: int) -> None:
        self._size = workers
        self._workers: list[ProcessPoolExecutor] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for worker in self._workers:
            worker.shutdown(kill_workers=True)

    def run(
        self, cells: Sequence["Cell"], admit: Callable[["Cell"], bool]
    ) -> Iterator[tuple["Cell", dict[str, Any]]]:
        """Run the cells that `admit` lets start, and yield each with its record when it ends.

        Neighbouring cells share their builds, so each worker takes a stretch of them. One that
        runs out takes from the far end of the longest stretch.
        """
        from spikewright.simulations.study.cell import failure
        from spikewright.simulations.study.side_by_side import run_team, teams

        tasks = teams(cells)
        count = min(self._size, len(tasks))
        queues = [
            deque(tasks[n * len(tasks) // count : (n + 1) * len(tasks) // count])
            for n in range(count)
        ]
        self._workers = [_new_worker() for _ in queues]
        running: dict[Future, tuple[int, list[Cell], bool]] = {}

        def submit(number: int, team: list["Cell"], again: bool) -> None:
            call = run_team, [cell.job for cell in team], team[0].source
            try:
                future = self._workers[number].submit(*call)
            except BrokenProcessPool:
                self._workers[number].shutdown(kill_workers=True)
                self._workers[number] = _new_worker()
                future = self._workers[number].submit(*call)
            running[future] = number, team, again

        def start_next(number: int) -> None:
            while any(queues):
                own = queues[number]
                waiting = own.popleft() if own else max(queues, key=len).pop()
                if team := list(filter(admit, waiting)):
                    return submit(number, team, again=False)

        # loky replaces a worker whose memory has grown, which is as it should be.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", module="joblib")
        for number in range(count):
            start_next(number)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                number, team, again = running.pop(future)
                error = future.exception()
                if isinstance(error, BrokenProcessPool) and not again:
                    submit(number, team, again=True)
                    continue
                start_next(number)
                records = [failure(error)] * len(team) if error else future.result()
                yield from zip(team, records, strict=True)


def _new_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, initializer=_prepare, initargs=(os.getpid(),), env=ENVIRONMENT)


def _prepare(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it, compilers and all, however it ends."""
    os.setsid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    gc.disable()  # what imports make lasts, and need never be searched for garbage
    with without_pylab():
        importlib.import_module("spikewright.simulations.study.side_by_side")
    gc.freeze()
    gc.enable()
