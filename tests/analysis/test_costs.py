import numpy as np

from spikewright.analysis.costs import synaptic_operations
from spikewright.models import LIF, STIMULUS, Convolution, Layer, Network, Projection


def test_a_spike_at_an_images_corner_reaches_fewer_synapses():
    link = Projection(STIMULUS, "maps", Convolution(3, padding=1), np.ones((3, 3, 1, 2)))
    network = Network((4, 4, 1), [Layer("maps", (4, 4, 2), LIF().define())], [link])
    counts = np.zeros((4, 4))
    counts[0, 0], counts[1, 1] = 1, 10
    assert synaptic_operations(network, {STIMULUS: counts}) == 1 * 4 * 2 + 10 * 9 * 2
