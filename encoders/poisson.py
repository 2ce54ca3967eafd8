"""Intensities into random spikes."""

from hashlib import blake2b
from typing import Any

import numpy as np
from brian2 import Quantity, ms
from sklearn.utils import check_random_state

from spikewright.encoders.base import Samples
from spikewright.encoders.intensity import IntensityEncoder

_ONE = 2**16  # chances are fixed-point numbers


class PoissonEncoder(IntensityEncoder):
    """Fires each channel at random, with a chance a step in proportion to its value.

    The draws are seeded by `random_state` and the sample's own values, so a sample has the same
    spikes in any batch. Values are scaled as `RateEncoder` scales them.

    Parameters
    ----------
    steps : int
        The number of steps in a sample.
    max_rate : float
        The chance of a spike a step at the highest value.
    random_state : int or None
        None draws a new seed in each `fit`.
    dt : Quantity
        The length of a step.

    Examples
    --------
    >>> PoissonEncoder(steps=8, max_rate=1).fit_transform([[0.0], [1.0]]).counts().tolist()
    [[0], [8]]
    """

    def __init__(
        self, steps: int = 16, max_rate: float = 0.5, random_state: Any = 0, dt: Quantity = 1 * ms
    ) -> None:
        self.steps = steps
        self.max_rate = max_rate
        self.random_state = random_state
        self.dt = dt

    def _check_settings(self) -> None:
        super()._check_settings()
        self._check_number("max_rate", 0, 1, above=True)

    def _fit(self, X: Samples) -> None:
        super()._fit(X)
        self.seed_ = int(check_random_state(self.random_state).randint(2**31 - 1))

    def _fire(self, fractions: np.ndarray) -> np.ndarray:
        chances = (
            np.rint(fractions * self.max_rate * _ONE).astype("<u4").reshape(len(fractions), -1)
        )
        spikes = np.empty((len(chances), self.steps, chances.shape[1]), bool)
        for own, raster in zip(chances, spikes, strict=True):
            content = int.from_bytes(blake2b(own.tobytes(), digest_size=8).digest())
            words = np.random.PCG64([self.seed_, content]).random_raw(-(-raster.size // 4))
            np.less(words.view(np.uint16)[: raster.size].reshape(raster.shape), own, out=raster)
        return spikes
