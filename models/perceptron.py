"""The neurons without memory: the perceptron, and Levy and Baxter's unreliable one."""

from brian2 import ms

from spikewright.models.checks import check_number
from spikewright.models.neuron import Neuron, NeuronModel
from spikewright.models.synapses import QuantalSynapse


class Perceptron(NeuronModel):
    """Fires in each step in which ``w.x + bias >= threshold``.

    Parameters
    ----------
    threshold, bias : float
        The firing threshold, and a constant input.
    synapse : QuantalSynapse, optional
        Makes the synapses onto this neuron unreliable.
    """

    def __init__(
        self, threshold: float = 1.0, bias: float = 0.0, synapse: QuantalSynapse | None = None
    ) -> None:
        self.threshold = threshold
        self.bias = bias
        self.synapse = synapse

    def define(self) -> Neuron:
        return _threshold_unit(self, self.synapse)


class LevyBaxter(NeuronModel):
    """Fires in each step in which ``sum(w phi Q x) + bias >= threshold``.

    ``phi ~ Bernoulli(release)`` and ``Q ~ U[0, 1]`` are drawn anew for each synapse and spike.

    Parameters
    ----------
    release : float
        The probability that a spike releases transmitter.
    threshold, bias : float
        The firing threshold, and a constant input.
    """

    def __init__(self, release: float = 0.8, threshold: float = 1.0, bias: float = 0.0) -> None:
        self.release = release
        self.threshold = threshold
        self.bias = bias

    def define(self) -> Neuron:
        check_number(self, "release", 0, 1, above=True)
        return _threshold_unit(self, QuantalSynapse(self.release))


def _threshold_unit(model: Perceptron | LevyBaxter, synapse: QuantalSynapse | None) -> Neuron:
    check_number(model, "threshold", 0, above=True)
    check_number(model, "bias")
    # One Euler step of these copies the step's input into v and clears it.
    return Neuron(
        """
        dv/dt = (I + bias - v)/dt : 1
        dI/dt = -I/dt : 1
        """,
        threshold="v >= v_th",
        parameters={"v_th": model.threshold, "bias": model.bias},
        voltage_scale=model.threshold,
        psp=(0 * ms, 0 * ms),
        synapse=synapse,
        name=type(model).__name__,
    )
