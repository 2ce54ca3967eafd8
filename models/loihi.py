"""The neuron of Intel's Loihi, in its integer arithmetic."""

from spikewright.models.checks import check_count, check_number
from spikewright.models.neuron import Neuron, NeuronModel

SHIFT = 2**6
"""Weights, biases and the threshold are mantissas, which the chip shifts left by six bits."""
MAX_WEIGHT, MAX_EXPONENT, MAX_BIAS = 2**7 - 1, 7, 2**11 - 1
_HALF = 2**23  # of the range of the 24-bit state


class LoihiNeuron(NeuronModel):
    """Each step, with whole weights and with ``trunc`` rounding towards zero::

        u = trunc(u (4095 - current_decay) / 4096) + (input << 6)     wraps round at 24 bits
        v = trunc(v (4096 - voltage_decay) / 4096) + u + (bias << 6)  saturates at 24 bits

    It spikes at ``v > threshold << 6``. The defaults are those of the ASL paper's Table 2, and are
    exact in single precision. Other decays need ``dtype="float64"`` to be exact.

    Parameters
    ----------
    threshold, bias : int
    current_decay, voltage_decay : int
        From 0 to 4095.
    soft_reset : bool
        Whether a spike takes the threshold off ``v``, or sets it to zero.
    host : bool
        Whether the input sets the bias for the whole sample, as a host does for an input layer.
    """

    def __init__(
        self,
        threshold: int = 512,
        bias: int = 0,
        current_decay: int = 4095,
        voltage_decay: int = 0,
        soft_reset: bool = True,
        host: bool = False,
    ) -> None:
        self.threshold = threshold
        self.bias = bias
        self.current_decay = current_decay
        self.voltage_decay = voltage_decay
        self.soft_reset = soft_reset
        self.host = host

    def define(self) -> Neuron:
        limits = {
            "threshold": (1, 2**17 - 1),
            "bias": (-MAX_BIAS, MAX_BIAS),
            "current_decay": (0, 4095),
            "voltage_decay": (0, 4095),
        }
        for name, (low, high) in limits.items():
            check_count(self, name, low)
            check_number(self, name, low, high)
        written = f"clip(floor(x + bias + 0.5), -{MAX_BIAS}, {MAX_BIAS})"
        equations = f"""
            {"x : 1" if self.host else "dx/dt = -x/dt : 1"}
            total = int(u*current_kept) + {0 if self.host else SHIFT}*x : 1
            wrapped = total - {2 * _HALF}*floor((total + {_HALF})/{2 * _HALF}) : 1
            summed = int(v*voltage_kept) + wrapped + {SHIFT}*{written if self.host else "bias"} : 1
            du/dt = (wrapped - u)/dt : 1
            dv/dt = (clip(summed, {1 - _HALF}, {_HALF - 1}) - v)/dt : 1
            """
        parameters = {
            "v_th": SHIFT * self.threshold,
            "bias": self.bias,
            "start": 0,
            "current_kept": (4095 - self.current_decay) / 4096,
            "voltage_kept": (4096 - self.voltage_decay) / 4096,
        }
        return Neuron(
            equations,
            "v > v_th",
            "v -= v_th" if self.soft_reset else "v = 0",
            input="x",
            parameters=parameters,
            initial={"v": "start"},
            voltage_scale=float(parameters["v_th"]),
            name="LoihiNeuron",
        )
