"""Codes with one spike a channel, which comes the sooner the stronger the channel is driven."""

from collections.abc import Iterator

import numpy as np
from brian2 import Quantity, ms

from spikewright.encoders.base import Samples
from spikewright.encoders.images import grey
from spikewright.encoders.intensity import IntensityEncoder


class TTFSEncoder(IntensityEncoder):
    """Time to first spike: a value ``v`` from 0 to 1 fires in step ``floor((1 - v)(steps - 1))``.

    Values are scaled as `RateEncoder` scales them.

    Parameters
    ----------
    steps : int
        The number of steps in a sample.
    threshold : float
        Only scaled values above this fire.
    dt : Quantity
        The length of a step.

    Examples
    --------
    >>> np.argwhere(TTFSEncoder(steps=5).fit_transform([[0], [5], [10]]))[:, :2].tolist()
    [[1, 2], [2, 0]]
    """

    def __init__(self, steps: int = 16, threshold: float = 0.0, dt: Quantity = 1 * ms) -> None:
        self.steps = steps
        self.threshold = threshold
        self.dt = dt

    def _check_settings(self) -> None:
        super()._check_settings()
        self._check_number("threshold", 0, 1)

    def _drive(self, fractions: np.ndarray) -> np.ndarray:
        return fractions

    def _fire(self, fractions: np.ndarray) -> np.ndarray:
        drive = self._drive(fractions).reshape(len(fractions), 1, -1)
        # The slack keeps a value that lies on a step's edge from being rounded into the one before.
        step = np.where(drive > self.threshold, (1 - drive) * (self.steps - 1) + 1e-9, self.steps)
        narrow = np.min_scalar_type(self.steps)
        return step.astype(narrow) == np.arange(self.steps, dtype=narrow)[:, None]


class PopulationEncoder(TTFSEncoder):
    """Gives each value several neurons with Gaussian tuning curves; the best tuned fires first.

    The result has the shape (samples, steps, neurons, *channels). Where the channels have three
    axes, such as (polarity, y, x), the neurons join the first of them.

    Parameters
    ----------
    neurons : int
        The neurons a value. Their preferred values are spread evenly over the training range.
    width : float
        The standard deviation of a tuning curve, in units of the distance between two of them.
    steps, threshold, dt
        As in `TTFSEncoder`, for the responses.

    Examples
    --------
    >>> PopulationEncoder(neurons=3, width=0.3).fit_transform([[0], [5], [10]]).counts()[..., 0]
    array([[1, 0, 0],
           [0, 1, 0],
           [0, 0, 1]], dtype=int32)
    """

    def __init__(
        self,
        neurons: int = 4,
        width: float = 0.5,
        steps: int = 16,
        threshold: float = 0.2,
        dt: Quantity = 1 * ms,
    ) -> None:
        super().__init__(steps, threshold, dt)
        self.neurons = neurons
        self.width = width

    def _check_settings(self) -> None:
        super()._check_settings()
        self._check_count("neurons", least=2)
        self._check_number("width", 0, 100, above=True)

    def _channels(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (self.neurons * shape[0], *shape[1:]) if len(shape) == 3 else (self.neurons, *shape)

    def _drive(self, fractions: np.ndarray) -> np.ndarray:
        positions = fractions.reshape(len(fractions), 1, -1) * (self.neurons - 1)
        responses = np.exp(
            -0.5 * ((positions - np.arange(self.neurons)[:, None]) / self.width) ** 2
        )
        return responses.reshape(len(fractions), *self._channels(fractions.shape[1:]))

    def _stages(self, X: Samples) -> Iterator[tuple[str, np.ndarray]]:
        for name, fractions in super()._stages(X):
            yield name, fractions
            yield "response", self._drive(fractions[None])[0]


class DoGEncoder(TTFSEncoder):
    """Filters images with a difference of Gaussians; the strongest contrast fires first.

    The result has the shape (samples, steps, 2, y, x): OFF-centre cells, then ON-centre cells.
    Contrast is relative to the strongest in the same image.

    Parameters
    ----------
    centre, surround : float
        The standard deviations of the two Gaussians, in pixels. Borders are mirrored.
    steps, threshold, dt
        As in `TTFSEncoder`, for the contrast.

    Examples
    --------
    >>> image = np.zeros((9, 9))
    >>> image[4, 4] = 1
    >>> np.argwhere(np.asarray(DoGEncoder().fit_transform([image]))[0, 0]).tolist()
    [[1, 4, 4]]
    """

    def __init__(
        self,
        centre: float = 1.0,
        surround: float = 2.0,
        steps: int = 16,
        threshold: float = 0.15,
        dt: Quantity = 1 * ms,
    ) -> None:
        super().__init__(steps, threshold, dt)
        self.centre = centre
        self.surround = surround

    def _check_settings(self) -> None:
        super()._check_settings()
        self._check_number("centre", 0, 1000, above=True)
        self._check_number("surround", self.centre, 1000, above=True)

    def _values(self, X: Samples, part: slice) -> np.ndarray:
        values = super()._values(X, part)
        return grey(values) if self.sensor_size_ is None else values.sum(axis=1)

    def _channels(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (2, *shape)

    def _drive(self, fractions: np.ndarray) -> np.ndarray:
        from scipy.ndimage import gaussian_filter  # slow to import

        centre, surround = (
            gaussian_filter(fractions, sigma, axes=(1, 2)) for sigma in (self.centre, self.surround)
        )
        contrast = centre - surround
        strongest = np.abs(contrast).max(axis=(1, 2), keepdims=True)
        contrast /= np.where(
            strongest > 1e-9, strongest, np.inf
        )  # less is rounding, in a flat image
        return np.maximum(np.stack([-contrast, contrast], axis=1), 0)

    def _stages(self, X: Samples) -> Iterator[tuple[str, np.ndarray]]:
        for name, fractions in super()._stages(X):
            yield name, fractions
            yield from zip(
                ("OFF contrast", "ON contrast"), self._drive(fractions[None])[0], strict=True
            )
