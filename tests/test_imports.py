"""Imports between the packages point one way."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "models": set(),
    "encoders": set(),
    "datasets": {"encoders"},
    "learning": {"models", "encoders"},
    "analysis": {"models", "encoders"},
    "simulations": {"models", "encoders", "datasets", "learning", "analysis"},
}


def forbidden(source, folders):
    """The packages that a module in `folders` imports and may not, wherever the import stands."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            module = resolve_name(relative, ".".join(["spikewright", *folders]))
            names += [f"{module}.{each.name}" for each in node.names]
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            names += [each.value for each in node.args if isinstance(each, ast.Constant)]
    ours = {name.split(".")[1] for name in names if name.startswith("spikewright.")}
    return ours - MAY_IMPORT[folders[0]] - {folders[0]}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    paths = list((ROOT / package).rglob("*.py"))
    assert paths
    for path in paths:
        assert not forbidden(path.read_bytes(), path.relative_to(ROOT).parent.parts), path


@pytest.mark.parametrize(
    "source",
    [
        "import numpy, spikewright.simulations.cli",
        "from spikewright import models, simulations",
        "def late():\n    from spikewright.simulations import Study",
        "from ..simulations import Study",
        "from .. import simulations",
        "importlib.import_module('spikewright.simulations')",
    ],
)
def test_an_import_against_the_direction_is_found(source):
    assert forbidden(source, ("learning",)) == {"simulations"}
