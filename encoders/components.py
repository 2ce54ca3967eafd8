"""Connected components of a stack of masks.

The masks are padded below and to the right, so the whole stack is one flat array in which no
image or row touches the next.
"""

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros


def pad(masks: np.ndarray, margin: int) -> np.ndarray:
    """Return a copy with `margin` empty rows and columns after each mask."""
    count, height, width = masks.shape
    padded = np.zeros((count, height + margin, width + margin), bool)
    padded[:, :height, :width] = masks
    return padded


def keep_largest(padded: np.ndarray, margin: int, keep: int | None, clear_border: bool) -> None:
    """Erase all but the `keep` largest 8-connected components; of equal ones the first stays."""
    flat = padded.reshape(-1)
    changes = flat.copy()
    changes[1:] ^= flat[:-1]
    edges = positions(changes)
    _erase(flat, edges, padded.shape[1:], margin, keep or flat.size, clear_border)


def positions(flags: np.ndarray) -> np.ndarray:
    """Return what ``np.flatnonzero`` does, faster for sparse booleans: it looks at 64 at a time."""
    packed = np.packbits(flags, bitorder="little")
    words = np.zeros(len(packed) // 8 + 1, "<i8")
    words.view(np.uint8)[: len(packed)] = packed
    return _positions(words, int(np.bitwise_count(words.view("<u8")).sum()))


@numba.njit(cache=True, nogil=True)
def _positions(words: np.ndarray, total: int) -> np.ndarray:
    found, count = np.empty(total, np.int64), 0
    for number, word in enumerate(words):
        while word:
            found[np.uint64(count)] = 64 * number + trailing_zeros(word)  # type: ignore[call-arg]
            count, word = count + 1, word & (word - 1)
    return found


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _erase(
    flat: np.ndarray,
    edges: np.ndarray,
    shape: tuple[int, int],
    margin: int,
    keep: int,
    clear_border: bool,
) -> None:
    """Work on runs of set pixels, which begin and end at `edges`."""
    starts, stops, (rows, stride) = edges[::2], edges[1::2], shape
    roots = _join(starts, stops, stride)
    areas = np.zeros(len(roots), np.int64)
    for run in range(len(roots)):
        areas[roots[run]] += stops[run] - starts[run]
    if clear_border:
        for run in range(len(roots)):
            y, x = divmod(starts[run] % (rows * stride), stride)
            right = x + stops[run] - starts[run]
            if x == 0 or y == 0 or y == rows - margin - 1 or right == stride - margin:
                areas[roots[run]] = 0
    first = 0
    while first < len(roots):
        end, last, components = (starts[first] // (rows * stride) + 1) * rows * stride, first, 0
        while last < len(roots) and starts[last] < end:
            components += areas[last] > 0
            last += 1
        if components > keep:
            for run in np.argsort(-areas[first:last], kind="mergesort")[keep:]:
                areas[first + run] = 0
        first = last
    for run in range(len(roots)):
        if not areas[roots[run]]:
            flat[starts[run] : stops[run]] = False


@numba.njit(cache=True, nogil=True)
def _join(starts: np.ndarray, stops: np.ndarray, stride: int) -> np.ndarray:
    """Return the first run of each run's component, by union-find."""
    roots, above = np.arange(len(starts)), 0
    for run in range(len(starts)):
        while stops[above] + stride < starts[run]:
            above += 1
        other, own = above, run
        while starts[other] + stride <= stops[run]:
            root = other
            while roots[root] != root:
                roots[root] = roots[roots[root]]
                root = roots[root]
            roots[max(root, own)] = min(root, own)
            own, other = min(root, own), other + 1
    for run in range(len(starts)):
        roots[run] = roots[roots[run]]
    return roots
