"""Pair-based spike-timing-dependent plasticity."""

import numpy as np
from brian2 import Quantity

from spikewright.learning.rule import (
    Context,
    LocalRule,
    Plasticity,
    Side,
    Trainer,
    plastic_projections,
)
from spikewright.models import Layer, Projection
from spikewright.models.checks import check_number, check_time

_KERNEL_SAMPLES = 200


class STDP(LocalRule):
    """Unsupervised, additive, pair-based STDP. It trains every projection.

    A spike that arrives ``s`` before the target fires (or in that same step) adds
    ``rate * exp(-s/tau)`` to the weight. One that arrives ``s`` after takes away
    ``depression * rate * exp(-(s - dt)/tau)``. Weights stay in [0, 1], or in [-1, 1] if any of a
    projection's weights starts negative. A weight of exactly 0 is an absent synapse and never
    grows, which keeps receptive fields local.

    Parameters
    ----------
    rate : float
        The largest change that one pair of spikes makes.
    depression : float
        Depression relative to potentiation. Above 1, uncorrelated inputs fade.
    tau : Quantity, optional
        The width of the window; by default an eighth of a sample.
    normalize : bool
        After each sample, scale each neuron's weights back to their initial length. Shared kernels
        belong to no one neuron, and get their mean and spread back every 200 samples.
    homeostasis : float
        After each sample, move each threshold by this fraction for each spike that its neuron
        fired above the layer's usual count, so that all neurons take part. With
        `normalize`, the neurons of one kernel share their threshold.
    """

    def __init__(
        self,
        rate: float = 1e-4,
        depression: float = 1.05,
        tau: Quantity | None = None,
        normalize: bool = True,
        homeostasis: float = 0.0,
    ) -> None:
        self.rate = rate
        self.depression = depression
        self.tau = tau
        self.normalize = normalize
        self.homeostasis = homeostasis

    def prepare(self, trainer: Trainer) -> None:
        for projection in plastic_projections(trainer):
            weights, neurons = projection.weights, trainer.network.layer(projection.target).size
            if np.abs(weights).max(initial=0) > 1:
                raise ValueError(f"STDP needs weights between -1 and 1 in {projection.label}")
            projection.state.update(
                lowest=np.array(-1.0 if weights.min(initial=0) < 0 else 0.0),
                length=np.array(np.sqrt(np.square(weights).sum(dtype=float) / neurons)),
            )
            if weights.ndim == 4:
                projection.state.update(
                    mean=np.array(weights.mean()), spread=np.array(weights.std())
                )

    def define(self, context: Context) -> Plasticity:
        for name in ("rate", "depression", "homeostasis"):
            check_number(self, name, 0)
        if self.tau is not None:
            check_time(self, "tau")
        stages: list = []
        if self.normalize and not context.projection.connectivity.shared:
            stages += [
                ("synapse", "scale_post += w*w"),
                ("post", "scale = length/sqrt(scale + 1e-12)"),
                ("synapse", "w = clip(w*scale_post, lowest, 1)"),
            ]
        if self.homeostasis:
            shift = "clip(threshold_shift + homeostasis*(count - usual), -0.9, inf)"
            stages.append(("post", f"threshold_shift = {shift}"))
        return Plasticity(
            parameters={
                "tau": context.duration / 8 if self.tau is None else self.tau,
                "a_plus": self.rate,
                "a_minus": self.rate * self.depression,
                "homeostasis": self.homeostasis,
                "usual": context.target_rate * context.steps,
                "lowest": float(context.projection.state.get("lowest", 0)),
                "length": float(context.projection.state.get("length", 1)),
            },
            pre=Side("dx/dt = -x/tau : 1", on_spike="x += a_plus"),
            post=Side(
                "dy/dt = -y/tau : 1\ncount : 1\nscale : 1", on_spike="y += a_minus; count += 1"
            ),
            on_pre="w = clip(w - y_post*int(w != 0), lowest, 1)",
            on_post="w = clip(w + x_pre*int(w != 0), lowest, 1)",
            sample_end=tuple(stages),
            keeps_zeros=True,
        )

    def train_epoch(
        self, trainer: Trainer, order: np.ndarray, progress: tuple[float, float]
    ) -> None:
        kernels = [each for each in plastic_projections(trainer) if "spread" in each.state]
        if not (self.normalize and kernels):
            return super().train_epoch(trainer, order, progress)
        parts = np.array_split(order, -(-len(order) // _KERNEL_SAMPLES))
        marks = np.linspace(*progress, len(parts) + 1)
        for number, part in enumerate(parts):
            trainer.present(self, part, (marks[number], marks[number + 1]))
            for each in kernels:
                _restore_kernels(each, trainer.network.layer(each.target))
            if number.bit_count() <= 1 or part is parts[-1]:  # the rates move most at the start
                trainer.calibrate()


def _restore_kernels(projection: Projection, layer: Layer) -> None:
    """Give each kernel its initial mean and spread, and all its neurons one threshold."""
    state, centred = projection.state, projection.weights - projection.weights.mean(axis=(0, 1, 2))
    scaled = centred * state["spread"] / (centred.std(axis=(0, 1, 2)) + 1e-12)
    projection.weights = np.clip(scaled + state["mean"], state["lowest"], 1).astype(centred.dtype)
    shifts = layer.values["threshold_shift"].reshape(-1, layer.shape[-1])
    layer.values["threshold_shift"] = np.tile(shifts.mean(axis=0), len(shifts))
