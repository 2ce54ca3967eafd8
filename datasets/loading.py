"""One way in for built-in tasks and files."""

from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import Hz

from spikewright.datasets import event_files, image_files
from spikewright.datasets.dataset import Dataset
from spikewright.datasets.event_folders import load_event_files
from spikewright.datasets.idx import load_idx_folder
from spikewright.datasets.npz import load_npz, load_npz_folder
from spikewright.datasets.sources import (
    bayes_ceiling,
    bernoulli_transitions,
    markov,
    poisson_transitions,
)
from spikewright.datasets.spike_patterns import patterns
from spikewright.datasets.tonic_sets import DOWNLOADS, load_nmnist, load_tonic

PRESETS = {
    "bernoulli": bernoulli_transitions((0.1, 0.2)),
    "markov": np.array([(0.1, 0.6), (0.2, 0.4)]),
    "poisson": poisson_transitions((20, 60) * Hz),
    "markov-matched": np.array([(0.1, 0.3), (0.2, 0.6)]),
}
"""Each class's ``(p01, p10)`` in the built-in tasks on bit sequences."""

TASKS = (*PRESETS, "patterns")


def load(source: Any, *, samples: int = 2000, random_state: Any = 42) -> Dataset:
    """Load a built-in task or ``"nmnist"`` by name, a file, a folder, or a tonic data set.

    A file is an ``.npz`` (with the array ``X``, and optionally ``y``, ``groups`` and ``is_test``),
    an image, an event recording, or a zip of ``.bin`` recordings. A folder holds idx files,
    ``train.npz`` and ``test.npz``, or event recordings. Recordings are read when they are used.

    `samples` and `random_state` apply to built-in tasks. A task's name wins over a file of that
    name, which ``./name`` reaches. A folder named ``nmnist`` wins over the download.

    Examples
    --------
    >>> data = load("markov", samples=100)
    >>> data.X.shape, data.ceiling
    ((100, 1024), 1.0)
    """
    if not isinstance(source, str | PathLike):
        return load_tonic(source)
    if source == "patterns":
        return Dataset(*patterns(samples=samples, random_state=random_state))
    if isinstance(source, str) and source in PRESETS:
        X, y = markov(PRESETS[source], samples, random_state=random_state)
        return Dataset(X, y, ceiling=bayes_ceiling(PRESETS[source]))
    path = Path(source).expanduser()
    if path.exists():
        return _load_folder(path) if path.is_dir() else _load_file(path)
    if isinstance(source, str) and source.lower() in DOWNLOADS:
        return load_nmnist()
    near = get_close_matches(str(source).lower(), TASKS, n=1)
    hint = f"Did you mean {near[0]!r}?" if near else f"The tasks are {', '.join(TASKS)}."
    raise FileNotFoundError(f"{source} is no file, folder or built-in task. {hint}")


def _load_folder(folder: Path) -> Dataset:
    if data := load_idx_folder(folder) or load_npz_folder(folder) or load_event_files(folder):
        return data
    raise ValueError(
        f"{folder} holds no idx files (such as train-images-idx3-ubyte.gz), no train.npz with a "
        f"test.npz, and no event recordings ({', '.join(event_files.SUFFIXES)})"
    )


def _load_file(path: Path) -> Dataset:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return load_npz(path)
    if suffix in image_files.SUFFIXES:
        return Dataset(image_files.read_image(path)[None], None)
    if suffix not in (".zip", *event_files.SUFFIXES):
        raise ValueError(
            f"cannot read {path}: give an .npz file, an image, an event recording "
            f"({', '.join(event_files.SUFFIXES)}), a zip of .bin files, or the folder of idx files"
        )
    if data := load_event_files(path):
        return data
    raise ValueError(f"{path} holds no .bin recordings; unpack any other kind of file first")
