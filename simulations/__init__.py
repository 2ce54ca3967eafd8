"""Simulating networks, and the classifier built on that."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spikewright.simulations.backends.stock import BrianModel
    from spikewright.simulations.classifier import SpikingClassifier
    from spikewright.simulations.compiler import CompilerError
    from spikewright.simulations.converted import ConvertedClassifier
    from spikewright.simulations.evaluation import Result
    from spikewright.simulations.nir_export import export_nir
    from spikewright.simulations.nir_import import import_nir
    from spikewright.simulations.presets import preset
    from spikewright.simulations.resampling import cross_validate, permutation_test
    from spikewright.simulations.simulator import Simulator
    from spikewright.simulations.study.definition import Study
    from spikewright.simulations.study.results import Results

__all__ = [
    "BrianModel",
    "CompilerError",
    "ConvertedClassifier",
    "Result",
    "Results",
    "Simulator",
    "SpikingClassifier",
    "Study",
    "cross_validate",
    "export_nir",
    "import_nir",
    "permutation_test",
    "preset",
]

# Imported on first use, so that the command line's --help does not wait for Brian2.
_MODULES = {
    "BrianModel": "backends.stock",
    "CompilerError": "compiler",
    "ConvertedClassifier": "converted",
    "Result": "evaluation",
    "Results": "study.results",
    "Simulator": "simulator",
    "SpikingClassifier": "classifier",
    "Study": "study.definition",
    "cross_validate": "resampling",
    "export_nir": "nir_export",
    "import_nir": "nir_import",
    "permutation_test": "resampling",
    "preset": "presets",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
