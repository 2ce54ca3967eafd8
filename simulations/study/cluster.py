"""Running cells on a Dask cluster. Data and results travel through it, so no disk is shared."""

import dataclasses
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, Self

import numpy as np

from spikewright.datasets import Dataset
from spikewright.encoders import SpikeTrains
from spikewright.simulations.study.cell import Record, failure, run_cell
from spikewright.simulations.study.plan import Cell
from spikewright.simulations.study.sources import Source

_BACKLOG = 64  # cells beyond the workers' threads, from which an adaptive cluster knows to grow


class ClusterPool:
    """Takes a scheduler's address, or a ``distributed.Client``, which it leaves open."""

    def __init__(self, scheduler: Any) -> None:
        try:
            import distributed
        except ModuleNotFoundError:
            raise ValueError(
                "a scheduler needs Dask: install Spikewright's extra 'cluster'"
            ) from None
        self._distributed, self._scheduler = distributed, scheduler
        self._exits = ExitStack()
        self._running: dict[Any, Cell] = {}

    def __enter__(self) -> Self:
        self._client = self._scheduler
        if not isinstance(self._client, self._distributed.Client):
            client = self._distributed.Client(self._scheduler, set_as_default=False)
            self._client = self._exits.enter_context(client)
        return self

    def __exit__(self, *error: object) -> None:
        with self._exits:
            if self._running and self._client.status == "running":
                self._client.cancel(list(self._running))

    def run(
        self, cells: Sequence[Cell], admit: Callable[[Cell], bool]
    ) -> Iterator[tuple[Cell, Record]]:
        """Run the cells that `admit` lets start, and yield each with its record when it ends."""
        client, waiting = self._client, deque(cells)
        sources = {source: self._send(source) for source in {cell.source for cell in cells}}
        ended = self._distributed.as_completed(loop=client.loop)

        def fill() -> None:
            room = sum(client.nthreads().values()) + _BACKLOG
            while waiting and len(self._running) < room:
                if admit(cell := waiting.popleft()):
                    future = client.submit(run_cell, cell.job, sources[cell.source], pure=False)
                    self._running[future] = cell
                    ended.add(future)

        fill()
        for future in ended:
            if future.cancelled():
                raise ConnectionError("the scheduler has gone, or has cancelled the study")
            error = future.exception()
            yield self._running.pop(future), failure(error) if error else future.result()
            fill()

    def _send(self, source: Source) -> Any:
        """Send data as a task: unlike scattered data, it survives the workers that hold it."""
        data = source.content
        if isinstance(data, Dataset) and not isinstance(data.X, np.ndarray | SpikeTrains):
            source = dataclasses.replace(source, content=data.in_memory())
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(pickle.loads, pickle.dumps(source), pure=False)
