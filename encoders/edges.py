"""Images reduced to their outlines."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from spikewright.encoders.images import grey, has_colour_last

_CHUNK_PIXELS = 2**20
_ACROSS = ((0, 1), (1, 1), (1, 0), (1, -1))  # (y, x) steps at 0, 45, 90 and 135 degrees


class EdgeDetector(TransformerMixin, BaseEstimator):
    """Canny's edge detector: 255 on thin outlines and 0 elsewhere, so that input is sparse.

    An image is smoothed, its Sobel gradient is thinned to the ridges, and ridges above `low` are
    kept where they connect to a pixel above `high`. The result is uint8 in the shape of the input;
    colour images are read as grey, and get the same edges in every channel.

    Parameters
    ----------
    sigma
        Width of the Gaussian smoothing, in pixels.
    low, high
        Fractions of the image's own strongest gradient, so brightness and contrast do not matter.

    Examples
    --------
    >>> EdgeDetector().fit_transform([[[0, 0, 5, 9, 9]] * 3])[0, 1]
    array([  0,   0, 255,   0,   0], dtype=uint8)
    """

    def __init__(self, sigma: float = 0.7, low: float = 0.15, high: float = 0.3) -> None:
        self.sigma = sigma
        self.low = low
        self.high = high

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn nothing: each image is treated on its own."""
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the edges of a batch of images."""
        X = np.asarray(X)
        self._check(X)
        edges = np.empty(X.shape, np.uint8)
        count = max(1, _CHUNK_PIXELS * len(X) // X.size)
        for start in range(0, len(X), count):
            found = self._edges(grey(X[start : start + count]))
            if X.ndim == 4:
                found = np.expand_dims(found, 3 if has_colour_last(X.shape[1:]) else 1)
            edges[start : start + count] = found * np.uint8(255)
        return edges

    def _check(self, X: np.ndarray) -> None:
        if not 0 <= self.sigma <= 100:
            raise ValueError(f"EdgeDetector.sigma must be from 0 to 100 pixels, not {self.sigma!r}")
        if not 0 <= self.low <= self.high <= 1:
            raise ValueError(
                f"EdgeDetector needs 0 <= low <= high <= 1, not {self.low!r} and {self.high!r}"
            )
        if not X.ndim or not X.size or X.dtype.kind not in "biuf" or not np.isfinite(X).all():
            raise ValueError("EdgeDetector needs one image or more, of finite numbers")

    def _edges(self, images: np.ndarray) -> np.ndarray:
        from scipy import ndimage

        smooth = ndimage.gaussian_filter(images.astype(float), self.sigma, axes=(1, 2))
        dy, dx = (  # `ndimage.sobel` would smooth across the samples too
            ndimage.correlate1d(ndimage.correlate1d(smooth, [-1, 0, 1], axis), [1, 2, 1], 3 - axis)
            for axis in (1, 2)
        )
        strength = np.hypot(dy, dx)
        peak = strength.max(axis=(1, 2), keepdims=True)
        # Rounded, so that the two sides of a sharp step tie whatever the image's scale.
        strength = (strength / np.where(peak > 0, peak, 1)).round(9)
        ridges = _ridges(strength, np.arctan2(dy, dx)) & (strength >= self.low)
        neighbours = np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0)))
        return ndimage.binary_propagation(ridges & (strength >= self.high), neighbours, ridges)


def _ridges(strength: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """Mark the maxima along the gradient. Of two equal neighbours, the first wins."""
    sector = np.rint(angle * (4 / np.pi)).astype(int) % 4
    padded = np.pad(strength, ((0, 0), (1, 1), (1, 1)))
    _, height, width = strength.shape
    ridges = np.zeros(strength.shape, bool)
    for index, (y, x) in enumerate(_ACROSS):
        ahead = padded[:, 1 + y : 1 + y + height, 1 + x : 1 + x + width]
        behind = padded[:, 1 - y : 1 - y + height, 1 - x : 1 - x + width]
        ridges |= (sector == index) & (strength > behind) & (strength >= ahead)
    return ridges
