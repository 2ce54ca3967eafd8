"""The grid of study.py at 256 and 512 neurons, where starting up matters less. It takes minutes."""

import tempfile
from pathlib import Path

from harness import Row, sized
from study import SMALLER, cold_grid

ALL_CORES = True
ON_REQUEST = True


def rows():
    with tempfile.TemporaryDirectory() as name:
        ours = cold_grid(Path(name), **sized({"size": [256, 512]}, SMALLER))
    yield Row("`study`, 24 cells of 256 and 512 neurons, cold", ours, check="accuracy")
