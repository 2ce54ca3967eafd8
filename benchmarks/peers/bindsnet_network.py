"""Training and prediction in BindsNET, with its own neurons, connections and `PostPre` rule."""

import math
import sys
from importlib.util import find_spec, module_from_spec

import torch
from harness import THREADS, timed

# BindsNET's __init__ imports video games and data sets, which need gigabytes and are not used here.
sys.modules["bindsnet"] = module_from_spec(find_spec("bindsnet"))

from bindsnet.network import Network, monitors, nodes, topology  # noqa: E402, I001
from bindsnet.learning import PostPre  # noqa: E402

torch.set_num_threads(THREADS)
torch.set_flush_denormal(True)

_BATCHES = (64, 256)


class OneToOne(topology.Connection):
    def compute(self, s):
        return s * self.w[0, 0]


def build(layers, channels, steps, recorded):
    network, source = Network(), nodes.Input(channels)
    network.add_layer(source, "-1")
    stdp = layers[-1]["stdp"]
    traces = {"traces": True, "traces_additive": True, "tc_trace": stdp["tau"]} if stdp else {}
    for number, layer in enumerate(layers):
        weights, gain = layer["weights"], layer["gain"]
        target = nodes.CurrentLIFNodes(
            channels if weights is None else weights.shape[1],
            thresh=1 / gain,
            rest=0.0,
            reset=0.0,
            refrac=0,
            tc_decay=-1 / math.log(layer["leak"]),
            tc_i_decay=-1 / math.log(layer["fading"]),
            **traces,
        )
        if weights is None:
            connection = OneToOne(source, target, w=torch.ones(1, 1))
        else:
            rule = {}
            if own := layer["stdp"]:
                rates = own["a_minus"], own["a_plus"]
                rule = {"update_rule": PostPre, "nu": rates, "wmin": 0.0, "wmax": 1.0}
            source.batch_size = 1
            connection = topology.Connection(source, target, w=torch.tensor(weights), **rule)
        network.add_layer(target, str(number))
        network.add_connection(connection, str(number - 1), str(number))
        if number >= len(layers) - recorded:
            network.add_monitor(monitors.Monitor(target, ["s"], time=steps), str(number))
        source = target
    return network


def present(network, batch, steps, **options):
    network.reset_state_variables()
    network.run({"-1": batch}, steps, **options)
    return sum(monitor.get("s").sum() for monitor in network.monitors.values())


def padded(spikes, steps):
    return torch.nn.functional.pad(torch.tensor(spikes), (0, 0, 0, steps - spikes.shape[1]))


@torch.no_grad()
def train(layers, spikes, steps):
    """BindsNET normalises the sum of a neuron's weights, so their length is restored here."""
    plastic = {(str(n - 1), str(n)): layer for n, layer in enumerate(layers) if layer["stdp"]}
    absent = {key: torch.tensor(layer["weights"] == 0) for key, layer in plastic.items()}
    masks = {key: mask for key, mask in absent.items() if mask.any()}
    samples = padded(spikes, steps)

    def run(network):
        total = 0
        for sample in samples:
            total += present(network, sample[:, None], steps, masks=masks)
            for key, layer in plastic.items():
                weights = network.connections[key].w
                weights.mul_(layer["stdp"]["length"] / weights.square().sum(0).sqrt()).clamp_(0, 1)
        return total

    def fresh():
        return build(layers, spikes.shape[2], steps, len(layers))

    return timed(run, len(spikes) * (steps + 1), repeat=1, work=float, setup=fresh)


@torch.no_grad()
def predict(layers, spikes, steps):
    def timing(size):
        network = build(layers, spikes.shape[2], steps, 1).train(False)
        batches = [each.transpose(0, 1).contiguous() for each in padded(spikes, steps).split(size)]
        return timed(
            lambda: sum(present(network, each, steps) for each in batches), len(spikes), 2, float
        )

    sizes = {min(size, len(spikes)) for size in _BATCHES}
    return min(map(timing, sizes), key=lambda each: each.seconds)
