"""`spikewright lzc` on an EDF file of 64 channels at 160 Hz, at two lengths."""

import tempfile
from pathlib import Path

import numpy as np
from harness import Row, data_folder, sized, spikewright, wanted

from spikewright.datasets import load

ON_REQUEST = True
RATE, CHANNELS = 160, 64


def write_edf(path, seconds):
    """Write random seconds of a real recording, with noise so that no stretch repeats."""
    eeg = load(data_folder("eegmmidb"), events=False).X[0]
    eeg, rng = eeg * (70 / eeg.std()), np.random.default_rng(0)
    head = [(0, 8), ("X", 80), ("X", 80), ("01.01.20", 8), ("00.00.00", 8)]
    head += [(256 * (CHANNELS + 1), 8), ("", 44), (seconds, 8), (1, 8), (CHANNELS, 4)]
    head += [(f"E{number}", 16) for number in range(CHANNELS)]
    for field in [("", 80), ("uV", 8), *[(-8192, 8), (8191, 8)] * 2, ("", 80), (RATE, 8), ("", 32)]:
        head += [field] * CHANNELS
    with path.open("wb") as file:
        file.write("".join(str(value).ljust(width) for value, width in head).encode())
        for start in rng.integers(len(eeg) - RATE, size=seconds):
            values = eeg[start : start + RATE].T + rng.integers(-15, 16, (CHANNELS, RATE))
            file.write(values.round().astype("<i2").tobytes())


def rows():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.edf"
        for minutes in sized([6, 60, 600], [1]):
            if wanted(name := f"`lzc`, {minutes} minutes of 64-channel EEG"):
                write_edf(path, 60 * minutes)
                yield Row(name, spikewright("lzc", path))
