import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spikewright.encoders import (
    RateEncoder,
    SpikeInput,
    SpikeTrains,
    WindowEncoder,
    default_encoder,
)


@given(st.integers(1, 90), st.integers(1, 120), st.integers(1, 20))
def test_the_window_moves_and_wraps(length, size, hop):
    bits = np.random.default_rng(length).random((2, length)) < 0.5
    starts = range(0, length, hop)
    expected = [[[row[(s + k) % length] for k in range(size)] for s in starts] for row in bits]
    np.testing.assert_array_equal(WindowEncoder(size, hop).fit_transform(bits), expected)


@pytest.mark.parametrize(("size", "steps"), [(16, 64), (128, 16), (1024, 16)])
def test_a_sample_has_at_least_16_steps(size, steps):
    assert WindowEncoder(size).fit_transform(np.zeros((1, 1024))).shape == (1, steps, size)


def test_rates_follow_intensities_and_the_training_range():
    images = np.random.default_rng(0).integers(0, 256, (20, 5, 6), np.uint8)
    encoder = RateEncoder(steps=64, max_rate=0.5).fit(images)
    ideal = (images - images.min()) / np.ptp(images) * 32
    assert np.abs(encoder.transform(images).counts() - ideal).max() < 1.01
    assert encoder.transform(np.full((1, 5, 6), 1e6)).rate() == 0.5
    assert encoder.transform(images[3:4]) == encoder.transform(images)[3]


def test_a_table_gets_a_range_for_each_column():
    counts = RateEncoder(8, 1.0).fit_transform([[-1, 0, 7], [1, 5000, 7]]).counts()
    assert counts.tolist() == [[0, 0, 0], [8, 8, 0]]


def test_the_default_follows_the_kind_of_data():
    assert isinstance(default_encoder(np.eye(4), 8), WindowEncoder)
    assert isinstance(default_encoder(np.eye(4) / 2, 8), RateEncoder)
    assert isinstance(default_encoder(SpikeTrains(np.ones((2, 3, 4))), 8), SpikeInput)
    with pytest.raises(ValueError, match="rasters or images"):
        default_encoder(np.ones((2, 3, 4)), 8)
