"""A 24-cell study against a stock Brian2 script, and a study of 10,000 stored cells.

Both sides are timed as whole commands, imports and compiling included. The stock script builds
each of the four networks once, with ``make -j``, and gives each cell its numbers through
``run_args``. It gets its calibrated networks free, and runs on as many processes as we do.
"""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from tables import header, row, run_sections

from spikewright.simulations import Study
from spikewright.simulations.study.store import Store
from spikewright.simulations.training import Training

GRID = """
data = "markov"
neuron = ["lif", "levy-baxter"]
size = [64, 128]
rule__rate = [3e-5, 1e-4, 3e-4]
rule__depression = [1.0, 1.1]
validation = 0
controls = false
"""
LARGE = f"""
data = "markov"
samples = 200
epochs = 1
neuron = ["lif", "perceptron", "levy-baxter", "meta", "hybrid"]
rule = ["stdp", "sdsp", "tempotron", "reward"]
size = [16, 32, 64, 128, 256]
target_rate = {np.linspace(0.05, 0.24, 20).round(2).tolist()}
seeds = [1, 2, 3, 4, 5]
"""
SPIKEWRIGHT = shutil.which("spikewright", path=Path(sys.executable).parent)


def seconds(*command, cores=None, **environment):
    """Time a command, on the first few cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    started = time.perf_counter()
    subprocess.run(
        list(map(str, command)),
        env=os.environ | environment,
        check=True,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    return time.perf_counter() - started


def stock_jobs(study):
    """For each shape: its calibrated network, each cell's rule, and the encoded samples."""
    shapes = {}
    for cell in study._cells:
        shapes.setdefault((cell.labels["size"], cell.labels["neuron"]), []).append(cell)
    for _, cells in sorted(shapes.items(), reverse=True):
        job = cells[0].job
        train, test = cells[0].source.data(None, job.seed).split(None, job.seed)
        model = type(job.model)(
            **job.model.get_params(deep=False) | {"epochs": 0, "random_state": job.seed}
        )
        spikes = model.fit(train.X, train.y).encode(train.X)
        training = Training(model._runner(), spikes, train.y, 1, np.random.default_rng(0), id)
        training.calibrate()
        model.rule.prepare(training)
        rules = [training.plasticity(cell.job.model.rule) for cell in cells]
        yield (
            model.network_,
            rules,
            job.model.epochs,
            (spikes, train.y),
            (model.encode(test.X), test.y),
        )


def on_one_and_two_cores(folder, *options):
    header("24 cells, cold cache", "seconds", "mean accuracy (%)", "speed-up")
    ours = {}
    for workers in (1, 2):
        out = folder / f"ours{workers}"
        command = (SPIKEWRIGHT, "study", folder / "grid.toml", "--out", out, *options)
        ours[workers] = seconds(*command, cores=workers, SPIKEWRIGHT_CACHE=str(out / "cache"))
        accuracy = 100 * pd.read_csv(out / "grid.results.csv")["accuracy"].mean()
        gain = f"{ours[1] / ours[workers]:.2f} over one worker"
        row(f"ours, {workers} of the cores", f"{ours[workers]:.1f}", f"{accuracy:.1f}", gain)
    return ours


def wider():
    """The same grid at 256 and 512 neurons, where starting up matters less."""
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "grid.toml").write_text(GRID)
        on_one_and_two_cores(Path(name), "--set", "size=256,512")


def grid():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "grid.toml").write_text(GRID)
        jobs = list(stock_jobs(Study.load(folder / "grid.toml")))
        (folder / "jobs").write_bytes(pickle.dumps(jobs))
        ours = on_one_and_two_cores(folder)
        stock = seconds(
            sys.executable, Path(__file__).with_name("study_stock.py"), folder, 2, cores=2
        )
        accuracy = 100 * np.mean(json.loads((folder / "accuracies").read_text()))
        row(
            "stock, 2 of the cores",
            f"{stock:.1f}",
            f"{accuracy:.1f}",
            f"ours is {stock / ours[2]:.1f} times as fast",
        )


def stored():
    """The cells are copies of one real cell, with random scores."""
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(0)
        (folder / "large.toml").write_text(LARGE)
        study, store = Study.load(folder / "large.toml"), Store(folder)
        (real,) = study.run(folder, only=study._cells[0].labels).records.values()
        for cell in study._cells:
            scores = dict(
                zip(
                    ("accuracy", "validation_accuracy", "seconds", "lzc"),
                    rng.random(4),
                    strict=True,
                )
            )
            store.write_cell(real | cell.identity | {"metrics": real["metrics"] | scores})
        header(f"{len(study._cells):,} stored cells", "seconds")
        row(
            "resume", f"{seconds(SPIKEWRIGHT, 'study', folder / 'large.toml', '--out', folder):.1f}"
        )
        row("report", f"{seconds(SPIKEWRIGHT, 'report', folder):.1f}")


if __name__ == "__main__":
    run_sections(__doc__, grid, wider, stored)
