import numpy as np
import pytest
from brian2 import ms
from PIL import Image

from spikewright.datasets import Dataset, image_files, load, read_image, save_spikes
from spikewright.encoders import SpikeTrains

GREY = np.arange(12, dtype=np.uint8).reshape(3, 4) * 20
SPIKES = SpikeTrains(np.random.default_rng(0).random((4, 3, 2, 5)) < 0.3, 0.5 * ms)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("a.PNG", GREY),
        ("a.png", GREY.astype(np.uint16) * 257),
        ("a.tif", GREY.astype(np.float32) / 7),
        ("a.bmp", np.dstack([GREY, GREY // 2, 255 - GREY])),
    ],
)
def test_an_image_keeps_its_depth(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    np.testing.assert_array_equal(load(tmp_path / name).X, [pixels])


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(GREY).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), np.rot90(GREY, -1))


@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_on_a_transparent_ground_stays_visible(tmp_path, ink):
    layers = np.dstack([np.full_like(GREY, ink), (GREY > 100).astype(np.uint8) * 255])
    Image.fromarray(layers).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png") == ink, GREY > 100)


def test_bad_images_are_named(tmp_path, monkeypatch):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:50])
    with pytest.raises(ValueError, match=r"cut\.png: .*truncated"):
        load(tmp_path / "cut.png")
    monkeypatch.setattr(image_files, "MAX_PIXELS", 11)
    with pytest.raises(ValueError, match=r"a\.png: it is over the limit"):
        load(tmp_path / "a.png")


def test_a_folder_of_binned_counts(tmp_path):
    counts = np.arange(5 * 24).reshape(5, 3, 2, 2, 2)
    np.savez(tmp_path / "Train.npz", counts=counts[:3], label=[7, 8, 7], recording=[1, 2, 3])
    np.savez(tmp_path / "test.npz", counts=counts[3:], label=[8, 7])
    data = load(tmp_path)
    np.testing.assert_array_equal(data.X, counts)
    assert [part.y.tolist() for part in data.split()] == [[7, 8, 7], [8, 7]]
    np.savez(tmp_path / "test.npz", counts=counts[3:, :2], label=[8, 7])
    with pytest.raises(ValueError, match=r"test\.npz differ in the kind or the shape of their X"):
        load(tmp_path)


def test_spikes_are_read_back_and_never_replace_a_file_unasked(tmp_path):
    path, labels = tmp_path / "s.npz", np.array(["a", "b", "a", "c"], object)
    save_spikes(path, Dataset(SPIKES, labels, np.arange(4), np.arange(4) > 2))
    with pytest.raises(FileExistsError):
        save_spikes(path, Dataset(SPIKES[:1], None))
    data = load(path)
    assert (data.X, data.y.tolist(), data.groups[3]) == (SPIKES, labels.tolist(), 3)
    assert SPIKES[3] == data.split()[1].X
    save_spikes(path, Dataset(SPIKES[:1], None), overwrite=True)
    assert (len(load(path).X), load(path).y, list(tmp_path.iterdir())) == (1, None, [path])


VERSION_1 = {
    "format": "spikewright-spikes",
    "version": 1,
    "packed": np.uint8([[0b100001]]),
    "shape": [1, 2, 3],
    "dt": 0.002,
}


def test_version_1_is_as_documented(tmp_path):
    np.savez(tmp_path / "s.npz", **VERSION_1)
    spikes = load(tmp_path / "s.npz").X
    assert spikes == SpikeTrains([[[1, 0, 0], [0, 0, 1]]], 2 * ms)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 3}, "upgrade"), ({"shape": [1, 9, 3]}, "do not fit"), ({"dt": 0}, "positive")],
)
def test_a_spikes_file_that_cannot_be_read(tmp_path, change, message):
    np.savez(tmp_path / "s.npz", **(VERSION_1 | change))
    with pytest.raises(ValueError, match=rf"s\.npz: .*{message}"):
        load(tmp_path / "s.npz")
