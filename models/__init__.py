"""Neurons and synapses as equations, the description of a network, and architectures."""

from spikewright.models.ann import ANN
from spikewright.models.ann_architectures import build_ann
from spikewright.models.architectures import (
    Architecture,
    Competitive,
    Convolutional,
    Feedforward,
    Reservoir,
)
from spikewright.models.columns import Columns
from spikewright.models.connectivity import Convolution, Dense, OneToOne, Pooling, Sparse
from spikewright.models.conv_dense import ConvDense
from spikewright.models.discrete_lif import DiscreteLIF
from spikewright.models.hybrid import Hybrid
from spikewright.models.lif import LIF
from spikewright.models.loihi import LoihiNeuron
from spikewright.models.metaneuron import MetaNeuron
from spikewright.models.network import STIMULUS, Layer, Network, Projection
from spikewright.models.neuron import Neuron, NeuronModel
from spikewright.models.perceptron import LevyBaxter, Perceptron
from spikewright.models.synapses import QuantalSynapse

__all__ = [
    "ANN",
    "LIF",
    "STIMULUS",
    "Architecture",
    "Columns",
    "Competitive",
    "ConvDense",
    "Convolution",
    "Convolutional",
    "Dense",
    "DiscreteLIF",
    "Feedforward",
    "Hybrid",
    "Layer",
    "LevyBaxter",
    "LoihiNeuron",
    "MetaNeuron",
    "Network",
    "Neuron",
    "NeuronModel",
    "OneToOne",
    "Perceptron",
    "Pooling",
    "Projection",
    "QuantalSynapse",
    "Reservoir",
    "Sparse",
    "build_ann",
]
