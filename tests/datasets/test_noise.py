import pickle

import numpy as np
import pytest
from brian2 import ms

from spikewright.datasets import add_noise
from spikewright.encoders import Recordings, Signals, SpikeTrains
from spikewright.encoders.recordings import EVENT

RNG = np.random.default_rng(0)
IMAGES = RNG.integers(0, 256, (40, 20, 20), np.uint8)
COUNTS = RNG.poisson(0.2, (40, 5, 2, 12, 12)).astype(np.uint8)
BITS = RNG.random((40, 30, 50)) < 0.1


@pytest.mark.parametrize("X", [IMAGES, IMAGES.astype(np.float32), COUNTS, BITS, BITS[:, 0] * 1])
def test_arrays_keep_their_kind_and_follow_the_seed(X):
    before = X.copy()
    first, same, other = (add_noise(X, 0.3, seed) for seed in (1, 1, 2))
    assert (first.shape, first.dtype) == (X.shape, X.dtype)
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)
    np.testing.assert_array_equal(add_noise(X, 0), before)


def test_intensities_get_a_share_of_their_range_and_stay_in_it():
    table = np.tile([100.0, 0.5], (5000, 1))
    table[:2] = [0, 0], [200, 1]
    np.testing.assert_allclose(add_noise(table, 0.1, 0)[2:].std(axis=0), [20, 0.1], rtol=0.05)
    noisy = add_noise(IMAGES, 0.05, 0).astype(int)
    assert np.abs(noisy - IMAGES).max() < 70  # nothing wraps round


def test_counts_and_spikes_only_gain_events():
    extra = add_noise(COUNTS, 2, 0).astype(int) - COUNTS
    assert (extra.min(), extra.sum()) == (0, pytest.approx(2 * COUNTS.sum(), rel=0.03))
    assert add_noise(np.full((1, 2, 2, 3, 3), 255, np.uint8), 1, 0).min() == 255
    spikes = add_noise(SpikeTrains(BITS, 2 * ms), 1, 0)
    assert (spikes.dt, np.asarray(spikes)[BITS].all()) == (2 * ms, True)
    assert np.asarray(spikes)[~BITS].mean() == pytest.approx(1 - np.exp(-0.1), rel=0.05)


def test_recordings_get_background_events_when_they_are_read():
    events = np.zeros(3000, EVENT)
    events["t"], events["p"] = 16 * 10**14 + np.arange(3000), -1
    X = Recordings([events, events, events[:0]], (20, 10))
    noisy = add_noise(X, 1.5, 0)
    one = noisy[0]
    assert len(one) == pytest.approx(3000 + 1.5 * 2000, rel=0.03)
    assert (np.diff(one["t"]).min(), one["t"][0], np.ptp(one["t"])) == (0, events["t"][0], 2999)
    assert [(one[name].min(), one[name].max()) for name in "xyp"] == [(0, 19), (0, 9), (0, 1)]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(noisy))[[1, 0]][1], one)
    assert not np.array_equal(noisy[1], one)
    assert (len(noisy[2]), noisy.sensor_size) == (0, (20, 10, 2))
    assert add_noise(X, 0)[0] is events


@pytest.mark.parametrize("level", [-0.1, np.nan, "0.1", 1e9])
def test_a_bad_level(level):
    with pytest.raises(ValueError, match="level must be a number from 0"):
        add_noise(IMAGES, level)


def test_signals_get_noise_in_proportion_to_each_channel():
    rng = np.random.default_rng(0)
    clean = Signals([rng.normal(5, (1, 20), (n, 2)) for n in (4000, 3000)], rate=100)
    noisy = add_noise(clean, 0.5, random_state=0)
    assert (noisy.rate, noisy.lengths.tolist()) == (100, [4000, 3000])
    np.testing.assert_allclose((noisy[1] - clean[1]).std(axis=0), [0.5, 10], rtol=0.06)
    np.testing.assert_array_equal(noisy[1], noisy[1])


def test_the_padding_of_short_trials_stays_silent():
    raster = np.zeros((2, 50, 4), bool)
    raster[:, :10:2] = True
    noisy = add_noise(SpikeTrains(raster).with_lengths([50, 10]), 5, random_state=0)
    assert noisy.lengths.tolist() == [50, 10]
    assert np.asarray(noisy)[:, 10:].any(axis=(1, 2)).tolist() == [True, False]
