import gzip
import lzma
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from spikewright.datasets import load, tables

HEADER, ROWS = "label,pixel1,pixel2,pixel3,pixel4\n", "3,0,10,20,255\n1,5,6,7,8\n"
TABLE = HEADER + ROWS
IMAGES = [[[0, 10], [20, 255]], [[5, 6], [7, 8]]]


def read(tmp_path, text):
    (tmp_path / "A.CSV").write_bytes(text.encode() if isinstance(text, str) else text)
    return load(tmp_path / "A.CSV")


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        ROWS,
        "\ufeff" + TABLE.upper().replace(",", ";").replace("\n", "\r\n"),
        "\ufeff" + ROWS.replace(",", "\t").replace("\n", "\r"),
        "Hands, 2017\n\n" + TABLE.replace("\n", "\n,,,,\n\n"),
        "Hands,,,,\n" + ROWS,
        TABLE.replace(",", ", ").replace("\n", ",\n"),
        "0,1,2,3,4\n" + ROWS,
        "p10,p11,label,p8,p9\n20,255,3E+00,0,10\n7,8,1,5,6\n",
        ',0,1,2,3,Class\n0,0.0,10,20,255,3.0\n1,"5",6,7,8,"1"\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    data = read(tmp_path, text)
    assert (data.X.tolist(), data.X.dtype, data.y.tolist()) == (IMAGES, np.uint8, [3, 1])
    assert data.is_test is None


def test_labels_may_be_text_or_absent(tmp_path):
    assert read(tmp_path, "NA,0,1,2,3\né,4,5,6,7\n").y.tolist() == ["NA", "é"]
    data = read(tmp_path, "p1,p2,p3,p4\n0,10,20,255\n5,6,7,8\n")
    assert (data.X.tolist(), data.y) == (IMAGES, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n" + TABLE + "\n2,1,256,3,4\n", "row 6, column 3 holds '256"),
        (TABLE + "2,1,2,-1,4\n", "row 4, column 4 holds '-1'"),
        (TABLE + "2,1,0.5,3,4\n", "row 4, column 3 holds '0.5'"),
        (TABLE + "2,1,x,3,4\n", "row 4, column 3 holds 'x'"),
        (TABLE + "2,1,2\n", "row 4, column 4 is empty"),
        (TABLE + ",1,2,3,4\n", "row 4 has no label"),
        (TABLE + "#N/A,1,2,3,4\n", "row 4 has the label '#N/A'"),
        (HEADER + "7,7,2,1,2,3,4\n", "row 2 has more cells"),
        (HEADER + ROWS * 30 + "7,2,1,2,3,4\n", "row 62 has more cells"),
        ("label,pixel1,pixel2,pixel3\n1,2,3,4\n", "row 1 has 3 columns for pixels"),
        ("200,10,20,30,0\n90,6,7,8,1\n", "it is unclear whether the first or the last"),
        (HEADER, "it has no rows"),
        ("", "it has nothing"),
        (TABLE.encode("utf-16"), "it is no CSV text in UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_row(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(tables, "_CHUNK_CELLS", 10)
    with pytest.raises(ValueError, match=rf"A\.CSV: {message}"):
        read(tmp_path, text)


def test_a_folder_gives_the_split_and_takes_twins_once(tmp_path):
    (folder := tmp_path / "set").mkdir()
    (folder / "signs_test.csv.xz").write_bytes(lzma.compress((HEADER + "9,1,1,1,1\n").encode()))
    (folder / "Signs-Train.csv.gz").write_bytes(gzip.compress(TABLE.encode()))
    (folder / "Signs-Train.csv").write_text(TABLE)
    (folder / "preview.png").write_text("not read")
    for source in (folder, shutil.make_archive(tmp_path / "archive", "zip", folder)):
        data = load(source)
        assert (data.y.tolist(), data.is_test.tolist()) == ([3, 1, 9], [False, False, True])
    (folder / "other_train.csv").write_text(TABLE)
    with pytest.raises(ValueError, match="are not a train and a test table"):
        load(folder)


def test_cut_off_and_huge_files_are_refused(tmp_path, monkeypatch):
    packed = lzma.compress((TABLE * 99).encode())
    for content, message in ((packed[:-30], "ended before"), (TABLE.encode(), "not supported")):
        (tmp_path / "a.csv.xz").write_bytes(content)
        with pytest.raises(ValueError, match=rf"a\.csv\.xz: .*{message}"):
            load(tmp_path)
    (tmp_path / "a.csv.xz").write_bytes(packed)
    monkeypatch.setattr(tables, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(ValueError, match="over the limit of 1,000 bytes"):
        load(tmp_path)


def test_sign_language_mnist():
    folder = Path(os.environ.get("SPIKEWRIGHT_DATA", "missing")) / "sign_mnist"
    if not folder.is_dir():
        pytest.skip("set SPIKEWRIGHT_DATA to a folder that holds sign_mnist/")
    data = load(path := folder / "sign_mnist_test.csv.xz")
    with lzma.open(path, "rt") as file:
        rows = np.loadtxt(file, delimiter=",", skiprows=1, max_rows=50)
    np.testing.assert_array_equal(np.c_[data.y[:50], data.X[:50].reshape(50, -1)], rows)
    assert (data.X.shape, len(set(data.y)), data.is_test.all()) == ((7172, 28, 28), 24, True)
