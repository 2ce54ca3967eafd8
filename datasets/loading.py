"""One way in for built-in tasks and files."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import Hz

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.idx import load_idx_folder
from spikewright.datasets.npz import load_npz, load_npz_pair
from spikewright.datasets.sources import (
    bayes_ceiling,
    bernoulli_transitions,
    markov,
    poisson_transitions,
)
from spikewright.datasets.spike_patterns import patterns

PRESETS = {
    "bernoulli": bernoulli_transitions((0.1, 0.2)),
    "markov": np.array([(0.1, 0.6), (0.2, 0.4)]),
    "poisson": poisson_transitions((20, 60) * Hz),
    "markov-matched": np.array([(0.1, 0.3), (0.2, 0.6)]),
}
"""Each class's ``(p01, p10)`` in the built-in tasks on bit sequences."""

TASKS = (*PRESETS, "patterns")


def load(source: str | Path, *, samples: int = 2000, random_state: Any = 42) -> Dataset:
    """Load a built-in task by name, a folder of idx files, or an ``.npz`` file.

    An ``.npz`` file holds the array ``X``, and optionally ``y``, ``groups`` and ``is_test``.
    `samples` and `random_state` apply to built-in tasks. A task's name wins over a file of that
    name, which ``./name`` reaches.

    Examples
    --------
    >>> data = load("markov", samples=100)
    >>> data.X.shape, data.ceiling
    ((100, 1024), 1.0)
    """
    if source == "patterns":
        return Dataset(*patterns(samples=samples, random_state=random_state))
    if isinstance(source, str) and source in PRESETS:
        X, y = markov(PRESETS[source], samples, random_state=random_state)
        return Dataset(X, y, ceiling=bayes_ceiling(PRESETS[source]))
    path = Path(source).expanduser()
    if path.is_dir():
        pair = path / "train.npz", path / "test.npz"
        return load_npz_pair(*pair) if all(map(Path.exists, pair)) else load_idx_folder(path)
    if not path.exists():
        near = get_close_matches(str(source).lower(), TASKS, n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"The tasks are {', '.join(TASKS)}."
        raise FileNotFoundError(f"{source} is no file, folder or built-in task. {hint}")
    if path.suffix.lower() != ".npz":
        raise ValueError(f"cannot read {path}: give an .npz file, or the folder of idx files")
    return load_npz(path)
