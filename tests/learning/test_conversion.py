"""Converted networks against their ANNs, and their neurons against literal references."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spikewright.encoders import CurrentEncoder
from spikewright.learning.ann_descent import distort
from spikewright.learning.folding import fold
from spikewright.learning.jax_ann import ann_scores
from spikewright.models import ANN, Convolution, Dense, LoihiNeuron, Pooling, build_ann
from spikewright.models.ann import MaxPool, Weighted
from spikewright.models.integrators import maximum

TABLES_3_AND_4 = {
    "mlp": ([401920, 131328, 6168], 535818),
    "lenet": ([156, 2416, 30840, 10164, 2040], 44426),  # the paper's 30,849 contradicts its total
    "alexnet": ([156, 1812, 2616, 5208, 5208, 26040, 10164, 2040], 52054),
    "vgg9": ([60, 880, 4640, 9248, 13872, 20784, 5880, 10164, 2040], 66378),
}


@pytest.mark.parametrize("constrained", [True, False])
@pytest.mark.parametrize("name", TABLES_3_AND_4)
def test_parameter_counts_are_the_papers(name, constrained):
    alphabet, digits = (
        build_ann(name, (28, 28), n, constrained).parameter_counts() for n in (24, 10)
    )
    assert (list(alphabet.values()), sum(digits.values())) == TABLES_3_AND_4[name]


def chain(shape, kinds, rng):
    ann = ANN(shape, [])
    for number, kind in enumerate([*kinds, "dense"]):
        link = {"pool": Pooling(2), "norm": Pooling(1), "dense": Dense()}.get(
            kind, Convolution(3, padding=1)
        )
        target = (
            (3,)
            if kind == "dense"
            else link.output_shape(shape, *[2] * isinstance(link, Convolution))
        )
        weights = rng.normal(size=link.weight_shape(shape, target)).astype("f")
        bias = None if kind == "pool" else rng.normal(size=target[-1]).astype("f")
        ann.layers.append(
            Weighted(
                str(number), target, link, weights, bias, "relu" if kind == "conv" else "linear"
            )
        )
        shape = target
    return ann


@settings(max_examples=12)
@given(
    st.lists(st.sampled_from(["conv", "pool", "norm", "linear"]), max_size=4).filter(
        lambda k: k.count("pool") < 3
    )
)
def test_folding_changes_no_score(kinds):
    rng = np.random.default_rng(0)
    ann, X = chain((7, 6, 2), ["conv", *kinds, "conv"], rng), rng.normal(size=(3, 7, 6, 2))
    x, stages = X.reshape(3, -1), fold(ann)
    for stage in stages:
        x = x @ stage.map.matrix() + stage.bias
        x = x if stage is stages[-1] else x.clip(min=0)
    assert len(stages) == kinds.count("conv") + 3
    np.testing.assert_allclose(x, ann_scores(ann, X), rtol=1e-3, atol=1e-2)


def test_pooling_folds_into_a_shared_kernel_even_at_a_ragged_edge():
    stages = fold(chain((7, 7, 1), ["conv", "pool", "conv"], np.random.default_rng(0)))
    assert stages[1].map.connectivity == Convolution(6, 2, 2)
    assert np.isinf(stages[0].bias).reshape(7, 7, 2)[..., 0].sum() == 13


def test_what_cannot_spike_is_refused_by_name():
    with pytest.raises(ValueError, match=r"'conv1'.*tanh"):
        fold(build_ann("lenet", (28, 28), 10, constrained=False))
    ann = chain((4, 4, 1), ["linear"], np.random.default_rng(0))
    ann.layers.insert(1, MaxPool("early", (4, 4, 2), Convolution(1)))
    with pytest.raises(ValueError, match=r"'early'.*follow a ReLU"):
        fold(ann)


def test_rates_of_a_half_and_three_tenths_pool_to_a_half(drive):
    raster = np.diff(np.floor(np.arange(101)[:, None] * [0.5, 0.3] + [0.1, 0.8]), axis=0)[None]
    assert drive(maximum(2), raster, [[1], [2]])[0].sum() == 50


def test_a_maximum_neuron_has_the_highest_count_at_every_step(drive):
    raster = np.random.default_rng(0).random((20, 60, 16)) < 0.3
    spikes, _ = drive(maximum(16), raster, 2.0 ** np.arange(16)[:, None], dtype="float32")
    assert np.array_equal(spikes[:, 1:, 0].cumsum(axis=1), raster.cumsum(axis=1).max(axis=2))


def loihi_reference(inputs, model):
    def decayed(value, kept):
        return (abs(value) * kept >> 12) * (1 if value > 0 else -1)

    u = v = 0
    for each in inputs:
        u = decayed(u, 4095 - model.current_decay) + (each << 6)
        u = (u + 2**23) % 2**24 - 2**23
        v = max(
            1 - 2**23,
            min(2**23 - 1, decayed(v, 4096 - model.voltage_decay) + u + (model.bias << 6)),
        )
        fired = v > model.threshold << 6
        yield u, v, fired
        if fired:
            v = v - (model.threshold << 6) if model.soft_reset else 0


@pytest.mark.parametrize(
    ("model", "dtype", "scale"),
    [
        (LoihiNeuron(bias=-37), "float32", 1),
        (LoihiNeuron(bias=5), "float32", 128),
        (LoihiNeuron(900, 11, 409, 77), "float64", 1),
        (LoihiNeuron(3000, -2047, 0, 1234, soft_reset=False), "float64", 128),
    ],
)
def test_the_loihi_neuron_equals_integer_arithmetic_bit_for_bit(
    drive, backend, model, dtype, scale
):
    rng = np.random.default_rng(0)
    raster, weights = rng.random((1, 150, 12)) < 0.4, scale * rng.integers(-100, 128, (12, 6))
    spikes, traces = drive(model, raster, weights, backend, ("u", "v"), dtype)
    for neuron, inputs in enumerate((raster[0] @ weights).T.tolist()):
        u, v, fired = np.array(list(loihi_reference([0, *inputs], model))).T
        assert np.array_equal(traces["v"][0, :, neuron], v)
        assert np.array_equal(traces["u"][0, :, neuron], u)
        assert np.array_equal(spikes[0, :, neuron], fired)
    assert 0 < spikes.mean() < 1


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.int16])
def test_digits_add_up_to_the_values(dtype):
    X = (np.random.default_rng(0).random((5, 3, 4, 2)) * [255, 9]).astype(dtype)
    encoder = CurrentEncoder().fit(X)
    codes = np.asarray(encoder.transform(X)).reshape(*X.shape, -1) @ 2.0 ** np.arange(encoder.bits_)
    slack = 0 if dtype is np.uint8 else encoder.unit_ / 2
    assert np.all(np.abs(encoder.low_ + encoder.unit_ * codes - X) <= slack)


def test_distortion_turns_and_shifts():
    image = np.random.default_rng(0).random((1, 5, 5, 2), np.float32)
    one, still = np.ones(1), np.zeros((1, 2))
    np.testing.assert_allclose(
        distort(image, np.pi / 2 * one, still, one), np.rot90(image, -1, (1, 2)), atol=1e-5
    )
    moved = distort(image, 0 * one, np.array([[0.2, 0]]), one)
    np.testing.assert_allclose(moved, image[:, [0, 0, 1, 2, 3]], atol=1e-5)
