"""Training and prediction in ANNarchy, with only those synapses whose weight is not 0.

All samples run in one call, and the neurons reset themselves between them. A neuron cannot sum over
its weights, so STDP's normalisation is left out, which spares ANNarchy some work.
"""

import functools
from concurrent.futures import ProcessPoolExecutor

import ANNarchy as ann
import numpy as np
from harness import KEPT, THREADS, all_cores, timed
from scipy.sparse import csc_matrix

NEURON = [
    "current = fading*current*kept + gain*g_exc",
    "v = leak*v*kept + current",
]
TRACES = ["x = decay*x*kept + a_plus*fired", "y = decay*y*kept", "fired = 0"]


def neuron(layer, steps, stdp):
    parameters = {name: layer[name] for name in ("gain", "leak", "fading")} | {"steps": steps}
    clock = [
        ann.Variable("phase = ite(phase >= steps, 0, phase + 1)", init=steps, locality="global"),
        ann.Variable("kept = ite(phase > 0, 1, 0)", locality="global"),
    ]
    if stdp:
        parameters |= {"decay": np.exp(-1 / stdp["tau"])}
        parameters |= {name: stdp[name] for name in ("a_plus", "a_minus")}
    return ann.Neuron(
        parameters={name: float(value) for name, value in parameters.items()},
        equations=[*clock, *NEURON, *(TRACES if stdp else [])],
        spike="(v >= 1) and (phase < steps)",
        reset="v = 0\nfired = 1\ny += a_minus" if stdp else "v = 0",
    )


def synapse(layer):
    settings = {"pre_spike": "g_target += w"}
    if release := layer["release"]:
        settings = {  # ANNarchy cannot draw on a spike, only in every step
            "equations": ["draw = Uniform(0, 1)"],
            "pre_spike": f"g_target += w * ite(draw < {release}, draw * {1 / release}, 0)",
        }
    if layer["stdp"]:
        settings["pre_spike"] += "\nw = clip(w - post.y, 0, 1)"
        settings["post_spike"] = "w = clip(w + pre.x, 0, 1)"
    return ann.Synapse(**settings)


def build(layers, channels, steps):
    network = ann.Network(dt=1.0, seed=0)
    # Its code for random numbers in synapses does not compile in float32.
    dtype = ann.float64 if layers[-1]["release"] else ann.float32
    network.config(dtype=dtype, num_threads=THREADS, suppress_warnings=True)
    groups = [network.create(ann.SpikeSourceArray([[0.0] for _ in range(channels)]))]
    for layer in layers:
        weights = layer["weights"]
        size = channels if weights is None else weights.shape[1]
        groups.append(network.create(size, neuron(layer, steps, layers[-1]["stdp"])))
        projection = network.connect(groups[-2], groups[-1], "exc", synapse(layer))
        if weights is None:
            projection.one_to_one(1.0)
        else:
            projection.from_sparse(csc_matrix(weights, dtype=float))
    last = layers[-1]
    name = (
        f"{channels}-{last['release']}-{bool(last['stdp'])}-{THREADS}"  # what its code depends on
    )
    (folder := KEPT / "peers" / "annarchy").mkdir(parents=True, exist_ok=True)
    with all_cores():
        network.compile(str(folder / name), silent=True)
    return network, groups


def spike_times(spikes, period):
    padded = np.pad(spikes, ((0, 0), (0, period - spikes.shape[1]), (0, 0)))
    return [np.flatnonzero(row).tolist() for row in padded.reshape(-1, spikes.shape[2]).T]


def measure(recorded, repeat, layers, spikes, steps):
    """One sample is timed with its handing over and its reading. Many are timed without."""
    network, (source, *groups) = build(layers, spikes.shape[2], steps)
    monitors = [network.monitor(group, "spike") for group in groups[-recorded:]]
    times = spike_times(spikes, steps + 1)

    def load():
        source.spike_times = times
        source.reset()

    def simulate(_=None):
        network.simulate(len(spikes) * (steps + 1))

    def read(_=None):
        return sum(len(each) for monitor in monitors for each in monitor.get("spike").values())

    if len(spikes) == 1:
        return timed(lambda: (load(), simulate(), read())[-1], work=float)
    return timed(simulate, len(spikes), repeat, work=read, setup=load)


def apart(*arguments):
    """A build is tied to the network's number, so each network is the first of its process."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(measure, *arguments).result()


predict = functools.partial(apart, 1, 3)


def train(layers, spikes, steps):
    timing = apart(len(layers), 3, layers, spikes, steps)
    timing.seconds /= steps + 1
    return timing
