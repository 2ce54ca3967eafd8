"""From a trained ANN to a spiking network whose firing rates follow its activations."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from spikewright.encoders import CurrentEncoder
from spikewright.learning.ann_training import ANNTraining
from spikewright.learning.quantization import ROOMY_BIAS, to_loihi
from spikewright.learning.spiking_layers import spiking_network
from spikewright.models import Network
from spikewright.models.ann import ANN, MaxPool
from spikewright.models.checks import check_count, check_number

CALIBRATION_SAMPLES = 256
_LEAST_CEILING = 0.1  # of the layer's, or a channel that was seldom active would get huge weights
_CALIBRATION_STEPS = 32

type Counter = Callable[[Network, np.ndarray, str], np.ndarray]
"""Simulates samples, and returns the mean spike count of each neuron in the layer of that name."""


@dataclass(frozen=True)
class Converted:
    """A spiking network, and the ANN's score that a unit of its output voltage adds in a step."""

    network: Network
    unit: float


class Conversion(BaseEstimator):
    """How an ANN becomes spiking.

    Each ReLU becomes an integrate-and-fire neuron, reset by subtraction, that fires every step at
    the activation's ceiling (Rueckauer et al. 2017). The input is a constant current, linear layers
    are folded into the next projection, and the output layer adds up without firing.

    Parameters
    ----------
    percentile : float
        The percentile of the positive activations that is the ceiling.
    per_channel : bool
        Whether each channel has its own ceiling, and so in effect its own threshold.
    start : float
        The voltage at which neurons begin, in thresholds. Half makes a count round, not floor.
    align : bool
        Whether a bias waits for the first input to reach its layer.
    calibrate : bool
        Whether to correct the biases, layer by layer, by the rates that the simulation gives.
    warm_up : float
        The fraction of the output's steps that the scores leave out, while the rates settle.
    fine_tune : int
        Epochs in which the ANN first learns to give its own answers with `levels` spike counts.
    levels : int
    loihi : bool
        Whether to use Loihi's integer neuron, 8-bit weights, and a spiking input layer.
    """

    def __init__(
        self,
        percentile: float = 99.0,
        per_channel: bool = True,
        start: float = 0.5,
        align: bool = True,
        calibrate: bool = True,
        warm_up: float = 0.5,
        fine_tune: int = 0,
        levels: int = 8,
        loihi: bool = False,
    ) -> None:
        self.percentile = percentile
        self.per_channel = per_channel
        self.start = start
        self.align = align
        self.calibrate = calibrate
        self.warm_up = warm_up
        self.fine_tune = fine_tune
        self.levels = levels
        self.loihi = loihi

    @classmethod
    def classic(cls) -> Self:
        """Return the recipe of the ASL paper's toolbox: normalisation by layer, and no more."""
        return cls(99.9, per_channel=False, start=0.0, align=False, calibrate=False, warm_up=0.0)

    def check(self) -> None:
        """Raise ValueError for a bad setting."""
        check_number(self, "percentile", 0, 100, above=True)
        check_number(self, "start", 0, 0.99)
        check_number(self, "warm_up", 0, 0.9)
        check_count(self, "fine_tune", 0)
        check_count(self, "levels")

    def convert(
        self,
        ann: ANN,
        encoder: CurrentEncoder,
        X: np.ndarray,
        count: Counter,
        rng: np.random.Generator,
    ) -> Converted:
        """Convert `ann` for the input that `encoder` gives, calibrating on the samples `X`."""
        from spikewright.learning.jax_ann import activations  # JAX takes a second to import

        self.check()
        probe = X[np.sort(rng.permutation(len(X))[:CALIBRATION_SAMPLES])]
        outputs = activations(ann, probe)
        ceilings = self._ceilings(ann, outputs)
        span = _input_span(ann, X) if self.loihi else None
        network, origins = spiking_network(ann, encoder, ceilings, self.start, self.align, span)
        if self.loihi:  # a higher ceiling makes a channel's bias smaller, until it fits its bits
            for name, position in origins.items():
                bias = np.abs(network.layer(name).values["bias"]).reshape(
                    -1, len(ceilings[position])
                )
                ceilings[position] *= np.maximum(bias.max(axis=0) / ROOMY_BIAS, 1)
        if self.fine_tune:
            training = ANNTraining(self.fine_tune, rate=2e-4, validation=0)
            ann, _ = training.train(ann, X, None, rng, rounding=(ceilings, self.levels))
            outputs = activations(ann, probe, ceilings)
        if self.fine_tune or self.loihi:
            network, origins = spiking_network(ann, encoder, ceilings, self.start, self.align, span)
        if self.calibrate:
            wanted = {name: outputs[n] / ceilings[n] for name, n in origins.items()}
            _calibrate(network, wanted, lambda part, name: count(part, probe, name))
        if self.loihi:
            return Converted(*to_loihi(network, float(np.abs(outputs[-1]).max())))
        return Converted(network, 1.0)

    def _ceilings(self, ann: ANN, outputs: list[np.ndarray]) -> dict[int, np.ndarray]:
        """Return each channel's ceiling, by the position of each layer that will fire."""
        ceilings: dict[int, np.ndarray] = {}
        for number, (layer, output) in enumerate(zip(ann.layers[:-1], outputs, strict=False)):
            if isinstance(layer, MaxPool) or layer.activation != "relu":
                continue
            channels = output.reshape(-1, output.shape[-1]).T
            whole = self._top(channels) or 1.0
            own = [self._top(each) if self.per_channel else whole for each in channels]
            ceilings[number] = np.maximum(own, _LEAST_CEILING * whole, dtype=np.float32)
        return ceilings

    def _top(self, values: np.ndarray) -> float:
        positive = values[values > 0]
        return float(np.percentile(positive, self.percentile)) if positive.size else 0.0


def _input_span(ann: ANN, X: np.ndarray) -> np.ndarray:
    """Return the lowest and the highest value that the first layer sees, on each channel."""
    ends = ann.inputs(np.stack([X.min(axis=0), X.max(axis=0)])).reshape(-1, ann.input_shape[-1])
    return np.stack([ends.min(axis=0), ends.max(axis=0)])


def _calibrate(
    network: Network, wanted: dict[str, np.ndarray], count: Callable[[Network, str], np.ndarray]
) -> None:
    """Move each channel's bias by what its mean rate lacks, from the first layer to the last."""
    short = dataclasses.replace(network, hold=_CALIBRATION_STEPS - 1)
    for depth, layer in enumerate(network.layers, 1):
        if layer.name in wanted:
            steps = _CALIBRATION_STEPS + len(network.layers) - depth
            live = (layer.values["start"] >= 0).reshape(-1, layer.shape[-1])
            lack = (
                wanted[layer.name].clip(max=1).mean(axis=0).ravel()
                - count(short, layer.name).ravel() / steps
            )
            by_channel = (lack.reshape(live.shape) * live).sum(axis=0) / live.sum(axis=0)
            layer.values["bias"] += np.resize(by_channel, layer.size)
