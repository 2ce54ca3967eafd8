"""What the encoders of intensities share."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from brian2 import Quantity

from spikewright.encoders.base import Encoder, Samples, allocate, each_sample, slices
from spikewright.encoders.recordings import Recordings, Sensor, is_voxels, sensor_of
from spikewright.encoders.spike_trains import SpikeTrains
from spikewright.encoders.voxels import Grid


class IntensityEncoder(Encoder):
    """Scales values by the training data's range, and leaves their code to `_fire`.

    A table (two axes) gets a range for each column, and other arrays one for all channels. The
    intensities of event data are the counts of each polarity and pixel.
    """

    _takes_recordings = True
    sensor_size_: Sensor | None = None
    steps: int
    dt: Quantity

    def _check_settings(self) -> None:
        self._check_count("steps")

    def _fit(self, X: Samples) -> None:
        self.sensor_size_ = sensor_of(X) if isinstance(X, Recordings) or is_voxels(X) else None
        axis = 0 if X.ndim == 2 else None
        chunks = (self._values(X, part) for part in slices(X, self._values(X, slice(1)).size))
        lows, highs = zip(*((each.min(axis), each.max(axis)) for each in chunks), strict=True)
        self.low_ = np.asarray(np.min(lows, axis=0), float)
        self.high_ = np.asarray(np.max(highs, axis=0), float)

    def _accepts(self, shape: tuple[int, ...]) -> bool:
        return self.sensor_size_ is not None or super()._accepts(shape)

    def _encode(self, X: Samples) -> SpikeTrains:
        shape = self._channels(self._values(X, slice(1)).shape[1:])
        spikes = allocate((len(X), self.steps, *shape), self.dt)
        for part in slices(X, self.steps * prod(shape) // 8):
            spikes.fill(part, self._fire(self._fractions(self._values(X, part))))
        return spikes

    def _stages(self, X: Samples) -> Iterator[tuple[str, np.ndarray]]:
        yield "intensity", self._fractions(self._values(X, slice(1)))[0]

    def _values(self, X: Any, part: slice) -> np.ndarray:
        if self.sensor_size_ is None:
            return np.asarray(X[part])
        grid = Grid(self.sensor_size_, (1, *self.sensor_size_[::-1]))
        return np.concatenate(list(each_sample(X, grid.counts, part)))

    def _fractions(self, values: np.ndarray) -> np.ndarray:
        span = self.high_ - self.low_
        fractions = np.subtract(values, self.low_, dtype=float, order="C")
        fractions *= np.divide(1.0, span, out=np.zeros_like(span), where=span > 0)
        return np.clip(fractions, 0, 1, out=fractions)

    def _channels(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape

    def _fire(self, fractions: np.ndarray) -> np.ndarray:
        """Return booleans (samples, steps, *channels) for values from 0 to 1."""
        raise NotImplementedError
