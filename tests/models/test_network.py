import numpy as np
import pytest
from scipy.signal import correlate

from spikewright.models import (
    LIF,
    STIMULUS,
    Convolution,
    Dense,
    Layer,
    Network,
    Pooling,
    Projection,
    Sparse,
)


def apply(connectivity, weights, image, target):
    pairs = connectivity.pairs(image.shape, target)
    sums = np.bincount(pairs.post, image.ravel()[pairs.pre] * weights.ravel()[pairs.weight])
    return sums.reshape(target)


@pytest.mark.parametrize(
    ("size", "stride", "padding"), [(3, 1, 0), (3, 2, 1), (2, 3, 0), (1, 1, 0)]
)
def test_convolution_equals_scipys(size, stride, padding):
    rng, convolution = np.random.default_rng(0), Convolution(size, stride, padding)
    image, kernels = rng.random((7, 6, 2)), rng.random((size, size, 2, 3))
    padded = np.pad(image, [(padding, padding), (padding, padding), (0, 0)])
    maps = np.concatenate([correlate(padded, kernels[..., k], "valid") for k in range(3)], axis=2)
    result = apply(convolution, kernels, image, convolution.output_shape(image.shape, 3))
    np.testing.assert_allclose(result, maps[::stride, ::stride])


def test_pooling_sums_squares_and_drops_the_ragged_edge():
    image = np.arange(30.0).reshape(3, 5, 2)
    expected = image[:2, :4].reshape(1, 2, 2, 2, 2).sum(axis=(1, 3)) * [1, 2]
    np.testing.assert_allclose(apply(Pooling(2), np.array([1, 2]), image, (1, 2, 2)), expected)


def test_latency_counts_layers_and_delays_but_no_loops():
    layers = [Layer(name, (1,), LIF().define()) for name in "ab"]
    ends = [(STIMULUS, "a", 0), ("a", "b", 3), ("b", "b", 9), ("b", "a", 9)]
    links = [Projection(s, t, Dense(), np.ones((1, 1)), delay=d) for s, t, d in ends]
    assert Network((1,), layers, links).latency == 5


@pytest.mark.parametrize(
    ("name", "projection", "message"),
    [
        ("a;b", Projection(STIMULUS, "a;b", Dense(), np.ones((2, 3))), "letters, digits"),
        ("a", Projection(STIMULUS, "b", Dense(), np.ones((2, 3))), "not among"),
        ("a", Projection(STIMULUS, "a", Dense(), np.ones((3, 2))), r"shape \(2, 3\)"),
        ("a", Projection(STIMULUS, "a", Dense(), np.full((2, 3), np.nan)), "NaN"),
        ("a", Projection("a", "a", Sparse(np.array([0]), np.array([3])), np.ones(1)), "0 to 2"),
        (
            "a",
            Projection("a", "a", Sparse(np.array([1, 0]), np.array([0, 0])), np.ones(2)),
            "sorted",
        ),
    ],
)
def test_parts_that_do_not_fit(name, projection, message):
    with pytest.raises(ValueError, match=message):
        Network((2,), [Layer(name, (3,), LIF().define())], [projection]).check()
