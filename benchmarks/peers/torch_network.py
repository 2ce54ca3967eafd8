"""Prediction in snnTorch and SpikingJelly: a layer at a time, and one product for all its steps.

Weights that are mostly 0 are stored as sparse rows. The quickest size of batch counts.
"""

import warnings

import torch
from harness import THREADS, timed

torch.set_num_threads(THREADS)
torch.set_flush_denormal(True)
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


def snntorch_neurons(layer):
    import snntorch

    if not layer["leak"]:  # without memory, all steps go at once
        unit = snntorch.Leaky(0.0, reset_mechanism="none")
        return unit.fire
    neuron = snntorch.Synaptic(
        layer["fading"], layer["leak"], reset_mechanism="zero", reset_delay=False
    )

    def run(drives):
        neuron.reset_mem()
        return torch.stack([neuron(each)[0] for each in by_step(drives)], 1)

    return run


def spikingjelly_neurons(layer):
    from spikingjelly.activation_based.neuron import CUBALIFNode

    node = CUBALIFNode(layer["fading"], layer["leak"], v_threshold=1.0, v_reset=0.0).eval()
    node.step_mode = "m"

    def run(drives):
        node.reset()
        return node(by_step(drives)).transpose(0, 1)

    return run


def by_step(drives):
    return drives.transpose(0, 1).contiguous()


@torch.inference_mode()
def predict(make_neurons, layers, spikes, steps):
    stages = [(synapses(layer), make_neurons(layer)) for layer in layers]
    padded = torch.nn.functional.pad(torch.tensor(spikes), (0, 0, 0, steps - spikes.shape[1]))

    def run(batches):
        total = 0
        for fired in batches:
            for deliver, neurons in stages:
                fired = fired[:, :-1]  # each layer starts a step later
                fired = neurons(deliver(fired.flatten(1)).view(-1, *fired.shape[1:]))
            total += fired.sum()
        return total

    def timing(size):
        batches = [each.permute(2, 1, 0).float().contiguous() for each in padded.split(size)]
        return timed(lambda: run(batches), len(spikes), repeat=2, work=float)

    sizes = {min(size, len(spikes)) for size in _BATCHES}
    return min(map(timing, sizes), key=lambda each: each.seconds)


def with_snntorch(*network):
    return predict(snntorch_neurons, *network)


def with_spikingjelly(*network):
    return predict(spikingjelly_neurons, *network)
