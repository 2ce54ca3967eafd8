"""Which cells a worker takes at once: on a GPU back end, the seeds and folds of a configuration."""

import functools
from collections.abc import Sequence

from spikewright.learning import Backprop
from spikewright.simulations.backends import BACKENDS, GpuBackend
from spikewright.simulations.gpu.meeting import party
from spikewright.simulations.study.cell import Job, Record, run_cell
from spikewright.simulations.study.plan import Cell
from spikewright.simulations.study.sources import Source

MOST_CELLS = 16
"""Each holds its own copy of the data, and none is stored before all have ended."""


def teams(cells: Sequence[Cell]) -> list[list[Cell]]:
    """Join the cells whose training can share a simulation. Each other cell is a team of one."""
    joined: dict[str, list[Cell]] = {}
    for cell in cells:
        model = cell.job.model
        in_lanes = isinstance(BACKENDS.get(model.backend), GpuBackend)
        trains = not isinstance(getattr(model, "rule", None), Backprop | None)
        joined.setdefault(cell.stem if in_lanes and trains else cell.key, []).append(cell)
    return [
        team[start : start + MOST_CELLS]
        for team in joined.values()
        for start in range(0, len(team), MOST_CELLS)
    ]


def run_team(jobs: Sequence[Job], source: Source) -> list[Record]:
    """Return each job's record. Its times hold its own work, and its share of what was joint."""
    if len(jobs) == 1:
        return [run_cell(jobs[0], source)]
    records = []
    for member in party([functools.partial(run_cell, job, source) for job in jobs]):
        records.append(record := member.result.result())
        if metrics := record.get("metrics"):
            metrics["compile_seconds"] = max(0.0, metrics["compile_seconds"] - member.idle)
    return records
