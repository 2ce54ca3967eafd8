"""The preset cte-nmnist at full size: what the gate does, and the memory for 70,000 recordings.

The data are the folders nmnist_frames/ (binned counts) and nmnist/ (zips) in SPIKEWRIGHT_DATA.
"""

import itertools
import os
import resource
import subprocess
import tempfile
import time
import zipfile
from pathlib import Path

from scipy.stats import binomtest
from tables import header, row, run_sections

from spikewright.datasets import add_noise, load
from spikewright.simulations import preset

DATA = Path(os.environ.get("SPIKEWRIGHT_DATA", "."))
NOISE = (0, 0.1, 0.25, 0.5, 1)


def gate():
    """Train on clean data without the gate and with it. p is McNemar's exact test."""
    train, test = load(DATA / "nmnist_frames").split()
    ungated = {}
    header("gate", "noise", "accuracy", "p", "input spikes", "network spikes", "controls")
    for threshold in (0, 0.1):
        model = preset("cte-nmnist").set_params(encoder__threshold=threshold, random_state=42)
        model.fit(train.X, train.y)
        for level in NOISE:
            known = None if level else (train.X, train.y)
            result = model.evaluate(add_noise(test.X, level, 42), test.y, known)
            right = result.predictions == test.y
            differ = right != ungated.setdefault(level, right)
            p = binomtest(right[differ].sum(), differ.sum()).pvalue if differ.any() else 1
            (low, high), entering = result.interval, result.spikes["stimulus"]
            row(
                threshold,
                level,
                f"{100 * result.accuracy:.2f} ({100 * low:.2f} to {100 * high:.2f})",
                f"{p:.2g}",
                f"{entering:.0f}",
                f"{sum(result.spikes.values()) - entering:.0f}",
                ", ".join(f"{name} {100 * each:.1f}" for name, each in result.controls.items()),
            )


def memory():
    """Run an epoch of the command for the full set, on links to the recordings that are at hand."""
    with tempfile.TemporaryDirectory() as scratch:
        few, many = Path(scratch) / "few", Path(scratch) / "many"
        for part, count in (("Train", 60000), ("Test", 10000)):
            with zipfile.ZipFile(DATA / "nmnist" / f"{part}.zip") as archive:
                archive.extractall(few)
            recordings = itertools.cycle(sorted((few / part).glob("*/*.bin")))
            for number, recording in enumerate(itertools.islice(recordings, count)):
                (folder := many / part / recording.parent.name).mkdir(parents=True, exist_ok=True)
                (folder / f"{number:05}.bin").hardlink_to(recording)
        command = ["spikewright", "train", many, "--preset", "cte-nmnist", "--epochs", "1"]
        command += ["--set", "encoder__steps=32", "--set", "encoder__time_kernel=7"]
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    header("recordings", "peak memory (GB)", "seconds")
    row("70,000", f"{peak / 1e9:.2f}", f"{time.perf_counter() - started:.0f}")


if __name__ == "__main__":
    run_sections(__doc__, gate, memory)
