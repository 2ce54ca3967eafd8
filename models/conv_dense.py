"""The network of the paper on cluster-triggered encoding."""

import dataclasses
from itertools import pairwise
from math import prod

import numpy as np

from spikewright.models.architectures import Architecture, Brief, dense_shapes, join, start
from spikewright.models.checks import check_count, check_number
from spikewright.models.connectivity import Convolution, Dense, Sparse, image_order
from spikewright.models.network import Network


class ConvDense(Architecture):
    """A convolutional layer that keeps the image's size, then dense layers of the given `size`.

    It takes images, with or without channels, and event frames, (polarity, rows, columns). All
    gains start at 1, so without calibration a weight is what a spike adds to the voltage.

    Parameters
    ----------
    channels, kernel : int
        The number of kernels and their width.
    strength : float
        The root of the summed squares of a kernel's first weights; in dense layers it is 1.
        Sparse input needs more than 1, or the layer starts silent.
    """

    def __init__(self, channels: int = 32, kernel: int = 3, strength: float = 1.0) -> None:
        self.channels = channels
        self.kernel = kernel
        self.strength = strength

    def build(self, brief: Brief) -> Network:
        check_count(self, "channels")
        check_count(self, "kernel")
        check_number(self, "strength", 0, above=True)
        order = image_order("ConvDense", brief.input_shape)
        convolution = Convolution(int(self.kernel), padding=int(self.kernel) // 2)
        maps = convolution.output_shape(order.shape, int(self.channels))
        network = start(brief, {"maps": maps, **dense_shapes(brief)})
        network.layers[0].shape = order.shape
        if np.any(np.diff(order.ravel()) < 0):  # the relay moves polarity behind the place
            crossed = Sparse(np.arange(order.size), np.argsort(order.ravel()))
            network.projections[0] = dataclasses.replace(
                network.projections[0], connectivity=crossed
            )
        for source, target in pairwise(network.layers):
            connectivity, length = (
                (convolution, self.strength) if target.name == "maps" else (Dense(), 1.0)
            )
            shape = connectivity.weight_shape(source.shape, target.shape)
            weights = brief.rng.standard_normal(shape, np.float32)
            weights *= length / prod(shape[:-1]) ** 0.5
            join(network, brief, source, target, connectivity, weights, target.name == "output")
            network.projections[-1].gain = 1.0
        return network
