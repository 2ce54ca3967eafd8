"""Box sums, over images that are padded with zeros and laid end to end in one flat array.

Such an array needs no test for borders, so every pass over it is one vectorised loop. The loops
index with unsigned numbers, which spares numba's test for negative ones.
"""

import numba
import numpy as np


def least_count(threshold: float, volume: int) -> int:
    """Return the smallest count for which ``count / volume >= threshold``."""
    guess = int(threshold * volume)
    return next(count for count in (guess - 1, guess, guess + 1) if count / volume >= threshold)


def box_counts(padded: np.ndarray, box: int) -> np.ndarray:
    """For each set pixel of padded masks, count those in the box that reaches down and right."""
    flat, stride = padded.reshape(-1), padded.shape[2]
    work = np.zeros((4, flat.size + box * stride), np.min_scalar_type(box * box))
    work[0, : flat.size] = flat
    sums = work[_box_sums(work, flat.size, box, stride), : flat.size]
    return (sums * flat).reshape(padded.shape)


class Neighbourhood:
    """Counts the occupied voxels in the box of `steps` by `side` by `side` around each voxel.

    Frames have the `shape` (polarity, y, x). If `shared`, their polarities count as one.
    """

    def __init__(self, shape: tuple[int, ...], steps: int, side: int, shared: bool) -> None:
        polarity, y, x = np.ogrid[: shape[0], : shape[1], : shape[2]]
        rows, self.stride = shape[1] + side // 2, shape[2] + side // 2
        corners = (polarity * (not shared) * rows + y) * self.stride + x
        self.corners = corners.astype(np.uint32).ravel()
        self.steps, self.side, self.volume = steps, side, steps * side * side
        self.dtype = np.dtype(np.uint16 if self.volume < 2**16 else np.uint32)

    def counts(self, voxels: np.ndarray) -> np.ndarray:
        """Take flat indices in the order of their steps. They may repeat, and count once."""
        counts = np.empty(len(voxels), self.dtype)
        if len(voxels):
            _count(counts, voxels, self.corners, self.stride, self.steps, self.side)
        return counts


@numba.njit(cache=True, nogil=True)
def _count(
    counts: np.ndarray, voxels: np.ndarray, corners: np.ndarray, stride: int, steps: int, side: int
) -> None:
    """Slide along time, holding the frames of one box and their sum, however many steps follow."""
    frame, reach, centre = len(corners), steps // 2, np.uint64(side // 2 * (stride + 1))
    size, first = int(corners[-1]) + int(centre) + 1, voxels[0] // frame
    length = voxels[-1] // frame - first + 1
    bounds = np.searchsorted(voxels, (first + np.arange(length + 1)) * frame).astype(np.uint64)
    ring = np.zeros((steps, size), np.uint8)
    work = np.zeros((4, size + side * stride), counts.dtype)
    for step in range(length + reach):
        slot = step % steps
        for i in range(np.uint64(size)):
            work[0, i] -= ring[slot, i]
            ring[slot, i] = 0
        if step < length:
            start = (first + step) * frame
            for v in range(bounds[step], bounds[step + 1]):
                ring[slot, corners[np.uint64(voxels[v] - start)] + centre] = 1
            for i in range(np.uint64(size)):
                work[0, i] += ring[slot, i]
        if step >= reach and bounds[step - reach] < bounds[step - reach + 1]:
            row, start = _box_sums(work, size, side, stride), (first + step - reach) * frame
            for v in range(bounds[step - reach], bounds[step - reach + 1]):
                counts[v] = work[row, corners[np.uint64(voxels[v] - start)]]


@numba.njit(cache=True, nogil=True)
def _box_sums(work: np.ndarray, size: int, side: int, stride: int) -> int:
    """Sum the boxes that begin at each of `size` values in row 0, and return the row of sums.

    Rows 1 to 3 are scratch, and all end in ``side * stride`` zeros. A run of `side` is built from
    the bits of that number, by doubling the run so far and adding one more value.
    """
    total = 0
    for gap in (1, stride):
        single, run, bit = total, 1, 1
        while 2 * bit <= side:
            bit *= 2
        while run < side:
            doubling = run == side // bit
            bit //= 1 + doubling
            other, target = total if doubling else single, 1
            while target == total or target == single:  # noqa: SIM109
                target += 1
            shift = np.uint64(run * gap)
            for i in range(np.uint64(size)):
                work[target, i] = work[total, i] + work[other, i + shift]
            total, run = target, 2 * run if doubling else run + 1
    return total
