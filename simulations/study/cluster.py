"""Running cells on a Dask cluster. Data and results travel through it, so no disk is shared."""

import functools
import os
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, Self

import cloudpickle
from distributed import Client, WorkerPlugin, as_completed

from spikewright.simulations.study.cell import Record, failure
from spikewright.simulations.study.local import ENVIRONMENT
from spikewright.simulations.study.plan import Cell
from spikewright.simulations.study.side_by_side import run_team, teams
from spikewright.simulations.study.sources import Source

_BACKLOG = 64  # cells beyond the workers' threads, from which an adaptive cluster knows to grow


class _Preparation(WorkerPlugin):
    """Unpickling this imports Brian2 in a worker's main thread, the only one that can."""

    name = "spikewright"
    idempotent = True

    def setup(self, worker: Any) -> None:
        os.environ.update(ENVIRONMENT)


class ClusterPool:
    """Takes a scheduler's address, or a ``distributed.Client``, which it leaves open."""

    def __init__(self, scheduler: str | Client) -> None:
        self._scheduler = scheduler
        self._exits = ExitStack()
        self._running: dict[Any, list[Cell]] = {}

    def __enter__(self) -> Self:
        if isinstance(self._scheduler, Client):
            self._client = self._scheduler
        else:
            self._client = self._exits.enter_context(Client(self._scheduler, set_as_default=False))
        return self

    def __exit__(self, *error: object) -> None:
        with self._exits:
            if self._running and self._client.status == "running":
                self._client.cancel(list(self._running))

    def run(
        self, cells: Sequence[Cell], admit: Callable[[Cell], bool]
    ) -> Iterator[tuple[Cell, Record]]:
        """Run the cells that `admit` lets start, and yield each with its record when it ends."""
        client, waiting = self._client, deque(teams(cells))
        client.register_plugin(_Preparation())
        sources = {source: self._send(source) for source in {cell.source for cell in cells}}
        ended = as_completed(loop=client.loop)

        def spikewright_cell(call: bytes, source: object) -> object:
            return pickle.loads(call)(source)  # as bytes, so the scheduler needs none of our code

        def fill() -> None:
            room = sum(client.nthreads().values()) + _BACKLOG
            while waiting and len(self._running) < room:
                if team := list(filter(admit, waiting.popleft())):
                    call = cloudpickle.dumps(functools.partial(run_team, [c.job for c in team]))
                    data = sources[team[0].source]
                    future = client.submit(spikewright_cell, call, data, pure=False)
                    self._running[future] = team
                    ended.add(future)

        fill()
        for future in ended:
            if future.cancelled():
                raise ConnectionError("the scheduler has gone, or has cancelled the study")
            error, team = future.exception(), self._running.pop(future)
            records = [failure(error)] * len(team) if error else future.result()
            yield from zip(team, records, strict=True)
            fill()

    def _send(self, source: Source) -> Any:
        """Send data as a task: unlike scattered data, it survives the workers that hold it."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(pickle.loads, pickle.dumps(source.in_memory()), pure=False)
