"""The neurons of a converted network, whose firing rates stand for an ANN's activations."""

from brian2 import Quantity, ms

from spikewright.models.neuron import Neuron

MAX_POOLED = 16
"""The inputs of a `maximum` neuron, whose bits must fit in single precision."""


def integrator(fires: bool = True, holds: bool = False, onset: Quantity = 0 * ms) -> Neuron:
    """Return an integrate-and-fire neuron without a leak, reset by subtracting its threshold of 1.

    From `onset` on, its ``bias`` adds to ``v`` each step; ``v`` begins at ``start``. If it `holds`,
    arriving spikes set a current that lasts for the sample.
    """
    held = "current : 1\n" if holds else ""
    return Neuron(
        f"{held}dv/dt = ({'current + ' * holds}bias)*int(t + dt/2 > onset)/dt : 1",
        "v >= 1" if fires else None,
        "v -= 1" if fires else "",
        input="current" if holds else "v",
        parameters={"bias": 0.0, "start": 0.0, "onset": onset},
        initial={"v": "start"},
        name="Integrator",
    )


def maximum(inputs: int) -> Neuron:
    """Return a neuron whose spike count is always the highest of its inputs' counts.

    Input ``k`` must have the weight ``2**k``. ``lead<k>`` is its count less the neuron's own.
    """
    leads = [f"lead{k}" for k in range(inputs)]
    bits = (f"(floor(code/{2**k}) - 2*floor(code/{2 ** (k + 1)}))" for k in range(inputs))
    equations = [f"d{lead}/dt = {bit}/dt : 1" for lead, bit in zip(leads, bits, strict=True)]
    return Neuron(
        "\n".join(["dcode/dt = -code/dt : 1", *equations]),
        " or ".join(f"{lead} > 0.5" for lead in leads),
        "\n".join(f"{lead} -= 1" for lead in leads),
        input="code",
        name="Maximum",
    )
