"""One way in for built-in tasks, files, and other libraries' objects."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import Hz, Quantity

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.image_files import ImageFormat
from spikewright.datasets.objects import load_object
from spikewright.datasets.parts import kept_classes
from spikewright.datasets.paths import load_path
from spikewright.datasets.reading import Reading
from spikewright.datasets.sources import (
    bayes_ceiling,
    bernoulli_transitions,
    markov,
    poisson_transitions,
)
from spikewright.datasets.spike_patterns import patterns
from spikewright.datasets.tonic_sets import DOWNLOADS, load_nmnist, load_tonic

PRESETS = {
    "bernoulli": bernoulli_transitions((0.1, 0.2)),
    "markov": np.array([(0.1, 0.6), (0.2, 0.4)]),
    "poisson": poisson_transitions((20, 60) * Hz),
    "markov-matched": np.array([(0.1, 0.3), (0.2, 0.6)]),
}
"""Each class's ``(p01, p10)`` in the built-in tasks on bit sequences."""

TASKS = (*PRESETS, "patterns")
READING = (
    *("image_size", "colour", "groups", "label", "group", "variable", "rate", "unit", "dt"),
    *("window", "channels", "events", "classes", "axes", "decimal", "match"),
)
"""The arguments of `load` that say how files are read."""

type Names = str | Sequence[Any] | Mapping[str, Any]


def load(
    source: Any,
    *,
    samples: int = 2000,
    random_state: Any = 42,
    image_size: int | tuple[int, int] | None = None,
    colour: bool | None = None,
    groups: str | None = None,
    label: str | int | None = None,
    group: str | int | None = None,
    variable: str | None = None,
    rate: float | Quantity | str | None = None,
    unit: str | Quantity | None = None,
    dt: Quantity | str | None = None,
    window: Sequence[Any] | Quantity | str | None = None,
    channels: Sequence[str | int] | str | int | None = None,
    events: Names | bool | None = None,
    classes: Names | None = None,
    axes: Sequence[str] | str | None = None,
    decimal: str | None = None,
    match: Sequence[str] | str | None = None,
) -> Dataset:
    """Load a built-in task or ``"nmnist"`` by name, a file, a folder, a zip, or an object.

    Files hold tables, arrays, EDF or WFDB recordings, spike times, NWB units, images or events:
    see docs/formats.md and docs/recordings.md. An object is a pandas frame, MNE's `Epochs` or
    `Raw`, Neo's spike trains, or a tonic data set. Continuous data come back as `Signals`, and
    spikes as `SpikeTrains`. An option that does not apply to the source is an error.

    A task's name wins over a file of that name, which ``./name`` reaches. A folder named ``nmnist``
    wins over the download.

    Parameters
    ----------
    samples, random_state
        Apply to built-in tasks.
    image_size, colour
        Give uint8 images of this side or (height, width), in RGB or grey. By default, folders and
        zips of images become 28 x 28 and grey, and all other images stay as they are stored.
    groups
        ``"runs"`` infers who is shown in a folder of images, with `signer_groups`.
    label, group
        The column, variable or field with each sample's class or subject. A pattern such as
        ``"{}_*.csv"`` takes them from the files' paths.
    variable
        The array with the data, a workbook's sheet, or an NWB file's table of intervals.
    rate
        The sampling rate in Hz. A recording that states another is resampled.
    unit
        Of spike times or a time column: ``"s"``, ``"ms"`` or ``"us"``.
    dt
        The width of the bins for spike times (1 ms by default), or of a raster's columns.
    window
        The start and stop, from each annotation or each trial's start: ``"-250ms,400ms"``.
    channels
        Names, or numbers from 0.
    events, classes
        The annotations, or the labels, to keep: a list, a mapping from new names to old ones, or
        text such as ``"healthy:Z+O,S"``. ``events=False`` reads recordings whole.
    axes
        The order of an array's or a table's axes, such as ``"samples,channels,time"``.
    decimal
        ``"comma"`` or ``"point"``, for a table that could have either.
    match
        The label fields by which the trials of neurons that were recorded apart are joined.

    Examples
    --------
    >>> data = load("markov", samples=100)
    >>> data.X.shape, data.ceiling
    ((100, 1024), 1.0)
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"time_ms": [0, 4, 8, 12], "Cz": [3, 1, 4, 1], "label": list("aabb")})
    >>> data = load(frame)
    >>> data.X, data.y.tolist()
    (Signals(shape=(2, 2, 1), rate=250.0), ['a', 'b'])
    """
    if groups not in (None, "runs"):
        raise ValueError(f"groups must be 'runs' or None, not {groups!r}")
    form = ImageFormat(image_size, colour)
    naming = {"label": label, "group": group, "variable": variable, "channels": channels}
    timing = {"rate": rate, "unit": unit, "dt": dt, "window": window, "events": events}
    reading = Reading(**naming, **timing, classes=classes, axes=axes, decimal=decimal, match=match)
    data = _load(source, samples, random_state, form, groups == "runs", reading)
    if groups and (data.groups is None or not isinstance(data.X, np.ndarray)):
        raise ValueError(f"groups='runs' needs numbered images by class, and {source} has none")
    reading.take("classes")
    reading.check_used(source if isinstance(source, str | PathLike) else type(source).__name__)
    data = kept_classes(data, "classes", reading)
    return replace(data, X=form.convert_all(data.X)) if form.is_set else data


def _load(
    source: Any, samples: int, random_state: Any, form: ImageFormat, runs: bool, reading: Reading
) -> Dataset:
    if not isinstance(source, str | PathLike):
        return load_object(source, reading) or load_tonic(source)
    if source == "patterns":
        return Dataset(*patterns(samples=samples, random_state=random_state))
    if isinstance(source, str) and source in PRESETS:
        X, y = markov(PRESETS[source], samples, random_state=random_state)
        return Dataset(X, y, ceiling=bayes_ceiling(PRESETS[source]))
    path = Path(source).expanduser()
    if path.exists():
        return load_path(path, form, runs, reading)
    if path.with_name(f"{path.name}.hea").exists():  # WFDB names a record without an ending
        return load_path(path.with_name(f"{path.name}.hea"), form, runs, reading)
    if isinstance(source, str) and source.lower() in DOWNLOADS:
        return load_nmnist()
    raise FileNotFoundError(f"{source} is no file, folder or built-in task ({', '.join(TASKS)})")
