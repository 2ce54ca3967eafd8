"""An update of the encoding paper's network in snnTorch and SpikingJelly, from our weights.

Gradients are summed over parts of the batch that fit the cache, which is over twice as quick as
taking it whole. The quickest size of part counts. The maps are channels-last.
"""

from functools import partial

import torch
from harness import THREADS, sized, timed

torch.set_num_threads(THREADS)
torch.set_flush_denormal(True)


def snntorch_layer():
    import snntorch

    neuron = snntorch.Leaky(
        beta=0.5,
        spike_grad=snntorch.surrogate.fast_sigmoid(1.5),
        reset_mechanism="none",  # its own comes a step late, and escapes the leak
    )

    def run(drives):
        voltage, fired = torch.zeros_like(drives[0]), []
        for drive in drives.unbind():
            spike, voltage = neuron(drive, voltage)
            voltage = voltage - spike.detach()
            fired.append(spike)
        return torch.stack(fired)

    return run


def spikingjelly_layer():
    from spikingjelly.activation_based import neuron, surrogate

    node = neuron.LIFNode(
        tau=2.0,
        decay_input=False,
        v_reset=None,
        surrogate_function=surrogate.ATan(),
        detach_reset=True,
        step_mode="m",
    )

    def run(drives):
        node.reset()
        return node(drives)

    return run


def train(library, weights, spikes, labels):
    inputs, labels = torch.tensor(spikes).float().transpose(0, 1), torch.tensor(labels).long()
    steps, batch, layout = len(inputs), len(labels), torch.channels_last
    kernels, hidden, output = map(torch.tensor, weights)
    kernels = kernels.permute(3, 2, 0, 1).contiguous(memory_format=layout)
    hidden, output = hidden.T.contiguous(), output.T.contiguous()
    free = [each.requires_grad_() for each in (kernels, hidden, output)]
    make_layer = {"snnTorch": snntorch_layer, "SpikingJelly": spikingjelly_layer}[library]
    first, second, third = (make_layer() for _ in range(3))
    optimiser = torch.optim.AdamW(free, 0.0015, weight_decay=5e-5, fused=True)
    functions = torch.nn.functional

    def parts(size, samples=batch):
        images = (each.flatten(0, 1) for each in inputs[:, :samples].split(size, dim=1))
        images = [each.contiguous(memory_format=layout) for each in images]
        return list(zip(images, labels[:samples].split(size), strict=True))

    def accumulate(parts):
        total = 0
        for images, wanted in parts:
            maps = functions.conv2d(images, kernels, padding=1)  # one convolution for all steps
            fired = first(maps.permute(0, 2, 3, 1).reshape(steps, len(wanted), -1))
            fired = third(functions.linear(second(functions.linear(fired, hidden)), output))
            loss = functions.cross_entropy(8 * fired.mean(0), wanted, reduction="sum")
            (loss / batch).backward()
            total += fired.detach().sum()
        return total

    def update(parts):
        optimiser.zero_grad()
        total = accumulate(parts)
        optimiser.step()
        return total

    def trial(size):
        return timed(partial(accumulate, parts(size, 32)), repeat=1).seconds

    accumulate(parts(4, 4))
    size = min(sized((4, 8, 16, 32), (8,)), key=trial)
    return timed(partial(update, parts(size)), batch, repeat=2, work=float)
