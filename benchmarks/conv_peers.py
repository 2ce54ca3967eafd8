"""The peers' side of conv.py. Prints milliseconds a sample. Needs only torch and the peer.

Gradients are summed over parts of the batch that fit the cache, which is over twice as quick as
taking it whole. The quickest size of part counts. The maps are channels-last.
"""

import sys
import timeit

import numpy as np
import torch

torch.set_num_threads(1)
torch.set_flush_denormal(True)


def snntorch_layer():
    import snntorch

    neuron = snntorch.Leaky(
        beta=0.5,
        spike_grad=snntorch.surrogate.fast_sigmoid(1.5),
        reset_mechanism="subtract",
    )

    def run(drives):
        voltage, fired = torch.zeros_like(drives[0]), []
        for drive in drives.unbind():
            spike, voltage = neuron(drive, voltage)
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


def milliseconds(make_layer, inputs, labels, part):
    steps, batch, polarities, rows, columns = inputs.shape
    layout = torch.channels_last
    conv = torch.nn.Conv2d(polarities, 32, 3, padding=1, bias=False).to(memory_format=layout)
    hidden = torch.nn.Linear(32 * rows * columns, 128, bias=False)
    output = torch.nn.Linear(128, 10, bias=False)
    first, second, third = (make_layer() for _ in range(3))
    weights = [conv.weight, hidden.weight, output.weight]
    optimiser = torch.optim.AdamW(weights, 0.0015, weight_decay=5e-5, fused=True)
    parts = [
        each.flatten(0, 1).contiguous(memory_format=layout) for each in inputs.split(part, dim=1)
    ]

    def accumulate(images, wanted):
        maps = conv(images).permute(0, 2, 3, 1)  # one convolution for all steps
        spikes = third(output(second(hidden(first(maps.reshape(steps, part, -1))))))
        loss = torch.nn.functional.cross_entropy(8 * spikes.mean(0), wanted, reduction="sum")
        (loss / batch).backward()

    def update():
        optimiser.zero_grad()
        for images, wanted in zip(parts, labels.split(part), strict=True):
            accumulate(images, wanted)
        optimiser.step()

    accumulate(parts[0], labels[:part])
    optimiser.step()
    return timeit.timeit(update, number=1) / batch * 1e3


if __name__ == "__main__":
    peer, path = sys.argv[1:]
    make_layer = {"snnTorch": snntorch_layer, "SpikingJelly": spikingjelly_layer}[peer]
    with np.load(path) as file:
        inputs = torch.from_numpy(file["spikes"]).float().transpose(0, 1)
        labels = torch.from_numpy(file["labels"]).long()
    print(min(milliseconds(make_layer, inputs, labels, part) for part in (4, 8, 16, 32)))
