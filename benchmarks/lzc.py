"""LZ76 against antropy, and its growth with length."""

import timeit

import numpy as np
from antropy import lziv_complexity
from tables import header, row, run_sections

from spikewright.analysis import lz_complexity


def best(call):
    return min(timeit.repeat(call, number=1, repeat=4))


def peer():
    header("2,000 sequences of 1,024 bits", "antropy (µs each)", "ours", "ratio")
    for p in (0.1, 0.2, 0.5):
        bits = np.random.default_rng(0).random((2000, 1024)) < p
        numbers = bits.astype(np.uint32)  # the type that antropy converts to
        assert lz_complexity(bits).tolist() == [lziv_complexity(each) for each in numbers]
        theirs = best(lambda rows=numbers: [lziv_complexity(each) for each in rows]) / 2e-3
        ours = best(lambda rows=bits: lz_complexity(rows)) / 2e-3
        row(f"p = {p}", f"{theirs:.0f}", f"{ours:.1f}", f"{theirs / ours:.0f}")


def growth():
    header("bits", "ns a bit, p = 0.5", "p = 0.1", "periodic")
    for length in (10**4, 10**5, 10**6, 10**7):
        draws = np.random.default_rng(0).random(length)
        kinds = draws < 0.5, draws < 0.1, np.resize(draws[:1000] < 0.5, length)
        row(
            f"{length:,}",
            *(f"{best(lambda b=b: lz_complexity(b)) / length * 1e9:.1f}" for b in kinds),
        )


if __name__ == "__main__":
    run_sections(__doc__, peer, growth)
