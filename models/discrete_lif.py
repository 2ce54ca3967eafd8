"""The leaky integrate-and-fire neuron as deep-learning papers write it: one update a step."""

import math

from brian2 import ms

from spikewright.models.checks import check_choice, check_number
from spikewright.models.neuron import Neuron, NeuronModel
from spikewright.models.synapses import QuantalSynapse

_RESETS = {"subtract": "v -= v_th", "zero": "v = 0"}


class DiscreteLIF(NeuronModel):
    """Each step, ``v = decay * v + input``. At ``v >= threshold`` it spikes and is reset.

    Parameters
    ----------
    decay : float
        The fraction of the voltage that is left after a step.
    threshold : float
        The firing threshold.
    reset : {"subtract", "zero"}
        Whether a spike takes the threshold off ``v``, or all of it.
    synapse : QuantalSynapse, optional
        Makes the synapses onto this neuron unreliable.
    """

    def __init__(
        self,
        decay: float = 0.5,
        threshold: float = 1.0,
        reset: str = "subtract",
        synapse: QuantalSynapse | None = None,
    ) -> None:
        self.decay = decay
        self.threshold = threshold
        self.reset = reset
        self.synapse = synapse

    def define(self) -> Neuron:
        check_number(self, "decay", 0, 1, above=True)
        check_number(self, "threshold", 0, above=True)
        check_choice("DiscreteLIF.reset", self.reset, _RESETS)
        return Neuron(
            "dv/dt = (decay - 1)*v/dt : 1",
            threshold="v >= v_th",
            reset=_RESETS[self.reset],
            input="v",
            parameters={"decay": self.decay, "v_th": self.threshold},
            weight=1 / self.decay,  # input arrives before the step's decay
            voltage_scale=self.threshold,
            psp=(1 * ms / max(-math.log(self.decay), 1e-3), 0 * ms),
            synapse=self.synapse,
            name="DiscreteLIF",
        )
