"""What all encoders share."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from spikewright.encoders.spike_trains import SpikeTrains

type Samples = np.ndarray | SpikeTrains


def check_samples(X: Any) -> Samples:
    """Return `X` as an array (or as it is, if spike trains) of one or more finite samples."""
    if not isinstance(X, SpikeTrains):
        try:
            X = np.asarray(X)
            X = X if X.dtype.kind in "biuf" else X.astype(float, casting="unsafe")
        except (ValueError, TypeError):
            raise ValueError("X must hold numbers, in samples of one shape") from None
    if X.ndim and 0 in X.shape:
        raise ValueError(f"X is empty: its shape is {X.shape}")
    if X.ndim < 2:
        raise ValueError(f"X needs a row for each sample; got shape {X.shape}. For one, use [x]")
    if isinstance(X, np.ndarray) and not np.isfinite([X.min(), X.max()]).all():
        first = next(row for row, sample in enumerate(X) if not np.isfinite(sample).all())
        raise ValueError(f"X holds NaN or infinity, first in sample {first}")
    return X


class Encoder(TransformerMixin, BaseEstimator):
    """Turns samples into `SpikeTrains`. A sample's spikes never depend on the other samples."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what the encoding needs from the training data."""
        X = check_samples(X)
        self._fit(X)
        self.sample_shape_ = X.shape[1:]
        return self

    def transform(self, X: Any) -> SpikeTrains:
        """Encode samples like those that `fit` saw."""
        check_is_fitted(self, "sample_shape_")
        X = check_samples(X)
        if not self._accepts(X.shape[1:]):
            raise ValueError(
                f"X has samples of shape {X.shape[1:]}, but the training samples had shape "
                f"{self.sample_shape_}"
            )
        return self._encode(X)

    def _accepts(self, shape: tuple[int, ...]) -> bool:
        return shape == self.sample_shape_

    def _fit(self, X: Samples) -> None:
        pass

    def _encode(self, X: Samples) -> SpikeTrains:
        raise NotImplementedError


class SpikeInput(Encoder):
    """Passes on data that are spikes already, of shape (samples, steps, *channels)."""

    def _accepts(self, shape: tuple[int, ...]) -> bool:
        return shape[1:] == self.sample_shape_[1:]

    def _encode(self, X: Samples) -> SpikeTrains:
        return X if isinstance(X, SpikeTrains) else SpikeTrains(X)
