"""Whole studies: on any number of workers, and through whatever interrupts them."""

import errno
import json
import os
import shlex
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

from spikewright.datasets import bernoulli
from spikewright.simulations import Results, Study, compiler
from spikewright.simulations.study import store

GRID = """\
name = "grid"
data = "my data.npz"
neuron__tau = ["3ms", "6ms"]
size = 16
epochs = 10
folds = 3
seeds = [1, 2, 3]
"""
CELLS = 18


@pytest.fixture(scope="module")
def toml(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with space")
    X, y = bernoulli(p=(0.1, 0.13), samples=400, length=512, random_state=0)
    np.savez(folder / "my data.npz", X=X, y=y)
    (folder / "grid.toml").write_text(GRID)
    return folder / "grid.toml"


@pytest.fixture(scope="module")
def unbroken(toml, tmp_path_factory):
    return Study.load(toml).run(tmp_path_factory.mktemp("unbroken"), n_jobs=1)


def assert_same(results, expected):
    tables = [each.table.filter(regex="^(?!.*seconds)") for each in (results, expected)]
    pd.testing.assert_frame_equal(*tables, check_exact=True)
    assert expected.table["accuracy"].nunique() > 1


def start(*arguments):
    command = [sys.executable, "-c", "from spikewright.simulations.cli import main; main()"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*command, *map(str, arguments)], start_new_session=True, **pipes)


def stored(folder):
    return {path.name: path.read_bytes() for path in folder.glob("cells/[!.]*.json")}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_serial_parallel_and_dask_runs_agree_and_compile_each_build_once(tmp_path, monkeypatch):
    X, y = bernoulli(p=(0.1, 0.13), samples=200, length=256, random_state=0)
    np.savez(tmp_path / "data.npz", X=X, y=y)
    study = Study(
        data=tmp_path / "data.npz", rule=["stdp", "backprop"], size=8, epochs=2, seeds=range(3)
    )
    (tmp_path / "data.npz").unlink()  # no worker can read it
    log, spy = tmp_path / "calls", tmp_path / "spy.sh"
    spy.write_text(
        f'echo "$@" >> {shlex.quote(str(log))}; exec {shlex.join(compiler.find_compiler())} "$@"'
    )
    monkeypatch.setenv("CXX", shlex.join(["sh", str(spy)]))
    parallel = study.run(tmp_path / "parallel", n_jobs=3)
    assert log.read_text().count("network.so") == 2  # one that learns, and one that predicts
    assert parallel.failed.empty
    assert parallel.table["compile_seconds"].max() > 0
    assert_same(study.run(tmp_path / "serial", n_jobs=1), parallel)
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        assert_same(study.run(tmp_path / "dask", scheduler=cluster.scheduler_address), parallel)


def test_a_dask_study_outlives_all_its_workers(toml, unbroken, tmp_path, monkeypatch):
    write = store.Store.write_cell
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        victims = list(client.run(os.getpid).values())

        def write_then_kill(self, record):
            write(self, record)
            while victims:
                os.kill(victims.pop(), signal.SIGKILL)

        monkeypatch.setattr(store.Store, "write_cell", write_then_kill)
        assert_same(Study.load(toml).run(tmp_path, scheduler=client), unbroken)
        assert (victims, client.status) == ([], "running")


def test_ctrl_c_sigkill_and_a_killed_worker_lose_nothing(toml, unbroken, tmp_path):
    before = {}
    for blow, status in (("ctrl-c", 130), ("sigkill", -9), ("worker", 0)):
        process = start("study", toml, "--out", tmp_path, "--jobs", 2, "--json")
        wait_until(lambda count=len(before): len(stored(tmp_path)) > count)  # noqa: B008
        children = psutil.Process(process.pid).children(recursive=True)
        if blow == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        elif blow == "sigkill":
            process.kill()
        else:
            next(each for each in children if "LokyProcess" in " ".join(each.cmdline())).kill()
        printed, errors = process.communicate(timeout=120)
        assert process.returncode == status, errors
        assert "Traceback" not in errors
        wait_until(lambda children=children: all(map(gone, children)))
        assert before.items() <= stored(tmp_path).items()
        before = stored(tmp_path)
    assert json.loads(printed)["finished"] == CELLS
    assert_same(Results.load(tmp_path), unbroken)


def test_a_full_disk_keeps_every_cell_that_was_started(toml, unbroken, tmp_path, monkeypatch):
    hold, held = store.Reserve.hold, []

    def fill_up(self):
        if len(held) == 5:
            raise OSError(errno.ENOSPC, "No space left on device")
        held.append(hold(self))

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space left.*resume"):
        patch.setattr(store.Reserve, "hold", fill_up)
        Study.load(toml).run(tmp_path, n_jobs=2)
    assert len(stored(tmp_path)) == 5
    damaged = next(tmp_path.glob("cells/*.json"))
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert Study.load(toml).cells(tmp_path)["stored"].sum() == 4
    assert_same(Study.load(toml).run(tmp_path, n_jobs=1), unbroken)


def test_two_studies_share_a_folder_and_a_failing_cell_stops_no_other(toml, unbroken, tmp_path):
    first = start("study", toml, "--out", tmp_path, "--jobs", 1)
    changes = ["--name", "other", "--set", "neuron__tau=3ms,-1ms", "--seeds", 1]
    second = start("study", toml, "--out", tmp_path, "--jobs", 1, *changes)
    assert "LIF.tau must be a positive time" in second.communicate()[1]
    assert "18 finished, 0 failed" in first.communicate()[0]
    assert (first.returncode, second.returncode) == (0, 1)
    assert_same(Results.load(tmp_path, "grid"), unbroken)
    other = pd.read_csv(tmp_path / "other.results.csv")
    assert other["error"].notna().tolist() == [False] * 3 + [True] * 3
    assert other["accuracy"][:3].tolist() == pytest.approx(unbroken.table["accuracy"][:3].tolist())
    assert len(Results.load(tmp_path).table) == CELLS + 3


def test_a_finished_study_runs_nothing_and_a_changed_one_reuses_nothing(
    toml, unbroken, monkeypatch
):
    monkeypatch.setattr("spikewright.simulations.study.definition.execute", pytest.fail)
    pd.testing.assert_frame_equal(Study.load(toml).run(unbroken.folder).table, unbroken.table)
    assert not Study.load(toml, epochs=9).cells(unbroken.folder)["stored"].any()
