"""Whole commands and a whole script, imports included: on their first run ever, and then warm."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import QUICK, Row, command, data_folder, spikewright
from speed_table import duration

from spikewright.datasets import load

SCRIPT = """
from spikewright.datasets import load
from spikewright.learning import STDP
from spikewright.simulations import SpikingClassifier

train, test = load("markov").split()
SpikingClassifier(rule=STDP(), random_state=0).fit(train.X, train.y).predict(test.X)
"""
STUDY = 'data = "markov"\nsamples = 400\nneuron = ["lif", "levy-baxter"]\nsize = 32\nseeds = [1, 2]'
STUDY_SCRIPT = """
import sys, tempfile
from spikewright.simulations import Study

with tempfile.TemporaryDirectory() as folder:
    Study.load(sys.argv[1]).run(folder).report(folder + "/report")
"""


def jobs(folder):
    """Yield each job's name, and a function of a folder for its results. Later ones use earlier."""
    one, many, digits = (folder / f"{name}.npz" for name in ("one", "many", "digits"))
    X = load("markov", samples=10_000).X
    np.savez(one, X=X[:1])
    np.savez(many, X=X)
    mnist = load(data_folder("mnist"))
    np.savez(digits, X=mnist.X[:2000], y=mnist.y[:2000])
    (study := folder / "small.toml").write_text(STUDY)
    model, python = folder / "cold" / "model.npz", partial(command, sys.executable, "-P", "-c")

    def cli(*words, out=None):
        return lambda own: partial(spikewright, *words, *(["--out", own / out] if out else []))

    yield "`--help`", cli("--help")
    yield "`train markov`, with controls", cli("train", "markov", out=model.name)
    yield "`predict`, 1 sample", cli("predict", model, one)
    if QUICK:
        return
    yield "`predict`, 10,000 samples", cli("predict", model, many)
    yield "`encode`, 2,000 MNIST images", cli("encode", digits, out="spikes.npz")
    yield "`lzc markov`", cli("lzc", "markov")
    yield "`convert mlp`, 2,000 MNIST images, with training", cli("convert", "mlp", digits)
    yield "`study`, 4 cells", cli("study", study, out="study")
    yield "`report`, 4 cells", cli("report", folder / "cold" / "study", out="report")
    yield "a script: `fit` and `predict` on markov", lambda _: partial(python, SCRIPT)
    yield (
        "a script: a study of 4 cells, and its report",
        lambda _: partial(python, STUDY_SCRIPT, study),
    )


def rows():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for state in ("cold", "warm"):
            (folder / state).mkdir()
        for number, (job, make) in enumerate(jobs(folder)):
            cache = folder / f"cache{number}"
            caches = {"SPIKEWRIGHT_CACHE": cache, "NUMBA_CACHE_DIR": cache / "numba"}
            cold, warm = (make(folder / state)(**caches) for state in ("cold", "warm"))
            yield Row(job, warm, note=f"cold: {duration(cold.seconds)}")
