"""Learning rules: local ones as Brian2 equations, and gradient descent."""

from spikewright.learning.ann_training import ANNTraining
from spikewright.learning.backprop import Backprop
from spikewright.learning.bal import BAL
from spikewright.learning.conversion import Conversion
from spikewright.learning.onnx_import import read_onnx
from spikewright.learning.reward import RewardSTDP
from spikewright.learning.rule import (
    Context,
    DivergenceError,
    Event,
    LocalRule,
    Plasticity,
    Rule,
    Side,
    TaughtRule,
    Trainer,
)
from spikewright.learning.sdsp import SDSP
from spikewright.learning.stdp import STDP
from spikewright.learning.tempotron import Tempotron

__all__ = [
    "BAL",
    "SDSP",
    "STDP",
    "ANNTraining",
    "Backprop",
    "Context",
    "Conversion",
    "DivergenceError",
    "Event",
    "LocalRule",
    "Plasticity",
    "RewardSTDP",
    "Rule",
    "Side",
    "TaughtRule",
    "Tempotron",
    "Trainer",
    "read_onnx",
]
