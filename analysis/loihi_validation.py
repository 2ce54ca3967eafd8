"""Checks of the Loihi cost model on measurements that it was not fitted to."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np

from spikewright.analysis.loihi_measurements import (
    ARCHITECTURES,
    BALANCED,
    EDGE_STEPS,
    LENET_SIZES,
    LOIHI,
    Measured,
)
from spikewright.analysis.loihi_model import Form, LoihiEstimate, fit_costs
from spikewright.analysis.loihi_paper_networks import paper_workload

QUANTITIES = ("power_mw", "latency_ms", "energy_mj")


class Check(NamedTuple):
    """A measurement, the model's estimate of it, and the mean of the rows that the model saw."""

    name: str
    measured: Measured
    estimate: LoihiEstimate
    guess: Measured

    def error(self, quantity: str, of: str = "estimate") -> float:
        """Return the signed relative error of the ``estimate`` or of the ``guess``."""
        return getattr(getattr(self, of), quantity) / getattr(self.measured, quantity) - 1


def mean_error(checks: Iterable[Check], quantity: str, of: str = "estimate") -> float:
    """Return the mean absolute relative error."""
    return float(np.mean([abs(check.error(quantity, of)) for check in checks]))


def leave_one_out(form: Form | None = None) -> list[Check]:
    """Estimate each row of Tables 13 and 14 from the other three architectures."""
    checks = []
    for architecture, data in sorted(BALANCED, key=lambda key: ARCHITECTURES.index(key[0])):
        others = tuple(name for name in ARCHITECTURES if name != architecture)
        load, steps = paper_workload(architecture, data), BALANCED[architecture, data].steps
        estimate = fit_costs(others, form).estimate(load, steps)
        name = f"{architecture}, {data}"
        checks.append(Check(name, LOIHI[architecture, data], estimate, _mean(others)))
    return checks


def lenet_sizes(steps: int = EDGE_STEPS) -> list[Check]:
    """Estimate Table 16, which gives no duration; the default is the paper's only fixed one."""
    checks = []
    for parameters, measured in LENET_SIZES.items():
        kernels = lenet_kernels(parameters)
        estimate = fit_costs().estimate(paper_workload("lenet", "alphabet", kernels), steps)
        name = f"{parameters:,} parameters, {kernels[0]} and {kernels[1]} kernels"
        checks.append(Check(name, measured, estimate, _mean(ARCHITECTURES)))
    return checks


def lenet_kernels(parameters: int) -> tuple[int, int]:
    """Return the kernels that bring LeNet nearest to that size. Table 16 does not give them.

    Of LeNet's 6 and 16 kernels, neither number may grow while the other shrinks.
    """

    def count(first: int, second: int) -> int:
        fan_in = [25, 25 * first, 16 * second, 120, 84]
        return int(np.dot(np.add(fan_in, 1), [first, second, 120, 84, 24]))

    pairs = [(a, b) for a, b in product(range(1, 65), repeat=2) if (a - 6) * (b - 16) >= 0]
    return min(pairs, key=lambda pair: abs(count(*pair) - parameters))


def _mean(architectures: tuple[str, ...]) -> Measured:
    rows = [LOIHI[key] for key in BALANCED if key[0] in architectures]
    return Measured(*(float(np.mean([getattr(row, name) for row in rows])) for name in QUANTITIES))
