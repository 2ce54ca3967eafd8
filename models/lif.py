"""The leaky integrate-and-fire neuron."""

import math

from brian2 import Quantity, ms

from spikewright.models.checks import check_number, check_time
from spikewright.models.neuron import Neuron, NeuronModel
from spikewright.models.synapses import QuantalSynapse


class LIF(NeuronModel):
    """A leaky integrator of an exponentially filtered input.

    ``tau dv/dt = bias + I - v`` and ``tau_s dI/dt = -I``. At ``v >= threshold + theta`` it spikes
    and ``v`` returns to 0. Voltage and input are in units of the default threshold.

    Parameters
    ----------
    tau, tau_s : Quantity
        The time constants of the membrane and of the synaptic current.
    threshold, bias : float
        The firing threshold, and a constant input.
    refractory : Quantity
        The shortest interval between two spikes; ``v`` is held at 0 meanwhile.
    adaptation : float
        What each spike adds to ``theta``, which decays with `tau_adaptation`.
    synapse : QuantalSynapse, optional
        Makes the synapses onto this neuron unreliable.
    """

    def __init__(
        self,
        tau: Quantity = 4 * ms,
        tau_s: Quantity = 1 * ms,
        threshold: float = 1.0,
        bias: float = 0.0,
        refractory: Quantity = 0 * ms,
        adaptation: float = 0.0,
        tau_adaptation: Quantity = 20 * ms,
        synapse: QuantalSynapse | None = None,
    ) -> None:
        self.tau = tau
        self.tau_s = tau_s
        self.threshold = threshold
        self.bias = bias
        self.refractory = refractory
        self.adaptation = adaptation
        self.tau_adaptation = tau_adaptation
        self.synapse = synapse

    def define(self) -> Neuron:
        for name in ("tau", "tau_s", "tau_adaptation"):
            check_time(self, name)
        check_time(self, "refractory", zero=True)
        check_number(self, "threshold", 0, above=True)
        check_number(self, "bias")
        check_number(self, "adaptation", 0)
        return Neuron(
            """
            dv/dt = (bias + I - v)/tau : 1 (unless refractory)
            dI/dt = -I/tau_s : 1
            dtheta/dt = -theta/tau_adaptation : 1
            """,
            threshold="v >= v_th + theta",
            reset="v = 0; theta += adaptation",
            parameters={
                "tau": self.tau,
                "tau_s": self.tau_s,
                "v_th": self.threshold,
                "bias": self.bias,
                "adaptation": self.adaptation,
                "tau_adaptation": self.tau_adaptation,
            },
            refractory=self.refractory,
            method="exponential_euler",  # `exact` divides by tau - tau_s
            weight=1 / -math.expm1(-1 * ms / self.tau),  # one spike lifts v to about 1
            voltage_scale=self.threshold,
            psp=(self.tau, self.tau_s),
            learnable=("tau",),
            synapse=self.synapse,
            name="LIF",
        )
