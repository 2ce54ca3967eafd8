"""Simulating networks, and the classifier built on that."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spikewright.simulations.backends.stock import BrianModel
    from spikewright.simulations.classifier import SpikingClassifier
    from spikewright.simulations.compiler import CompilerError
    from spikewright.simulations.evaluation import Result
    from spikewright.simulations.presets import preset
    from spikewright.simulations.simulator import Simulator

__all__ = ["BrianModel", "CompilerError", "Result", "Simulator", "SpikingClassifier", "preset"]

# Imported on first use, so that the command line's --help does not wait for Brian2.
_MODULES = {
    "BrianModel": "backends.stock",
    "CompilerError": "compiler",
    "Result": "evaluation",
    "Simulator": "simulator",
    "SpikingClassifier": "classifier",
    "preset": "presets",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
