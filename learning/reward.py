"""Reward-modulated STDP (Izhikevich 2007; Florian 2007)."""

import math

from brian2 import Quantity

from spikewright.learning.rule import Context, Plasticity, Side, TaughtRule, taught_step
from spikewright.models.checks import check_number, check_time


class RewardSTDP(TaughtRule):
    """STDP feeds an eligibility trace, and after each sample ``dw = rate * reward * eligibility``.

    Each output neuron gets its own reward: positive while it fires less than `goal` for its class,
    and negative for each spike on another class. The rule trains the last projection.

    Parameters
    ----------
    rate : float
        The length of a typical update, where the initial weights have a spread of 1. It falls to
        zero over the training.
    goal : float
        The spikes a step that a neuron should reach for its class.
    tau : Quantity, optional
        The width of the STDP window; by default the decay time of the neuron's response to a
        spike, and at least one step.
    tau_eligibility : Quantity, optional
        The decay time of the eligibility; by default four samples.
    depression : float
        The eligibility of a spike that comes too late, relative to one that comes in time.
    baseline : float
        The eligibility of any arriving spike, which lets a silent neuron learn.
    """

    def __init__(
        self,
        rate: float = 0.03,
        goal: float = 0.15,
        tau: Quantity | None = None,
        tau_eligibility: Quantity | None = None,
        depression: float = 0.2,
        baseline: float = 0.2,
    ) -> None:
        self.rate = rate
        self.goal = goal
        self.tau = tau
        self.tau_eligibility = tau_eligibility
        self.depression = depression
        self.baseline = baseline

    def define(self, context: Context) -> Plasticity:
        for name in ("rate", "depression", "baseline"):
            check_number(self, name, 0)
        check_number(self, "goal", 0, 1, above=True)
        for name in ("tau", "tau_eligibility"):
            if getattr(self, name) is not None:
                check_time(self, name)
        tau = max(context.neuron.psp[0], context.dt) if self.tau is None else self.tau
        memory = 4 * context.duration if self.tau_eligibility is None else self.tau_eligibility
        spikes = context.source_rate * context.steps
        paired = self.baseline + self.goal * float(tau / context.dt)
        length = paired * math.sqrt(context.sources * (spikes + spikes**2))
        return Plasticity(
            parameters={
                "rate": taught_step(self.rate, context, length),
                "goal": self.goal * context.steps,
                "tau": tau,
                "memory": memory,
                "duration": context.duration,
                "depression": self.depression,
                "baseline": self.baseline,
            },
            pre=Side("dx/dt = -x/tau : 1", on_spike="x += 1"),
            post=Side(
                "dy/dt = -y/tau : 1\ncount : 1\nreward : 1", on_spike="y += depression; count += 1"
            ),
            synapse="eligibility : 1",
            # Each contribution is stored as what will be left of it when the sample ends.
            on_pre="eligibility += (baseline - y_post)*exp((t - duration)/memory)",
            on_post="eligibility += x_pre*exp((t - duration)/memory)",
            sample_end=(
                ("post", "reward = clip(target - count/goal, target - 1, target)"),
                ("synapse", "w += rate*reward_post*eligibility; eligibility = 0"),
            ),
        )
