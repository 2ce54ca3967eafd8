"""Spike-driven synaptic plasticity (Brader, Senn and Fusi 2007)."""

import numpy as np
from brian2 import Quantity

from spikewright.learning.rule import (
    Context,
    LocalRule,
    Plasticity,
    Side,
    Trainer,
    annealing,
    plastic_projections,
)
from spikewright.models.checks import check_number, check_time


class SDSP(LocalRule):
    """Binary synapses with a hidden variable ``X``."""

    def __init__(
        self,
        teacher: bool = True,
        jump: float = 0.1,
        theta_v: float = 0.8,
        up: tuple[float, float] = (3, 13),
        down: tuple[float, float] = (3, 4),
        tau: Quantity | None = None,
        drift: float = 0.002,
        chance: float = 0.2,
        goal: float = 0.15,
        margin: float = 0.3,
        strength: float = 1.0,
    ) -> None:
        self.teacher = teacher
        self.jump = jump
        self.theta_v = theta_v
        self.up = up
        self.down = down
        self.tau = tau
        self.drift = drift
        self.chance = chance
        self.goal = goal
        self.margin = margin
        self.strength = strength

    @property
    def supervised(self) -> bool:
        return bool(self.teacher)

    def prepare(self, trainer: Trainer) -> None:
        for projection in plastic_projections(trainer):
            X = trainer.rng.random(projection.weights.shape, np.float32)
            if self.teacher:
                high = np.full_like(X, self.strength)
                low = -high
            else:
                high, low = projection.weights.copy(), projection.weights / 2
            projection.state.update(X=X, low=low, high=high)
            projection.weights = np.where(X > 0.5, high, low)

    def define(self, context: Context) -> Plasticity:
        tau = context.duration / 5 if self.tau is None else self.tau
        influx = (self.up[1] - self.up[0]) / (self.goal * float(tau / context.dt))
        return Plasticity(
            parameters={
                "jump": self.jump,
                "theta_v": self.theta_v,
                "up_low": self.up[0], "up_high": self.up[1],
                "down_low": self.down[0], "down_high": self.down[1],
                "tau": tau,
                "influx": influx,
                "drift": self.drift / context.duration,
                "chance": self.chance * annealing(context.progress),
                "teach": float(self.teacher),
                "margin": self.margin,
            },
            pre=Side("dsince/dt = 1 : second", on_spike="since = 0*second"),
            post=Side(
                "dcalcium/dt = -calcium/tau : 1\nchange : 1",
                on_spike="calcium += influx",
                on_step="""
                    C = calcium + teach*target*(up_low + 0.01)
                    high_v = int(level + teach*1e6*(2*target - 1) > theta_v)
                    change = jump*(high_v*int(C > up_low and C < up_high) - (1 - high_v)*int(C > down_low and C < down_high))
                """,
            ),
            synapse="X : 1\nlow : 1\nhigh : 1",
            on_pre="""
                X = clip(X + (2*int(X > 0.5) - 1)*drift*since_pre, 0, 1)
                X = clip(X + change_post*int(rand() < chance), 0, 1)
                w = low + (high - low)*int(X > 0.5)
            """,
            sample_end=(("synapse", "X = clip(X + (2*int(X > 0.5) - 1)*drift*since_pre, 0, 1)"),),
            margin="margin*(2*target - 1)" if self.teacher else "",
        )
