import shutil

import pytest

from spikewright.datasets import failures, load

TRIAL = "C3,C4\n1.5,2\n0,3\n4,1\n"
ROWS = "label,t0,t1,t2\na,1.5,0,2\nb,3,1,2\n"


def columns(data):
    return [None if each is None else each.tolist() for each in (data.y, data.groups)]


@pytest.mark.parametrize(
    ("paths", "options", "labels", "groups"),
    [
        ("a/1.csv a/2.TXT b/1.csv", {}, "a a b", None),
        ("a/sub-1/x.csv a/sub-2/x.csv b/sub-1/x.csv", {}, "a a b", "sub-1 sub-2 sub-1"),
        ("S01/a/x.csv S01/b/x.csv S02/a/x.csv", {}, "a b a", "S01 S01 S02"),
        ("a/Ann/x.csv a/Bo/x.csv b/Cy/x.csv", {}, "a a b", "Ann Bo Cy"),
        ("Ann/a/x.csv Ann/b/x.csv Bo/a/x.csv", {"label": "{}/*"}, "a b a", "Ann Ann Bo"),
        (
            "a/patient1_x.csv a/patient2_x.csv b/patient1_y.csv",
            {},
            "a a b",
            "patient1 patient2 patient1",
        ),
        ("S1/x.csv S2/x.csv", {"label": "{}/*"}, "S1 S2", None),
        ("Ann_a.csv Bo_b.csv", {"label": "*_{}.csv", "group": "{}_*"}, "a b", "Ann Bo"),
        ("set/a/run1/x.csv set/a/run2/x.csv set/b/run1/x.csv", {}, "a a b", None),
        ("O/1.csv S/1.csv X/1.csv Z/1.csv", {"classes": "Z+O,S"}, "Z+O S Z+O", None),
        (
            "O/1.csv S/1.csv Z/1.csv",
            {"classes": {"well": ["Z", "O"], "ill": "S"}},
            "well ill well",
            None,
        ),
        ("1.csv 2.csv", {}, None, None),
    ],
)
def test_paths_give_classes_and_subjects(files, paths, options, labels, groups):
    clutter = dict.fromkeys(["README.txt", "a/.x.csv", "__MACOSX/a/x.csv", "a/~$x.xlsx"], "words")
    folder = (
        files(
            {
                f"data/{name}": text
                for name, text in (dict.fromkeys(paths.split(), TRIAL) | clutter).items()
            }
        )
        / "data"
    )
    for source in (folder, shutil.make_archive(folder, "zip", folder)):
        assert columns(load(source, **options)) == [
            each and each.split() for each in (labels, groups)
        ]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (
            dict.fromkeys(["Ann/a/1.csv", "Ann/b/1.csv", "Bo/a/1.csv"], TRIAL),
            r"label=\{\}/\*/\* for Ann",
        ),
        (
            dict.fromkeys(["a/1.csv", "b/1.csv", "2.csv"], TRIAL),
            r"2\.csv is not in the folder of a class",
        ),
        ({"a/1.csv": TRIAL, "b/1.csv": "1.5\n0\n4\n"}, r"b/1\.csv has the channels 0"),
        ({"a/1.csv": TRIAL, "b/1.csv": TRIAL + "5"}, r"b/1\.csv: row 5, column 2 is empty"),
        ({"a/1.csv": TRIAL, "b/1.csv": TRIAL, "c/1.npy": ""}, "mixes tables and arrays"),
        ({"a/1.csv": ROWS, "b/1.csv": ROWS}, "both the files and their folders"),
        (
            {"1.csv": TRIAL, "2.csv": TRIAL, "labels.csv": "file,label\n1,a\n"},
            r"no row for .*2\.csv",
        ),
        ({"1.csv": TRIAL, "labels.csv": "file,label\n1,a\n3,b\n"}, "row 3 names no file"),
    ],
)
def test_what_is_unclear_is_refused(files, contents, message):
    with pytest.raises(ValueError, match=message):
        load(files(contents))


def test_channels_are_matched_by_name(files):
    data = load(files({"a/1.csv": TRIAL, "b/1.csv": "c4,C3\n2,1.5\n3,0\n1,4\n5,5\n"}))
    assert data.X[1][:3].tolist() == data.X[0].tolist()
    assert (data.X.lengths.tolist(), data.X.name(1)[-7:]) == ([3, 4], "b/1.csv")


def test_a_trial_without_spikes(files):
    data = load(files({"a/1.txt": "1\n2\n", "b/1.txt": "\n"}), unit="ms")
    assert (data.X.totals().tolist(), data.y.tolist()) == ([2, 0], ["a", "b"])


def test_a_manifest_labels_files(files):
    manifest = "Name;Diagnosis;Subject\nraw\\Two.csv;well;Ann\none;ill;Bo\n"
    folder = files({"raw/one.csv": TRIAL, "raw/two.csv": TRIAL, "Labels.csv": manifest})
    assert columns(load(folder, label="diagnosis")) == [["ill", "well"], ["Bo", "Ann"]]


def test_files_of_many_samples_are_groups(files):
    assert columns(load(files({"Ann.csv": ROWS, "Bo.csv": ROWS})))[1] == ["Ann", "Ann", "Bo", "Bo"]


def test_folders_of_such_files_are_groups(files):
    folder = files(dict.fromkeys(["Ann/1.csv", "Ann/2.csv", "Bo/1.csv"], ROWS))
    assert load(folder, label="label").groups.tolist() == ["Ann"] * 4 + ["Bo"] * 2


def test_a_train_and_a_test_table(files):
    texts = {"a_TRAIN.csv": "label,u,v\na,1.5,2\nb,3,4\n", "a_TEST.csv": "v,u,label\n6,5.5,a\n"}
    train, test = load(files(texts)).split()
    assert (train.X[:, ::-1].tolist(), test.X[:, ::-1].tolist()) == ([[1.5, 2], [3, 4]], [[5.5, 6]])


def test_an_archive_that_unpacks_past_the_limit_is_not_read(files, monkeypatch):
    folder = files({"data/a/1.csv": TRIAL * 9, "data/b/1.csv": TRIAL * 9}) / "data"
    monkeypatch.setattr(failures, "MAX_BYTES", 300)
    with pytest.raises(ValueError, match=r"data\.zip unpacks to 360 bytes, more than the limit"):
        load(shutil.make_archive(folder, "zip", folder))
