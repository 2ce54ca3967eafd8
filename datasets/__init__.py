"""Synthetic sources and file readers."""

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.idx import read_idx
from spikewright.datasets.loading import PRESETS, TASKS, load
from spikewright.datasets.noise import add_noise
from spikewright.datasets.npz import save_spikes
from spikewright.datasets.sources import bayes_ceiling, bernoulli, markov, poisson
from spikewright.datasets.spike_patterns import patterns

__all__ = [
    "PRESETS",
    "TASKS",
    "Dataset",
    "add_noise",
    "bayes_ceiling",
    "bernoulli",
    "load",
    "markov",
    "patterns",
    "poisson",
    "read_idx",
    "save_spikes",
]
