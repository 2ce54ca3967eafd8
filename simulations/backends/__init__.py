"""The ways to run a planned simulation."""

from spikewright.models.checks import check_choice
from spikewright.simulations.backends.availability import require
from spikewright.simulations.backends.base import Backend, Batch, Outcome
from spikewright.simulations.backends.cpp import run_resident
from spikewright.simulations.backends.gpu import Cuda, Genn, GpuBackend
from spikewright.simulations.backends.stock import run_numpy, run_standalone

BACKENDS: dict[str, Backend] = {
    "cpp": run_resident,
    "standalone": run_standalone,
    "numpy": run_numpy,
    "genn": Genn(),
    "genn-cpu": Genn(on_card=False),
    "cuda": Cuda(),
}


def find_backend(name: str) -> Backend:
    """Return the back end of that name. One that this machine lacks is an error."""
    check_choice("backend", name, BACKENDS)
    if isinstance(BACKENDS[name], GpuBackend):  # the others look for their compiler when they build
        require(name)
    return BACKENDS[name]


__all__ = ["BACKENDS", "Backend", "Batch", "GpuBackend", "Outcome", "find_backend"]
