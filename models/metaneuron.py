"""The second-order metaneuron of Cheng, Zhang, Jia and Xu (2023)."""

from brian2 import Quantity, ms

from spikewright.models.checks import check_choice, check_number, check_time
from spikewright.models.neuron import Neuron, NeuronModel
from spikewright.models.synapses import QuantalSynapse

_ACTIVATIONS = {"relu": "clip(x, 0, inf)", "sigmoid": "1/(1 + exp(-x))", "step": "int(x > 0.5)"}


class MetaNeuron(NeuronModel):
    """A quadratic neuron with a recovery variable.

    Each step, ``v += v**2 - v - u + I`` and ``u += a*(b*v - u)``. At ``v > 0.5`` it spikes, and
    ``v = c``, ``u += d``. ``I`` is the `activation` of the filtered input ``x``.

    Parameters
    ----------
    activation : {"relu", "sigmoid", "step"}
        The step switches at ``x = 0.5``. A sigmoid neuron fires without any input.
    a, b, c, d : float
        Recovery rate, coupling, reset value and recovery jump. `Backprop` trains them.
    tau_s : Quantity
        The time constant of the input filter.
    synapse : QuantalSynapse, optional
        Makes the synapses onto this neuron unreliable.
    """

    def __init__(
        self,
        activation: str = "relu",
        a: float = 0.02,
        b: float = 0.2,
        c: float = 0.0,
        d: float = 0.08,
        tau_s: Quantity = 1 * ms,
        synapse: QuantalSynapse | None = None,
    ) -> None:
        self.activation = activation
        self.a = a
        self.b = b
        self.c = c
        self.d = d
        self.tau_s = tau_s
        self.synapse = synapse

    def define(self) -> Neuron:
        check_choice("MetaNeuron.activation", self.activation, _ACTIVATIONS)
        check_number(self, "a", 0, 2)  # u diverges outside
        for name in "bcd":
            check_number(self, name)
        check_time(self, "tau_s")
        return Neuron(
            f"""
            dv/dt = (v**2 - v - u + I)/dt : 1
            du/dt = a*(b*v - u)/dt : 1
            dx/dt = x*(exp(-dt/tau_s) - 1)/dt : 1
            I = {_ACTIVATIONS[self.activation]} : 1
            """,
            threshold="v > 0.5",
            reset="v = c; u += d",
            input="x",
            parameters={"a": self.a, "b": self.b, "c": self.c, "d": self.d, "tau_s": self.tau_s},
            weight=0.5,
            voltage_scale=0.5,
            psp=(self.tau_s, 0 * ms),
            learnable=("a", "b", "c", "d"),
            synapse=self.synapse,
            name="MetaNeuron",
        )
