import os
from pathlib import Path

import numpy as np
import pytest


def write_edf(path, signals, rate=10, notes=None, subject="X", onsets=None):
    """Write whole microvolts as EDF+ or BDF+, in records of 1 s.

    `signals` maps names to values, and a shorter one has a lower rate. `notes` are (onset,
    duration, text), and `onsets` the records' own, which make the file discontinuous.
    """
    width, kind = (3, "BDF") if Path(path).suffix.lower() == ".bdf" else (2, "EDF")
    records, top = max(map(len, signals.values())) // rate, 2 ** (8 * width - 1) - 1
    blocks = [
        np.asarray(values, "<i4").view("u1").reshape(-1, 4)[:, :width].reshape(records, -1)
        for values in signals.values()
    ]
    names = list(signals)
    if notes is not None:
        texts = [f"+{onset}\x14\x14\0" for onset in onsets or range(records)]
        for onset, duration, text in notes:
            texts[min(int(onset), records - 1)] += f"+{onset}\x15{duration}\x14{text}\x14\0"
        blocks.append(np.array([t.encode() for t in texts], "S96").view("u1").reshape(records, -1))
        names.append(f"{kind} Annotations")
    count = len(names)
    plus = "" if notes is None else f"{kind}+{'D' if onsets else 'C'}"
    fields = [(f"{subject} X X X", 80), ("Startdate X X X X", 80), ("01.01.20", 8), ("00.00.00", 8)]
    fields += [(256 * (count + 1), 8), (plus, 44), (records, 8), (1, 8), (count, 4)]
    fields += [(name, 16) for name in names]
    for value, size in [("", 80), ("uV", 8), *[(-top, 8), (top, 8)] * 2, ("", 80)]:
        fields += [(value, size)] * count
    fields += [(block.shape[1] // width, 8) for block in blocks] + [("", 32)] * count
    header = "".join(str(value).ljust(size) for value, size in fields).encode()
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("wb") as file:
        file.write((b"\xffBIOSEMI" if width == 3 else b"0       ") + header)
        file.write(np.hstack(blocks))
    return path


@pytest.fixture
def edf():
    return write_edf


@pytest.fixture
def files(tmp_path):
    """Write texts by their paths, and return the folder."""

    def write(contents):
        for name, text in contents.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        return tmp_path

    return write


@pytest.fixture
def public():
    """Return a public data set's folder, or skip."""

    def folder(name):
        if not (path := Path(os.environ.get("SPIKEWRIGHT_DATA", "missing")) / name).is_dir():
            pytest.skip(f"set SPIKEWRIGHT_DATA to a folder that holds {name}/")
        return path

    return folder
