"""The values of a study's ``data`` axis."""

import functools
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from spikewright.analysis.stretches import pieces, reader
from spikewright.datasets import TASKS, Dataset, load
from spikewright.encoders import Recordings, Signals, SpikeInput, SpikeTrains, default_encoder
from spikewright.encoders.base import check_samples
from spikewright.models.columns import LONG
from spikewright.simulations.study.description import describe, digest, digest_arrays

_FEW = 20
_KEPT_SAMPLES = 10_000  # larger tasks are made anew for each cell, and not held in memory


@dataclass(frozen=True, eq=False)
class Source:
    """A built-in task, which each worker draws for its seed, or data that are sent to it."""

    content: str | Dataset
    fingerprint: str

    @property
    def is_task(self) -> bool:
        return isinstance(self.content, str)

    def is_time_course(self, encoder: Any) -> bool:
        """Tell whether `encoder`, or the default one, reads the data as signals or long rasters."""
        encoder = encoder or self._default_encoder
        if isinstance(encoder, SpikeInput):
            return self.data(_FEW, 0).X.shape[1] >= LONG
        return getattr(encoder, "continuous", False)

    @property
    def holds_waveforms(self) -> bool:
        """Whether the default encoder reads the data as continuous signals."""
        return getattr(self._default_encoder, "continuous", False)

    @functools.cached_property
    def _default_encoder(self) -> Any:
        with suppress(ValueError):  # the cells will say that the data need an encoder named
            return default_encoder(self.data(_FEW, 0).X, 1)

    def in_memory(self) -> "Source":
        """Return the source with its files read, for workers that cannot see them."""
        data = self.content
        if isinstance(data, str) or not isinstance(X := data.X, Recordings | Signals):
            return self
        held: Any
        if isinstance(X, Signals):
            held = Signals(list(X), X.rate, X.channels, X.lengths)
        else:
            held = Recordings([_narrow(each) for each in X], X.sensor_size)
        return Source(replace(data, X=held), self.fingerprint)

    def data(self, samples: int | None, seed: int) -> Dataset:
        """Return the data for a seed."""
        if isinstance(self.content, Dataset):
            return self.content
        draw = _draw if (samples or 0) <= _KEPT_SAMPLES else _draw.__wrapped__
        return draw(self.content, samples, seed)


class Sources:
    """Opens each source once, however many cases name it."""

    def __init__(self) -> None:
        self._opened: dict[tuple, Source] = {}

    def open(self, value: Any, reading: dict[str, Any]) -> Source:
        """Return what `open_source` does. Objects are told apart by identity, so must last."""
        origin = value if isinstance(value, str | os.PathLike) else id(value)
        key = origin, digest(describe(reading))
        if key not in self._opened:
            self._opened[key] = open_source(value, **reading)
        return self._opened[key]


def open_source(value: Any, **reading: Any) -> Source:
    """Read a task's name, a path, a `Dataset`, or a tuple ``(X, y)`` or ``(X, y, groups)``."""
    if reading and (not isinstance(value, str | os.PathLike) or value in TASKS):
        raise ValueError(f"{next(iter(reading))} applies only to data that are read from a path")
    if isinstance(value, str) and value in TASKS:
        # A small draw stands for all of them: it changes if the generator does.
        return Source(value, digest(value, fingerprint(_draw(value, _FEW, 0))))
    if isinstance(value, tuple) and len(value) in (2, 3):
        X, y, *groups = value
        value = Dataset(
            check_samples(X),
            np.asarray(y),
            np.asarray(groups[0]) if groups else None,
        )
    data = value if isinstance(value, Dataset) else load(value, **reading)
    if data.y is None:
        name = value if isinstance(value, str | os.PathLike) else "a data set"
        raise ValueError(f"{name} has no labels, and a study needs them")
    return Source(data, fingerprint(data))


def fingerprint(data: Dataset) -> str:
    """Hash the samples, the labels, the groups and the split."""
    X: Any = data.X
    if isinstance(X, SpikeTrains):
        samples: Any = [X.packed, X.shape, float(X.dt), *([] if X.lengths is None else [X.lengths])]
    elif isinstance(X, Signals):
        read, width = reader(X), len(X.channels)
        trials = (pieces(read, n, 0, length, width) for n, length in enumerate(X.lengths))
        values = (piece.T for trial in trials for piece in trial)
        samples = chain(values, [X.lengths, X.rate or 0.0, X.channels])
    else:
        samples = chain(X, [str(X.sensor_size)]) if isinstance(X, Recordings) else [X]
    columns = [data.y, data.groups, data.is_test]
    return digest_arrays(chain(samples, ([] if each is None else each for each in columns)))


def _narrow(events: np.ndarray) -> np.ndarray:
    """Give events the smallest integers that hold them, which takes a quarter of the room."""
    if not (events.dtype.names and events.size):
        return events
    fields = {name: events[name] for name in events.dtype.names}
    unsigned = {name: each.dtype.kind == "i" and each.min() >= 0 for name, each in fields.items()}
    return events.astype(
        [
            (name, np.min_scalar_type(each.max()) if unsigned[name] else each.dtype)
            for name, each in fields.items()
        ]
    )


@functools.lru_cache(32)
def _draw(task: str, samples: int | None, seed: int) -> Dataset:
    size: dict[str, Any] = {"samples": samples} if samples else {}
    return load(task, random_state=seed, **size)
