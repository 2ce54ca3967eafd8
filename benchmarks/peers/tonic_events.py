"""tonic's reading and binning of event recordings."""

from pathlib import Path

import numpy as np
from harness import timed
from tonic.datasets import NMNIST
from tonic.io import read_mnist_file
from tonic.transforms import ToFrame


def to_frames(recordings, sensor, bins):
    to_frame = ToFrame(sensor, n_time_bins=bins)

    def convert():
        for each in recordings:
            to_frame(each)

    timing = timed(convert, len(recordings))
    timing.work = sum(np.count_nonzero(to_frame(each)) for each in recordings)
    return timing


def read(folder):
    def count():
        paths = Path(folder).rglob("*.bin")
        return sum(len(read_mnist_file(str(each), NMNIST.dtype)) for each in paths)

    return timed(count, work=float)
