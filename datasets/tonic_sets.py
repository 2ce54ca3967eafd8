"""tonic's data sets, and N-MNIST by name."""

import os
import sys
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from platformdirs import user_data_dir

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.failures import DAMAGE
from spikewright.encoders.recordings import Recordings, as_recordings

DOWNLOADS = ("nmnist", "n-mnist")


def load_tonic(source: Any) -> Dataset:
    """Wrap a tonic data set, a pair of them for training and testing, or a list of recordings."""
    if (recordings := as_recordings(source)) is not None:
        return Dataset(recordings, _labels(source))
    pair = [as_recordings(part) for part in source] if isinstance(source, tuple | list) else []
    train, test = pair if len(pair) == 2 else (None, None)
    if train is None or test is None:
        raise ValueError(
            "load takes a name, a path, a pandas frame, MNE or Neo objects, "
            "a tonic data set with samples in it, or a pair of these "
            f"sets (train, test); got a {type(source).__name__}"
        )
    if train.sensor_size != test.sensor_size:
        raise ValueError(f"the two sensors differ: {train.sensor_size} and {test.sensor_size}")
    labels: list[Any] = [_labels(part) for part in source]
    return Dataset(
        Recordings(_Chain(train, test), train.sensor_size),
        None if any(part is None for part in labels) else np.concatenate(labels),
        is_test=np.repeat([False, True], [len(train), len(test)]),
    )


def load_nmnist() -> Dataset:
    """Return all of N-MNIST, which tonic downloads on first use."""
    from tonic.datasets import NMNIST

    folder = os.environ.get("SPIKEWRIGHT_DOWNLOADS") or user_data_dir("spikewright")
    try:
        with redirect_stdout(sys.stderr):  # tonic prints its progress
            parts = [NMNIST(folder, train=train) for train in (True, False)]
    except (OSError, *DAMAGE) as error:
        raise OSError(
            f"cannot download N-MNIST into {folder}: {error}. A folder with its zip files or "
            ".bin files can be given instead"
        ) from None
    return load_tonic(parts)


def _labels(source: Any) -> np.ndarray | None:
    """Return each sample's class, reading the samples only if no list of classes can be trusted."""
    if not isinstance(first := source[0], tuple) or len(first) < 2 or not _is_class(first[1]):
        return None
    listed = getattr(source, "targets", None)
    changed = any(getattr(source, name, None) for name in ("target_transform", "transforms"))
    if listed is None or changed or len(listed) != len(source) or listed[0] != first[1]:
        listed = [source[index][1] for index in range(len(source))]
    labels = np.asarray(listed)
    return labels.astype(str) if labels.dtype.kind == "S" else labels


def _is_class(target: Any) -> bool:
    return np.isscalar(target) or getattr(target, "shape", None) == ()


class _Chain:
    def __init__(self, first: Recordings, second: Recordings) -> None:
        self.first, self.second = first, second

    def __len__(self) -> int:
        return len(self.first) + len(self.second)

    def __getitem__(self, index: int) -> np.ndarray:
        rest = index - len(self.first)
        return self.first[index] if rest < 0 else self.second[rest]
