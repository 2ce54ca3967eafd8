"""The IT objects beside shrinkage LDA on spike counts, in two kinds of pseudo-population.

The neurons were recorded apart. `load` joins trials that show one object at one position. Joining
by object alone mixes the positions within a sample, which averages their effect out.
"""

import tempfile
from io import BytesIO
from zipfile import ZipFile

import numpy as np
from harness import data_folder
from scipy.io import loadmat
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from tables import header, row

from spikewright.datasets import Dataset, load
from spikewright.encoders import SpikeTrains
from spikewright.simulations import Study

SEEDS = (42, 43, 44)
COLUMNS = ("accuracy", "control_input", "control_count", "control_shuffled")


def by_object(folder):
    """Join each neuron's nth showing of an object, for the 59 showings that all have."""
    neurons = []
    with ZipFile(next(folder.glob("*.zip"))) as archive:
        for name in sorted(name for name in archive.namelist() if name.endswith(".mat")):
            file = loadmat(BytesIO(archive.read(name)), simplify_cells=True)
            labels = file["raster_labels"]["stimulus_ID"].astype(str)
            objects, raster = np.unique(labels), file["raster_data"][:, 600:900]
            neurons.append(np.concatenate([raster[labels == each][:59] for each in objects]))
    return Dataset(SpikeTrains(np.stack(neurons, axis=2)), np.repeat(objects, 59))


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
    matched = load(folder, label="stimulus_ID", dt="1ms", window="600ms,900ms")
    header("trials joined by", *COLUMNS, "LDA")
    for name, data in (("object and position", matched), ("object", by_object(folder))):
        row(name, *(f"{score:.1%}" for score in (*ours(data), lda(data))))
