"""One way in for built-in tasks and files."""

from dataclasses import replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import Hz

from spikewright.datasets import event_files, image_files, pixel_tables
from spikewright.datasets.dataset import Dataset
from spikewright.datasets.event_folders import load_event_files
from spikewright.datasets.file_trees import find
from spikewright.datasets.idx import load_idx_folder
from spikewright.datasets.image_files import ImageFormat
from spikewright.datasets.image_folders import load_image_files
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
READING = ("image_size", "colour", "groups")
"""The arguments of `load` that say how files are read."""


def load(
    source: Any,
    *,
    samples: int = 2000,
    random_state: Any = 42,
    image_size: int | tuple[int, int] | None = None,
    colour: bool | None = None,
    groups: str | None = None,
) -> Dataset:
    """Load a built-in task or ``"nmnist"`` by name, a file, a folder, or a tonic data set.

    A file is an ``.npz`` (with the array ``X``, and optionally ``y``, ``groups`` and ``is_test``),
    an image, a CSV table of pixels, an event recording, or a zip of images, tables or ``.bin``
    recordings. A folder holds idx files, ``train.npz`` and ``test.npz``, event recordings, images
    by class, or tables of pixels. Recordings are read when they are used.

    A task's name wins over a file of that name, which ``./name`` reaches. A folder named ``nmnist``
    wins over the download.

    Parameters
    ----------
    samples, random_state
        Apply to built-in tasks.
    image_size, colour
        Give uint8 images of this side or (height, width), in RGB or grey. By default, folders and
        zips of images become 28 x 28 and grey, and all other images stay as they are stored.
    groups
        ``"runs"`` infers who is shown in a folder of images, with `signer_groups`.

    Examples
    --------
    >>> data = load("markov", samples=100)
    >>> data.X.shape, data.ceiling
    ((100, 1024), 1.0)
    """
    if groups not in (None, "runs"):
        raise ValueError(f"groups must be 'runs' or None, not {groups!r}")
    form = ImageFormat(image_size, colour)
    data = _load(source, samples, random_state, form, groups == "runs")
    if groups and data.groups is None:
        raise ValueError(f"groups='runs' needs numbered images by class, and {source} has none")
    return replace(data, X=form.convert_all(data.X)) if form.is_set else data


def _load(source: Any, samples: int, random_state: Any, form: ImageFormat, runs: bool) -> Dataset:
    if not isinstance(source, str | PathLike):
        return load_tonic(source)
    if source == "patterns":
        return Dataset(*patterns(samples=samples, random_state=random_state))
    if isinstance(source, str) and source in PRESETS:
        X, y = markov(PRESETS[source], samples, random_state=random_state)
        return Dataset(X, y, ceiling=bayes_ceiling(PRESETS[source]))
    path = Path(source).expanduser()
    if path.exists():
        return (_load_folder if path.is_dir() else _load_file)(path, form, runs)
    if isinstance(source, str) and source.lower() in DOWNLOADS:
        return load_nmnist()
    near = get_close_matches(str(source).lower(), TASKS, n=1)
    hint = f"Did you mean {near[0]!r}?" if near else f"The tasks are {', '.join(TASKS)}."
    raise FileNotFoundError(f"{source} is no file, folder or built-in task. {hint}")


def _load_folder(folder: Path, form: ImageFormat, runs: bool) -> Dataset:
    if data := load_idx_folder(folder) or load_npz_folder(folder) or _load_tree(folder, form, runs):
        return data
    raise ValueError(
        f"{folder} holds no idx files (such as train-images-idx3-ubyte.gz), no train.npz with a "
        f"test.npz, no images, no CSV files, and no event recordings "
        f"({', '.join(event_files.SUFFIXES)})"
    )


def _load_file(path: Path, form: ImageFormat, runs: bool) -> Dataset:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return load_npz(path)
    if suffix in image_files.SUFFIXES:
        return Dataset(image_files.read_image(path, form.size, form.colour)[None], None)
    if data := _load_tree(path, form, runs):
        return data
    if suffix == ".zip":
        raise ValueError(
            f"{path} holds no .bin recordings, images or CSV files; unpack any other kind first"
        )
    raise ValueError(
        f"cannot read {path}: give an .npz file, an image, a CSV table of pixels, an event "
        f"recording ({', '.join(event_files.SUFFIXES)}), a zip file, or the folder of idx files"
    )


def _load_tree(path: Path, form: ImageFormat, runs: bool) -> Dataset | None:
    if data := load_event_files(path):
        return data
    images = find(path, image_files.SUFFIXES, image_files.SUFFIXES)
    tables = find(path, pixel_tables.SUFFIXES, pixel_tables.SUFFIXES)
    # Tables often come with a few preview pictures, and images by class with a table of notes.
    if tables and len({image.label for image in images} - {None}) < 2:
        return pixel_tables.load_pixel_tables(tables)
    return load_image_files(images, form, runs) if images else None
