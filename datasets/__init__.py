"""Synthetic sources and file readers."""

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.event_files import iter_events, read_events, read_sensor_size
from spikewright.datasets.idx import read_idx
from spikewright.datasets.image_files import read_image
from spikewright.datasets.loading import PRESETS, TASKS, load
from spikewright.datasets.noise import add_noise
from spikewright.datasets.npz import save_spikes
from spikewright.datasets.signers import signer_groups
from spikewright.datasets.sources import bayes_ceiling, bernoulli, markov, poisson
from spikewright.datasets.spike_patterns import patterns

__all__ = [
    "PRESETS",
    "TASKS",
    "Dataset",
    "add_noise",
    "bayes_ceiling",
    "bernoulli",
    "iter_events",
    "load",
    "markov",
    "patterns",
    "poisson",
    "read_events",
    "read_idx",
    "read_image",
    "read_sensor_size",
    "save_spikes",
    "signer_groups",
]
