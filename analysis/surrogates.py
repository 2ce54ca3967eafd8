"""The complexity of shuffled copies of sequences."""

import functools

import numpy as np

from spikewright.analysis.complexity import lz_complexity

_EXACT, _NEAR_HALF = 2**14, 0.05


class Shuffles:
    """Gives the normalised LZC of `count` random permutations of a sequence.

    Those depend only on how often each symbol occurs, so sequences with the same counts share
    them. They are seeded by the counts, and no sequence's depend on what else is measured.
    """

    def __init__(self, count: int, seed: int) -> None:
        self.count, self.seed = count, seed
        self._draw = functools.lru_cache(max(1, 2**20 // max(count, 64)))(self._drawn)

    def __call__(self, rows: np.ndarray, streams: np.ndarray) -> np.ndarray:
        """Return an array (rows, count). Rows of different `streams` share no shuffle."""
        length = rows.shape[1]
        if rows.dtype == bool:
            kinds = _rounded(np.count_nonzero(rows, axis=1), length)[:, None]
        else:
            ordered = np.sort(rows)
            kinds = np.packbits(ordered[:, 1:] != ordered[:, :-1], axis=1)
        found, places = np.unique(np.column_stack([streams, kinds]), axis=0, return_inverse=True)
        values = np.empty((len(found), self.count))
        for number, (stream, *kind) in enumerate(found.tolist()):
            edges = (
                kind if rows.dtype == bool else np.flatnonzero(np.unpackbits(np.uint8(kind))) + 1
            )
            counts = np.diff([0, *edges, length])
            values[number] = self._draw(stream, *sorted(counts[counts > 0].tolist()))
        return values[places.ravel()]

    def _drawn(self, stream: int, *counts: int) -> np.ndarray:
        rng, length = np.random.default_rng([self.seed, stream, *counts]), sum(counts)
        symbols = np.repeat(np.arange(len(counts)), counts)
        rows = np.empty((min(self.count, max(1, 2**22 // length)), length), np.uint32)
        values: list[float] = []
        while (left := self.count - len(values)) > 0:
            for row in rows[:left]:
                rng.shuffle(symbols)
                row[:] = symbols
            values += lz_complexity(rows[:left], normalize=True).tolist()
        return np.array(values)


def _rounded(ones: np.ndarray, length: int) -> np.ndarray:
    """Let long sequences that ties at the median leave slightly uneven share their shuffles.

    A share of 1/2 + d lowers the mean LZC by 2.9 d^2, and the shuffles' standard deviation is about
    2.8 n^(-2/3). So this grid in d^2 moves their mean by under a tenth of that.
    """
    if length <= _EXACT:
        return ones
    excess, grid = np.abs(ones / length - 0.5), length ** (-2 / 3) / 8
    shared = length * (0.5 - np.sqrt(np.round(excess**2 / grid) * grid))
    return np.where(excess < _NEAR_HALF, shared.astype(int), ones)
