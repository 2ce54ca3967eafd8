import json
from pathlib import Path

import numpy as np
import pytest
from brian2 import ms
from PIL import Image

from spikewright.analysis.encoder_figures import plot_stages
from spikewright.datasets import load
from spikewright.encoders import ENCODERS, ClusterTriggered2D, ClusterTriggered3D

LABELS = np.arange(40) % 2
IMAGES = np.random.default_rng(0).integers(0, 40, (40, 12, 16), np.uint8)
IMAGES[::2, 2:9, 1:6] = IMAGES[1::2, 3:10, 9:14] = 220


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("images.npz", X=IMAGES, y=LABELS, is_test=np.arange(40) >= 30)
    Image.fromarray(255 - IMAGES[0]).save("drawing.png")
    Path("notes.npz").write_text("precious")
    for number, (image, label) in enumerate(zip(IMAGES, LABELS, strict=True)):
        events = [(x, y, 0, t, number) for t in range(32) for y, x in np.argwhere(image > 99)]
        Path(f"events/{label}").mkdir(parents=True, exist_ok=True)
        Path(f"events/{label}/{number}.bin").write_bytes(np.uint8(events).tobytes())


@pytest.fixture
def spikewright(files, run):
    return run


def test_images_become_a_file_that_train_takes(spikewright):
    report = json.loads(spikewright("encode images.npz --set steps=9 --out s.npz --json")[1])
    expected, data = ClusterTriggered2D(steps=9).fit_transform(IMAGES), load("s.npz")
    assert (data.X, data.y.tolist(), data.is_test.sum()) == (expected, LABELS.tolist(), 10)
    assert (report["shape"], report["spikes"]) == ([9, 12, 16], expected.totals().mean())
    line = "train s.npz --rule none --readout ridge --size 64 --no-controls --json"
    assert json.loads(spikewright(line)[1])["accuracy"] == 1


def test_recordings_are_encoded_and_trained_on(spikewright):
    _, printed, _ = spikewright("encode events --set size=17 --set window=10ms --out s.npz")
    assert "2 x 17 x 17" in printed
    assert (
        ClusterTriggered3D(size=17, window=10 * ms).fit_transform(load("events").X)
        == load("s.npz").X
    )
    line = "train events --rule none --readout ridge --size 64 --no-controls --json --out m.npz"
    assert json.loads(spikewright(line)[1])["accuracy"] == 1
    predicted = json.loads(spikewright("predict m.npz events/1/7.bin --json")[1])
    assert predicted["predictions"] == [1]


def test_a_gate_that_lets_nothing_through_is_pointed_out(spikewright):
    assert "lower threshold" in spikewright("encode events --set threshold=0.9")[1]


def test_one_image_and_its_figure(spikewright):
    Path("f.png").write_text("old")
    assert spikewright("encode drawing.png --out s.npz --figure f.png --overwrite")[0] == 0
    assert ClusterTriggered2D().fit_transform(IMAGES[:1]) == load("s.npz").X
    assert np.asarray(Image.open("f.png")).std() > 20


@pytest.mark.parametrize("name", ENCODERS)
def test_the_figure_has_each_stage_and_each_spike(name):
    X = {
        "cte-3d": np.broadcast_to(IMAGES[:, None] > 99, (40, 9, 12, 16)),
        "window": IMAGES[:, 4] > 99,
        "folded": IMAGES[:, 4] > 99,
        "spikes": IMAGES > 99,
    }.get(name, IMAGES)
    stages = ENCODERS[name]().fit(X).stages(X, 1)
    *panels, raster = [ax for ax in plot_stages(stages).axes if ax.get_title()]
    assert [ax.get_title()[3:] for ax in panels][: len(stages) - 1] == list(stages)[:-1]
    marks = np.mean(raster.collections[0].get_segments(), axis=1)
    spikes = np.asarray(stages["spikes"])[0]
    np.testing.assert_allclose(marks, np.argwhere(spikes.reshape(len(spikes), -1)), atol=1e-9)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("images.npz --out notes.npz", "notes.npz exists"),
        ("images.npz --out s.npz --figure drawing.png", "drawing.png exists"),
        ("drawing.png --figure ./drawing.png --overwrite", "is the input"),
        ("images.npz --out s.txt", "ends in .npz"),
        ("images.npz --out no/s.npz", "no folder"),
        ("images.npz --figure f.doc", ".png, .pdf, .svg"),
        ("images.npz --out s.npz --figure f.png --sample 40", "the last is 39"),
        ("images.npz --encoder cte2d", "Did you mean 'cte-2d'"),
        ("images.npz --set treshold=0.1", "Did you mean 'threshold'"),
        ("images.npz --set steps=many", "steps must be a whole number"),
        ("images.npz --set dt=1", "dt must be a positive time"),
        ("images.npz --encoder cte-3d", "structured array of events"),
        ("events --encoder cte-2d", "takes no event recordings"),
        ("notes.npz", "cannot read notes.npz"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(spikewright, line, message):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    status, printed, error = spikewright(f"encode {line}")
    assert (status, printed, len(error.splitlines())) == (2, "", 1)
    assert message in error
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before
