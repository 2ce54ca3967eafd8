import io
import os
import pickle
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tonic
from brian2 import ms
from faery import extension as faery
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from spikewright.datasets import event_files, iter_events, load, read_events, read_sensor_size
from spikewright.encoders import ClusterTriggered3D, Recordings
from spikewright.encoders.recordings import EVENT
from spikewright.simulations import SpikingClassifier

NAMES = ["Test/0/1.bin", "Test/10/2.bin", "Train/0/1.bin", "Train/10/2.BIN", "Train/2/3.bin"]
CLUTTER = ["Train/0/._1.bin", "__MACOSX/Train/0/1.bin", ".trash/0/9.bin", "Train/ReadMe.txt"]


def recording(seed, count=200, sensor=(30, 30)):
    rng, events = np.random.default_rng(seed), np.empty(count, EVENT)
    for name, top in zip("xytp", (*sensor, 2**23, 2), strict=True):
        events[name] = rng.integers(top, size=count)
    return np.sort(events, order="t")


def as_bin(events):
    return b"".join(bytes([x, y]) + (p << 23 | t).to_bytes(3) for x, y, t, p in events.tolist())


FILES = {name: as_bin(recording(seed)) for seed, name in enumerate(NAMES)}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def pack(path, files, prefix=""):
    with zipfile.ZipFile(path, "w") as archive:
        for name in reversed(files):
            if name.startswith(prefix):
                archive.writestr(name.removeprefix(prefix), files[name])
    return path


@pytest.mark.parametrize("layout", ["folder", "zip", "zips", "bare zips", "both", "links"])
def test_bin_files_as_people_keep_them(tmp_path, layout):
    files, source = FILES | dict.fromkeys(CLUTTER, b"junk"), tmp_path
    if layout in ("folder", "both"):
        write(tmp_path, files)
    if layout == "zip":
        source = pack(tmp_path / "N-MNIST.ZIP", files)
    if layout == "links":
        (source := tmp_path / "links").mkdir()
        for side in ("Test", "Train"):
            (source / side).symlink_to(write(tmp_path / "real", files) / side)
        (source / "Train" / "loop").symlink_to(source)
    for side in ("Test", "Train"):
        if layout in ("zips", "both"):
            pack(tmp_path / f"{side.lower()}.zip", {n: c for n, c in files.items() if side in n})
        if layout == "bare zips":
            pack(tmp_path / f"{side}.zip", files, f"{side}/")
    data = pickle.loads(pickle.dumps(load(source)))
    assert (data.y.tolist(), data.X.sensor_size) == ([0, 10, 0, 10, 2], (34, 34, 2))
    assert [each.tolist() for each in data.X] == [recording(seed).tolist() for seed in range(5)]
    train, test = data.select([10]).split()
    assert [train.X[0].tolist(), test.X[-1].tolist()] == [recording(s).tolist() for s in (3, 1)]


def test_named_classes_and_a_larger_sensor(tmp_path):
    files = {"cat/a.bin": as_bin(recording(0, 5000, (200, 90))), "dog/empty.bin": b""}
    data = load(write(tmp_path, files))
    assert (data.y.tolist(), data.is_test, data.X.sensor_size) == (
        ["cat", "dog"],
        None,
        (200, 90, 2),
    )
    assert ClusterTriggered3D(threshold=0).fit_transform(data.X).totals()[1] == 0
    assert load(tmp_path / "cat").y is load(tmp_path / "cat" / "a.bin").y is None


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"Train/2/cut.bin": b"1234567"}, r"cut\.bin: it is cut off"),
        ({"Train/stray.bin": b""}, r"stray\.bin is not in the folder of a class"),
        ({"Valid/2/a.bin": b""}, r"a\.bin is not in a train or test folder"),
        ({"more.zip": b"PK\x03\x04 and no more"}, r"more\.zip: it is cut off"),
    ],
)
def test_a_bad_folder_names_the_file_and_the_cause(tmp_path, files, message):
    with pytest.raises(ValueError, match=message):
        load(write(tmp_path, FILES | files))


def test_bad_archives_are_named(tmp_path):
    whole = pack(tmp_path / "whole.zip", FILES).read_bytes()
    write(tmp_path, {"cut.zip": whole[:-100], "bad.zip": whole[:200] + b"rot" + whole[203:]})
    with pytest.raises(ValueError, match=r"cut\.zip: it is cut off"):
        load(tmp_path / "cut.zip")
    with pytest.raises(ValueError, match=r"Train/2/3\.bin in .*bad\.zip: Bad CRC"):
        load(tmp_path / "bad.zip")
    with pytest.raises(ValueError, match=r"notes\.zip holds no \.bin recordings"):
        load(pack(tmp_path / "notes.zip", {"notes.txt": b""}))


def test_an_encoder_names_the_file_that_does_not_fit(tmp_path):
    X = load(write(tmp_path, FILES)).X
    with pytest.raises(ValueError, match=r"Train/10/2\.BIN: .*outside the sensor of 9x9"):
        ClusterTriggered3D(sensor_size=(9, 9)).fit_transform(X[[3]])


def test_recordings_are_encoded_one_at_a_time(tmp_path):
    X = load(write(tmp_path, {"a.bin": as_bin(recording(0, 4000))})).X[np.zeros(1000, int)]
    encoder = ClusterTriggered3D().fit(X)
    encoder.transform(X[:1])
    tracemalloc.start()
    spikes = encoder.transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - spikes.packed.nbytes < 2 * 2**20  # the events are 122 MiB


@pytest.fixture(params=["dat", "evt2", "evt3"])
def prophesee(request, tmp_path):
    """A file of known events from a 64x48 sensor, with an upper-case extension."""
    events, kind = recording(0, 30_000), request.param
    path = tmp_path / ("a.DAT" if kind == "dat" else "a.RAW")
    polarity = ("payload", "u1") if kind == "dat" else (("p", "on"), "?")
    packet = events[list("txyp")].astype([("t", "<u8"), ("x", "<u2"), ("y", "<u2"), polarity])
    if kind == "dat":
        with faery.dat.Encoder(path, "dat2", "cd", False, (64, 48)) as file:
            file.write(packet)
    else:
        with faery.evt.Encoder(path, kind, False, (64, 48), True) as file:
            file.write({"events": packet})
    return path, events


def test_prophesee_files_are_read_whole_and_in_chunks(prophesee, monkeypatch):
    path, events = prophesee
    data = load(path)
    assert data.X.sensor_size == (64, 48, 2)
    np.testing.assert_array_equal(data.X[0], events)
    monkeypatch.setattr(event_files, "MAX_EVENTS", 29_999)
    with pytest.raises(ValueError, match="over 29,999 events"):
        read_events(path)
    chunks = list(iter_events(path))
    assert len(chunks) > 1
    np.testing.assert_array_equal(np.concatenate(chunks), events)


@pytest.mark.parametrize("name", ["a.aedat4", "a.raw", "a.dat"])
@pytest.mark.parametrize("content", [b"", b"% evt", b"<html>not found</html>\n" * 9])
def test_a_file_that_is_no_recording_is_named(tmp_path, name, content):
    with pytest.raises(ValueError, match=f"cannot read .*{name}: "):
        load(write(tmp_path, {name: content}) / name)


@pytest.fixture
def cameras():
    folder = Path(os.environ.get("SPIKEWRIGHT_DATA", "missing")) / "event_camera"
    if not folder.is_dir():
        pytest.skip("set SPIKEWRIGHT_DATA to a folder that holds event_camera/")
    return folder


@pytest.mark.parametrize(
    ("name", "count", "milliseconds", "sensor"),
    [
        ("sample.aedat4", 111_954, 590, (320, 240, 2)),
        ("sample_ncars.dat", 2009, 100, (78, 42, 2)),
        ("evt2_sample.raw", 539_481, 50, (600, 476, 2)),
        ("evt3_sample.raw", 219_596, 9, (1280, 720, 2)),  # its time-high words span 3 x 4.096 ms
    ],
)
def test_real_camera_files(cameras, name, count, milliseconds, sensor):
    events = read_events(cameras / name)
    assert (len(events), round(np.ptp(events["t"]) / 1000)) == (count, milliseconds)
    assert read_sensor_size(cameras / name) == sensor
    step = 1 + milliseconds // 8
    settings = {"threshold": 0.02, "sensor_size": sensor, "origin": "first"}
    stream = ClusterTriggered3D(2, window=2 * step * ms, **settings).stream(
        iter_events(cameras / name)
    )
    joined = np.concatenate([np.asarray(each)[0] for each in stream])
    whole = ClusterTriggered3D(len(joined), window=len(joined) * step * ms, **settings)(events)
    assert whole.any()
    assert np.array_equal(joined, whole)


def test_damaged_aedat4_files(cameras, tmp_path):
    whole = (cameras / "sample.aedat4").read_bytes()
    bad_header = whole[:18] + b"\xff\xff\xff\x00" + whole[22:]
    write(tmp_path, {"half.aedat4": whole[:400_000], "header.aedat4": bad_header})
    with pytest.raises(ValueError, match=r"half\.aedat4: it is cut off"):
        read_events(tmp_path / "half.aedat4")
    with pytest.raises(ValueError, match=r"header\.aedat4: it is damaged"):
        load(tmp_path / "header.aedat4")


class Halves(tonic.Dataset):
    """Class 0 fires in the left half of the sensor, and class 1 in the right."""

    sensor_size = (8, 6, 2)

    def __init__(self, count=24, **transforms):
        super().__init__("unused", **transforms)
        self.targets, self.reads = [index % 2 for index in range(count)], 0

    def __len__(self):
        return len(self.targets)

    def __getitem__(self, index):
        events, target = recording(index, 150, (4, 6)), self.targets[index]
        events["x"] += 4 * target
        self.reads += 1
        return (self.transform or np.asarray)(events), (self.target_transform or int)(target)


def test_a_tonic_data_set_is_read_lazily():
    source = Halves(1000)
    train, test = load(source).split(0.2)
    assert (len(train.X), test.y.sum(), train.X.sensor_size) == (800, 100, (8, 6, 2))
    assert source.reads < 5
    assert [each["x"].min() // 4 for each in test.X[:9]] == test.y[:9].tolist()


def test_tonic_transforms_and_wrappers_are_followed():
    encoder = ClusterTriggered3D(4, time_kernel=1, space_kernel=3, threshold=0.5)
    spikes = encoder.fit_transform(Halves())
    cached = load(tonic.MemoryCachedDataset(Halves()))
    assert (cached.y.tolist(), cached.X.sensor_size) == (Halves().targets, (8, 6, 2))
    assert load(Halves(4, target_transform="ab".__getitem__)).y.tolist() == list("abab")
    frames = Halves(transform=ClusterTriggered3D(4, threshold=0, sensor_size=(8, 6)))
    assert encoder.fit_transform(frames) == spikes


def test_events_are_found_among_other_sensors():
    events = recording(0)
    for sample in ((events, np.zeros(3)), {"imu": np.zeros(3), "events_left": events}):
        data = load([(sample, {"pose": np.zeros(7)})])
        assert (data.X[0] is events, data.y) == (True, None)


def test_a_classifier_learns_from_a_tonic_data_set():
    model = SpikingClassifier(size=64, readout="ridge", random_state=0)
    assert model.fit(Halves(80), Halves(80).targets).score(Halves(120), Halves(120).targets) > 0.9


def test_scikit_learn_splits_recordings():
    columns = FunctionTransformer(lambda spikes: spikes.counts().sum(axis=(1, 2)))
    model = make_pipeline(ClusterTriggered3D(threshold=0), columns, NearestCentroid())
    assert cross_val_score(model, Recordings(Halves()), Halves().targets, cv=2).min() == 1


def test_nmnist_by_name_goes_through_tonic(tmp_path, monkeypatch, capsys):
    def download(self):
        print("Downloading")
        own = {name.lower().capitalize(): content for name, content in FILES.items()}
        write(Path(self.location_on_system), own)

    def fail(self):
        raise OSError("no route to host")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPIKEWRIGHT_DOWNLOADS", str(tmp_path / "downloads"))
    monkeypatch.setattr(tonic.datasets.NMNIST, "download", download)
    data = pickle.loads(pickle.dumps(load("nmnist")))
    assert (data.is_test.tolist(), data.y[2]) == ([False] * 3 + [True] * 2, 2)
    assert [each.tolist() for each in data.X] == [recording(s).tolist() for s in (2, 3, 4, 0, 1)]
    assert not capsys.readouterr().out
    monkeypatch.setattr(tonic.datasets.NMNIST, "download", fail)
    with pytest.raises(OSError, match=r"cannot download N-MNIST into .*downloads: no route"):
        load("N-MNIST")
    write(tmp_path / "nmnist", {"a.bin": b""})
    assert len(load("nmnist").X) == 1


def test_bin_files_decode_as_in_tonic():
    content = np.random.default_rng(0).integers(236, 256, (500, 5), np.uint8)  # with overflow marks
    content[::2, 2] -= 200
    expected = tonic.io.read_mnist_file(io.BytesIO(content.tobytes()), EVENT, is_stream=True)
    assert 400 < len(expected) < 500
    np.testing.assert_array_equal(event_files.parse_bin(content.tobytes()), expected)
