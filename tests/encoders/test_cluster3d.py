import os
import tracemalloc
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from brian2 import ms, second, us
from hypothesis import given
from hypothesis import strategies as st

from spikewright.datasets import load
from spikewright.encoders import ClusterTriggered2D, ClusterTriggered3D, Recordings, SpikeTrains
from spikewright.encoders.recordings import EVENT

SENSOR = (14, 11)
SMALL = {"steps": 8, "time_kernel": 3, "space_kernel": 5, "threshold": 0.3, "sensor_size": SENSOR}


def make(x, y, t, p):
    return np.rec.fromarrays(np.broadcast_arrays(x, y, t, p), dtype=EVENT).view(EVENT, np.ndarray)


def scatter(count=500, seed=0, sensor=SENSOR, duration=1000):
    rng = np.random.default_rng(seed)
    x, y, t, p = (rng.integers(top, size=count) for top in (*sensor, duration, 2))
    return make(x, y, np.sort(t), p)


def literal(
    events,
    sensor_size,
    steps=32,
    size=None,
    polarity="shared",
    time_kernel=7,
    space_kernel=17,
    threshold=0.1,
):
    """The paper's equations 11 to 15, event by event and voxel by voxel."""
    width, height = size or sensor_size
    voxels, times = np.zeros((steps, 2, height, width), bool), events["t"].tolist()
    first, span = min(times, default=0), max(times, default=0) - min(times, default=0)
    for x, y, t, p in events.tolist():
        step = min(int(Fraction(t - first, span or 1) * steps), steps - 1)
        voxels[step, p, y * height // sensor_size[1], x * width // sensor_size[0]] = True
    either = voxels.any(axis=1, keepdims=True)
    voxels = either if polarity == "merged" else voxels
    counted = voxels if polarity == "separate" else either.repeat(2, axis=1)
    spikes, volume = np.zeros_like(voxels), time_kernel * space_kernel**2
    for t, p, y, x in np.argwhere(voxels):
        box = [
            slice(max(centre - side // 2, 0), centre + side // 2 + 1)
            for centre, side in ((t, time_kernel), (y, space_kernel), (x, space_kernel))
        ]
        spikes[t, p, y, x] = counted[:, p][tuple(box)].sum() / volume >= threshold
    return spikes


def encode(events, **settings):
    return ClusterTriggered3D(**(SMALL | settings))(events)


@pytest.fixture(scope="module")
def real():
    folder = Path(os.environ.get("SPIKEWRIGHT_DATA", "missing"))
    if not all((folder / name).is_dir() for name in ("nmnist", "nmnist_frames")):
        pytest.skip("set SPIKEWRIGHT_DATA to a folder that holds nmnist/ and nmnist_frames/")
    return folder


GATES = {
    "polarity": st.sampled_from(["shared", "separate", "merged"]),
    "time_kernel": st.sampled_from([1, 3, 7, 11]),
    "space_kernel": st.sampled_from([1, 3, 5, 7, 11, 13, 31]),
    "threshold": st.sampled_from([0, 0.05, 0.1, 0.2, 1 / 3]),
    "size": st.sampled_from([None, (9, 7), (14, 1)]),
}


@given(st.fixed_dictionaries(GATES | {"steps": st.integers(1, 20)}), st.integers(0, 900))
def test_random_events_follow_the_equations(settings, count):
    X = [scatter(count, count), scatter(30, count)]
    spikes = ClusterTriggered3D(sensor_size=SENSOR, **settings).fit_transform(X)
    np.testing.assert_array_equal(spikes, [literal(each, SENSOR, **settings) for each in X])


def test_a_box_of_more_than_65535_voxels():
    counts = np.ones((1, 41, 41, 41), np.uint8)
    encoder = ClusterTriggered3D(time_kernel=41, space_kernel=41, threshold=1)
    assert np.argwhere(encoder.fit_transform(counts)).tolist() == [[0, 20, 0, 20, 20]]


@pytest.mark.parametrize(
    "settings",
    [{}, {"size": (28, 28)}, {"threshold": 0}, {"time_kernel": 1}, {"polarity": "separate"}],
)
def test_nmnist_follows_the_equations(real, settings):
    X = load(real / "nmnist").X[::110]
    expected = [literal(each, (34, 34), **settings) for each in X]
    np.testing.assert_array_equal(ClusterTriggered3D(**settings).fit_transform(X), expected)


def test_raw_and_binned_nmnist_give_the_same_spikes(real):
    raw = load(real / "nmnist" / "Test.zip").X
    numbers = [int(Path(raw.name(i).split()[0]).stem) for i in range(len(raw))]
    with np.load(real / "nmnist_frames" / "test.npz") as file:
        counts = file["counts"][np.searchsorted(file["recording"], numbers)]
    encoder = ClusterTriggered3D(time_kernel=3, size=28).fit(counts)
    assert encoder.transform(raw) == encoder.transform(counts)


def retyped(events, **types):
    return events.astype([(name, types.get(name, int)) for name in "xytp"])


@pytest.mark.parametrize(
    "change",
    [
        lambda e: np.random.default_rng(0).permutation(e),
        lambda e: e[::-1],
        lambda e: np.concatenate([e, e[::3]]),
        lambda e: make(e["x"], e["y"], e["t"] + 1_605_537_493_718_345, e["p"]),
        lambda e: retyped(make(e["x"], e["y"], e["t"] + 1_605_537_493 * 10**9, e["p"]), t="u8"),
        lambda e: make(e["x"], e["y"], e["t"] - 500, 2 * e["p"] - 1),
        lambda e: retyped(e, x="u1", y=">i2", t="u2", p=bool),
        lambda e: retyped(e, x="f4", y="f4", t="f8", p="f4"),
        lambda e: np.rec.fromarrays([e["p"], e["t"] / 1024, e["y"], e["x"]], names="p,t,y,x"),
    ],
)
def test_order_repeats_clock_and_types_change_no_spike(change):
    expected = literal(scatter(), **SMALL)
    assert 0 < expected.sum() < literal(scatter(), **(SMALL | {"threshold": 0})).sum()
    np.testing.assert_array_equal(encode(change(scatter())), expected)


@pytest.mark.parametrize("settings", [{}, {"window": 1 * ms}, {"per_frame": True}])
def test_an_empty_recording_is_silent(settings):
    spikes = ClusterTriggered3D(**(SMALL | settings)).fit_transform([scatter(0), scatter()])
    assert [total > 0 for total in spikes.totals()] == [False, True]


def test_binning_drops_no_event():
    spikes = encode(make(np.arange(10), 0, np.arange(10), 1), steps=3, threshold=0)
    assert spikes.sum(axis=(1, 2, 3)).tolist() == [3, 3, 4]


def test_events_in_one_voxel_are_one_spike():
    assert np.argwhere(encode(make(2, 3, [5, 5, 5], 1), threshold=0)).tolist() == [[0, 1, 3, 2]]


@pytest.mark.parametrize(
    ("clock", "origin", "steps"),
    [(0, "auto", [0, 1, 4]), (0, "first", [0, 0, 4]), (16 * 10**14 + 7, "auto", [0, 0, 4])],
)
def test_a_window_fixes_the_bin_edges(clock, origin, steps):
    events = make([0, 1, 2], 0, clock + 1000 * np.array([100, 250, 900]), 0)
    spikes = encode(events, steps=5, window=1 * second, origin=origin, threshold=0)
    assert np.argwhere(spikes)[:, 0].tolist() == steps


def test_the_last_pixel_stays_in_range():
    spikes = encode(make(33, 33, [0], 0), sensor_size=(34, 34), size=28, threshold=0)
    assert (spikes.shape, np.argwhere(spikes).tolist()) == ((8, 2, 28, 28), [[0, 0, 27, 27]])


def test_one_size_is_the_longer_side():
    assert encode(scatter(), sensor_size=(1280, 720), size=64).shape == (8, 2, 36, 64)


def test_changed_steps_are_followed():
    encoder = ClusterTriggered3D(sensor_size=SENSOR)
    for steps in (25, 32):
        assert len(encoder.set_params(steps=steps)(scatter())) == steps
        assert encoder.fit_transform([scatter()]).steps == steps


def test_counts_and_spike_trains_are_voxels():
    voxels = literal(scatter(), **(SMALL | {"threshold": 0}))[None]
    for X in (voxels * 3, voxels * 0.5, SpikeTrains(voxels), Recordings(list(voxels))):
        spikes = ClusterTriggered3D(**(SMALL | {"steps": None})).fit_transform(X)
        np.testing.assert_array_equal(spikes, [literal(scatter(), **SMALL)])
    fewer = ClusterTriggered3D(steps=4, threshold=0).fit_transform(voxels)
    np.testing.assert_array_equal(fewer, voxels[:, ::2] | voxels[:, 1::2])


@pytest.mark.parametrize("polarity", ["shared", "separate"])
def test_per_frame_is_the_2d_encoder_on_each_bin(polarity):
    voxels = encode(scatter(), threshold=0)
    frames = voxels.any(axis=1, keepdims=True) if polarity == "shared" else voxels
    for given_2d, components in ((True, 2), (ClusterTriggered2D(components=1), 1)):
        plain = ClusterTriggered2D(components=components, polarity="light")
        fired = plain.fit_transform(frames.reshape(-1, 11, 14)).counts().reshape(frames.shape) > 0
        spikes = encode(scatter(), per_frame=given_2d, polarity=polarity)
        assert spikes.any()
        np.testing.assert_array_equal(spikes, voxels & fired)


def test_a_sensor_with_one_row_and_no_polarity():
    sounds = np.array([(0, 5, 1), (10, 699, 1)], [("t", int), ("x", int), ("p", int)])
    spikes = ClusterTriggered3D(2, threshold=0).fit_transform(Recordings([sounds], (700, 1, 1)))
    assert np.argwhere(spikes).tolist() == [[0, 0, 0, 0, 5], [0, 1, 0, 0, 699]]


def test_it_fits_in_a_tonic_compose():
    from tonic import transforms

    flip = transforms.RandomFlipLR((*SENSOR, 2), p=1)
    spikes = transforms.Compose([flip, ClusterTriggered3D(**SMALL)])(scatter())
    np.testing.assert_array_equal(spikes, literal(scatter(), **SMALL)[..., ::-1])


@given(st.fixed_dictionaries(GATES), st.integers(1, 9), st.integers(1, 60), st.booleans())
def test_a_stream_equals_the_whole_recording(settings, steps, pieces, per_frame):
    events, settings = scatter(900, pieces), settings | {"per_frame": per_frame}
    events["t"] += 16 * 10**14 + 700 * (events["t"] > 500)  # a Unix clock, and a long silence
    chunks = (np.random.default_rng(0).permutation(c) for c in np.array_split(events, pieces))
    encoder = ClusterTriggered3D(steps, window=130 * us, sensor_size=SENSOR, **settings)
    windows = [np.asarray(each)[0] for each in encoder.stream([events[:0], *chunks])]
    assert len(windows) == np.ptp(events["t"]) // 130 + 1
    whole = encode(events, steps=steps * len(windows), window=130 * len(windows) * us, **settings)
    np.testing.assert_array_equal(np.concatenate(windows), whole)


def test_a_long_1280x720_stream_takes_no_more_memory_than_a_short_one():
    def chunks(count):
        for number in range(count):
            events = scatter(100_000, number, (1280, 720))
            events["t"] += 1000 * number
            yield events

    def peak(count):
        encoder = ClusterTriggered3D(4, 0.05, window=4 * ms, sensor_size=(1280, 720))
        tracemalloc.start()
        assert sum(each.totals()[0] for each in encoder.stream(chunks(count))) > 50_000 * count
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(16) * 1.1 > peak(64) < 100 * 2**20


def test_a_stream_refuses_what_it_cannot_place():
    encoder = ClusterTriggered3D(**SMALL)
    with pytest.raises(ValueError, match="needs a window"):
        encoder.stream([scatter()])
    with pytest.raises(ValueError, match="comes too late"):
        list(encoder.set_params(window=100 * us).stream([scatter(), scatter()]))
    with pytest.raises(ValueError, match="needs a sensor_size"):
        ClusterTriggered3D()(scatter())


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({}, [scatter(), make(14, 2, [0], 0)], "sample 1: .*x=14, y=2 is outside the sensor"),
        ({}, [make(0, -1, [0], 0)], "outside the sensor"),
        ({"window": 500 * us}, [scatter()], "into a window of 0.5 ms"),
        ({"window": 1 * ms, "origin": "zero"}, [make(0, 0, [-5], 0)], "before the window"),
        ({"window": 500}, [scatter()], "window must be a time"),
        ({"window": "long"}, [scatter()], "window must be a time"),
        ({"time_kernel": 4}, [scatter()], "must be odd"),
        ({"size": 28}, [scatter()], "larger than the sensor of 14x11"),
        ({"size": 0}, [scatter()], "size must be"),
        ({"sensor_size": 34}, [scatter()], "sensor_size must be"),
        ({"sensor_size": None}, [scatter(0)], "every recording is empty"),
        ({"sensor_size": None}, [make(65535, 65535, [0], 0)], "over the limit"),
        ({}, scatter(), r"such as \[events\]"),
        (
            {},
            [np.zeros(3, [(name, int) for name in ("x", "y", "t", "on")])],
            "fields x, y, t and p",
        ),
        ({}, [np.full(3, np.nan, [(name, float) for name in "xytp"])], "NaN"),
        ({}, np.zeros((2, 28, 28)), r"counts of shape \(bins, polarity, y, x\)"),
        ({}, np.zeros((2, 5, 2, 6, 6)), "5 bins cannot be cut into 8 steps"),
        ({}, -np.ones((2, 8, 2, 6, 6)), "cannot be -1"),
    ],
)
def test_mistakes_are_named(settings, X, message):
    with pytest.raises(ValueError, match=message):
        ClusterTriggered3D(**(SMALL | settings)).fit_transform(X)
