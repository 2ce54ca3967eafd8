"""Current-based LIF neurons in snnTorch and SpikingJelly.

Each function returns the module, and a call that takes drives of shape (steps, ...) to spikes.
"""

import torch
from harness import THREADS

torch.set_num_threads(THREADS)
torch.set_flush_denormal(True)


def with_snntorch(layer):
    import snntorch

    neuron = snntorch.Synaptic(
        layer["fading"],
        layer["leak"],
        learn_beta=True,
        spike_grad=snntorch.surrogate.fast_sigmoid(3),
        reset_mechanism="none",  # its own reset to zero computes each step twice
    )

    def run(drives):
        current, voltage, fired = torch.zeros_like(drives[0]), torch.zeros_like(drives[0]), []
        for drive in drives.unbind():
            spike, current, voltage = neuron(drive, current, voltage)
            voltage = torch.addcmul(voltage, voltage, spike.detach(), value=-1)
            fired.append(spike)
        return torch.stack(fired)

    return neuron, run


def with_spikingjelly(layer):
    """This neuron cannot learn its time constant, which spares it some work."""
    from spikingjelly.activation_based import neuron, surrogate

    node = neuron.CUBALIFNode(layer["fading"], layer["leak"], 1.0, 0.0, surrogate.ATan())
    node.step_mode, node.detach_reset = "m", True

    def run(drives):
        node.reset()
        return node(drives)

    return node, run


LIBRARIES = {"snnTorch": with_snntorch, "SpikingJelly": with_spikingjelly}
