"""How many voxels lie in the box of steps, rows and columns around a voxel."""

import numba
import numpy as np


def least_count(threshold: float, volume: int) -> int:
    """Return the smallest count for which ``count / volume >= threshold``."""
    guess = int(threshold * volume)
    return next(count for count in (guess - 1, guess, guess + 1) if count / volume >= threshold)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def neighbours(
    centres: np.ndarray,
    voxels: np.ndarray,
    shape: tuple[int, int, int],
    planes: int,
    reach: tuple[int, int, int],
) -> np.ndarray:
    """Count the `voxels` that lie within `reach` of each centre. Both are sorted flat indices.

    Centres have frames of `shape` (polarity, y, x). Voxels have `planes` polarities: as many, or
    one for all. The sum over the steps in reach is kept up as voxels enter and leave it, and its
    summed-area table gives a box in four look-ups. So memory does not grow with the steps.
    """
    polarities, height, width = shape
    area, stride = height * width, width + 1
    counts = np.empty(len(centres), np.int32)
    recent = np.zeros(planes * area, np.int32)
    table = np.zeros((height + 1) * stride, np.int32)
    entered = left = done = 0
    entering = leaving = 0  # the first voxel of the step that `entered` and `left` are in
    while done < len(centres):
        step, polarity = divmod(centres[done] // area, polarities)
        while entered < len(voxels) and voxels[entered] < (step + reach[0] + 1) * len(recent):
            if voxels[entered] - entering >= len(recent):
                entering = voxels[entered] // len(recent) * len(recent)
            recent[np.uint64(voxels[entered] - entering)] += 1
            entered += 1
        while left < entered and voxels[left] < (step - reach[0]) * len(recent):
            if voxels[left] - leaving >= len(recent):
                leaving = voxels[left] // len(recent) * len(recent)
            recent[np.uint64(voxels[left] - leaving)] -= 1
            left += 1
        _sum_areas(recent, min(polarity, planes - 1) * area, table, height, width)
        sharing = polarities - polarity if planes == 1 else 1
        for plane in range(step * polarities + polarity, step * polarities + polarity + sharing):
            while done < len(centres) and centres[done] < (plane + 1) * area:
                pixel = centres[done] - plane * area
                y = np.int64(np.uint32(pixel) // np.uint32(width))
                x = pixel - y * width
                top, bottom = max(y - reach[1], 0) * stride, min(y + reach[1] + 1, height) * stride
                near, far = max(x - reach[2], 0), min(x + reach[2] + 1, width)
                counts[done] = (
                    table[np.uint64(bottom + far)]
                    - table[np.uint64(bottom + near)]
                    - table[np.uint64(top + far)]
                    + table[np.uint64(top + near)]
                )
                done += 1
    return counts


@numba.njit(cache=True, nogil=True, inline="always")
def _sum_areas(values: np.ndarray, first: int, table: np.ndarray, height: int, width: int) -> None:
    # Unsigned indices spare numba's test for negative ones.
    for y in range(height):
        source, above = np.uint64(first + y * width), np.uint64(y * (width + 1) + 1)
        below, total = above + np.uint64(width + 1), 0
        for x in range(np.uint64(width)):
            total += values[source + x]
            table[below + x] = table[above + x] + total
