"""What a spike delivers when it crosses a synapse."""

from dataclasses import dataclass

from sklearn.base import BaseEstimator

from spikewright.models.checks import check_number


@dataclass(frozen=True)
class Transmission:
    """A random factor on the weight, drawn anew for each synapse and spike."""

    statements: str
    """Brian2 statements that set ``amplitude``. They may call ``rand()``."""
    parameters: dict[str, float]
    mean: float
    """The factor's mean and variance, through which gradient training sees the synapse."""
    variance: float
    scale: float = 1.0
    """A constant factor on ``amplitude``, which joins the gain and so costs no time."""


class QuantalSynapse(BaseEstimator):
    """The unreliable synapse of Levy and Baxter (2002).

    A spike delivers ``w * phi * Q``, with ``phi ~ Bernoulli(release)`` and ``Q ~ U[0, 1]``.

    Parameters
    ----------
    release : float
        The probability that a spike releases transmitter.
    """

    def __init__(self, release: float = 0.8) -> None:
        self.release = release

    def define(self) -> Transmission:
        """Return the synapse as Brian2 statements."""
        check_number(self, "release", 0, 1, above=True)
        s = self.release
        # One draw serves for both: given that it is below `release`, it is uniform there.
        return Transmission(
            "draw = rand()\namplitude = int(draw < release) * draw",
            {"release": s},
            mean=s / 2,
            variance=s / 3 - s**2 / 4,
            scale=1 / s,
        )
