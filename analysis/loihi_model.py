"""Loihi's latency and power as sums of a few physical terms, fitted to the paper's measurements."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spikewright.analysis.loihi_measurements import ARCHITECTURES, BALANCED, BEST, POWER
from spikewright.analysis.loihi_paper_networks import paper_workload
from spikewright.analysis.loihi_workload import Workload


@dataclass(frozen=True)
class LoihiEstimate:
    """The cost of one sample on Loihi: an estimate from a model, not a measurement."""

    cores: int
    chips: int
    latency_ms: float
    power_mw: float
    energy_mj: float


class Form(NamedTuple):
    """The fields of a `Workload` that cost time in a step, and those that cost energy."""

    time: tuple[str, ...] = ("busiest_operations", "dense_operations")
    energy: tuple[str, ...] = ("compartments", "operations")


@dataclass(frozen=True)
class CostModel:
    """The coefficients, none of them negative, in::

    step = step_ms + sum(work_ms * work)
    latency = sample_ms + steps * step
    power = x86_mw * chips + core_mw * cores + sum(work_uj * work) / step
    """

    sample_ms: float
    step_ms: float
    work_ms: dict[str, float]
    x86_mw: float
    core_mw: float
    work_uj: dict[str, float]

    def step(self, load: Workload) -> float:
        """Return the length of a step in ms."""
        return self.step_ms + _priced(load, self.work_ms)

    def estimate(self, load: Workload, steps: float) -> LoihiEstimate:
        """Return the cost of a sample. As in the paper, energy is running power times latency."""
        latency = self.sample_ms + steps * self.step(load)
        power = self.x86_mw * load.chips + self.core_mw * load.cores
        power += _priced(load, self.work_uj) / self.step(load)
        return LoihiEstimate(load.cores, load.chips, latency, power, power * latency / 1000)


@functools.cache
def fit_costs(
    architectures: tuple[str, ...] = ARCHITECTURES, form: Form | None = None
) -> CostModel:
    """Fit the model to those architectures' rows of Tables 9 to 12, on both data sets."""
    form = form or Form()
    loads = {key: paper_workload(*key) for key in POWER if key[0] in architectures}
    timed = [(load, table[key]) for key, load in loads.items() for table in (BEST, BALANCED)]
    sample, step, *times = _least_relative_squares(
        [[1, at.steps, *(at.steps * _work(load, form.time))] for load, at in timed],
        [at.latency_ms for _, at in timed],
    )
    work_ms = dict(zip(form.time, times, strict=True))
    powers = [POWER[key] for key in loads]
    (x86,) = _least_relative_squares(
        [[load.chips] for load in loads.values()], [p.x86_static + p.x86_dynamic for p in powers]
    )
    (core,) = _least_relative_squares(
        [[load.cores] for load in loads.values()], [p.cores_static for p in powers]
    )
    energies = _least_relative_squares(
        [_work(load, form.energy) / (step + _priced(load, work_ms)) for load in loads.values()],
        [p.cores_dynamic for p in powers],
    )
    return CostModel(
        sample, step, work_ms, x86, core, dict(zip(form.energy, energies, strict=True))
    )


def _work(load: Workload, names: Sequence[str]) -> np.ndarray:
    return np.array([getattr(load, name) for name in names], float)


def _priced(load: Workload, prices: dict[str, float]) -> float:
    return sum(price * getattr(load, name) for name, price in prices.items())


def _least_relative_squares(terms: Sequence[Any], measured: Sequence[float]) -> list[float]:
    """Return the weights of the terms, none negative, with the least squared relative error."""
    relative = np.array(terms, float) / np.array(measured)[:, None]
    scale = np.linalg.norm(relative, axis=0)  # the terms span many orders of magnitude
    from scipy.optimize import nnls  # slow to import

    return (nnls(relative / scale, np.ones(len(measured)))[0] / scale).tolist()
