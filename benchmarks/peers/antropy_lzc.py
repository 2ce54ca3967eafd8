"""antropy's LZ76, a sequence a call."""

import numpy as np
from antropy import lziv_complexity
from harness import timed


def count(bits):
    rows = bits.astype(np.uint32)  # the type that antropy converts to
    lziv_complexity(rows[0])
    return timed(lambda: [lziv_complexity(row) for row in rows], len(rows), repeat=2, work=sum)
