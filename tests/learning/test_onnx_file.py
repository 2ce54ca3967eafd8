import re
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from spikewright.learning.onnx_import import read_onnx

FIXTURES = Path(__file__).with_name("onnx")


def assert_refused(path, reason):
    with pytest.raises(ValueError, match=f"^{re.escape(str(path))}.*{re.escape(reason)}"):
        read_onnx(path)


def test_keras_normalization_without_its_statistics_is_explained():
    assert_refused(FIXTURES / "keras_normalization.onnx", "use Rescaling")


def test_the_fixtures_hold_no_paths():
    for path in FIXTURES.glob("*.onnx"):
        assert not re.search(rb"\.py\b|site-packages|/home/|/tmp/", path.read_bytes()), path.name


def test_files_that_are_not_onnx_or_are_cut_off(tmp_path):
    whole, path = (FIXTURES / "keras_mlp.onnx").read_bytes(), tmp_path / "model.onnx"
    for content in (b"label,pixel1\n3,107\n", b"PK\3\4", *(whole[:n] for n in range(0, 2600, 50))):
        path.write_bytes(content)
        assert_refused(path, "not an ONNX file")
    assert_refused(tmp_path, "not a file")
    with pytest.raises(FileNotFoundError, match=r"absent\.onnx"):
        read_onnx(tmp_path / "absent.onnx")


def test_a_damaged_byte_gives_a_model_or_a_plain_error(tmp_path):
    whole, path = (FIXTURES / "torchscript_windows.onnx").read_bytes(), tmp_path / "model.onnx"
    rng, refused = np.random.default_rng(0), 0
    for place in rng.integers(len(whole), size=150):
        path.write_bytes(whole[:place] + rng.bytes(1) + whole[place + 1 :])
        try:
            read_onnx(path)
        except ValueError as error:
            refused += 1
            assert str(error).startswith(str(path))
    assert refused > 30


def test_external_data_must_be_whole_and_beside_the_model(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    path = Path(shutil.copy(FIXTURES / "dynamo_mlp.onnx", folder))
    data = folder / "dynamo_mlp.onnx.data"
    assert_refused(path, "'dynamo_mlp.onnx.data' is missing")
    data.write_bytes((FIXTURES / data.name).read_bytes()[:100])
    assert_refused(path, "cut off")
    data.unlink()
    outside = shutil.copy(FIXTURES / data.name, tmp_path)
    data.symlink_to(outside)
    assert_refused(path, "outside the model's folder")
    model = onnx.load(path, load_external_data=False)
    for location in (f"../{data.name}", str(outside)):
        for entry in (each for tensor in model.graph.initializer for each in tensor.external_data):
            entry.value = location if entry.key == "location" else entry.value
        path.write_bytes(model.SerializeToString())
        assert_refused(path, "outside the model's folder")


def test_without_onnx_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert_refused(FIXTURES / "keras_mlp.onnx", "extra 'exchange'")
