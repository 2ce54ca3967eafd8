"""What all encoders share."""

from collections.abc import Callable, Iterator, Sequence
from math import prod
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from brian2 import Quantity, ms
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from spikewright.encoders.channel_names import SILENT, names_of
from spikewright.encoders.lazy import LazyBatch
from spikewright.encoders.recordings import Recordings, as_recordings
from spikewright.encoders.signals import Signals
from spikewright.encoders.spike_trains import SpikeTrains

type Samples = np.ndarray | SpikeTrains | Recordings | Signals

MAX_PACKED_BYTES = 2**34
_CHUNK_VALUES = 2**18


def check_samples(X: Any) -> Any:
    """Return `X` as an array, spike trains, event recordings or signals, with a sample or more.

    Arrays of unequal length become `Signals`, whose values are checked when they are read.
    """
    if isinstance(X, Signals):
        if not len(X) or not X.channels:
            raise ValueError(f"X is empty: its shape is {X.shape}")
        return X
    if (recordings := as_recordings(X)) is not None:
        if not len(recordings):
            raise ValueError("X is empty: it holds no recording")
        return recordings
    if not isinstance(X, SpikeTrains):
        try:
            if trials := _unequal_trials(X):
                return Signals(trials)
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


def _unequal_trials(X: Any) -> list[np.ndarray]:
    """Return the arrays of a list that differ in their length alone, and otherwise none."""
    if not isinstance(X, list | tuple) and (getattr(X, "dtype", None), np.ndim(X)) != (object, 1):
        return []
    if len({len(each) for each in X if hasattr(each, "__len__")}) < 2:
        return []
    trials = [np.asarray(each) for each in X]
    alike = len({each.shape[1:] for each in trials}) == 1
    usable = all(each.ndim in (1, 2) and each.size and each.dtype.kind in "biuf" for each in trials)
    return trials if alike and usable else []


def as_spikes(X: Signals) -> SpikeTrains:
    """Pack trials of zeros and ones. Those of one channel are bit sequences."""
    spikes = allocate(X.shape if X.shape[2] > 1 else X.shape[:2], 1 * ms)
    for row, own in zip(spikes.packed, each_sample(X, lambda x: SpikeTrains([x])), strict=True):
        row[: own.packed.size] = own.packed[0]
    return spikes.with_lengths(X.lengths)


def slices(X: Samples, values: int | None = None) -> Iterator[slice]:
    """Yield slices of samples, of so many `values` each, that fit in the processor's cache."""
    size = max(1, _CHUNK_VALUES // max(1, prod(X.shape[1:]) if values is None else values))
    return (slice(start, start + size) for start in range(0, len(X), size))


def is_binary(X: np.ndarray) -> bool:
    """Tell whether an array holds only zeros and ones."""
    return all(((X[part] == 0) | (X[part] == 1)).all() for part in slices(X))


def each_sample(
    X: Samples, convert: Callable[[np.ndarray], Any] = np.asarray, part: slice = slice(None)
) -> Iterator[Any]:
    """Convert the samples one by one, and name the one that fails."""
    for number in range(*part.indices(len(X))):
        sample = np.asarray(X[number])[0] if isinstance(X, SpikeTrains) else X[number]
        try:
            converted = convert(sample)
        except ValueError as error:
            name = X.name(number) if isinstance(X, LazyBatch) else f"sample {number}"
            raise ValueError(f"cannot encode {name}: {error}") from None
        yield converted


def allocate(shape: Sequence[int], dt: Quantity) -> SpikeTrains:
    """Return silent trains to fill, unless they are too large."""
    if prod(map(int, shape)) > 8 * MAX_PACKED_BYTES:
        raise ValueError(
            f"spikes of shape {tuple(shape)} are over the limit of 16 GiB; use fewer samples, "
            "steps or pixels"
        )
    return SpikeTrains.zeros(shape, dt)


def _with_channels(X: Any, places: list[int]) -> Samples:
    if isinstance(X, Signals):
        return X._with_channels(places)
    if not isinstance(X, SpikeTrains):
        return np.asarray(X)[:, places]
    fires = np.not_equal(places, SILENT)
    picked = SpikeTrains.from_chunks(
        lambda part: np.asarray(X[part])[:, :, places] & fires, (*X.shape[:2], len(places)), X.dt
    )
    picked.lengths, picked.first_bin = X.lengths, X.first_bin
    return picked


class Encoder(TransformerMixin, BaseEstimator):
    """Turns samples into `SpikeTrains`. A sample's spikes never depend on the other samples."""

    continuous: ClassVar[bool] = False
    """Whether the steps follow a continuous signal, so that any stretch of them is a sample."""
    _takes_recordings: ClassVar[bool] = False
    _takes_spikes: ClassVar[bool] = False
    channels_: tuple[str, ...] = ()
    """The names of the training data's channels or columns, if they had any."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what the encoding needs from the training data."""
        names, X = names_of(X).names, self._check(X)
        self.channels_ = names or names_of(X).names
        self._fit(X)
        self.sample_shape_ = X.shape[1:]
        return self

    def transform(self, X: Any) -> SpikeTrains:
        """Encode samples like those that `fit` saw. Channels with names are matched by them."""
        X = self._as_trained(X)
        if not self._accepts(X.shape[1:]):
            raise ValueError(
                f"X has samples of shape {X.shape[1:]}, but the training samples had shape "
                f"{self.sample_shape_}"
            )
        return self._encode(X)

    def stages(self, X: Any, sample: int = 0) -> dict[str, Any]:
        """Return what each stage makes of one sample, by name. The last is its ``spikes``."""
        X = self._as_trained(X)
        if not 0 <= sample < len(X):
            raise ValueError(f"there is no sample {sample}; the last is {len(X) - 1}")
        one = X[sample : sample + 1]
        spikes = self.transform(one)
        return dict(self._stages(one)) | {"spikes": spikes}

    def _as_trained(self, X: Any) -> Any:
        """Check later samples, and give them the training data's channels, in their order."""
        check_is_fitted(self, "sample_shape_")
        places = names_of(X).places(self.channels_)
        return self._check(X if places is None else _with_channels(X, places))

    def _check(self, X: Any) -> Samples:
        self._check_settings()
        X = check_samples(X)
        if isinstance(X, Recordings) and not self._takes_recordings:
            raise ValueError(
                f"{type(self).__name__} takes no event recordings; use ClusterTriggered3D (cte-3d)"
            )
        if isinstance(X, Signals) and self._takes_spikes:
            return as_spikes(X)
        lengths = X.lengths if isinstance(X, Signals | SpikeTrains) else None
        if lengths is not None and lengths.min() < X.shape[1] and not self._takes_spikes:
            raise ValueError(
                f"{type(self).__name__} needs samples of one shape; trials of unequal length need "
                "an encoder of signals, such as FilterBankEncoder (bands), or of spikes"
            )
        if isinstance(X, Signals):
            return check_samples(np.asarray(X).reshape(X.shape if X.shape[2] > 1 else X.shape[:2]))
        return X

    def _check_settings(self) -> None:
        pass

    def _check_count(self, *names: str, least: int = 1, most: int = 2**31) -> None:
        for name in names:
            value = getattr(self, name)
            if not (isinstance(value, Integral) and least <= int(value) <= most):
                self._refuse(name, f"a whole number from {least} to {most:,}")

    def _check_number(self, name: str, low: float, high: float, above: bool = False) -> None:
        value: Any = getattr(self, name)
        if not (isinstance(value, Real) and low <= float(value) <= high) or (
            above and value == low
        ):
            self._refuse(name, f"in {'(' if above else '['}{low}, {high}]")

    def _check_choice(self, name: str, choices: Sequence[Any]) -> None:
        if getattr(self, name) not in choices:
            self._refuse(name, f"one of {', '.join(map(repr, choices))}")

    def _refuse(self, name: str, wanted: str) -> None:
        raise ValueError(
            f"{type(self).__name__}.{name} must be {wanted}; got {getattr(self, name)!r}"
        )

    def _stages(self, X: Samples) -> Iterator[tuple[str, np.ndarray]]:
        yield "input", next(each_sample(X))

    def _accepts(self, shape: tuple[int, ...]) -> bool:
        return shape == self.sample_shape_

    def _fit(self, X: Samples) -> None:
        pass

    def _encode(self, X: Samples) -> SpikeTrains:
        raise NotImplementedError


class SpikeInput(Encoder):
    """Passes on data that are spikes already, of shape (samples, steps, *channels)."""

    _takes_spikes = True
    first_bin_: int | None = None

    def _fit(self, X: Samples) -> None:
        self.first_bin_ = getattr(X, "first_bin", None)

    def _accepts(self, shape: tuple[int, ...]) -> bool:
        return shape[1:] == self.sample_shape_[1:]

    def _encode(self, X: Samples) -> SpikeTrains:
        if not isinstance(X, SpikeTrains):
            return SpikeTrains(X)
        if X.first_bin is None or self.first_bin_ is None:
            return X
        shift, steps = X.first_bin - self.first_bin_, self.sample_shape_[0]
        return X if (shift, steps) == (0, X.steps) else _reframed(X, shift, steps)


def _reframed(X: SpikeTrains, shift: int, steps: int) -> SpikeTrains:
    """Give trials of no stated span that of the training data, or up to their own last spike.

    As they were read, they span the spikes of whichever trials came with them.
    """
    lengths = np.full(len(X), steps)
    for part in X.chunks():
        sample, step = np.nonzero(np.asarray(X[part]).any(axis=2))
        np.maximum.at(lengths, part.start + sample, step + shift + 1)
    longest = int(lengths.max())
    padding = (0, 0), (max(shift, 0), max(longest - shift - X.steps, 0)), (0, 0)
    kept = slice(max(-shift, 0), max(-shift, 0) + longest)
    return SpikeTrains.from_chunks(
        lambda part: np.pad(np.asarray(X[part]), padding)[:, kept],
        (len(X), longest, X.channels),
        X.dt,
    ).with_lengths(lengths)
