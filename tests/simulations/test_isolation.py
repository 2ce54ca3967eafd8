"""A fit neither disturbs its caller's Brian2 script nor waits for spikes that never come."""

import brian2
import numpy as np
import pytest
from brian2 import ms
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice

from spikewright.learning import STDP, Tempotron
from spikewright.models import LIF
from spikewright.simulations import SpikingClassifier


def small(rule, **settings):
    return SpikingClassifier(LIF(), rule, size=16, epochs=1, random_state=0, **settings)


def test_fit_predict_and_fit_again_within_a_standalone_script(bits, backend):
    X, y = bits[0][:4], [0, 1, 0, 1]
    before, device = brian2.get_device(), CPPStandaloneDevice()
    brian2.set_device(device, build_on_run=False)
    try:
        brian2.defaultclock.dt = 0.25 * ms
        model = small(STDP(), backend=backend, target_rate=None)
        first = model.fit(X, y).decision_function(X)
        np.testing.assert_array_equal(model.fit(X, y).decision_function(X), first)
        assert brian2.get_device() is device
        assert brian2.defaultclock.dt == 0.25 * ms
        assert not device.code_objects
    finally:
        brian2.set_device(before)


@pytest.mark.parametrize("rule", [STDP(), Tempotron()])
def test_zero_weights_finish_and_the_silent_layers_are_named(bits, rule):
    network = small(rule).fit(*bits).network_
    for projection in network.projections[1:]:
        projection.weights[:] = 0
    result = small(rule, architecture=network).fit(*bits).evaluate(*bits)
    assert (result.silent, result.accuracy) == (["hidden", "output"], 0.5)


def test_a_blank_image_is_classified_and_the_silent_layers_are_named():
    images, y = np.random.default_rng(0).integers(0, 256, (20, 4, 4), np.uint8), np.arange(20) % 2
    result = small(STDP()).fit(images, y).evaluate(0 * images[:1], y[:1])
    assert result.silent == ["input", "hidden", "output"]
