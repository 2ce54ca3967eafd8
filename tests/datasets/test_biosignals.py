import pickle
import shutil
import tracemalloc
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from scipy.signal import resample_poly

from spikewright.datasets import load, tracks

mne, neo, pynwb, wfdb = map(pytest.importorskip, ("mne", "neo", "pynwb", "wfdb"))

RAMP = np.arange(60)
NOTES = [(0, 2.1, "rest"), (2.5, 2, "gö"), (3, 1, "BAD_blink"), (5, 2, "rest")]


def microvolts(trial):
    return np.rint(trial * 1e6).astype(int).T.tolist()


@pytest.mark.parametrize("name", ["a.EDF", "a.bdf"])
def test_annotations_cut_epochs(edf, tmp_path, monkeypatch, name):
    monkeypatch.setattr(tracks, "_BLOCK_VALUES", 14)
    path = edf(tmp_path / name, {"C3..": RAMP, "C4..": -RAMP}, notes=NOTES[:3])
    data = pickle.loads(pickle.dumps(load(path)))
    assert (data.y.tolist(), data.X.rate, data.X.lengths.tolist()) == (["rest", "gö"], 10, [20, 20])
    assert microvolts(data.X[1]) == [list(range(25, 45)), list(range(-25, -45, -1))]
    assert microvolts(data.X.source.stretch(1, 18, 99, [1])) == [[-43, -44]]
    data = load(path, events={"still": "rest"}, window="-200ms,300ms", channels="c4")
    assert (data.y.tolist(), microvolts(data.X[0])) == (["still"], [[0, 0, 0, -1, -2]])
    assert data.X.name(0).endswith(f"{name} at 0.000 s (padded)")
    whole = load(path, events="false")
    assert (whole.X.shape, whole.y) == ((1, 60, 2), None)


def test_a_trigger_channel_cuts_epochs(edf, tmp_path):
    status = 2**20 + 7 * (RAMP == 12) + 9 * (RAMP // 2 == 20)
    path = edf(tmp_path / "a.bdf", {"Cz": RAMP, "Status": status})
    with pytest.raises(ValueError, match=r"at 1\.200 s has no duration; give window="):
        load(path)
    data = load(path, window="0s,0.2s")
    assert (data.y.tolist(), list(map(microvolts, data.X))) == ([7, 9], [[[12, 13]], [[40, 41]]])


def test_files_of_other_channel_orders_and_rates(edf, tmp_path, monkeypatch):
    monkeypatch.setattr(tracks, "_BLOCK_VALUES", 14)
    fast = np.random.default_rng(0).integers(-99, 99, 150)
    edf(tmp_path / "S001R03.edf", {"A": RAMP, "B": -RAMP}, notes=NOTES[1:2])
    edf(tmp_path / "S001R04.edf", {"B": -RAMP, "A": RAMP}, notes=NOTES[1:2])
    edf(tmp_path / "S002R03.edf", {"B": -fast, "A": fast}, rate=25, notes=[(2, 2, "gö")])
    with pytest.raises(ValueError, match=r"\(10 Hz and 25 Hz\); give rate="):
        load(tmp_path)
    data = load(tmp_path, rate=10)
    assert data.groups.tolist() == ["s001", "s001", "s002"]
    np.testing.assert_array_equal(data.X[0], data.X[1])
    np.testing.assert_allclose(data.X[2][:, 0] * 1e6, resample_poly(fast * 1.0, 2, 5)[20:40])


def test_folders_or_annotations_give_the_labels(edf, tmp_path):
    for name, subject in (("ill/a.edf", "P1"), ("ill/b.edf", "P1"), ("well/c.edf", "P2")):
        edf(tmp_path / name, {"Cz": RAMP}, notes=NOTES[:2], subject=subject)
    with pytest.raises(ValueError, match=r"give label=\{\}/\* if the folders are classes"):
        load(tmp_path)
    data = load(tmp_path, label="{}/*")
    assert (data.X.shape, data.y.tolist()) == ((3, 60, 1), ["ill", "ill", "well"])
    assert data.groups.tolist() == ["P1", "P1", "P2"]
    assert load(tmp_path, label="{}/*", events="rest").X.shape == (3, 21, 1)


def test_faults_that_mne_lets_pass(edf, tmp_path):
    path = edf(tmp_path / "a.edf", {"Cz": RAMP}, notes=[], onsets=[0, 1, 2, 3, 4, 5])
    assert load(path).X.shape == (1, 60, 1)
    with pytest.raises(ValueError, match="unpack it"):
        load(shutil.make_archive(tmp_path.parent / f"{tmp_path.name}-set", "zip", tmp_path))
    content = path.read_bytes()
    for size, message in ((-150, "it is cut off in record 5 of 6"), (300, "its header is cut off")):
        path.write_bytes(content[:size])
        with pytest.raises(ValueError, match=rf"a\.edf: {message}"):
            load(path)
    with pytest.raises(ValueError, match="a gap after record 3"):
        load(edf(path, {"Cz": RAMP}, notes=[], onsets=[0, 1, 2, 7, 8, 9]))
    with pytest.raises(ValueError, match="Cz at 10 Hz; SpO2 at 1 Hz"):
        load(edf(path, {"Cz": RAMP, "SpO2": RAMP[:6]}))
    slow = load(path, channels="SpO2").X
    assert (slow.rate, microvolts(slow[0])) == (1, [[0, 1, 2, 3, 4, 5]])


def test_a_long_recording_is_read_in_bounded_memory(edf, tmp_path, monkeypatch):
    monkeypatch.setattr(tracks, "_BLOCK_VALUES", 2**12)
    values = np.arange(100_000) % 999
    path = edf(tmp_path / "a.edf", {f"E{n}": values for n in range(8)}, rate=500)
    load(path)  # imports
    tracemalloc.start()
    source = load(path).X.source
    total = sum(source.stretch(0, start, start + 1000).sum() for start in range(0, 100_000, 1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total * 1e6 == pytest.approx(8 * values.sum())
    assert peak < 8 * values.nbytes / 3


def test_mne_objects():
    info = mne.create_info(["A", "B", "C", "STI"], 10, ["eeg"] * 3 + ["stim"])
    info["bads"] = ["B"]
    raw = mne.io.RawArray([RAMP, RAMP, -RAMP, 0 * RAMP], info, verbose="error")
    raw.set_annotations(mne.Annotations([2, 4], 1, ["left", "right"])).crop(1)
    data = load(raw)
    assert (data.X.channels, data.y.tolist()) == (("A", "C"), ["left", "right"])
    assert data.X[1][:, 0].tolist() == list(range(40, 50))
    metadata = pd.DataFrame({"subject": ["Ann", "Bo"], "hit": [True, False]})
    epochs = mne.Epochs(raw, tmin=-0.5, tmax=0.5, baseline=None, verbose="error")
    epochs.metadata = metadata
    data = load(epochs, window="-100ms,100ms")
    assert np.asarray(data.X)[..., 0].tolist() == [[19, 20], [39, 40]]
    assert (data.y.tolist(), data.groups.tolist()) == (["left", "right"], ["Ann", "Bo"])
    assert load(epochs, label="hit").y.tolist() == [True, False]
    assert load(epochs, events="right").X.shape == (1, 11, 2)


def test_wfdb_records(tmp_path):
    values = np.arange(300)[:, None]
    place = {"write_dir": str(tmp_path)}
    scale = {"fmt": ["16"], "adc_gain": [1], "baseline": [0]}
    wfdb.wrsamp("r", 100, ["mV"], ["II"], d_signal=values, **scale, **place)
    assert load(tmp_path / "r").X.shape == (1, 300, 1)
    wfdb.wrann("r", "atr", np.array([1, 5, 150, 299]), ["+", "N", "a", "A"], **place)
    data = load(tmp_path / "r.dat")
    assert data.y.tolist() == ["N", "a", "A"]
    assert data.X[0][:, 0].tolist() == [0] * 20 + list(range(45))
    assert data.X[2][:, 0].tolist() == list(range(274, 300)) + [299] * 39
    assert load(tmp_path, events="S:A+J,+").y.tolist() == ["+", "S"]
    values[160] = -(2**15)  # the code of an invalid value
    wfdb.wrsamp("r", 100, ["mV"], ["II"], d_signal=values, **scale, **place)
    with pytest.raises(ValueError, match=r"r\.hea at 1\.500 s has a gap: value 35 of channel II"):
        list(load(tmp_path).X)
    for name in ("r.atr", "r.dat"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-4])
        with pytest.raises(ValueError, match=r"r\.(atr: it|hea: its signal file) is cut off"):
            load(tmp_path)


def test_a_wfdb_record_of_several_segments(tmp_path):
    for name, start in (("a", 0), ("b", 100)):
        (tmp_path / f"{name}.hea").write_text(
            f"{name} 1 100 100\n{name}.dat 16 1/mV 16 0 0 0 0 II\n"
        )
        np.arange(start, start + 100, dtype="<i2").tofile(tmp_path / f"{name}.dat")
    (tmp_path / "r.hea").write_text("r/2 1 100 200\na 100\nb 100\n")
    X = load(tmp_path / "r.hea").X
    assert (X.channels, X[0][:, 0].tolist()) == (("II",), list(range(200)))


def test_nwb_trials(tmp_path):
    session = pynwb.NWBFile("a test", "1", datetime(2020, 1, 1, tzinfo=UTC))
    session.add_trial_column("side", "the cue")
    session.add_trial(1.0, 1.004, side="left")
    session.add_trial(2.0, 2.002, side="right")
    session.add_unit(spike_times=[0.5, 1.003, 1.999, 2.001])
    session.add_unit(spike_times=[1.0, 1.004])
    with pynwb.NWBHDF5IO(path := tmp_path / "a.nwb", "w") as file:
        file.write(session)
    with pytest.raises(ValueError, match="label=, from side"):
        load(path)
    data = load(path, label="side")
    assert (data.y.tolist(), data.X.lengths.tolist()) == (["left", "right"], [4, 2])
    assert np.argwhere(data.X).tolist() == [[0, 0, 1], [0, 3, 0], [1, 1, 0]]
    early = load(path, label="side", window="-1ms,1ms").X
    assert np.argwhere(early).tolist() == [[0, 1, 1], [1, 0, 0]]
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ValueError, match=r"a\.nwb: it is damaged.*truncated"):
        load(path)


def test_neo_spike_trains():
    first = neo.SpikeTrain([11, 14], 14, "ms", t_start=10, cue="a")
    second = neo.SpikeTrain([0.012], 0.013, "s", t_start=0.01, cue="b")
    assert np.argwhere(load([first, second]).X).tolist() == [[0, 1, 0], [0, 2, 1], [0, 3, 0]]
    for source in ([first, second], [[first], [second]]):
        data = load(source, label="cue")
        assert (data.X.shape, data.X.lengths.tolist()) == ((2, 4, 1), [4, 3])
        assert data.y.tolist() == ["a", "b"]
