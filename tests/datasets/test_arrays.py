import numpy as np
import pytest
from brian2 import ms
from scipy.io import savemat

from spikewright.datasets import failures, load

TRIALS = np.random.default_rng(0).normal(size=(4, 20, 3))
LABELS = ["rest", "go", "go", "rest"]


def cells(values):
    return np.fromiter(values, object)


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 1, 0)])
@pytest.mark.parametrize("ending", ["npz", "MAT"])
def test_axes_follow_the_labels_and_the_longer_side(tmp_path, order, ending):
    arrays = {
        "eeg": TRIALS.transpose(order),
        "labels": LABELS,
        "Fs": 250,
        "subject": [1.0, 1, 2, 2],
    }
    with (path := tmp_path / f"a.{ending}").open("wb") as file:
        np.savez(file, **arrays) if ending == "npz" else savemat(file, arrays)
    data = load(path)
    np.testing.assert_array_equal(data.X, TRIALS)
    assert (data.X.rate, data.y.tolist(), data.groups.tolist()) == (250, LABELS, [1, 1, 2, 2])


def test_a_choice_is_left_to_the_user(tmp_path):
    savemat(
        path := tmp_path / "a.mat",
        {"s": {"raw": TRIALS, "cut": TRIALS[:, :4], "cue": cells(LABELS)}},
    )
    with pytest.raises(ValueError, match=r"variable=.*s\.raw \(4, 20, 3\), s\.cut"):
        load(path)
    with pytest.raises(ValueError, match="axes=samples,time,channels"):
        load(path, variable="cut", label="cue")
    data = load(path, variable="s.cut", label="cue", axes="samples,channels,time")
    assert (data.X.shape, data.X.rate, data.y.tolist()) == ((4, 3, 4), None, LABELS)


def test_an_npz_of_x_stays_an_array_until_it_has_a_rate(tmp_path):
    np.savez(path := tmp_path / "a.npz", X=TRIALS, y=LABELS)
    assert isinstance(load(path).X, np.ndarray)
    np.testing.assert_array_equal(load(path, rate=100, window="50ms,0.1s").X, TRIALS[:, 5:10])


def test_fieldtrip(tmp_path):
    trials = [TRIALS[0].T, TRIALS[1, :5].T]
    struct = {"trial": cells(trials), "label": cells("ABC"), "fsample": 500, "trialinfo": [3, 4]}
    savemat(path := tmp_path / "a.mat", {"data": struct})
    data = load(path, label="trialinfo")
    assert (data.X.channels, data.X.rate, data.y.tolist()) == (("A", "B", "C"), 500, [3, 4])
    np.testing.assert_array_equal(data.X[1], TRIALS[1, :5])


def test_matlab_7_3(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["EEG/data"], file["EEG/srate"] = TRIALS.T, [[250.0]]
        for row, label in enumerate(LABELS):
            file[f"#refs#/{row}"] = np.array([[ord(letter)] for letter in label], "u2")
            file[f"#refs#/{row}"].attrs["MATLAB_class"] = np.bytes_("char")
        file["y"] = np.array([[each.ref] for each in file["#refs#"].values()], h5py.ref_dtype)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    data = load(path)
    np.testing.assert_array_equal(data.X, TRIALS)
    assert (data.X.rate, data.y.tolist()) == (250, LABELS)


def test_npy_files(tmp_path):
    padded = TRIALS.copy()
    padded[2, 15:] = np.nan
    np.save(tmp_path / "X.npy", padded), np.save(tmp_path / "y.npy", LABELS)
    data = load(tmp_path)
    assert (data.X.lengths.tolist(), data.y.tolist()) == ([20, 20, 15, 20], LABELS)
    padded[1, 7, 2] = np.nan
    np.save(tmp_path / "X.npy", padded)
    with pytest.raises(ValueError, match=r"X\.npy: value 7 of channel 2, trial 1 is no number"):
        load(tmp_path / "X.npy")


def test_npy_files_for_training_and_testing(tmp_path):
    for side, rows in (("train", slice(2)), ("test", slice(2, 4))):
        np.save(tmp_path / f"eeg_{side}.npy", TRIALS[rows])
        np.save(tmp_path / f"y_{side}.npy", LABELS[rows])
    data = load(tmp_path)
    np.testing.assert_array_equal(data.X, TRIALS)
    assert (data.y.tolist(), data.is_test.tolist()) == (LABELS, [False, False, True, True])


def test_a_file_for_each_trial(tmp_path):
    for row, label in enumerate(LABELS):
        (tmp_path / label).mkdir(exist_ok=True)
        np.save(tmp_path / label / f"{row}.npy", TRIALS[row].T)
    np.testing.assert_array_equal(load(tmp_path).X, TRIALS[[1, 2, 0, 3]])


def test_spikes_as_times_and_as_bins(tmp_path):
    savemat(
        path := tmp_path / "a.mat",
        {"t": cells([np.array([1.0, 3]), np.array([]), 2.0]), "y": [1, 2, 1]},
    )
    with pytest.raises(ValueError, match="give unit="):
        load(path)
    expected = [[0, 1, 0, 1], [0, 0, 0, 0], [0, 0, 1, 0]]
    assert np.asarray(load(path, unit="ms").X)[..., 0].tolist() == expected
    savemat(path, {"bins": expected, "y": [1, 2, 1]})
    spikes = load(path, dt=5 * ms, window="5ms,15ms").X
    assert (np.asarray(spikes)[..., 0].tolist(), spikes.dt) == ([[1, 0], [0, 0], [0, 1]], 5 * ms)


def test_neurons_are_matched_by_all_their_labels(tmp_path):
    conditions = np.array([(thing, place) for thing in range(3) for place in range(2)] * 3)
    for neuron in range(3):
        rows = np.random.default_rng(neuron).permutation(18)[: 17 if neuron == 1 else 18]
        things, places = conditions[rows].T
        labels = {"thing": cells(map(str, things)), "place": places, "count": np.arange(len(rows))}
        raster = np.eye(6)[2 * things + places]  # the bin that fires tells the condition
        savemat(tmp_path / f"{neuron}.mat", {"raster_data": raster, "raster_labels": labels})
    data = load(tmp_path, label="thing")
    fired = np.asarray(data.X).argmax(axis=1)
    assert data.X.shape == (17, 6, 3)
    assert (fired == fired[:, :1]).all() and (fired[:, 0] // 2 == data.y).all()
    with pytest.raises(ValueError, match="give dt="):
        load(tmp_path, label="thing", window="0ms,2ms")


@pytest.mark.parametrize("ending", ["npy", "npz", "mat"])
def test_cut_off_and_huge_files_are_named(tmp_path, monkeypatch, ending):
    path, zeros = tmp_path / f"a.{ending}", np.zeros((5000, 2))
    if ending == "mat":
        savemat(path, {"s": {"eeg": zeros}}, do_compression=True)
    else:
        np.save(path, zeros) if ending == "npy" else np.savez_compressed(path, eeg=zeros)
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="more than the limit"):
        patch.setattr(failures, "MAX_BYTES", 50_000)
        load(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=rf"a\.{ending}: .*cut off"):
        load(path)


def test_pickled_objects_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", cells([{}, {}]))
    with pytest.raises(ValueError, match="Python objects"):
        load(tmp_path / "a.npy")
