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

_DRIFT = "X = clip(X + (2*int(X > 0.5) - 1)*drift*since_pre, 0, 1)"

_UNTAUGHT = """
    high = level > theta_v
    up = high and calcium > up_low and calcium < up_high
    down = not high and calcium > down_low and calcium < down_high
    """
# The teacher holds the voltage of the class's neurons above theta_v and lifts their calcium into
# the up window. It holds the others' voltage below theta_v and their calcium below the top of the
# down window. What is left of each window stops the learning once a neuron answers correctly.
_TAUGHT = """
    up = target > 0 and calcium < up_high
    down = target == 0 and calcium > down_low
    """


class SDSP(LocalRule):
    """Binary synapses that switch when a hidden variable ``X`` crosses 0.5.

    When a spike arrives, ``X += jump`` if the target's voltage is above `theta_v` and its calcium
    is in the `up` window, and ``X -= jump`` if the voltage is not and calcium is in the `down`
    window. Between spikes ``X`` drifts away from 0.5. `chance` and `drift` fall to zero over the
    training.

    Parameters
    ----------
    teacher : bool
        With a teacher, the rule trains the last projection, and weights are ``+-strength``.
        Without, it trains every projection, and weights are their initial value or half of it.
    jump : float
        The step of ``X``.
    theta_v : float
        A voltage, from 0 at rest to 1 at threshold.
    up, down : (float, float)
        The calcium windows.
    tau : Quantity, optional
        Calcium's decay time; by default a fifth of a sample.
    goal : float, optional
        The spikes a step that raise calcium by the width of the `up` window; by default 1.5 times
        the sources' rate.
    drift : float
        How far ``X`` drifts during one sample.
    chance : float
        The probability that a jump takes place. It stands in for the noise of Poisson inputs,
        which lets the neurons of one population learn differently.
    onset : float
        The fraction of each sample in which calcium builds up and nothing jumps.
    strength : float
        The size of taught weights, where the initial ones have a spread of 1.
    margin : float
        As in `Tempotron`, with a teacher.
    """

    def __init__(
        self,
        teacher: bool = True,
        jump: float = 0.1,
        theta_v: float = 0.8,
        up: tuple[float, float] = (3, 13),
        down: tuple[float, float] = (3, 4),
        tau: Quantity | None = None,
        goal: float | None = None,
        drift: float = 1e-4,
        chance: float = 0.5,
        onset: float = 0.0,
        strength: float = 1.2,
        margin: float = 0.3,
    ) -> None:
        self.teacher = teacher
        self.jump = jump
        self.theta_v = theta_v
        self.up = up
        self.down = down
        self.tau = tau
        self.goal = goal
        self.drift = drift
        self.chance = chance
        self.onset = onset
        self.strength = strength
        self.margin = margin

    @property
    def supervised(self) -> bool:
        return bool(self.teacher)

    def prepare(self, trainer: Trainer) -> None:
        check_number(self, "strength", 0, above=True)
        for projection in plastic_projections(trainer):
            X = trainer.rng.random(projection.weights.shape, np.float32)
            strong = np.full_like(X, self.strength) if self.teacher else projection.weights.copy()
            projection.state.update(X=X, strong=strong)
            projection.weights = np.where(X > 0.5, strong, self._weak * strong)

    @property
    def _weak(self) -> float:
        return -1.0 if self.teacher else 0.5

    def define(self, context: Context) -> Plasticity:
        self._check()
        tau = context.duration / 5 if self.tau is None else self.tau
        goal = 1.5 * context.source_rate if self.goal is None else self.goal
        pace = annealing(context.progress)
        return Plasticity(
            parameters={
                **dict(zip(("up_low", "up_high"), self.up, strict=True)),
                **dict(zip(("down_low", "down_high"), self.down, strict=True)),
                "jump": self.jump,
                "theta_v": self.theta_v,
                "tau": tau,
                "influx": (self.up[1] - self.up[0]) / (goal * float(tau / context.dt)),
                "drift": pace * self.drift / context.duration,
                "chance": pace * self.chance,
                "onset": self.onset * context.duration - context.dt / 2,
                "weak": self._weak,
                "margin": self.margin,
            },
            pre=Side("dsince/dt = 1 : second", on_spike="since = dt"),
            post=Side(
                "dcalcium/dt = -calcium/tau : 1\nchange : 1",
                on_spike="calcium += influx",
                on_step=(_TAUGHT if self.teacher else _UNTAUGHT)
                + "change = jump*int(t >= onset)*(int(up) - int(down))",
            ),
            synapse="X : 1\nstrong : 1",
            on_pre=f"""
                {_DRIFT}
                X = clip(X + change_post*int(rand() < chance), 0, 1)
                w = strong*(weak + (1 - weak)*int(X > 0.5))
                """,
            sample_end=(("synapse", _DRIFT),),
            margin="margin*(2*target - 1)" if self.teacher else "",
        )

    def _check(self) -> None:
        for name in ("jump", "chance", "onset"):
            check_number(self, name, 0, 1)
        if self.goal is not None:
            check_number(self, "goal", 0, 1, above=True)
        check_number(self, "drift", 0)
        check_number(self, "margin", 0, 0.95)
        check_number(self, "theta_v")
        if self.tau is not None:
            check_time(self, "tau")
        for name, window in (("up", self.up), ("down", self.down)):
            if np.shape(window) != (2,) or not window[0] < window[1]:
                raise ValueError(f"SDSP.{name} must be a pair (low, high); got {window!r}")
