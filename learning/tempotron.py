"""The tempotron rule of Gütig and Sompolinsky (2006)."""

import math

import numpy as np
from brian2 import Quantity

from spikewright.learning.rule import Context, Event, Plasticity, Side, TaughtRule, taught_step
from spikewright.models.checks import check_number


class Tempotron(TaughtRule):
    """Teaches each output neuron to fire at least once for its class, and never otherwise.

    After a sample on which a neuron erred, ``dw = +-rate * sum K(t_max - t_i)``. ``t_max`` is when
    its voltage peaked (up to its first spike), and ``K`` is its model's response to one spike.
    The rule trains the last projection.

    Parameters
    ----------
    rate : float
        The length of a typical update, where the initial weights have a spread of 1. It falls to
        zero over the training.
    margin : float
        While training, the threshold is higher by this fraction for the neurons that should fire,
        and lower for the others.
    """

    def __init__(self, rate: float = 0.03, margin: float = 0.3) -> None:
        self.rate = rate
        self.margin = margin

    def define(self, context: Context) -> Plasticity:
        check_number(self, "rate", 0)
        check_number(self, "margin", 0, 0.95)
        slow, fast = (_decay(tau, context.dt) for tau in context.neuron.psp)
        lags = np.arange(context.steps)
        kernel = np.convolve(slow**lags, fast**lags)[: context.steps]
        mean = context.source_rate * kernel.sum()
        length = math.sqrt(context.sources * (mean**2 + context.source_rate * kernel @ kernel))
        return Plasticity(
            parameters={
                "rate": taught_step(self.rate, context, length),
                "margin": self.margin,
                "slow": slow,
                "fast": fast,
                "per_spike": kernel.sum() / context.steps,
            },
            pre=Side(
                "current : 1\npsp : 1\nmean_psp : 1",
                on_spike="current += 1; mean_psp += per_spike",
                on_step="psp = slow*psp + current; current *= fast",
            ),
            post=Side("peak : 1\nfired : 1\nerror : 1\nflat : 1", on_spike="fired = 1"),
            synapse="at_peak : 1",
            event=Event("level > peak + 1e-6 and fired == 0", "peak = level", "at_peak = psp_pre"),
            # A voltage that never rose has no peak to raise, so it learns from the mean input.
            sample_end=(
                ("post", "error = rate*(target - fired); flat = int(peak == 0)"),
                ("synapse", "w += error_post*(at_peak + flat_post*mean_psp_pre); at_peak = 0"),
            ),
            margin="margin*(2*target - 1)",
        )


def _decay(tau: Quantity, dt: Quantity) -> float:
    return math.exp(-dt / tau) if float(tau) else 0.0
