import numpy as np
import pytest

from spikewright.encoders import SpikeTrains
from spikewright.models import ConvDense, DiscreteLIF
from spikewright.simulations import SpikingClassifier


def untrained(shape, **settings):
    spikes = SpikeTrains(np.random.default_rng(0).random((4, 6, *shape)) < 0.1)
    defaults = {"neuron": DiscreteLIF(), "architecture": ConvDense(), "size": (128, 10)}
    model = SpikingClassifier(**defaults | settings, target_rate=None, random_state=0)
    return model.fit(spikes, [0, 1, 0, 1]), spikes


@pytest.mark.parametrize(
    ("reset", "before_reset"),
    [("zero", [0.6, 0.9, 1.05, 0.6, 0.3]), ("subtract", [0.6, 0.9, 1.05, 0.625, 0.3125])],
)
def test_discrete_lif_halves_its_voltage_and_adds_its_input(drive, reset, before_reset):
    raster = np.array([1, 1, 1, 1, 0]).reshape(1, -1, 1)
    fired, traces = drive(DiscreteLIF(reset=reset), raster, [[0.6]], record=["v"])
    np.testing.assert_allclose(traces["v"][0, 1:, 0], before_reset)
    assert np.flatnonzero(fired).tolist() == [3]


def test_the_papers_layers():
    network = untrained((2, 28, 28))[0].network_
    assert [each.weights.shape for each in network.projections[1:]] == [
        (3, 3, 2, 32),
        (32 * 28 * 28, 128),
        (128, 10),
    ]


@pytest.mark.parametrize(
    ("shape", "to_image"),
    [
        ((5, 7), lambda x: x[..., None]),
        ((5, 7, 3), lambda x: x),
        ((2, 5, 7), lambda x: np.moveaxis(x, 2, 4)),
    ],
)
def test_the_input_layer_repeats_the_stimulus_with_its_channels_last(shape, to_image):
    model, spikes = untrained(shape, backend="numpy", architecture=ConvDense(2), size=4)
    relayed = np.asarray(model.simulate(spikes)["input"])
    np.testing.assert_array_equal(relayed[:, 1:7], to_image(np.asarray(spikes)))


@pytest.mark.parametrize(
    ("shape", "settings", "message"),
    [
        ((9,), {}, r"ConvDense needs images; got channels \(9,\)"),
        ((5, 5), {"architecture": ConvDense(kernel=0)}, "ConvDense.kernel must be .*; got 0"),
        ((5, 5), {"neuron": DiscreteLIF(0)}, "DiscreteLIF.decay must be above 0"),
    ],
)
def test_settings_that_do_not_fit(shape, settings, message):
    with pytest.raises(ValueError, match=message):
        untrained(shape, **settings)
