"""What a file says besides its signals must not reach the classifier, nor cross a split."""

import numpy as np
import pandas as pd
import pytest

from spikewright.datasets import load

VALUES = np.random.default_rng(0).normal(size=(40, 2)).round(3)
COUNT = np.arange(40)


def table(**columns):
    return pd.DataFrame({"alpha": VALUES[:, 0], **columns, "beta": VALUES[:, 1]})


def test_counters_and_second_clocks_are_no_channels():
    frame = table(time_ms=4 * COUNT, packet=COUNT + 900, unix=(1.7e9 + COUNT / 360).round(3))
    X = load(frame).X
    assert X.channels == ("alpha", "beta")
    np.testing.assert_array_equal(X[0], VALUES)
    assert load(frame, channels="packet").X[0][0].tolist() == [900]


def test_a_case_number_is_no_feature():
    np.testing.assert_array_equal(load(table(case=2 * COUNT + 5, label=COUNT // 20)).X, VALUES)


def test_an_arrays_row_of_times_is_no_channel(tmp_path):
    np.save(tmp_path / "a.npy", np.vstack([COUNT / 250, VALUES.T]))
    np.testing.assert_array_equal(load(tmp_path / "a.npy").X[0], VALUES)


@pytest.mark.parametrize("name", ["subject_code", "User ID", "Proband", "pid", "ID"])
def test_a_column_of_people_gives_groups(name):
    data = load(table(**{name: COUNT // 4}, label=COUNT // 20))
    assert (data.X.shape, data.groups.tolist()) == ((40, 2), (COUNT // 4).tolist())


def test_subjects_in_a_plain_npz(tmp_path):
    np.savez(tmp_path / "a.npz", X=VALUES, y=COUNT % 2, subject=COUNT // 4)
    assert load(tmp_path / "a.npz").groups.tolist() == (COUNT // 4).tolist()
    np.savez(tmp_path / "a.npz", X=VALUES, y=COUNT % 2, subject="Ann")
    assert load(tmp_path / "a.npz").groups is None


@pytest.mark.parametrize("form", ["P0{}_trial{}", "S0{}_{}", "VP{}_{}", "rec_s0{}_t{}", "ID{}-{}"])
def test_subjects_in_file_names(files, form):
    names = [f"{c}/{form.format(s, t)}.csv" for c in "ab" for s in (1, 2) for t in (1, 2)]
    groups = load(files(dict.fromkeys(names, "C3\n1.5\n0\n4\n"))).groups
    assert pd.factorize(groups)[0].tolist() == [0, 0, 1, 1] * 2


@pytest.mark.parametrize(("column", "groups"), [("session", "S1 S1 S2 S2"), ("subject", "1 2 1 2")])
def test_subjects_go_before_sessions(files, column, groups):
    contents = {
        f"S{folder}/{label}/x.csv": f"t,{column},C3\n0,{number},1.5\n1,{number},0\n"
        for folder in (1, 2)
        for number, label in enumerate("ab", start=1)
    }
    assert load(files(contents)).groups.astype(str).tolist() == groups.split()


def test_time_columns_without_a_unit_must_step_alike(files):
    folder = files(
        {"a/1.csv": "time,C3\n0,1.5\n4,0\n8,2\n", "b/1.csv": "time,C3\n0,1.5\n2,0\n4,2\n"}
    )
    with pytest.raises(ValueError, match=r"steps by 4 in .*a/1\.csv, and by 2 in .*unit="):
        load(folder)
    assert load(folder, unit="ms", rate=250).X.lengths.tolist() == [3, 2]


def test_spike_trials_of_unstated_and_unequal_length_need_a_window():
    trial = np.repeat(COUNT, np.where(COUNT % 2, 100, 15))
    time = np.random.default_rng(0).random(len(trial)) * np.where(trial % 2, 2, 0.3)
    frame = pd.DataFrame({"trial": trial, "label": trial % 2, "spike_time_s": time})
    with pytest.raises(ValueError, match=r"20 of 40 trials have no spike after 0\.29.*window="):
        load(frame)
    assert load(frame, window="0,300ms", dt="10us").X.steps == 30_000
