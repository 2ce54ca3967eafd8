"""The spiking networks that the paper measured on Loihi, rebuilt as structures without weights."""

import functools

import numpy as np

from spikewright.analysis.loihi_measurements import FIRING_RATES
from spikewright.analysis.loihi_partition import partition
from spikewright.analysis.loihi_workload import Workload, workload
from spikewright.models import (
    STIMULUS,
    Convolution,
    Layer,
    Network,
    Neuron,
    OneToOne,
    Pooling,
    Projection,
)
from spikewright.models.ann import Weighted
from spikewright.models.ann_architectures import build_ann
from spikewright.models.connectivity import Connectivity, Shape

CLASSES = {"alphabet": 24, "digits": 10}
BRIGHTNESS = {"alphabet": 0.63, "digits": 0.65}
"""The mean grey level of Sign Language MNIST's test images and of the ASL digits. An input neuron
fires at its pixel's level. Table 5 cannot include these spikes: they alone exceed the MLP's rate.
"""


def paper_network(architecture: str, data: str, kernels: tuple[int, ...] = ()) -> Network:
    """Return the network that the paper's toolbox makes of an ANN.

    It has a spiking input layer, and each pooling is a spiking layer behind a full convolution.
    `kernels` replaces the number of kernels in the first convolutions.
    """
    ann = build_ann(architecture, (28, 28), CLASSES[data])
    neuron = Neuron("v : 1", "v > 1", "v -= 1", input="v")
    network, counts = Network(ann.input_shape, [], []), iter(kernels)

    def add(name: str, connectivity: Connectivity, shape: Shape) -> None:
        source = network.layers[-1].name if network.layers else STIMULUS
        weights = np.broadcast_to(0.0, connectivity.weight_shape(network.shape(source), shape))
        network.layers.append(Layer(name, shape, neuron))
        network.projections.append(Projection(source, name, connectivity, weights))

    add("input", OneToOne(), ann.input_shape)
    for layer in ann.layers:
        assert isinstance(layer, Weighted)  # the constrained form has no max pooling
        connectivity, shape = layer.connectivity, layer.shape
        if isinstance(connectivity, Convolution):
            shape = (*shape[:2], next(counts, shape[2]))
        elif isinstance(connectivity, Pooling):
            connectivity = Convolution(connectivity.size, stride=connectivity.size)
            shape = (*shape[:2], network.layers[-1].shape[2])
        add(layer.name, connectivity, shape)
    return network


@functools.cache
def paper_workload(architecture: str, data: str, kernels: tuple[int, ...] = ()) -> Workload:
    """Return its work in a step, with every layer behind the input at Table 5's mean rate."""
    network = paper_network(architecture, data, kernels)
    spikes = {layer.name: layer.size * FIRING_RATES[architecture, data] for layer in network.layers}
    spikes["input"] = network.layer("input").size * BRIGHTNESS[data]
    return workload(network, partition(network), spikes)
