"""The IT objects beside shrinkage LDA on spike counts, in two kinds of pseudo-population.

The neurons were recorded apart. `load` joins trials that show one object at one position. Joining
by object alone mixes the positions within a sample, which averages their effect out.
"""

import tempfile
from dataclasses import replace

import numpy as np
from harness import data_folder
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from tables import header, row

from spikewright.datasets import load
from spikewright.encoders import SpikeTrains
from spikewright.simulations import Study

SEEDS = (42, 43, 44)
COLUMNS = ("accuracy", "control_input", "control_count", "control_shuffled")


def mixed(data):
    raster, rng = np.asarray(data.X), np.random.default_rng(0)
    for label in np.unique(data.y):
        rows = np.flatnonzero(data.y == label)
        for neuron in range(data.X.channels):
            raster[rows, :, neuron] = raster[rng.permutation(rows), :, neuron]
    return replace(data, X=SpikeTrains(raster))


def ours(data):
    settings = {"rule": None, "size": (132,), "readout": "binned-lzc"}
    study = Study("it", data=data, folds=10, seeds=SEEDS, permutations=1, **settings)
    with tempfile.TemporaryDirectory() as folder:
        return study.run(folder).table[list(COLUMNS)].mean()


def lda(data):
    rule, counts = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"), data.X.counts()
    return np.mean([cross_val_score(rule, counts, data.y, cv=data.fold_rows(10, s)) for s in SEEDS])


if __name__ == "__main__":
    folder = data_folder("spikes_it_7objects")
    matched = load(folder, label="stimulus_ID", dt="1ms", window="600ms,900ms")
    header("trials joined by", *COLUMNS, "LDA")
    for name, data in (("object and position", matched), ("object", mixed(matched))):
        row(name, *(f"{score:.1%}" for score in (*ours(data), lda(data))))
