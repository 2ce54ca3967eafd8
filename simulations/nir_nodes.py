"""NIR's neuron nodes as layers."""

from typing import Any

import numpy as np
from brian2 import second

from spikewright.models import Layer, Neuron
from spikewright.simulations.nir_signals import channels_last

NEURONS = ("LIF", "CubaLIF", "IF", "LI", "CubaLI", "I")
_ROUNDING = 1e-6  # of time constants in single precision


def euler_step(node: Any, step: float | None) -> dict[str, np.ndarray]:
    """Return the factors of a node's step, by neuron and in our layout.

    ``current = keep*current + gain*input``, then ``v = decay*v + current + leak``.
    """
    resistance = channels_last(node.r)
    values = {"gain": resistance, "keep": 0 * resistance, "decay": np.ones(resistance.shape)}
    values["leak"] = np.zeros(resistance.shape)
    if hasattr(node, "v_leak"):
        share = _share(node.tau if hasattr(node, "tau") else node.tau_mem, step)
        values |= {"gain": resistance * share, "decay": 1 - share}
        values["leak"] = channels_last(node.v_leak) * share
    if hasattr(node, "tau_syn"):
        share = _share(node.tau_syn, step)
        values |= {"gain": values["gain"] * channels_last(node.w_in) * share, "keep": 1 - share}
    if hasattr(node, "v_threshold"):
        values |= {"v_th": channels_last(node.v_threshold), "v_reset": channels_last(node.v_reset)}
    return values


def make_layer(name: str, values: dict[str, np.ndarray], onset: float) -> Layer:
    """Return neurons with the values of `euler_step`, and a ``bias`` on their input.

    They rest until the time `onset`, at which NIR's first step reaches their layer.
    """
    started = "int(t + dt/2 > onset)"
    fires = "v_th" in values
    rests_above = fires and bool(values["v_th"].min() < 0)
    waits = rests_above or values["bias"].any() or values["leak"].any()
    shared = {key: float(each.flat[0]) for key, each in values.items()}
    neuron = Neuron(
        f"""
        started = {started if waits else 1} : 1
        dv/dt = ((decay - 1)*v + gain*(I + bias*started) + leak*started)/dt : 1
        dI/dt = (keep*(I + bias*started) - I)/dt : 1
        """,
        f"v > v_th{'*started' * rests_above}" if fires else None,
        "v = v_reset" if fires else "",
        parameters=shared | ({"onset": onset * second} if waits else {}),
        voltage_scale=(float(np.abs(values["v_th"]).mean()) or 1.0) if fires else None,
        name="NIR",
    )
    varying = {key: each.ravel() for key, each in values.items() if np.ptp(each)}
    return Layer(name, values["decay"].shape, neuron, varying)


def _share(tau: Any, step: float | None) -> np.ndarray:
    """Return the part of the way to its goal that a variable goes in one step."""
    if step is None:
        raise ValueError(
            "the file does not say how long a step is; give step, such as 1*ms, or 1*second if its "
            "time constants count steps"
        )
    tau = channels_last(tau)
    if not np.all(tau >= step * (1 - _ROUNDING)):
        raise ValueError(f"its time constant of {tau.min():g} s is below the step of {step:g} s")
    return np.where(tau < step * (1 + _ROUNDING), 1, step / tau)
