"""Which neurons of a projection's source reach a run of its targets, without listing synapses."""

from math import prod

import numpy as np

from spikewright.models import Network, Projection


class Wiring:
    """A projection as links between blocks of consecutive neurons, each link all to all.

    A block is a whole layer under dense weights, one place's channels under a convolution, and a
    single neuron otherwise.
    """

    def __init__(self, network: Network, projection: Projection) -> None:
        self.source, self.target = projection.source, projection.target
        self.dense = projection.connectivity.kind == "dense"
        shapes = network.shape(self.source), network.shape(self.target)
        blocks = shapes
        if self.dense:
            blocks = (1,), (1,)
        elif projection.connectivity.kind == "convolution":
            blocks = (*shapes[0][:2], 1), (*shapes[1][:2], 1)
        pre, post, _ = projection.connectivity.pairs(*blocks)
        links = np.bincount(post.astype(int), minlength=prod(blocks[1]))
        self._pre = pre[np.argsort(post, kind="stable")].astype(int)
        self._first = np.concatenate([[0], links.cumsum()])
        self._source_block = prod(shapes[0]) // prod(blocks[0])
        self._target_block = prod(shapes[1]) // prod(blocks[1])
        self.fan_in = np.repeat(links * self._source_block, self._target_block)
        """The synapses onto each target neuron."""

    def sources(self, start: int, stop: int) -> np.ndarray:
        """Return the distinct neurons that have a synapse onto any target from start to stop."""
        first, last = start // self._target_block, (stop - 1) // self._target_block
        blocks = np.unique(self._pre[self._first[first] : self._first[last + 1]])
        return (blocks[:, None] * self._source_block + np.arange(self._source_block)).ravel()
