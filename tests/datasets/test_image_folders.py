import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from spikewright.datasets import image_files, image_folders, load, read_image, signer_groups

RAMP = np.arange(16, dtype=np.uint8).reshape(4, 4) * 17


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)


@pytest.fixture
def tree(tmp_path):
    for n, name in enumerate(["Test/10/a.PNG", "Train/10/b.bmp", "Train/2/c.png"]):
        save(tmp_path / "set" / name, np.full((5 + n, 9, 3), 50 * n, np.uint8))
    for junk in ("__MACOSX/Train/2/c.png", "Train/2/._c.png", "Train/2/Thumbs.db", "notes.csv"):
        (tmp_path / "set" / junk).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "set" / junk).write_text("junk")
    return tmp_path / "set"


def test_a_tree_its_zip_and_both_together_give_the_same(tree, tmp_path):
    archive = shutil.make_archive(tmp_path / "zipped" / "set", "zip", tree)
    shutil.copy(archive, shutil.copytree(tree, tmp_path / "both"))
    for source in (tree, archive, tmp_path / "zipped", tmp_path / "both"):
        data = load(source)
        assert (data.X.shape, data.X.dtype) == ((3, 28, 28), np.uint8)
        assert data.X.mean(axis=(1, 2)).tolist() == [0, 50, 100]
        assert (data.y.tolist(), data.is_test.tolist()) == ([10, 10, 2], [True, False, False])


def test_every_depth_and_mode_comes_to_the_same_scale(tmp_path):
    exif, palette = Image.Exif(), Image.fromarray(15 - RAMP // 17)
    exif[0x0112] = 6
    palette.putpalette(np.repeat(RAMP.ravel()[::-1], 3).tolist())
    save(tmp_path / "a/turned.png", np.rot90(RAMP), exif=exif)
    save(tmp_path / "a/deep.png", RAMP.astype(np.uint16) * 257)
    save(tmp_path / "a/float.tif", RAMP.astype(np.float32) / 255)
    save(tmp_path / "b/palette.png", palette)
    save(tmp_path / "b/alpha.png", np.dstack([np.full((4, 4, 3), 255, np.uint8), RAMP]))
    np.testing.assert_array_equal(load(tmp_path, image_size=4).X, [RAMP] * 5)
    coloured = load(tmp_path, image_size=4, colour=True).X
    np.testing.assert_array_equal(coloured, [np.dstack([RAMP] * 3)] * 5)


def test_a_large_photograph_is_decoded_small_and_like_a_single_file(tmp_path, monkeypatch):
    pixels, exif = np.zeros((400, 800, 3), np.uint8), Image.Exif()
    pixels[:, :400, 0], exif[0x0112] = 255, 6
    save(tmp_path / "a/1.JPG", pixels, exif=exif)
    monkeypatch.setattr(image_files, "MAX_PIXELS", 10_000)
    (image,) = load(tmp_path, image_size=(8, 6)).X
    np.testing.assert_allclose(image[[0, -1]], [[76] * 6, [0] * 6], atol=2)  # red is on top
    np.testing.assert_array_equal(read_image(tmp_path / "a/1.JPG", (8, 6), False), image)
    np.testing.assert_array_equal(
        load(tmp_path / "a/1.JPG", image_size=(8, 6), colour=False).X, [image]
    )


def test_arrays_of_images_are_resized_on_request(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.kron([[[0, 200]]], np.ones((8, 8))).astype(np.uint8))
    np.testing.assert_allclose(
        load(tmp_path / "a.npz", image_size=(1, 4)).X[0, 0, ::3], [0, 200], atol=3
    )


def test_faults_are_named(tree, tmp_path, monkeypatch):
    for options in ({"image_size": 0}, {"image_size": 2.5}, {"colour": "no"}, {"groups": "x"}):
        with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
            load(tree, **options)
    for options in ({"image_size": 8}, {"groups": "runs"}):
        with pytest.raises(ValueError, match=r"needs? .*image"):
            load("markov", samples=4, **options)
    archive = shutil.make_archive(tmp_path / "set", "zip", tree)
    for module, limit, message in [
        (image_files, "MAX_BYTES", "choose a smaller image_size"),
        (image_folders, "MAX_BYTES", r"set\.zip takes the zipped images over the limit"),
        (image_folders, "MAX_FILE_BYTES", r"a\.PNG in .* is over the limit"),
    ]:
        with monkeypatch.context() as patch, pytest.raises(ValueError, match=message):
            patch.setattr(module, limit, 20)
            load(archive)
    (tree / "Train/2/c.png").write_text("no picture")
    with pytest.raises(ValueError, match=r"c\.png: it is damaged"):
        load(tree)
    save(tree / "stray.png", RAMP)
    with pytest.raises(ValueError, match=r"stray\.png is not in the folder of a class"):
        load(tree)


def names(numbers):
    return [f"2017/IMG_{n}.JPG" for n in numbers]


def test_retakes_swaps_and_gaps_do_not_cut_a_signer():
    runs = ["0123456789", "01233456798", "1023456789", "012345689"]
    labels = np.array([*"".join(runs)], int)
    numbers = np.arange(len(labels)) + 18 * (np.arange(len(labels)) > 14)
    order = np.random.default_rng(0).permutation(len(labels))
    expected = np.repeat(range(4), list(map(len, runs)))
    assert signer_groups(names(numbers[order]), labels[order]).tolist() == expected[order].tolist()


def test_a_short_sitting_stays_whole():
    groups = signer_groups(names([*range(6), *range(500, 530)]), [0, 1, 2] * 12)
    assert np.bincount(groups).tolist() == [6] + [3] * 10


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (names([1, 2, 1, 2]), "have one number"),
        (names([1, 2, 3, 4]), "do not run through the classes"),
        (["a1.png", "a2.png", "b.jp2", "b4.png"], "b.jp2 has no number"),
    ],
)
def test_numbers_that_tell_nothing_are_refused(files, message):
    with pytest.raises(ValueError, match=message):
        signer_groups(files, [0, 0, 1, 1])


def test_asl_digits():
    folder = Path(os.environ.get("SPIKEWRIGHT_DATA", "missing")) / "asl_digits"
    if not folder.is_dir():
        pytest.skip("set SPIKEWRIGHT_DATA to a folder that holds asl_digits/")
    data = load(folder, groups="runs")
    assert data.X.shape == (2062, 28, 28)
    assert np.bincount(data.y).tolist() == [205, 206, 206, 206, 207, 207, 207, 206, 208, 204]
    sizes = np.bincount(data.groups)
    assert (sizes[0], sizes.min(), np.median(sizes)) == (211, 9, 10)
