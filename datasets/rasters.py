"""Spike rasters with a file for each neuron, as the Neural Decoding Toolbox keeps them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from brian2 import second

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.failures import check_size, naming
from spikewright.datasets.file_trees import Entry, numbered
from spikewright.datasets.matlab import read_mat
from spikewright.datasets.reading import Reading, listing, position
from spikewright.datasets.spike_times import DEFAULT_DT, crop_bins
from spikewright.datasets.variables import as_labels
from spikewright.encoders import SpikeTrains

_DATA, _LABELS = "raster_data", "raster_labels."
_KEPT = 0.9  # of the trials, which matching by one more field must leave

type Fields = dict[str, np.ndarray]


def is_raster(variables: Mapping[str, np.ndarray]) -> bool:
    """Tell whether a MATLAB file is in the raster format."""
    return _DATA in variables and any(name.startswith(_LABELS) for name in variables)


def load_rasters(entries: list[Entry], reading: Reading) -> Dataset:
    """Join neurons into a pseudo-population, each of whose samples has one condition throughout."""
    if wanted := reading.take("channels"):
        with naming(entries[0].path):
            stems = [entry.stem for entry in entries]
            entries = [entries[position(each, stems, "channel")] for each in wanted]
    rasters: list[np.ndarray] = []
    fields, size = [], 0
    for entry in entries:
        with naming(entry):
            raster, own = _read(entry, reading)
            check_size(size := size + raster.nbytes, "the rasters up to it take")
            if rasters and raster.shape[1] != rasters[0].shape[1]:
                raise ValueError(f"its trials differ in length from those of {entries[0]}")
        rasters.append(raster)
        fields.append(own)
    keys = ["label", *(["group"] if "group" in fields[0] else [])]
    for entry, own in zip(entries, fields, strict=True):
        if odd := set(own["label"].tolist()) ^ set(fields[0]["label"].tolist()):
            raise ValueError(f"only one of {entries[0]} and {entry} has the label {min(odd)!r}")
    shared = [key for key in fields[0] if key[0] == "." and all(key in own for own in fields)]
    if chosen := reading.take("match"):
        names = [key[1:] for key in shared]
        keys, shared = keys + [shared[position(each, names, "label field")] for each in chosen], []
    rows = _matched(fields, keys)
    enough = _KEPT * rows.shape[1]
    for key in shared:
        if (finer := _matched(fields, [*keys, key])).shape[1] >= enough:
            keys, rows = [*keys, key], finer

    def samples(part: slice) -> np.ndarray:
        return np.stack([r[own[part]] for r, own in zip(rasters, rows, strict=True)], axis=2)

    shape = rows.shape[1], rasters[0].shape[1], len(rasters)
    X = SpikeTrains.from_chunks(samples, shape, reading.take("dt", DEFAULT_DT) * second)
    groups = numbered(fields[0]["group"][rows[0]]) if "group" in keys else None
    return Dataset(X, numbered(fields[0]["label"][rows[0]]), groups)


def _read(entry: Entry, reading: Reading) -> tuple[np.ndarray, Fields]:
    with entry.open() as file:
        variables = read_mat(file)
    if not is_raster(variables):
        raise ValueError("it lacks raster_data or raster_labels, which the other files have")
    raster = np.atleast_2d(variables[_DATA])
    found = {n.removeprefix(_LABELS): v for n, v in variables.items() if n.startswith(_LABELS)}
    names = [name for name, value in found.items() if value.shape == raster.shape[:1]]
    if not reading.has("label") and len(names) != 1:
        raise ValueError(f"choose its labels with label=, from {listing(names)}")
    fields = {f".{name}": as_labels(found[name], name).astype(str) for name in names}
    for key, default in (("label", 0), ("group", None)):
        if (wanted := reading.take(key, default)) is not None:
            wanted = wanted.removeprefix(_LABELS) if isinstance(wanted, str) else wanted
            fields[key] = fields[f".{names[position(wanted, names, 'label field')]}"]
    return crop_bins(raster, reading), fields


def _matched(fields: Sequence[Fields], keys: list[str]) -> np.ndarray:
    """Return each file's rows, so that the nth repeats of a condition come together."""
    repeats = []
    for own in fields:
        rows = defaultdict(list)
        for row, condition in enumerate(zip(*(own[key].tolist() for key in keys), strict=True)):
            rows[condition].append(row)
        repeats.append(rows)
    samples = [
        sample
        for condition in list(repeats[0])
        for sample in zip(*(rows[condition] for rows in repeats), strict=False)
    ]
    return np.array(sorted(samples), int).reshape(-1, len(fields)).T
