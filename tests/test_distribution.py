"""The examples, those in docstrings, and the package as users install it."""

import doctest
import json
import pkgutil
import re
import runpy
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = ("models", "encoders", "datasets", "learning", "analysis", "simulations")


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_docstring_examples():
    paths = {
        f"spikewright.{name}.": import_module(f"spikewright.{name}").__path__ for name in PACKAGES
    }
    names = [
        each.name for prefix, path in paths.items() for each in pkgutil.walk_packages(path, prefix)
    ]
    results = [doctest.testmod(import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 10
    assert not any(result.failed for result in results)


@pytest.fixture
def example(capsys, monkeypatch, tmp_path):
    """Run an example in an empty folder, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_figures_example(example, tmp_path):
    assert "control, untrained" in example("figures.py", ".")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lzc.png", "raster.png"]


def test_the_own_neuron_learns(example):
    printed = example("own_neuron_and_rule.py")
    scores = [float(each) for each in re.findall(r": ([\d.]+)% \(", printed)]
    assert len(scores) == 2
    assert min(scores) > 90


def test_the_plain_brian2_script(tmp_path):
    printed = output(sys.executable, ROOT / "examples/plain_brian2.py", cwd=tmp_path)
    assert int(printed.split()[0]) > 100


def test_a_wheel_runs_the_main_job_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name)
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    output(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, source)

    def shipped(folder):
        files = (path for name in PACKAGES for path in (folder / name).rglob("*") if path.is_file())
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
