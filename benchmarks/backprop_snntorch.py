"""The peer's side of backprop.py. Prints milliseconds a sample. Needs only torch and snntorch."""

import sys
import timeit

import snntorch
import torch
from snntorch import surrogate

size, steps, batch = map(int, sys.argv[1:])
torch.set_num_threads(1)
linears = torch.nn.ModuleList(torch.nn.Linear(size, size) for _ in range(2))
neurons = torch.nn.ModuleList(
    snntorch.Synaptic(
        alpha=0.37,
        beta=0.78,
        learn_beta=True,
        spike_grad=surrogate.fast_sigmoid(3),
        reset_mechanism="zero",
    )
    for _ in range(2)
)
optimiser = torch.optim.Adam([*linears.parameters(), *neurons.parameters()], fused=True)
inputs, labels = (torch.rand(steps, batch, size) < 0.2).float(), torch.randint(2, (batch,))


def update():
    spikes = inputs
    for linear, neuron in zip(linears, neurons, strict=True):
        current, voltage = neuron.reset_mem()
        fired = []
        for drive in linear(spikes).unbind():  # one matrix product for all steps
            spike, current, voltage = neuron(drive, current, voltage)
            fired.append(spike)
        spikes = torch.stack(fired)
    rates = spikes.mean(0).reshape(batch, 2, -1).mean(2)
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(50 * rates, labels).backward()
    optimiser.step()


print(min(timeit.repeat(update, number=10, repeat=5)) / 10 / batch * 1e3)
