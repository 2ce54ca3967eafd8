import os
import subprocess
import sys

import pytest
from brian2 import ms

from spikewright.datasets import bernoulli
from spikewright.learning import STDP
from spikewright.models import LIF
from spikewright.simulations import CompilerError, SpikingClassifier, compiler
from spikewright.simulations.cache import cache_directory, cached_build, content_key


def test_other_data_seeds_and_parameters_compile_nothing(bits, monkeypatch):
    SpikingClassifier(LIF(), STDP(), size=16, epochs=1, random_state=0).fit(*bits)
    monkeypatch.setattr(compiler, "compile_library", lambda *_: pytest.fail("compiled again"))
    for samples, threshold in ((10, 0.5), (1000, 1), (33, 2)):
        neuron = LIF(tau=7 * ms, threshold=threshold, refractory=threshold * ms, adaptation=0.1)
        model = SpikingClassifier(neuron, STDP(rate=0.01), size=16, epochs=2, random_state=samples)
        X, y = bernoulli((0.1, 0.2, 0.3), samples, length=300 + samples, random_state=samples)
        assert len(model.fit(X, y).predict(X[:1])) == 1


def test_four_processes_on_an_empty_cache_build_once(tmp_path):
    script = """
from spikewright.datasets import bernoulli
from spikewright.simulations import SpikingClassifier, compiler
real = compiler.compile_library
compiler.compile_library = lambda *paths: (print("compiled"), real(*paths))
X, y = bernoulli(samples=20, length=64, random_state=0)
print(SpikingClassifier(size=8, random_state=0).fit(X, y).simulate(X)["output"].totals().sum())
"""
    options = {"env": os.environ | {"SPIKEWRIGHT_CACHE": str(tmp_path)}, "stdout": subprocess.PIPE}
    workers = [
        subprocess.Popen([sys.executable, "-c", script], text=True, **options) for _ in range(4)
    ]
    outputs = [worker.communicate()[0].split() for worker in workers]
    assert sum("compiled" in lines for lines in outputs) == 1
    assert len({int(lines[-1]) for lines in outputs}) == 1


def test_the_least_recently_used_builds_go_first(tmp_path, monkeypatch):
    monkeypatch.setenv("SPIKEWRIGHT_CACHE", str(tmp_path))
    monkeypatch.setenv("SPIKEWRIGHT_CACHE_MB", "2.5")
    (cache_directory() / "not ours").mkdir(parents=True)
    for time, name in enumerate("abac"):
        with cached_build(
            content_key(name), lambda f: (f / "x").write_bytes(bytes(2**20))
        ) as entry:
            os.utime(entry, (time, time))
    left = {path.name for path in cache_directory().iterdir() if path.is_dir()}
    assert left == {content_key("a"), content_key("c"), "not ours"}


def test_a_failed_build_leaves_no_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("SPIKEWRIGHT_CACHE", str(tmp_path))
    with pytest.raises(ZeroDivisionError), cached_build(content_key("a"), lambda folder: 1 / 0):
        pass
    assert not [path for path in cache_directory().iterdir() if path.is_dir()]


@pytest.mark.parametrize("backend", ["cpp", "standalone"])
def test_a_missing_compiler(bits, monkeypatch, backend):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CXX", raising=False)
    with pytest.raises(CompilerError, match=r"Install g\+\+ or clang.*'numpy'"):
        SpikingClassifier(size=19, backend=backend).fit(*bits)
