"""Running the cells that a folder lacks, and storing each as it ends."""

import sys
from collections.abc import Sequence
from contextlib import closing
from importlib.util import find_spec
from typing import Any

from joblib import effective_n_jobs

from spikewright.simulations.backends import GpuBackend, find_backend
from spikewright.simulations.gpu.sizing import WORKERS
from spikewright.simulations.progress import progress_bar
from spikewright.simulations.study.local import LocalPool
from spikewright.simulations.study.plan import Cell
from spikewright.simulations.study.store import Reserve, Store

_FAILURES_SHOWN = 5


def execute(
    cells: Sequence[Cell], store: Store, n_jobs: int, scheduler: Any, verbose: bool | None
) -> None:
    """Run `cells`. If the disk fills, store those that have started, then raise OSError."""
    pool = _local(cells, n_jobs) if scheduler is None else _cluster(scheduler)
    reserve, failures = Reserve(store.folder), 0
    disk_errors: list[OSError] = []

    def admit(cell: Cell) -> bool:
        if disk_errors or store.result(cell.key):  # another run in this folder may have done it
            return False
        try:
            reserve.hold()
        except OSError as error:
            disk_errors.append(error)
        return not disk_errors

    with closing(reserve.file), pool, progress_bar(f"{len(cells)} cells", verbose) as report:
        for number, (cell, record) in enumerate(
            pool.run(sorted(cells, key=Cell.structure), admit), 1
        ):
            try:
                reserve.release()
                store.write_cell(cell.identity | record)
            except OSError as error:
                disk_errors.append(error)
            failures += "error" in record
            if "error" in record and failures <= _FAILURES_SHOWN and verbose is not False:
                place = ", ".join(f"{key}={value}" for key, value in cell.labels.items())
                print(f"failed: {place}: {record['error']}", file=sys.stderr)
            report(number / len(cells))
    if disk_errors:
        raise OSError(
            f"cannot write to {store.folder}: {disk_errors[0].strerror}. The finished cells are "
            "stored; make room, and run the study again to resume"
        ) from disk_errors[0]


def _local(cells: Sequence[Cell], n_jobs: int) -> LocalPool:
    """Refuse a back end that is missing here, and start no more workers than fit on a card."""
    backends = map(find_backend, sorted({cell.job.model.backend for cell in cells}))
    on_card = [each for each in backends if isinstance(each, GpuBackend) and each.on_card]
    workers = effective_n_jobs(n_jobs)
    return LocalPool(min(workers, WORKERS) if on_card else workers)


def _cluster(scheduler: Any) -> Any:
    if not find_spec("distributed"):
        raise ValueError("a scheduler needs Dask: install Spikewright with its extra 'cluster'")
    from spikewright.simulations.study.cluster import ClusterPool

    return ClusterPool(scheduler)
