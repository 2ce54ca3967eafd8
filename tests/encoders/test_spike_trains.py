import brian2
import numpy as np
import pytest
from brian2 import ms, mV
from brian2.devices.device import RuntimeDevice
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.model_selection import train_test_split

from spikewright.encoders import SpikeTrains
from spikewright.simulations.assembly import private_device


@given(arrays(bool, array_shapes(min_dims=2, max_dims=4, max_side=7)))
def test_packing_loses_nothing(raster):
    trains = SpikeTrains(raster)
    np.testing.assert_array_equal(np.asarray(trains), raster)
    np.testing.assert_array_equal(np.asarray(trains[::-1]), raster[::-1])
    np.testing.assert_array_equal(trains.counts(), raster.sum(axis=1))
    assert trains.rate() == pytest.approx(raster.mean())
    assert SpikeTrains.concatenate(list(trains)) == trains
    assert trains.packed.shape[1] == -(-raster[0].size // 8)


def test_counts_beyond_a_byte():
    assert SpikeTrains(np.ones((1, 70000, 1))).counts().tolist() == [[70000]]


def test_scikit_learn_can_split_them():
    trains = SpikeTrains(np.eye(10)[:, :, None])
    part, _, rows, _ = train_test_split(trains, np.arange(10), random_state=0)
    assert part == trains[rows]


@pytest.mark.parametrize("dt", [1 * ms, 0.1 * ms, 0.3 * ms])
def test_every_step_survives_a_generator_and_a_monitor(dt):
    trains = SpikeTrains(np.random.default_rng(0).random((3, 700, 4)) < 0.7, dt)
    with private_device(RuntimeDevice(), "float64"):
        generator = trains.to_generator(period=703)
        monitor = brian2.SpikeMonitor(generator)
        brian2.Network(generator, monitor).run(3 * 703 * dt)
        assert SpikeTrains.from_monitor(monitor, 700, 703) == trains
        assert SpikeTrains.from_monitor(monitor).shape == (1, 3 * 703, 4)


@pytest.mark.parametrize(
    ("spikes", "dt", "message"),
    [
        ([[0, 2]], ms, "must be 0 or 1; found 2"),
        ([[0, np.nan]], ms, "found nan"),
        ([0, 1], ms, "axes"),
        ([[0, 1]], 1, "dt must be a positive time"),
        ([[0, 1]], 1 * mV, "dt must be a positive time"),
    ],
)
def test_bad_spikes(spikes, dt, message):
    with pytest.raises(ValueError, match=message):
        SpikeTrains(spikes, dt)
