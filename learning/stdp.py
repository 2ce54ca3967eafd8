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
from spikewright.models.checks import check_number, check_time


class STDP(LocalRule):
    """Unsupervised, additive, pair-based STDP with weights in [0, 1]. It trains every projection.

    A spike that arrives ``s`` before the target fires (or in that same step) adds
    ``rate * exp(-s/tau)`` to the weight. One that arrives ``s`` after takes away
    ``depression * rate * exp(-(s - dt)/tau)``.

    Parameters
    ----------
    rate : float
        The largest change that one pair of spikes makes.
    depression : float
        Depression relative to potentiation. Above 1, uncorrelated inputs fade.
    tau : Quantity, optional
        The width of the window; by default an eighth of a sample.
    normalize : bool
        After each sample, scale each neuron's weights back to their initial length. Shared
        kernels are never normalised; give them a `decay`.
    decay : float
        Each target spike also takes ``decay * rate * w`` from all its synapses.
    homeostasis : float
        After each sample, move each threshold by this fraction for each spike above the mean
        that calibration aims at, so that all neurons take part.
    """

    def __init__(
        self,
        rate: float = 1e-3,
        depression: float = 1.5,
        tau: Quantity | None = None,
        normalize: bool = True,
        decay: float = 0.0,
        homeostasis: float = 0.0,
    ) -> None:
        self.rate = rate
        self.depression = depression
        self.tau = tau
        self.normalize = normalize
        self.decay = decay
        self.homeostasis = homeostasis

    def prepare(self, trainer: Trainer) -> None:
        for projection in plastic_projections(trainer):
            if projection.weights.min(initial=0) < 0 or projection.weights.max(initial=0) > 1:
                raise ValueError(f"STDP needs weights in [0, 1] onto {projection.target!r}")
            neurons = trainer.network.layer(projection.target).size
            squares = np.square(projection.weights).sum(dtype=float)
            projection.state["length"] = np.array(np.sqrt(squares / neurons))

    def define(self, context: Context) -> Plasticity:
        for name in ("rate", "depression", "decay", "homeostasis"):
            check_number(self, name, 0)
        if self.tau is not None:
            check_time(self, "tau")
        parameters = {
            "tau": context.duration / 8 if self.tau is None else self.tau,
            "a_plus": self.rate,
            "a_minus": self.rate * self.depression,
            "kept": 1 - self.rate * self.decay,
            "homeostasis": self.homeostasis,
            "usual": context.target_rate * context.steps,
            "length": float(context.projection.state.get("length", 1)),
        }
        stages: list = []
        if self.normalize and not context.projection.connectivity.shared:
            stages += [
                ("synapse", "scale_post += w*w"),
                ("post", "scale = length/sqrt(scale + 1e-12)"),
                ("synapse", "w = clip(w*scale_post, 0, 1)"),
            ]
        if self.homeostasis:
            shift = "clip(threshold_shift + homeostasis*(count - usual), -0.9, inf)"
            stages.append(("post", f"threshold_shift = {shift}"))
        return Plasticity(
            parameters,
            pre=Side("dx/dt = -x/tau : 1", on_spike="x += a_plus"),
            post=Side("dy/dt = -y/tau : 1\ncount : 1\nscale : 1", on_spike="y += a_minus; count += 1"),
            on_pre="w = clip(w - y_post, 0, 1)",
            on_post="w = clip(kept*w + x_pre, 0, 1)",
            sample_end=tuple(stages),
        )
