"""`load` on recordings, against each format's own library at two sizes, and its refusals."""

import gzip
import sys
import tempfile
import zipfile
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pynwb
import wfdb
from harness import Row, attempt, command, sized, timed, wanted
from long_eeg import write_edf
from scipy.io import loadmat, savemat

from spikewright.datasets import load
from spikewright.encoders import SpikeTrains

CAP_KIB, STRETCH = 2**20, 2**14
RNG = np.random.default_rng(0)


def table(rows):
    frame = pd.DataFrame(RNG.normal(0, 50, (rows, 16)).round(2)).add_prefix("ch")
    return frame.assign(time_ms=4 * np.arange(rows))


def csv(folder, scale):
    table(20_000 * scale).to_csv(path := folder / "a.csv", index=False)
    return path, "pandas", lambda: pd.read_csv(path).to_numpy()[:, :-1].size


def xlsx(folder, scale):
    table(500 * scale).to_excel(path := folder / "a.xlsx", index=False)
    return path, "pandas", lambda: pd.read_excel(path).to_numpy()[:, :-1].size


def texts(folder, scale):
    text = "\n".join(map(str, RNG.integers(-999, 999, 4097)))
    for number in range(100 * scale):
        (folder / "ab"[number % 2]).mkdir(exist_ok=True)
        (folder / "ab"[number % 2] / f"{number}.txt").write_text(text)
    return folder, "numpy", lambda: np.size([np.loadtxt(each) for each in folder.glob("*/*")])


def trials(scale):
    return {"eeg": RNG.normal(size=(100 * scale, 500, 32)), "y": np.arange(100 * scale) % 2}


def npz(folder, scale):
    np.savez(path := folder / "a.npz", **trials(scale))
    return path, "numpy", lambda: np.load(path)["eeg"].size


def mat(folder, scale):
    savemat(path := folder / "a.mat", trials(scale))
    return path, "SciPy", lambda: loadmat(path)["eeg"].size


def edf(folder, scale):
    write_edf(path := folder / "a.edf", 360 * scale)
    return path, "MNE", lambda: mne.io.read_raw_edf(path, verbose="error").get_data().size


def beats(folder, scale):
    values, marks = RNG.integers(-999, 999, (650_000 * scale, 2)), np.arange(1, 2000 * scale) * 300
    scaling = {"fmt": ["212"] * 2, "adc_gain": [200] * 2, "baseline": [0] * 2}
    wfdb.wrsamp("r", 360, ["mV"] * 2, ["I", "II"], d_signal=values, write_dir=folder, **scaling)
    wfdb.wrann("r", "atr", marks, ["N"] * len(marks), write_dir=folder)

    def cut():
        leads = wfdb.read_record(folder / "r", layout="uniform").signals.values
        found = wfdb.read_annotations(folder / "r.atr")
        return np.size([leads[mark - 90 : mark + 144] for mark in found.sample])

    return folder, "wfdb", cut


def nwb(folder, scale):
    session = pynwb.NWBFile("a benchmark", "1", datetime(2020, 1, 1, tzinfo=UTC))
    for _ in range(50):
        session.add_unit(spike_times=np.cumsum(RNG.uniform(0.002, 0.2, 3600 * scale)))
    with pynwb.NWBHDF5IO(path := folder / "a.nwb", "w") as file:
        file.write(session)

    def times():
        with pynwb.NWBHDF5IO(path) as file:
            return sum(map(len, file.read().units["spike_times"][:]))

    return path, "pynwb", times


READERS = {
    "CSV of 16 channels, {:,} rows": (csv, 20_000),
    "xlsx of 16 channels, {:,} rows": (xlsx, 500),
    "{:,} text files of 4,097 values": (texts, 100),
    "npz of {:,} trials, 500 x 32": (npz, 100),
    "mat of {:,} trials, 500 x 32": (mat, 100),
    "EDF of 64 channels, {} minutes": (edf, 6),
    "WFDB, {:,} beats": (beats, 2000),
    "NWB of 50 units, {} minutes": (nwb, 6),
}


def use(path):
    """Signals are read when they are used, so use them all."""
    X = load(path).X
    if isinstance(X, SpikeTrains):
        return X.totals().sum()
    return sum(
        X.source.stretch(row, start, start + STRETCH).size
        for row, length in enumerate(X.lengths)
        for start in range(0, length, STRETCH)
    )


def bomb(path, count):
    """Write `count` times 64 MiB of rows, packed."""
    rows = b"1.5\n" * 2**24
    if path.suffix == ".gz":
        path.write_bytes(gzip.compress(rows) * count)
        return
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("X.npy" if path.suffix == ".npz" else "a.csv", "w", force_zip64=True) as file,
    ):
        for _ in range(count):
            file.write(rows)


def refusal(path):
    """Time a command that must name a limit, where running out of memory would name none."""
    script = f'ulimit -d {CAP_KIB}; "$0" lzc "$1" 2>&1 | grep -q "limit of"'
    return command("sh", "-c", script, Path(sys.executable).with_name("spikewright"), path)


def rows():
    for pattern, (write, size) in READERS.items():
        for scale in sized((1, 10), (1,)):
            if wanted(name := pattern.format(size * scale)):
                with tempfile.TemporaryDirectory() as folder:
                    path, library, direct = write(Path(folder), scale)
                    ours = timed(partial(use, path), repeat=2, work=float)
                    peers = {library: attempt(timed, direct, repeat=2, work=float)}
                yield Row(name, ours, peers, check="values", tolerance=0)
    bombs = [("a.csv.gz", 1024), ("a.zip", 15), ("a.xlsx", 15), ("a.npz", 65)]
    for file, count in sized(bombs, bombs[:1]):
        if wanted(name := f"refusing {file} of {count / 16:.1f} GiB unpacked, under a 1 GiB cap"):
            with tempfile.TemporaryDirectory() as folder:
                bomb(path := Path(folder) / file, count)
                yield Row(name, refusal(path), note="a whole command")
