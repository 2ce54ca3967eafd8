"""Otsu's threshold of each image, over all its distinct values."""

import numba
import numpy as np

_TIE = 1 - 1e-12  # scores this close differ by rounding alone


def otsu_masks(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the light and the dark side of each grey image. A constant one has neither.

    Each is the other's complement, unless two thresholds score the same. Then the pixels between
    them are on both sides, so that an inverted image has exactly the same two masks.
    """
    rows = np.ascontiguousarray(images).reshape(len(images), -1)
    cuts = _cut_bytes(rows) if rows.dtype == np.uint8 else _cut_sorted(np.sort(rows))
    darkest_light, lightest_dark, varies = cuts.astype(rows.dtype).T[:, :, None]
    light, dark = rows >= darkest_light, rows <= lightest_dark
    constant = varies[:, 0] == 0
    light[constant] = dark[constant] = False
    return light.reshape(images.shape), dark.reshape(images.shape)


@numba.njit(cache=True, nogil=True)
def _cut_bytes(rows: np.ndarray) -> np.ndarray:
    cuts, work = np.zeros((len(rows), 3)), np.empty((4, 257))
    # Four histograms, so that a flat background does not wait on one counter.
    histograms = np.empty((4, 256), np.int32)
    for image in range(len(rows)):
        histograms[:] = 0
        for i in range(rows.shape[1]):
            histograms[i & 3, rows[image, i]] += 1
        for value in range(256):
            histograms[0, value] += (
                histograms[1, value] + histograms[2, value] + histograms[3, value]
            )
        levels = 0
        for value in range(256):
            work[0, np.uint64(levels)], work[1, np.uint64(levels)] = value, histograms[0, value]
            levels += histograms[0, value] > 0
        cuts[image, 0], cuts[image, 1], cuts[image, 2] = _cut(work, levels)
    return cuts


@numba.njit(cache=True, nogil=True)
def _cut_sorted(rows: np.ndarray) -> np.ndarray:
    cuts, work = np.zeros((len(rows), 3)), np.empty((4, rows.shape[1]))
    for image in range(len(rows)):
        levels = 0
        for i in range(rows.shape[1]):
            if i == 0 or rows[image, i] != rows[image, i - 1]:
                work[0, levels], work[1, levels] = rows[image, i], 0
                levels += 1
            work[1, levels - 1] += 1
        cuts[image, 0], cuts[image, 1], cuts[image, 2] = _cut(work, levels)
    return cuts


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _cut(work: np.ndarray, levels: int) -> tuple[float, float, float]:
    """Return the darkest light value, the lightest dark one, and 1 if they exist.

    Row 0 of `work` holds the rising values and row 1 their counts; the rest is scratch.
    """
    if levels < 2:
        return 0.0, 0.0, 0.0
    pixels = mass = best = 0.0
    for i in range(levels):
        pixels += work[1, i]
        mass += work[1, i] * (work[0, i] - work[0, 0])
        work[1, i], work[2, i] = pixels, mass
    for i in range(levels - 1):
        gap = mass * work[1, i] - work[2, i] * pixels
        work[3, i] = gap * gap / (work[1, i] * (pixels - work[1, i]))
        best = max(best, work[3, i])
    first, last = 0, levels - 2
    while work[3, first] < best * _TIE:
        first += 1
    while work[3, last] < best * _TIE:
        last -= 1
    return work[0, first + 1], work[0, last], 1.0
