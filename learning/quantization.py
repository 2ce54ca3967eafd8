"""A converted network in Loihi's integers."""

import dataclasses

import numpy as np

from spikewright.models import STIMULUS, Network
from spikewright.models.loihi import MAX_BIAS, MAX_EXPONENT, MAX_WEIGHT, SHIFT, LoihiNeuron

THRESHOLD = 512
MAX_STEPS = 512
"""The steps for which the output's 24 bits can add up its highest score."""
ROOMY_BIAS = 0.9 * MAX_BIAS / THRESHOLD
"""The largest bias, in thresholds, that leaves its bits room for calibration."""
_LOWEST = -(2**23 - 1)


def to_loihi(network: Network, highest: float) -> tuple[Network, float]:
    """Return the integer network, and the score that a unit of its output voltage stands for.

    `highest` is the largest score that the output has to hold in a step.
    """
    layers, projections = [], []
    for depth, (layer, projection) in enumerate(
        zip(network.layers, network.projections, strict=True), 1
    ):
        if "bias" not in layer.values:
            raise ValueError(
                f"cannot put the layer {layer.name!r} on Loihi, which has no max pooling"
            )
        neuron = LoihiNeuron(THRESHOLD, host=projection.source == STIMULUS).define()
        scale = float(THRESHOLD)
        if layer is network.layers[-1]:
            neuron.threshold, scale = None, -_LOWEST / SHIFT / MAX_STEPS / (highest or 1)
        weights = scale * projection.weights
        if projection.source != STIMULUS:
            weights = _round_weights(weights)
        bias = np.rint(scale * layer.values["bias"]).clip(-MAX_BIAS, MAX_BIAS)
        start = scale * layer.values["start"]
        if float(layer.neuron.constants["onset"]):  # the chip's biases cannot wait, so start lower
            start = np.minimum(
                start - depth * bias, THRESHOLD - bias.clip(max=0) if neuron.threshold else np.inf
            )
        values = {"bias": bias, "start": (SHIFT * np.rint(start)).clip(_LOWEST, -_LOWEST)}
        layers.append(dataclasses.replace(layer, neuron=neuron, values=values))
        projections.append(dataclasses.replace(projection, weights=weights.astype(np.float32)))
    return dataclasses.replace(network, layers=layers, projections=projections), 1 / (scale * SHIFT)


def _round_weights(weights: np.ndarray) -> np.ndarray:
    """Return 8-bit mantissas times the one power of two that keeps the weights closest."""
    steps = 2.0 ** np.arange(MAX_EXPONENT + 1)
    options = (np.rint(weights / step).clip(-MAX_WEIGHT - 1, MAX_WEIGHT) * step for step in steps)
    return min(options, key=lambda each: np.square(each - weights).sum())
