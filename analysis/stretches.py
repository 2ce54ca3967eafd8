"""Reading a long trial piece by piece."""

from collections.abc import Iterator

import numpy as np

from spikewright.encoders.signals import Signals

_VALUES = 2**21


def stretches(signals: Signals, sample: int) -> Iterator[np.ndarray]:
    """Yield a trial as consecutive arrays of shape (time, channels), of at most 16 MiB each.

    A source with ``stretch(row, start, stop)`` is never read whole.
    """
    length, channels = int(signals.lengths[sample]), len(signals.channels)
    size, read = max(1, _VALUES // channels), getattr(signals.source, "stretch", None)
    trial = None if read else signals[sample]
    for start in range(0, length, size):
        stop = min(start + size, length)
        piece = read(int(signals.rows[sample]), start, stop) if read else trial[start:stop]
        yield np.asarray(piece, float).reshape(stop - start, channels)
