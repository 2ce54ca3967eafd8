"""A network that keeps the channels of a recording apart."""

from dataclasses import replace
from itertools import pairwise
from math import prod

import numpy as np

from spikewright.models.architectures import (
    Architecture,
    Brief,
    Feedforward,
    dense_shapes,
    join,
    start,
)
from spikewright.models.connectivity import Dense, Sparse
from spikewright.models.network import Network

LONG = 100
"""From this many steps on, one neuron's spike train is long enough to be read by itself."""


class Columns(Architecture):
    """Gives each input channel a small feedforward network of its own.

    Neighbouring channels of a recording, such as two sorted units, need have nothing in common,
    and a neuron that sums them loses which of them fired. Each layer's size is rounded to a
    multiple of the channels, at least one. Without a teacher, each output neuron is a population.
    With one, the output layer has the size asked for, and hears all columns.

    Examples
    --------
    >>> from spikewright.simulations import SpikingClassifier
    >>> X = np.random.default_rng(0).normal(size=(4, 200)).cumsum(axis=1)
    >>> model = SpikingClassifier(architecture=Columns()).fit(X, [0, 0, 1, 1])
    >>> [layer.size for layer in model.network_.layers]
    [56, 112, 112]
    """

    def build(self, brief: Brief) -> Network:
        channels = prod(brief.input_shape)
        sizes = [channels * max(1, round(size / channels)) for size in brief.sizes]
        counts = [a * b // channels for a, b in pairwise([channels, *sizes])]
        if brief.supervised:
            sizes[-1] = brief.sizes[-1]
            counts[-1] = [channels, *sizes][-2] * sizes[-1]
        network = start(brief, dense_shapes(replace(brief, sizes=tuple(sizes))), counts)
        for source, target in pairwise(network.layers):
            last = target.name == "output"
            if last and brief.supervised:
                weights = brief.rng.standard_normal((source.size, target.size), np.float32)
                join(network, brief, source, target, Dense(), weights, last)
                continue
            senders, receivers = source.size // channels, target.size // channels
            pre = np.repeat(np.arange(source.size), receivers)
            post = pre // senders * receivers + np.tile(np.arange(receivers), source.size)
            weights = brief.rng.uniform(0.25, 0.75, pre.size).astype(np.float32)
            join(network, brief, source, target, Sparse(pre, post), weights, last)
            network.projections[-1].gain /= senders
        if not brief.supervised:
            network.layers[-1].populations = sizes[-1]
        return network


def default_architecture(brief: Brief, rasters: bool) -> Architecture:
    """Choose `Columns` for signals and for long `rasters` of recorded units, else `Feedforward`."""
    units = rasters and len(brief.input_shape) == 1 and brief.input_shape[0] > 1
    return Columns() if brief.continuous or (units and brief.steps >= LONG) else Feedforward()
