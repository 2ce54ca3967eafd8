"""Batched prediction in snnTorch on a graphics card, with the layers of torch_network.py."""

import torch
from harness import timed

from peers.torch_network import neurons, synapses

_BATCHES = (256, 1024, 4096)


@torch.inference_mode()
def predict(layers, spikes, steps, device):
    """The input lies on the card before the clock starts, and only a count comes back."""
    torch.set_default_device(device)
    stages = [(synapses(layer), neurons("snnTorch", layer)) for layer in layers]
    silence = (0, 0, 0, steps - spikes.shape[1])
    by_channel = torch.nn.functional.pad(torch.tensor(spikes), silence).permute(2, 1, 0)

    def count(fired):
        for deliver, fire in stages:
            arriving = fired[:, :-1]
            fired = fire(deliver(arriving.flatten(1)).view(-1, *arriving.shape[1:]))
        return fired.sum().item()  # this waits for the card

    def timing(size):
        batches = [each.float().contiguous() for each in by_channel.split(size, dim=2)]
        return timed(lambda: sum(map(count, batches)), len(spikes), work=float)

    return min(map(timing, _BATCHES), key=lambda each: each.seconds)
