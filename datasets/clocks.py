"""Columns that count rows or time, whatever their names."""

import numpy as np

from spikewright.datasets.reading import Reading

_EVIDENCE = 20  # rows
_JITTER = 0.4  # of the mean step: rounded stamps make steps such as 2 and 3 ms


def counters(values: np.ndarray, reading: Reading) -> list[int]:
    """Return the columns of (rows, columns) that rise evenly, unless the user chose the channels.

    They tell when a trial was recorded or where it stands in a file, and so often its class.
    """
    if len(values) < _EVIDENCE or reading.has("channels"):
        return []
    found = []
    for column in np.flatnonzero((values[1:_EVIDENCE] > values[: _EVIDENCE - 1]).all(axis=0)):
        steps = np.diff(values[:, column].astype(float))
        if (np.abs(steps - steps.mean()) < _JITTER * steps.mean()).all():
            found.append(int(column))
    return found if len(found) < values.shape[1] else []
