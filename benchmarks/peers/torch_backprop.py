"""An update of dense LIF layers in snnTorch and SpikingJelly, from our weights, with fused Adam."""

import torch
from harness import timed

from peers.torch_neurons import LIBRARIES


def train(library, layers, spikes, labels):
    inputs, labels = torch.tensor(spikes).float().transpose(0, 1).contiguous(), torch.tensor(labels)
    modules, neurons = zip(*map(LIBRARIES[library], layers), strict=True)
    weights = [torch.tensor(each["gain"] * each["weights"].T).contiguous() for each in layers]
    free = [
        *(each.requires_grad_() for each in weights),
        *torch.nn.ModuleList(modules).parameters(),
    ]
    optimiser = torch.optim.Adam(free, fused=True)

    def update():
        fired = inputs
        for matrix, layer in zip(weights, neurons, strict=True):
            fired = layer(torch.nn.functional.linear(fired, matrix))  # one product for all steps
        rates = fired.mean(0).reshape(len(labels), 2, -1).mean(2)
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(50 * rates, labels).backward()
        optimiser.step()
        return fired.detach().sum()

    return timed(update, len(labels), repeat=10, work=float)
