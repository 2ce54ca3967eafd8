"""A 24-cell study against a stock Brian2 script, and a study of 10,000 stored cells.

Both sides are timed as whole commands, imports and compiling included. The stock script builds
each of the four networks once, with ``make -j``, and gives each cell its numbers through
``run_args``. It gets its calibrated networks free, and runs on as many processes as we do.
"""

import json
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import HERE, QUICK, THREADS, Row, attempt, command, sized, spikewright, wanted

from spikewright.simulations import Study
from spikewright.simulations.study.store import Store
from spikewright.simulations.training import Training

ALL_CORES = True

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
SMALLER = {"size": [16], "neuron": ["lif"], "rule__rate": [1e-4], "samples": 200, "epochs": 1}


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


def cold_grid(folder, **changes):
    """Time the grid's command with an empty cache."""
    (folder / "grid.toml").write_text(GRID)
    options = [f"--set={key}={','.join(map(str, np.ravel(each)))}" for key, each in changes.items()]
    words = "study", folder / "grid.toml", "--out", folder / "ours", *options
    timing = spikewright(*words, SPIKEWRIGHT_CACHE=folder / "cache")
    timing.work = pd.read_csv(folder / "ours" / "grid.results.csv")["accuracy"].mean()
    return timing


def stock(folder, **changes):
    jobs = list(stock_jobs(Study.load(folder / "grid.toml", **changes)))
    (folder / "jobs").write_bytes(pickle.dumps(jobs))
    timing = command(sys.executable, HERE / "study_stock.py", folder, THREADS)
    timing.work = np.mean(json.loads((folder / "accuracies").read_text()))
    return timing


def grid(workload):
    """The stock script takes minutes, so it runs only on all cores."""
    with tempfile.TemporaryDirectory() as name:
        folder, changes = Path(name), sized({}, SMALLER)
        ours = cold_grid(folder, **changes)
        peers = {"standalone": attempt(stock, folder, **changes)} if THREADS > 1 else {}
        return Row(workload, ours, peers, check="accuracy", tolerance=sized(0.02, 0.2))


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
        resume = spikewright("study", folder / "large.toml", "--out", folder)
        yield Row(f"`study`, resuming {len(study._cells):,} stored cells", resume)
        yield Row(f"`report` on {len(study._cells):,} stored cells", spikewright("report", folder))


def rows():
    if wanted(workload := "`study`, 24 cells, cold"):
        yield grid(workload)
    if THREADS == 1 and not QUICK:
        yield from stored()
