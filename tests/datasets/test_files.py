import gzip
import struct

import numpy as np
import pytest

from spikewright.datasets import Dataset, load, read_idx

IMAGES = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)
LABELS = np.array([0, 1, 2, 1], np.uint8)


def idx(array, code=0x08):
    return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.tobytes()


@pytest.mark.parametrize(
    "name",
    ["{}-{}-idx{}-ubyte", "{}-{}.idx{}-ubyte", "{}-{}-idx{}-ubyte.gz", "{}-{}-IDX{}-UBYTE.GZ"],
)
def test_idx_folders_as_people_keep_them(tmp_path, name):
    pack = gzip.compress if name.lower().endswith("gz") else bytes
    for part, rows in (("train", slice(3)), ("t10k", slice(3, 4))):
        (tmp_path / name.format(part, "images", 3)).write_bytes(pack(idx(IMAGES[rows])))
        (tmp_path / name.format(part, "labels", 1)).write_bytes(pack(idx(LABELS[rows])))
    data = load(tmp_path)
    np.testing.assert_array_equal(data.X, IMAGES)
    assert [part.y.tolist() for part in data.split()] == [[0, 1, 2], [1]]
    assert data.select(["1"]).is_test.tolist() == [False, True]


def test_idx_numbers_are_big_endian(tmp_path):
    (tmp_path / "x").write_bytes(idx(np.array([1, -300], ">i2"), 0x0B))
    assert read_idx(tmp_path / "x").tolist() == [1, -300]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", idx(IMAGES)[:-1], "cut off"),
        ("a.gz", gzip.compress(idx(IMAGES), mtime=0)[:-12], "ended before"),
        ("a", b"<html>", "does not start like"),
        ("a", struct.pack(">HBBII", 0, 8, 2, 2**31, 2**31), "more than the limit"),
    ],
)
def test_a_bad_idx_file_is_named_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read_idx(tmp_path / name)


def test_images_without_labels(tmp_path):
    (tmp_path / "train-images-idx3-ubyte").write_bytes(idx(IMAGES))
    with pytest.raises(ValueError, match="no labels beside it"):
        load(tmp_path)


def test_npz_files(tmp_path):
    np.savez(tmp_path / "good.npz", x=IMAGES, Y=LABELS[:, None])
    assert load(tmp_path / "good.npz").y.tolist() == LABELS.tolist()
    np.savez(tmp_path / "bad.npz", X=IMAGES, y=LABELS[:3])
    with pytest.raises(ValueError, match=r"bad\.npz.*4 samples"):
        load(tmp_path / "bad.npz")


def test_a_split_keeps_groups_apart():
    data = Dataset(np.zeros((60, 2)), np.arange(60) % 2, groups=np.arange(60) // 6)
    train, test = data.split(0.3)
    assert len(test.y) == 18
    assert not set(train.groups) & set(test.groups)


def test_a_misspelt_task():
    with pytest.raises(FileNotFoundError, match=r"built-in task \(bernoulli, markov"):
        load("markof")


def test_mnist(mnist_folder):
    train, test = load(mnist_folder).split()
    assert (train.X.shape, test.X.shape) == ((60000, 28, 28), (10000, 28, 28))
    assert test.y[:5].tolist() == [7, 2, 1, 0, 4]
