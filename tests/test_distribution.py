"""The examples, the docs' code, and the package as users install it."""

import doctest
import json
import pkgutil
import re
import shutil
import subprocess
import sys
from importlib import import_module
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


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    text = "".join(path.read_text() for path in (ROOT / package).rglob("*.py"))
    assert set(re.findall(r"(?:from|import) spikewright\.(\w+)", text)) <= {
        package,
        *MAY_IMPORT[package],
    }


def test_docstring_examples():
    paths = {
        f"spikewright.{name}.": import_module(f"spikewright.{name}").__path__ for name in MAY_IMPORT
    }
    names = [
        each.name for prefix, path in paths.items() for each in pkgutil.walk_packages(path, prefix)
    ]
    results = [doctest.testmod(import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 10
    assert not any(result.failed for result in results)


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/guide.md",
        "docs/studies.md",
        "docs/encoders.md",
        "docs/events.md",
        "docs/conversion.md",
        "docs/loihi.md",
    ],
)
def test_the_docs_code_runs(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert output(sys.executable, "-c", "\n".join(blocks), cwd=tmp_path)


def test_the_figures_example(tmp_path):
    assert "control, untrained" in output(sys.executable, ROOT / "examples/figures.py", tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lzc.png", "raster.png"]


def test_the_own_neuron_learns(tmp_path):
    printed = output(sys.executable, ROOT / "examples/own_neuron_and_rule.py", cwd=tmp_path)
    scores = [float(each) for each in re.findall(r": ([\d.]+)% \(", printed)]
    assert len(scores) == 2
    assert min(scores) > 90


def test_the_plain_brian2_script(tmp_path):
    printed = output(sys.executable, ROOT / "examples/plain_brian2.py", cwd=tmp_path)
    assert int(printed.split()[0]) > 100


def test_a_wheel_runs_the_main_job_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in MAY_IMPORT:
        shutil.copytree(ROOT / name, source / name)
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    output(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, source)

    def shipped(folder):
        files = (
            path for name in MAY_IMPORT for path in (folder / name).rglob("*") if path.is_file()
        )
        return {
            path.relative_to(folder)
            for path in files
            if path.suffix not in (".pyc", ".nbi", ".nbc")
        }

    assert shipped(site / "spikewright") == shipped(source)
    script = f"""
import sys
sys.path.insert(0, {str(site)!r})
from spikewright.simulations import cli
assert cli.__file__.startswith({str(site)!r})
cli.main()
"""
    arguments = ["train", "markov", "--neuron", "levy-baxter", "--rule", "stdp", "--json"]
    printed = output(sys.executable, "-c", script, *arguments, cwd=tmp_path)
    assert json.loads(printed)["accuracy"] > 0.95
    arguments = [
        "study",
        "quick",
        "--out",
        "demo",
        "--only",
        "size=160",
        "--only",
        "neuron=lif",
        "--jobs",
        "1",
    ]
    output(sys.executable, "-c", script, *arguments, cwd=tmp_path)
    printed = output(sys.executable, "-c", script, "report", "demo", "--json", cwd=tmp_path)
    best = json.loads(printed)["answer"][0]
    assert (best["rule"], len(best["beats"])) == ("tempotron", 3)
    assert "Best: tempotron" in (tmp_path / "demo/report/report.html").read_text()
