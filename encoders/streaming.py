"""An endless recording, cut into windows of voxels."""

from collections.abc import Iterable, Iterator

import numpy as np

from spikewright.encoders.recordings import table
from spikewright.encoders.voxels import Grid

_BACKLOG = 2**20  # events that may wait before their repeats are merged


def windows(
    grid: Grid, chunks: Iterable[np.ndarray], reach: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each window's first index, and the sorted voxels within `reach` steps of it.

    Only the voxels that a coming window needs are held.
    """
    assert grid.window is not None
    length, margin = grid.shape[0] * grid.frame, reach * grid.frame
    held, waiting = [np.empty(0, np.int64)], 0
    start, first, newest = None, 0, -1

    def release(limit: int) -> Iterator[tuple[int, np.ndarray]]:
        """Merge what is held, and yield the windows that begin up to `limit`."""
        nonlocal held, waiting, first
        voxels = np.sort(np.concatenate(held))
        voxels = voxels[np.diff(voxels, prepend=-1) > 0]
        while first <= limit:
            low, high = np.searchsorted(voxels, [first - margin, first + length + margin])
            yield first, voxels[low:high]
            first += length
        held, waiting = [voxels[np.searchsorted(voxels, first - margin) :]], 0

    for events in (table(chunk) for chunk in chunks if len(chunk)):
        earliest = events[:, 2].min().item()
        start = grid.start(earliest) if start is None else start
        held.append(grid.place(events, start, grid.window, 2**62 // grid.frame))
        if earliest < start or (first and held[-1].min() < first + margin):
            raise ValueError(
                f"the event at {earliest} µs comes too late: chunks must follow each other in time"
            )
        waiting, newest = waiting + len(events), max(newest, int(held[-1].max()))
        if first + length + margin <= newest or waiting > max(_BACKLOG, len(held[0])):
            yield from release(newest - length - margin)
    yield from release(newest)
