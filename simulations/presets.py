"""Named settings for the results in the docs. All were chosen on validation data."""

from typing import Any

from brian2 import ms
from sklearn.base import clone

from spikewright.analysis import RidgeReadout
from spikewright.encoders import ClusterTriggered2D, ClusterTriggered3D, RateEncoder
from spikewright.learning import (
    SDSP,
    STDP,
    ANNTraining,
    Backprop,
    Conversion,
    RewardSTDP,
    Tempotron,
)
from spikewright.models import (
    LIF,
    Competitive,
    ConvDense,
    Convolutional,
    DiscreteLIF,
    Feedforward,
    Perceptron,
    Reservoir,
)
from spikewright.models.checks import check_choice
from spikewright.simulations.classifier import SpikingClassifier
from spikewright.simulations.converted import ConvertedClassifier

_CTE_NETWORK = {"neuron": DiscreteLIF(), "readout": "count", "target_rate": None, "epochs": 30}
_CTE_RULE: dict[str, Any] = {
    "learn_neurons": False,
    "validation": 0.05,
    "patience": 30,  # the rate is annealed, so the last epochs are the best
    "weight_decay": 5e-5,
    "penalty": 0,
    "width": 2,
}

PRESETS: dict[str, dict[str, Any]] = {
    "mnist-backprop": {"rule": Backprop(), "size": (512, 100), "readout": "count"},
    "mnist-tempotron": {
        "rule": Tempotron(0.06),
        "size": (2000, 10),
        "epochs": 4,
        "readout": "peak",
    },
    "mnist-reward": {"rule": RewardSTDP(), "size": (1500, 50), "epochs": 3},
    "mnist-sdsp": {
        "rule": SDSP(tau=12 * ms, goal=0.02, chance=0.2, onset=0.6, strength=0.3, margin=0),
        "encoder": RateEncoder(32),
        "size": (1000, 100),
        "epochs": 2,
        "readout": "count",
    },
    "mnist-competitive": {
        "neuron": [Perceptron(), LIF(tau=100 * ms, tau_s=0.1 * ms)],
        "rule": STDP(0.01, depression=0, tau=10 * ms, homeostasis=0.01),
        "encoder": RateEncoder(64, max_rate=0.25),
        "architecture": Competitive(inhibition=3),
        "size": 400,
        "target_rate": 4 / (400 * 64),  # four spikes an image, in the whole layer
        "epochs": 2,
        "readout": "vote",
    },
    "mnist-convolutional": {
        "neuron": [Perceptron(), LIF(tau=8 * ms, tau_s=0.1 * ms), Perceptron()],
        "rule": STDP(2e-7, depression=0, tau=8 * ms, homeostasis=5e-4),
        "architecture": Convolutional(channels=64, kernel=5, pool=3, inhibition=2),
        "target_rate": 0.008,
        "epochs": 1,
        "readout": "ridge",
    },
    "cte-mnist": {
        **_CTE_NETWORK,
        "encoder": ClusterTriggered2D(),
        "architecture": ConvDense(strength=2),
        "rule": Backprop(0.15, 128, goal=0.7, **_CTE_RULE, smoothing=0.05, shift=1),
        "size": (128, 10),
    },
    "cte-nmnist": {
        **_CTE_NETWORK,
        "encoder": ClusterTriggered3D(9, time_kernel=3, size=28),  # the paper has 7 of 32 bins
        "architecture": ConvDense(),
        "rule": Backprop(0.1, 64, goal=0.6, **_CTE_RULE, smoothing=0.1, shift=2),
        "size": (128, 100),
    },
    "matched-backprop": {"rule": Backprop(), "architecture": Feedforward(mean=0)},
    "patterns-sdsp": {"rule": SDSP(), "architecture": Feedforward(16, mean=0), "size": (1024, 100)},
    "patterns-reservoir": {
        "rule": STDP(),
        "architecture": Reservoir(),
        "epochs": 2,
        "readout": RidgeReadout(bins=4),
    },
}


def preset(name: str) -> SpikingClassifier:
    """Return an unfitted classifier with the settings of that name."""
    check_choice("preset", name, [*PRESETS, "converted"])
    if name == "converted":
        return ConvertedClassifier(conversion=Conversion(), training=ANNTraining())
    defaults: dict[str, Any] = {"neuron": LIF(), "architecture": Feedforward()}
    return clone(SpikingClassifier(**defaults | PRESETS[name]))
