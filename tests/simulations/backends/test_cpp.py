"""The corners of the compiled loops that the conformance suite's small layers do not reach."""

import copy

import numpy as np
from brian2 import ms

from spikewright.encoders import SpikeTrains
from spikewright.learning import STDP, Context
from spikewright.models import LIF, STIMULUS, Dense, Layer, Network, OneToOne, Projection
from spikewright.simulations import Simulator


def test_more_than_64_blocks_of_targets_spike_at_once():
    lif = LIF().define()
    weights = np.random.default_rng(0).random((3, 1100))
    relay = Projection(STIMULUS, "a", OneToOne(), np.ones(3), 1.1)
    network = Network(
        (3,),
        [Layer("a", (3,), lif), Layer("b", (1100,), lif)],
        [relay, Projection("a", "b", Dense(), weights)],
    )
    rule = STDP(0.01).define(Context(network.projections[1], 5, 1 * ms, lif, 3, 0.2, 0.2, 1))
    results = [copy.deepcopy(network) for _ in range(2)]
    for each, backend in zip(results, ("cpp", "numpy"), strict=True):
        Simulator(each, backend, "float64").learn(
            {1: rule}, SpikeTrains(np.ones((1, 5, 3))), np.array([-3]), np.array([0])
        )
    np.testing.assert_allclose(*(each.projections[1].weights for each in results), rtol=1e-10)
