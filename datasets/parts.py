"""The samples of single files, and how they join into a data set."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.epochs import Cuts, join_cuts
from spikewright.datasets.file_trees import numbered
from spikewright.datasets.reading import Reading, renamed, renaming
from spikewright.datasets.spike_times import Spikes, bin_spikes
from spikewright.encoders import SpikeTrains
from spikewright.encoders.channel_names import ChannelNames, loose, named


@dataclass(frozen=True)
class Part:
    """What one file holds."""

    name: str
    X: Cuts | Spikes | SpikeTrains | np.ndarray
    y: np.ndarray | None = None
    groups: np.ndarray | None = None
    is_test: np.ndarray | None = None
    subject: str | None = None
    """Whom the file's header names."""
    features: tuple[str, ...] = ()
    """The names of an array's columns."""
    by_session: bool = False
    """Whether `groups` are only sessions, several of which may be one subject's."""


def keep_events(parts: Sequence[Part], reading: Reading) -> list[Part]:
    """Keep and rename the annotations that `events` asks for. A part may become empty."""
    annotated = [part.y for part in parts if _has_events(part) and part.y is not None]
    if not (annotated and reading.peek("events")):
        return list(parts)
    names = renaming("events", reading.take("events"), np.concatenate(annotated))
    kept = []
    for part in parts:
        if isinstance(part.X, Cuts) and part.y is not None:
            rows, y = renamed(part.y, names)
            part = replace(part, X=part.X[rows], y=y)
        kept.append(part)
    return kept


def kept_classes(data: Dataset, key: str, reading: Reading) -> Dataset:
    """Keep and rename the labels that the option `key` names, if it is given."""
    if not reading.peek(key):
        return data
    data = data._relabelled(renaming(key, reading.take(key), data.labels))
    return replace(data, y=numbered(data.labels)) if data.labels.dtype.kind == "U" else data


def join(parts: Sequence[Part], reading: Reading) -> Dataset:
    """Return the samples of all files."""
    parts = [part for part in parts if len(part.X)] or parts[:1]
    first = parts[0]
    if not len(first.X):
        raise ValueError(f"{first.name} holds no samples")
    parts = [_in_order(part, first.features) for part in parts]
    for part in parts:
        if _kind(part) != _kind(first):
            raise ValueError(f"{first.name} and {part.name} differ in the kind or shape of data")
    samples: list[Any] = [part.X for part in parts]
    if isinstance(first.X, Cuts):
        X: Any = join_cuts(samples, reading)
    elif isinstance(first.X, Spikes):
        X = bin_spikes(samples, reading)
    elif isinstance(first.X, SpikeTrains):
        X = SpikeTrains.concatenate(samples)
    else:
        X = np.concatenate(samples) if len(samples) > 1 else first.X
        if first.features:
            X = named(X, ChannelNames(first.features, reading.numbers_channels()))
    y, groups = _column(parts, "y", "labels"), _column(parts, "groups", "groups")
    if y is not None and not reading.has("classes", "events"):
        _check_spellings(y, first.name)
    if groups is not None and len(np.unique(groups)) < 2:
        groups = None  # one subject cannot be on one side of a split
    return Dataset(X, y, groups, _column(parts, "is_test", "a side, train or test"))


def _in_order(part: Part, features: tuple[str, ...]) -> Part:
    if part.features == features or sorted(part.features) != sorted(features):
        return part
    X = np.asarray(part.X)[:, [part.features.index(name) for name in features]]
    return replace(part, X=X, features=features)


def _check_spellings(labels: np.ndarray, name: str) -> None:
    """Refuse ``rest`` beside ``Rest``. Short codes, such as those of beats, may differ so."""
    seen: dict[str, str] = {}
    for label in np.unique(labels).astype(str).tolist():
        key = loose(unicodedata.normalize("NFKC", label))
        if len(key) > 2 and (other := seen.setdefault(key, label)) != label:
            raise ValueError(
                f"the labels {other!r} and {label!r} of {name} may be one class; spell them alike, "
                f"or list the classes, as in classes={label}:{label}+{other},..."
            )


def _has_events(part: Part) -> bool:
    return isinstance(part.X, Cuts) and part.X.are_events


def _kind(part: Part) -> tuple[Any, ...]:
    return type(part.X), getattr(part.X, "shape", ())[1:], part.features


def _column(parts: Sequence[Part], name: str, meaning: str) -> np.ndarray | None:
    columns = [getattr(part, name) for part in parts]
    lacking = [part for part, column in zip(parts, columns, strict=True) if column is None]
    if len(lacking) == len(parts):
        return None
    if lacking:
        raise ValueError(f"{lacking[0].name} has no {meaning}, as the other files have")
    joined = np.concatenate(columns)
    return numbered(joined) if joined.dtype.kind == "U" else joined
