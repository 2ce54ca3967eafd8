"""The IT objects beside shrinkage LDA on spike counts, in two kinds of pseudo-population.

The neurons were recorded apart. `load` joins trials that show one object at one position. Joining
by object alone mixes the positions within a sample, which averages their effect out.
"""

import tempfile

import numpy as np
from harness import data_folder
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from tables import header, row

from spikewright.datasets import load
from spikewright.simulations import Study

SEEDS = (42, 43, 44)
COLUMNS = ("accuracy", "control_input", "control_count", "control_shuffled")


def ours(data):
    settings = {"rule": None, "size": (132,), "readout": "binned-lzc", "validation": 0}
    study = Study("it", data=data, folds=10, seeds=SEEDS, permutations=1, **settings)
    with tempfile.TemporaryDirectory() as folder:
        return study.run(folder).table[list(COLUMNS)].mean()


def lda(data):
    rule, counts = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"), data.X.counts()
    return np.mean([cross_val_score(rule, counts, data.y, cv=data.fold_rows(10, s)) for s in SEEDS])


if __name__ == "__main__":
    folder = data_folder("spikes_it_7objects")
    reading = {"label": "stimulus_ID", "dt": "1ms", "window": "600ms,900ms"}
    header("trials joined by", "samples", *COLUMNS, "LDA")
    for name, match in (("object", "stimulus_ID"), ("object and position", None)):
        data = load(folder, match=match, **reading)
        row(name, len(data.X), *(f"{score:.1%}" for score in (*ours(data), lda(data))))
