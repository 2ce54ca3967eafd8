"""Named settings for the results in the docs. All were chosen on validation data."""

from typing import Any

from brian2 import ms
from sklearn.base import clone

from spikewright.analysis import RidgeReadout
from spikewright.encoders import RateEncoder
from spikewright.learning import BAL, SDSP, STDP, Backprop, RewardSTDP, Tempotron
from spikewright.models import LIF, Competitive, Convolutional, Feedforward, Perceptron, Reservoir
from spikewright.models.checks import check_choice
from spikewright.simulations.classifier import SpikingClassifier

PRESETS: dict[str, dict[str, Any]] = {
    "mnist-backprop": {"rule": Backprop(), "size": (512, 100), "readout": "count"},
}


def preset(name: str) -> SpikingClassifier:
    """Return an unfitted classifier with the settings of that name."""
    check_choice("preset", name, PRESETS)
    defaults = {"neuron": LIF(), "architecture": Feedforward()}
    return clone(SpikingClassifier(**defaults | PRESETS[name]))
