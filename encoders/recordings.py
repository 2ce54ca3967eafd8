"""Event recordings that are read one at a time."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NoReturn

import numpy as np

from spikewright.encoders.lazy import LazyBatch

type Sensor = tuple[int, int, int]
"""Width, height and the number of polarities, in tonic's order."""

EVENT = np.dtype([("x", np.int64), ("y", np.int64), ("t", np.int64), ("p", np.int64)])
MAX_PIXELS = 2**25


class Recordings(LazyBatch):
    """A batch of event recordings, each read only when it is used, and never kept.

    A whole number gives one recording: a structured array with the fields ``x``, ``y``, ``t`` (in
    µs) and ``p``. A slice, an index array or a mask gives `Recordings`.

    Parameters
    ----------
    source : sequence
        Event arrays, or a tonic data set. One whose transform makes frames gives those instead.
    sensor_size : (width, height, polarities), optional
        By default the source's own, if it states one.

    Examples
    --------
    >>> recordings = Recordings([np.zeros(3, EVENT), np.zeros(5, EVENT)], (34, 34))
    >>> [len(events) for events in recordings[[1, 0]]], recordings.sensor_size
    ([5, 3], (34, 34, 2))
    """

    ndim = 1

    def __init__(self, source: Any, sensor_size: Sequence[int] | None = None) -> None:
        stated = _stated_sensor(source) if sensor_size is None else sensor_size
        self.source = source
        self.sensor_size = None if stated is None else check_sensor(stated)
        self.rows = np.arange(len(source))

    @property
    def shape(self) -> tuple[int, ...]:
        """One axis, of recordings. With it, scikit-learn splits them without reading any."""
        return self.rows.shape

    def _read(self, row: int) -> np.ndarray:
        return _data_of(self.source[row])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise ValueError("event recordings are no array; encode them, as ClusterTriggered3D does")

    def __repr__(self) -> str:
        return f"Recordings({len(self)} samples, sensor_size={self.sensor_size})"


def is_events(value: Any) -> bool:
    """Tell whether `value` is one structured array."""
    return isinstance(value, np.ndarray) and value.dtype.names is not None


def is_voxels(X: Any) -> bool:
    """Tell whether `X` is an array of binned counts, of shape (samples, bins, 2, y, x)."""
    return isinstance(X, np.ndarray) and X.ndim == 5 and X.shape[2] == 2 and X.min(initial=0) >= 0


def as_recordings(X: Any) -> Recordings | None:
    """Wrap a sequence of event arrays or a tonic data set, and return None for all else."""
    if isinstance(X, Recordings):
        return X
    if is_events(X):
        if X.ndim < 2:
            raise ValueError("X is a single event recording; give a list of them, such as [events]")
        return Recordings(X)
    if isinstance(X, list | tuple | np.ndarray):
        listed = np.ndim(X) if isinstance(X, np.ndarray) else True
        return Recordings(X) if listed and len(X) and _events_in(X[0]) is not None else None
    # tonic's wrappers, such as its caches and slicers, share no base class with its data sets.
    if hasattr(X, "__array__") or isinstance(X, Mapping) or not hasattr(X, "__getitem__"):
        return None
    if not hasattr(X, "__len__") or hasattr(X, "shape") or not len(X):
        return None
    first = X[0]
    return Recordings(X) if isinstance(first, tuple) or is_events(first) else None


def table(events: np.ndarray) -> np.ndarray:
    """Return a row (x, y, t, p) for each event: int64, or float64 if any field is a float.

    A sensor without rows or polarities, such as a cochlea, has zeros for them.
    """
    if events.dtype == EVENT and events.ndim == 1:
        return np.ascontiguousarray(events).view(np.int64).reshape(-1, 4)
    names = events.dtype.names or ()
    if "x" not in names or "t" not in names or events.ndim != 1:
        raise ValueError(
            f"events need one axis and the fields x, y, t and p; got {events.shape} and {names}"
        )
    if len(names) > len(known := [name for name in "xytp" if name in names]) < 4:
        raise ValueError(f"events need the fields x, y, t and p; got {names}")
    kinds = {events.dtype[name].kind for name in known}
    if not kinds <= set("biuf"):
        raise ValueError(f"the fields of events must hold plain numbers; got {events.dtype}")
    rows = np.zeros((len(events), 4), float if "f" in kinds else np.int64)
    for name in known:
        rows[:, "xytp".index(name)] = events[name]
    if "f" in kinds and not np.isfinite(rows).all():
        raise ValueError("the events hold NaN or infinity")
    return rows


def sensor_of(X: Any) -> Sensor:
    """Return the sensor of voxels or recordings: as stated, or else just holding every event."""
    if not is_events(first := X[0]):
        _, polarities, height, width = as_frames(first).shape
        return check_sensor((width, height, polarities))
    if X.sensor_size is not None:
        return X.sensor_size
    extents = [table(each)[:, :2].max(axis=0, initial=0) for each in X if len(each)]
    if not extents:
        raise ValueError("every recording is empty, so sensor_size must be given")
    return check_sensor([int(side) + 1 for side in np.max(extents, axis=0)])


def as_frames(sample: Any) -> np.ndarray:
    """Give one sample's binned counts the axes (bins, polarity, y, x)."""
    frames = np.asarray(sample)
    frames = frames[:, None] if frames.ndim == 3 else frames
    if frames.ndim != 4 or frames.shape[1] > 2:
        raise ValueError(
            "a sample must be a structured array of events (x, y, t, p), or counts of shape "
            f"(bins, polarity, y, x) or (bins, y, x); got an array of shape {np.shape(sample)}"
        )
    return frames


def check_sensor(size: Any) -> Sensor:
    """Return (width, height, polarities), which are 2 unless `size` says 1."""
    parts = tuple(size) if isinstance(size, Sequence | np.ndarray) else ()
    whole = all(isinstance(part, Integral) and int(part) > 0 for part in parts)
    if not (whole and len(parts) > 1 and parts[2:] in ((), (1,), (2,))):
        raise ValueError(
            f"sensor_size must be (width, height) or (width, height, 1 or 2); got {size!r}"
        )
    width, height, polarities = map(int, (*parts, 2)[:3])
    if width * height > MAX_PIXELS:
        raise ValueError(f"a sensor of {width}x{height} is over the limit of {MAX_PIXELS:,} pixels")
    return width, height, polarities


def _events_in(item: Any) -> np.ndarray | None:
    """Find the events among a label, other sensors' data, and the like."""
    if isinstance(item, tuple | Mapping):
        parts = item.values() if isinstance(item, Mapping) else item
        return next((found for part in parts if (found := _events_in(part)) is not None), None)
    return item if is_events(item) else None


def _data_of(item: Any) -> np.ndarray:
    data = item[0] if isinstance(item, tuple) else item
    events = _events_in(data)
    return np.asarray(data) if events is None else events


def _stated_sensor(source: Any) -> Any:
    if hasattr(source, "dataset") and not hasattr(source, "sensor_size"):
        return _stated_sensor(source.dataset)
    size = getattr(source, "sensor_size", None)
    return size if isinstance(size, tuple | list) and None not in size else None
