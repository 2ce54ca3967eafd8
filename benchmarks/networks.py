"""The classifier's default network as a workload: for us, for stock Brian2 and for the peers."""

import copy
import math
from dataclasses import dataclass, field, replace

import numpy as np
from harness import sized
from machine import share

from spikewright.datasets import load, markov
from spikewright.learning import STDP
from spikewright.models import LIF, Feedforward, OneToOne, Sparse
from spikewright.simulations import Simulator, SpikingClassifier
from spikewright.simulations.training import Training

ACTIVITY = {"sparse": 0.02, "busy": 0.4}
"""Spikes a neuron and step. `markov` itself is calibrated to 0.15."""

_NEURON_BYTES, _NEURON_OPERATIONS = 16, 2  # a voltage and a current, each read, scaled and written
_NOISE_MULTIPLIES = 4  # two in the hash and two in the amplitude


@dataclass(frozen=True)
class Case:
    """Three layers of `size` neurons on `markov`, 200 samples into their training."""

    name: str
    size: int
    neuron: object = field(default_factory=LIF)
    rule: object = field(default_factory=STDP)
    activity: str | None = None
    full: bool = False
    """Whether every weight is in use. By default, those outside a neuron's field are 0."""

    def __str__(self):
        parts = [self.name, f"{self.size:,} neurons", self.activity, self.full and "full weights"]
        return ", ".join(filter(None, parts))

    def data(self, samples):
        if not self.activity:
            data = load("markov", samples=samples)
            return data.X, data.y
        rate = ACTIVITY[self.activity]
        sources = [(fall * rate / (1 - rate), fall) for fall in (0.6, 0.3)]
        return markov(sources, samples, random_state=42)


class Workload:
    """A case's fitted `model`, its `network`, and the `rules` that go on training it."""

    def __init__(self, case):
        self.case, (self.X, self.y) = case, case.data(1200)
        # Calibrating and training the widest network on as many samples would take a minute.
        seen = sized(200 if case.size <= 1024 else 8, 8)
        self.model = SpikingClassifier(
            case.neuron,
            case.rule,
            case.size,
            epochs=0,
            architecture=Feedforward(case.size if case.full else None),
            target_rate=ACTIVITY.get(case.activity, "auto"),
            random_state=0,
        )
        self.spikes = self.model.fit(self.X[:seen], self.y[:seen]).encode(self.X)
        self.network, self.rules = self.model.network_, {}
        if case.rule:
            known = slice(None if case.size <= 1024 else seen)
            runner, rng = self.model._runner(), np.random.default_rng(0)
            training = Training(runner, self.spikes[known], self.y[known], 1, rng, id)
            training.calibrate()
            case.rule.prepare(training)
            training.present(case.rule, np.arange(seen), (0, 0))
            self.rules = training.plasticity(case.rule)
        self.layers = [layer.name for layer in self.network.layers]
        batch = Simulator(self.network).batch(self.spikes[:1], np.arange(1))
        self.steps, self.period = batch.steps, batch.period

    def without_zeros(self):
        """Return the network with only those synapses listed whose weight is not 0."""
        network = copy.deepcopy(self.network)
        for each in network.projections:
            if each.weights.ndim == 2:
                pairs = np.nonzero(each.weights)
                each.connectivity, each.weights = Sparse(*pairs), each.weights[pairs]
        return network

    def limit(self, seconds, fired, rules=None, batched=False):
        """Return the share of the machine's limit, given a sample's `seconds` and all spikes.

        Only weights that are not 0 count. A batch can share each read of a weight, so its limit is
        the vector rate alone.
        """
        counts = {name: np.asarray(each).sum(axis=1).mean(axis=0) for name, each in fired.items()}
        neurons = sum(layer.size for layer in self.network.layers)
        operations = self.steps * neurons * _NEURON_OPERATIONS
        moved, held = self.steps * neurons * _NEURON_BYTES, neurons * _NEURON_BYTES // 2
        for number, each in enumerate(self.network.projections):
            if each.weights.ndim == 1:
                continue
            used = each.weights != 0
            arrivals = counts[each.source] @ used.sum(axis=1)
            updates = passes = 0
            if rule := (rules or {}).get(number):
                updates = bool(rule.on_post) * counts[each.target] @ used.sum(axis=0)
                passes = used.sum() * any(side == "synapse" for side, _ in rule.sample_end)
            operations += arrivals * (1 + _NOISE_MULTIPLIES * bool(each.synapse)) + updates + passes
            moved += arrivals * (8 if rule and rule.on_pre else 4) + 8 * (updates + passes)
            held += 4 * int(used.sum())
        return share(seconds, operations, 0 if batched else moved, held, writing=bool(rules))


def plain_layers(network, rules=()):
    """Describe the layers in plain data, as peers/__init__.py says. `rules` may hold STDP."""
    layers = []
    for number, each in enumerate(network.projections):
        neuron = network.layer(each.target).neuron
        leak, fading = (math.exp(-network.dt / tau) if tau else 0.0 for tau in neuron.psp)
        layer = {
            "weights": None if isinstance(each.connectivity, OneToOne) else each.weights,
            "gain": float(each.gain * neuron.unit_weight * (1 - leak)),
            "leak": leak,
            "fading": fading,
            "release": each.synapse.release if each.synapse else None,
            "stdp": None,
        }
        if number in rules:
            own = rules[number].parameters
            layer["stdp"] = {name: float(own[name]) for name in ("a_plus", "a_minus", "length")}
            layer["stdp"]["tau"] = float(own["tau"] / network.dt)
        layers.append(layer)
    return layers


def relative(timing, ours):
    """Give a peer's count of spikes as a multiple of ours on the same samples."""
    return replace(timing, work=timing.work / ours) if hasattr(timing, "work") else timing
