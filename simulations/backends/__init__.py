"""The ways to run a planned simulation."""

from spikewright.models.checks import check_choice
from spikewright.simulations.backends.base import Backend, Batch, Outcome
from spikewright.simulations.backends.cpp import run_resident
from spikewright.simulations.backends.stock import run_numpy, run_standalone

BACKENDS: dict[str, Backend] = {
    "cpp": run_resident,
    "standalone": run_standalone,
    "numpy": run_numpy,
}


def find_backend(name: str) -> Backend:
    """Return the back end of that name."""
    check_choice("backend", name, BACKENDS)
    return BACKENDS[name]


__all__ = ["BACKENDS", "Backend", "Batch", "Outcome", "find_backend"]
