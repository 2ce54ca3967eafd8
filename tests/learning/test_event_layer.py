"""The event-driven convolutional layer against JAX, which computes every neuron in every step."""

import jax
import numpy as np
import pytest
from brian2 import ms

from spikewright.encoders import SpikeTrains
from spikewright.learning.event_layer import EventLayer
from spikewright.learning.jax_network import Graph, numbers_of
from spikewright.models import (
    LIF,
    STIMULUS,
    Convolution,
    Dense,
    DiscreteLIF,
    Layer,
    LevyBaxter,
    MetaNeuron,
    Network,
    Neuron,
    Projection,
)

IMAGE = (7, 9, 2)


def network_of(model, window, channels=5):
    rng, neuron = np.random.default_rng(0), model.define()
    maps = window.output_shape(IMAGE, channels)
    kernels = rng.standard_normal(window.weight_shape(IMAGE, maps), np.float32)
    weights = rng.standard_normal((np.prod(maps), 6), np.float32)
    return Network(
        IMAGE,
        [Layer("maps", maps, neuron), Layer("output", (6,), DiscreteLIF(0.8).define())],
        [
            Projection(STIMULUS, "maps", window, kernels, 0.9, 0, neuron.synapse, plastic=True),
            Projection("maps", "output", Dense(), weights, 0.4, plastic=True),
        ],
    )


@pytest.mark.parametrize(
    ("model", "window"),
    [
        (DiscreteLIF(), Convolution(3, padding=1)),
        (LIF(refractory=2 * ms, adaptation=0.2), Convolution(3, stride=2)),
        (MetaNeuron(), Convolution(2, padding=3)),
    ],
)
def test_input_and_gradients_are_those_of_the_whole_layer(model, window):
    network, rng = network_of(model, window), np.random.default_rng(1)
    density = np.array([0, 0.01, 0.03, 0.05, 0.3]).reshape(-1, 1, 1, 1, 1)
    spikes = SpikeTrains(rng.random((5, 8, *IMAGE)) < density)
    graph, numbers = Graph.derive(network, spikes.steps), numbers_of(network)
    worth = rng.standard_normal((5, graph.steps, 6), np.float32)

    def whole(kernels, weights):
        first, second = numbers["projections"]
        own = numbers | {"projections": [first | {"weights": kernels}, second]}
        fired = graph.simulate(own, spikes.packed, jax.random.key(0))
        sent = fired["maps"][:-1] @ weights * second["gain"]
        arriving = jax.numpy.pad(sent, [(1, 0), (0, 0), (0, 0)]).swapaxes(0, 1)
        return (arriving * worth).sum(), (arriving, fired[STIMULUS] > 0)

    weights = [each.weights for each in network.projections]
    gradients, (arriving, stimulus) = jax.jit(jax.grad(whole, (0, 1), has_aux=True))(*weights)
    events = EventLayer.find(network, graph)
    for _ in range(2):  # nothing may be left over from the first time
        delivered, pull = events.run(stimulus, *weights)
        found = [delivered[1], *pull({1: worth}).values()]
        for own, expected in zip(found, [arriving, *gradients], strict=True):
            assert np.abs(expected).max() > 1
            np.testing.assert_allclose(own, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize(
    "model",
    [
        LIF(bias=0.2),
        MetaNeuron("sigmoid"),
        LevyBaxter(),
        Neuron("dv/dt = -v*t/ms**2 : 1", "v > 1", "v = 0", input="v"),
        Neuron("dv/dt = -arctan(v)/ms : 1", "v > 1", "v = 0", input="v"),
    ],
)
def test_a_layer_that_cannot_be_skipped_is_left_to_jax(model):
    network = network_of(model, Convolution(3))
    assert EventLayer.find(network, Graph.derive(network, 8)) is None
