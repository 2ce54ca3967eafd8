"""The publishers' counts, and values as each format's own library reads them."""

import zipfile
from collections import Counter
from io import BytesIO

import numpy as np
import pytest
from scipy.io import loadmat

from spikewright.datasets import load


def test_bonn(public):
    data = load(folder := public("bonn_eeg"))
    assert (data.X.shape, data.X.rate, data.groups) == ((500, 4097, 1), None, None)
    assert Counter(data.y) == dict.fromkeys("ZONFS", 100)
    assert (np.min(data.X), np.max(data.X)) == (-1885, 2047)
    first = np.loadtxt(BytesIO(zipfile.ZipFile(folder / "N.zip").read("N001.TXT")))
    np.testing.assert_array_equal(data.X[data.y == "N"][0][:, 0], first)


def test_mit_bih(public):
    wfdb = pytest.importorskip("wfdb")
    with pytest.warns(UserWarning, match="V1, V5, so they are left out"):
        data = load(folder := public("mitbih"))
    assert {record: Counter(data.y[data.groups == record]) for record in (100, 119, 208)} == {
        100: {"N": 2239, "A": 33, "V": 1},
        119: {"N": 1543, "V": 444},
        208: {"N": 1586, "V": 992, "F": 373, "S": 2, "Q": 2},
    }
    assert (data.X.shape, data.X.rate, data.X.channels) == ((7215, 234, 1), 360, ("MLII",))
    leads = wfdb.read_record(folder / "100", layout="uniform", stop=1000).signals.values
    both = load(folder, channels="0,1").X
    np.testing.assert_array_equal(both[1], leads[370 - 90 : 370 + 144])


def test_motor_imagery(public):
    mne = pytest.importorskip("mne")
    data = load(folder := public("eegmmidb"))
    assert (data.X.shape, data.X.rate) == ((30, 656, 64), 160)
    assert Counter(data.y) == {"T0": 15, "T1": 8, "T2": 7}
    raw = mne.io.read_raw_edf(folder / "S001R03.edf", verbose="error")
    moves = load(folder, events="T1,T2", channels="c4,C3", window="0s,1s")
    np.testing.assert_array_equal(moves.X[0], raw.get_data(["C4..", "C3.."], 672, 832).T)
    assert load(folder, events=False).X.shape == (1, 20000, 64)


def test_it_rasters(public):
    with pytest.raises(ValueError, match="label=, from stimulus_ID, stimulus_position"):
        load(folder := public("spikes_it_7objects"))
    data = load(folder, label="stimulus_ID", dt="1ms", window="600ms,900ms")
    assert data.X.shape == (419, 300, 132)
    assert sorted(Counter(data.y).values()) == [59] + [60] * 6
    archive = zipfile.ZipFile(next(folder.glob("*.zip")))
    last = loadmat(BytesIO(archive.read(max(archive.namelist()))), simplify_cells=True)
    kiwi = last["raster_data"][last["raster_labels"]["stimulus_ID"] == "kiwi", 600:900]
    np.testing.assert_array_equal(np.asarray(data.X[data.y == "kiwi"])[..., -1].sum(0), kiwi.sum(0))
    by_object = load(
        folder, label="stimulus_ID", match="stimulus_ID", dt="1ms", window="600ms,900ms"
    )
    np.testing.assert_array_equal(np.asarray(by_object.X[by_object.y == "kiwi"])[..., -1], kiwi)


def test_grasshopper(public):
    with pytest.raises(ValueError, match="give unit=s, unit=ms or unit=us"):
        load(folder := public("spikes_grasshopper"))
    data = load(folder, unit="us")
    assert (data.X.totals().tolist(), data.X.steps, data.y) == ([929, 868], 10_000, None)


def test_sorted_units(public):
    pytest.importorskip("pynwb")
    spikes = load(public("spikes_nwb"), dt="20us").X
    assert spikes.counts().tolist() == [[11_020, 4_690, 5_644]]
    assert int(spikes.steps * float(spikes.dt)) == 1087
