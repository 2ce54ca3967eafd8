"""An endless recording, cut into windows of voxels."""

from collections.abc import Iterable, Iterator

import numpy as np

from spikewright.encoders.recordings import table
from spikewright.encoders.voxels import Grid


def windows(
    grid: Grid, chunks: Iterable[np.ndarray], reach: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each window's first index, and the sorted voxels within `reach` steps of it.

    Only the voxels that a coming window needs are held.
    """
    assert grid.window is not None
    length, margin = grid.shape[0] * grid.frame, reach * grid.frame
    held, first, start = np.empty(0, np.int64), 0, None
    newest = -1

    def take() -> tuple[int, np.ndarray]:
        nonlocal held, first
        begin, first = first, first + length
        needed, end = np.searchsorted(held, [first - margin, first + margin])
        window, held = (begin, held[:end]), held[needed:]
        return window

    for chunk in chunks:
        events = table(chunk)
        if not len(chunk):
            continue
        earliest = events[:, 2].min().item()
        start = grid.start(earliest) if start is None else start
        voxels = grid.place(events, start, grid.window, 2**62 // grid.frame)
        if earliest < start or (first and voxels.min() < first + margin):
            raise ValueError(
                f"the event at {earliest} µs comes too late: chunks must follow each other in time"
            )
        held, newest = np.union1d(held, voxels), max(newest, voxels.max())
        while first + length + margin <= newest:
            yield take()
    while first <= newest:
        yield take()
