"""Samples from named arrays, as ``.npy``, ``.npz`` and ``.mat`` files hold them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from spikewright.datasets.clocks import counters
from spikewright.datasets.epochs import Cuts
from spikewright.datasets.parts import Part
from spikewright.datasets.reading import Reading, listing, plain, position
from spikewright.datasets.spike_times import ASK_FOR_UNIT, Spikes, as_raster, only_rise
from spikewright.datasets.tracks import ArrayTrack
from spikewright.encoders import SpikeTrains

RATES = ("fs", "sfreq", "srate", "rate", "fsample", "sampling_rate", "samplerate", "sample_rate")
GROUPS = ("groups", "subject", "subjects", "group")
_DATA = ("x", "data", "trial", "counts")
_ROLES = {
    "label": ("y", "label", "labels"),
    "group": GROUPS,
    "is_test": ("is_test",),
}
_CHANNELS = ("ch_names", "channels", "channel_names", "chanlocs.labels")
_FOR_SIGNALS = ("rate", "window", "channels", "axes")
_LONGER = 2  # times as long as the channels' axis, from which an axis is taken for time

type Variables = Mapping[str, np.ndarray]


def array_samples(name: str, variables: Variables, reading: Reading) -> Part:
    """Pick the data, labels, groups and rate from a file's arrays."""
    variables = dict(variables)
    channels = _pop(variables, _CHANNELS)
    if _find(variables, ("fsample",)):  # FieldTrip's labels name channels
        channels = _pop(variables, ("label",))
    columns = {}
    for key, usual in _ROLES.items():
        wanted = reading.field(key)
        found = _find(variables, usual) if wanted is None else _named(variables, wanted)
        if found and not (key == "label" and reading.is_pattern(key)):
            if np.squeeze(variables[found]).ndim > 1:
                raise ValueError(
                    f"{found} has the shape {variables[found].shape}, and is no vector"
                )
            columns[key] = as_labels(variables.pop(found), found)
    stated = _pop(variables, RATES)
    is_rate = stated is not None and stated.size == 1 and stated.dtype.kind in "iuf"
    rate = float(stated.item()) if stated is not None and is_rate and stated > 0 else None
    values = variables[_data_name(variables, reading)]
    counts = {len(column) for column in columns.values()}
    count = max(counts, default=None)
    names = None if channels is None else [plain(each) for each in channels.ravel()]
    X = _samples(name, values, count, names, rate, reading)
    for key, column in columns.items():
        if len(column) not in (len(X), 1):
            raise ValueError(f"it has {len(X)} samples, but {len(column)} values for {key}")
        columns[key] = np.broadcast_to(column, len(X)).copy()
    is_test = columns["is_test"].astype(bool) if "is_test" in columns else None
    return Part(name, X, columns.get("label"), columns.get("group"), is_test)


def as_labels(values: np.ndarray, name: str) -> np.ndarray:
    """Return a vector as text or as whole numbers."""
    values = values.ravel()
    if values.dtype.kind == "f":
        if not np.isfinite(values).all():
            raise ValueError(f"row {np.isfinite(values).argmin() + 1} of {name} is no number")
        return values.astype(int) if (values == values.round()).all() else values
    if values.dtype.kind in "iub":
        return values
    if values.dtype.kind in "SU" or all(map(np.isscalar, values)):
        spellings, codes = np.unique(values.astype(str), return_inverse=True)
        if all(names := list(map(plain, spellings))):
            return np.array(names)[codes]
    raise ValueError(f"{name} needs one word or number for each sample")


def _find(variables: Variables, usual: tuple[str, ...]) -> str | None:
    """Return the variable, or the field of any struct, with the first of the usual names."""
    for wanted in usual:
        found = [name for name in variables if f".{name.lower()}".endswith(f".{wanted}")]
        if len(found) == 1:
            return found[0]
    return None


def _pop(variables: dict[str, np.ndarray], usual: tuple[str, ...]) -> np.ndarray | None:
    return variables.pop(name) if (name := _find(variables, usual)) else None


def _named(variables: Variables, wanted: str | int) -> str:
    names = list(variables)
    if wanted not in names and (field := _find(variables, (str(wanted).lower(),))):
        return field
    return names[position(wanted, names, "variable")]


def _data_name(variables: Variables, reading: Reading) -> str:
    if (wanted := reading.take("variable")) is not None:
        return _named(variables, wanted)
    arrays = {n: v for n, v in variables.items() if v.size > 1 and v.dtype.kind in "biufO"}
    if not arrays:
        raise ValueError("it holds no array of numbers")
    if name := _find(arrays, _DATA) or (len(arrays) == 1 and next(iter(arrays))):
        return name
    shapes = listing(f"{name} {value.shape}" for name, value in arrays.items())
    raise ValueError(f"choose the data with variable=, and any labels with label=, from {shapes}")


def _samples(
    name: str,
    values: np.ndarray,
    count: int | None,
    channels: list[str] | None,
    rate: float | None,
    reading: Reading,
) -> Cuts | Spikes | SpikeTrains | np.ndarray:
    if values.dtype == object:
        return _cell_samples(name, values, count, channels, rate, reading)
    _check_numbers(values)
    if np.squeeze(values).ndim == 1 and (count or 1) == 1:
        values = values.ravel()
        if unit := reading.take("unit"):
            return Spikes.of_trains(name, [[values * unit]])
        if not (rate or reading.has("rate", "axes")) and only_rise(values):
            raise ValueError(ASK_FOR_UNIT)
    is_signal = rate or reading.has(*_FOR_SIGNALS, "dt")
    is_bytes = values.dtype in (bool, np.uint8) and values.ndim > 2
    if not is_signal and (is_bytes or values.ndim > 3 or (count and _are_bits(values))):
        return np.array(values)  # images, counts or bits, which need no encoder for signals
    trials = _ordered(values, count, channels, reading.take("axes"))
    channels = channels if channels and len(channels) == trials.shape[2] else None
    if len(trials) and (clocks := counters(trials[0], reading)):
        trials = np.delete(trials, clocks, axis=2)
        channels = channels and np.delete(channels, clocks).tolist()
    if reading.has("dt"):
        return as_raster(trials, channels, reading)
    if len(trials) == 1:
        return _checked(Cuts.whole(ArrayTrack(name, trials[0], channels, rate)))
    return _checked(Cuts.of_trials(name, trials, channels, rate))


def _cell_samples(
    name: str,
    cells: np.ndarray,
    count: int | None,
    channels: list[str] | None,
    rate: float | None,
    reading: Reading,
) -> Cuts | Spikes:
    """Read MATLAB's cells: spike times by trial and unit, or a signal for each trial."""
    arrays = [np.atleast_1d(each) for each in cells.flat]
    for array in arrays:
        _check_numbers(array, allow_empty=True)
    if unit := reading.take("unit"):
        numbers = np.arange(cells.size).reshape(cells.shape)
        if cells.ndim == 1:
            numbers = numbers[:, None] if count else numbers[None]
        elif count == cells.shape[1] != cells.shape[0]:
            numbers = numbers.T
        return Spikes.of_trains(name, [[arrays[n] * unit for n in row] for row in numbers])
    if not (rate or reading.has("rate")) and all(len(a) < 3 or only_rise(a) for a in arrays):
        raise ValueError(ASK_FOR_UNIT)
    trials = [_ordered(array, None, channels, reading.take("axes"))[0] for array in arrays]
    if len({trial.shape[1] for trial in trials}) > 1:
        raise ValueError("its trials differ in their number of channels")
    channels = channels if channels and len(channels) == trials[0].shape[1] else None
    return _checked(Cuts.of_trials(name, trials, channels, rate))


def _check_numbers(values: np.ndarray, allow_empty: bool = False) -> None:
    if values.dtype.kind not in "biuf" or not values.ndim or not (values.size or allow_empty):
        raise ValueError(
            f"its data are {values.dtype} of the shape {values.shape}, not real numbers"
        )


def _are_bits(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _ordered(
    values: np.ndarray, count: int | None, channels: list[str] | None, axes: tuple[str, ...] | None
) -> np.ndarray:
    """Return a view with the axes (samples, time, channels)."""
    axes = axes or _axes(values.shape, count, len(channels or ()))
    if len(axes) != values.ndim:
        raise ValueError(
            f"its data have the shape {values.shape}, which does not fit {len(axes)} axes"
        )
    order = ("samples", "time", "channels")
    axes = (*axes, *(axis for axis in order if axis not in axes))
    return values[(..., *[None] * (3 - values.ndim))].transpose([axes.index(a) for a in order])


def _axes(shape: tuple[int, ...], count: int | None, channels: int) -> tuple[str, ...]:
    """Name the axes by the numbers of labels and of channels, and else take the longer for time."""
    axes, rest = ["time"] * len(shape), list(range(len(shape)))
    if count and count > 1 and count not in shape:
        raise ValueError(f"it has {count} labels or groups, but data of the shape {shape}")
    if (count and count > 1) or len(shape) == 3:
        axes[rest.pop(shape.index(count) if count in shape else 0)] = "samples"
    if len(rest) == 2:
        short, long = sorted(rest, key=shape.__getitem__)
        is_last = (
            "samples" in axes and not count and shape[0] < min(shape[1:]) and channels == shape[0]
        )
        if channels == shape[long] != shape[short]:
            short, long = long, short
        elif is_last or (channels != shape[short] and shape[long] < _LONGER * shape[short]):
            rest.append(short)
        axes[short] = "channels"
    if len(rest) > 2:
        example = "samples,time,channels" if len(shape) > 2 else "time,channels"
        raise ValueError(f"say what the axes of its shape {shape} are, such as axes={example}")
    return tuple(axes)


def _checked(cuts: Cuts) -> Cuts:
    """Drop the NaN that pad short trials, and refuse any others."""
    track, lengths = cuts.track, cuts.lengths.copy()
    for row, (start, length) in enumerate(zip(cuts.starts, cuts.lengths, strict=True)):
        for offset in range(0, length, track.block):
            stop = min(length, offset + track.block)
            wrong = ~np.isfinite(track.fetch(start + offset, start + stop))
            if wrong.any():
                time, channel = np.argwhere(wrong)[0] + (offset, 0)
                if (
                    len(cuts) == 1
                    or not time
                    or not np.isnan(track.fetch(start + time, start + length)).all()
                ):
                    raise ValueError(
                        f"value {time} of channel {channel}{cuts.places[row]} is no number"
                    )
                lengths[row] = time
                break
    return replace(cuts, lengths=lengths)
