"""LZ76 against antropy, and its growth with length."""

from functools import partial

import numpy as np
from harness import Row, peer, sized, timed

from spikewright.analysis import lz_complexity


def rows():
    for p in (0.1, 0.2, 0.5):
        bits = np.random.default_rng(0).random((sized(2000, 50), 1024)) < p
        yield Row(
            f"{len(bits):,} sequences of 1,024 bits, p = {p}",
            timed(partial(lz_complexity, bits), len(bits), work=np.sum),
            {"antropy": peer("antropy_lzc.count", bits)},
            per="sequence",
            check="phrases",
            tolerance=0,
        )
    for length in sized((10**4, 10**5, 10**6, 10**7), (10**4,)):
        draws = np.random.default_rng(0).random(length)
        half, tenth, periodic = (
            timed(partial(lz_complexity, bits), length, repeat=2)
            for bits in (draws < 0.5, draws < 0.1, np.resize(draws[:1000] < 0.5, length))
        )
        note = f"p = 0.1: {tenth.seconds * 1e9:.1f} ns; periodic: {periodic.seconds * 1e9:.1f} ns"
        yield Row(f"one sequence of {length:,} bits, p = 0.5", half, per="bit", note=note)
