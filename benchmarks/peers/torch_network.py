"""Prediction in snnTorch and SpikingJelly: a layer at a time, and one product for all its steps.

Weights that are mostly 0 are stored as sparse rows. The quickest size of batch counts.
"""

import warnings

import torch
from harness import timed

from peers.torch_neurons import LIBRARIES

warnings.filterwarnings("ignore", "Sparse")

_BATCHES = (16, 64, 256)
_SPARSE_BELOW = 0.05


def synapses(layer):
    """Return a function from spikes to input. Both have the shape (neurons, steps x samples)."""
    if layer["weights"] is None:
        return lambda spikes: layer["gain"] * spikes
    weights = (layer["gain"] * torch.tensor(layer["weights"])).T.contiguous()
    if release := layer["release"]:
        targets, sources = weights.nonzero().T
        places = torch.stack([targets, torch.arange(len(targets))])
        summing = torch.sparse_coo_tensor(places, weights[targets, sources] / release)
        summing = summing.to_sparse_csr()

        def deliver(spikes):
            draws = torch.rand(len(sources), spikes.shape[1])
            return summing @ draws.mul_(draws < release).mul_(spikes.index_select(0, sources))

        return deliver
    if weights.count_nonzero() < _SPARSE_BELOW * weights.numel() and weights.numel() > 2**14:
        weights = weights.to_sparse_csr()
    return lambda spikes: weights @ spikes


def neurons(library, layer):
    """Return a function from input to spikes. Both have the shape (neurons, steps, samples)."""
    module, run = LIBRARIES[library](layer)
    module.eval()
    if not layer["leak"]:  # without memory, all steps go at once
        return module.fire
    return lambda drives: run(drives.transpose(0, 1).contiguous()).transpose(0, 1)


@torch.inference_mode()
def predict(library, layers, spikes, steps):
    stages = [(synapses(layer), neurons(library, layer)) for layer in layers]
    padded = torch.nn.functional.pad(torch.tensor(spikes), (0, 0, 0, steps - spikes.shape[1]))

    def run(batches):
        total = 0
        for fired in batches:
            for deliver, fire in stages:
                fired = fired[:, :-1]  # each layer starts a step later
                fired = fire(deliver(fired.flatten(1)).view(-1, *fired.shape[1:]))
            total += fired.sum()
        return total

    def timing(size):
        batches = [each.permute(2, 1, 0).float().contiguous() for each in padded.split(size)]
        return timed(lambda: run(batches), len(spikes), repeat=2, work=float)

    sizes = {min(size, len(spikes)) for size in _BATCHES}
    return min(map(timing, sizes), key=lambda each: each.seconds)
