"""What ``spikewright lzc`` does."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import Quantity

from spikewright import analysis
from spikewright.analysis.profile_figures import mean_of_known
from spikewright.analysis.profiles import Profile, holds_symbols, lengths_of
from spikewright.datasets import Dataset
from spikewright.datasets.destinations import check_destination, replacing
from spikewright.encoders import Recordings, Signals, SpikeTrains
from spikewright.encoders.base import check_samples
from spikewright.encoders.spike_trains import is_duration
from spikewright.models.memory import check_memory
from spikewright.simulations.commands import Report
from spikewright.simulations.encoding import check_outputs
from spikewright.simulations.options import configure, parse_value, resolve

ALPHA = 0.05
_SCALES, _FEWEST_BLOCKS = (1, 2, 4, 8), 32
_WINDOWS, _SHORTEST_WINDOW, _LONGEST_WINDOW = 8, 32, 2048


@dataclass(frozen=True)
class Sequences:
    """The data as they are measured."""

    X: np.ndarray | SpikeTrains | Signals
    symbols: bool
    reading: str
    """How values become symbols, in words."""
    rate: float | None
    channels: list[str]

    def count(self, name: str, text: str | None) -> int | None:
        """Read a length that is a number of values or a time."""
        value = text and parse_value(text)
        if value is None or type(value) is int:
            return value
        if not (isinstance(value, Quantity) and is_duration(value)):
            raise ValueError(f"{name} takes a number of values, or a time such as 2s; got {text}")
        if not self.rate:
            raise ValueError(
                f"{name} {text} needs the sampling rate, which the data do not state; give "
                "--read rate=HZ, or a number of values"
            )
        return round(float(value) * self.rate)


def check_files(source: str, csv: Path | None, figure: Path | None, overwrite: bool) -> None:
    """Find out before any work that the files can be written, and would replace no input."""
    check_outputs(source, None, figure, overwrite)
    if csv:
        origin = Path(source).expanduser().resolve()
        if csv.resolve().is_relative_to(origin):
            raise ValueError(f"{csv} would be among the input; write it elsewhere")
        if csv.suffix.lower() != ".csv":
            raise ValueError(f"cannot write {csv}: its name must end in .csv")
        check_destination(csv, overwrite)


def sequences(
    data: Dataset, encoder: str | None, assignments: list[str], symbols: bool | None
) -> Sequences:
    """Encode the data if an `encoder` is named, and say how they will be read."""
    X = check_samples(data.X)
    names, rate = (list(X.channels), X.rate) if isinstance(X, Signals) else ([], None)
    if encoder:
        X = configure(resolve("encoder", encoder), {}, assignments).fit_transform(X)
        each, rest = divmod(X.channels, len(names) or 1)
        if rest or X.steps != data.X.shape[1]:  # steps and channels are the encoder's own
            names, rate = [], None
        names = [f"{name}/{n}" if each > 1 else name for name in names for n in range(each)]
    elif assignments:
        raise ValueError("--set needs an encoder to be named, such as --encoder threshold")
    elif isinstance(X, Recordings):
        raise ValueError("event recordings have no time steps yet; name one, as --encoder cte-3d")
    elif isinstance(X, SpikeTrains):
        rate = 1 / float(X.dt)
    symbols = holds_symbols(X) if symbols is None else symbols
    reading = "as they are" if symbols else "split at the median"
    names = names or [str(number) for number in range(prod(X.shape[2:]))]
    return Sequences(X, symbols, f"encoded by {encoder}" if encoder else reading, rate, names)


def measure(
    what: Sequences,
    scales: str | None,
    lengths: dict[str, str | None],
    surrogates: int,
    seed: int,
) -> tuple[Profile, Profile | None]:
    """Measure by scale and by window. `lengths` has the ``segment``, ``window`` and ``hop``."""
    segment, window, hop = (what.count(f"--{name}", text) for name, text in lengths.items())
    shortest = segment or int(lengths_of(what.X).min())
    wanted = [scale for scale in _SCALES if scale == 1 or shortest // scale >= _FEWEST_BLOCKS]
    if scales is not None:
        wanted = [what.count("--scales", each.strip()) or 0 for each in scales.split(",")]
    if window is None and shortest // _WINDOWS >= _SHORTEST_WINDOW:
        window = min(shortest // _WINDOWS, _LONGEST_WINDOW)
    if hop is not None and not window:
        raise ValueError("--hop needs a --window")
    options: Any = {"surrogates": surrogates, "random_state": seed, "symbols": what.symbols}
    by_window = analysis.lzc_by_window(what.X, window, hop, **options) if window else None
    return analysis.lzc_by_scale(what.X, sorted(set(wanted)), segment=segment, **options), by_window


def summarize(
    data: Dataset, what: Sequences, by_scale: Profile, by_window: Profile | None
) -> Report:
    """Return each sample's LZC, and means by class. Unless by scale, they are of the first."""
    values = by_scale.lzc[:, 0].mean(axis=1)
    labels = np.full(len(values), "all") if data.y is None else data.y
    classes = {}
    for label in np.unique(labels):
        rows = labels == label
        classes[str(label)] = {
            "samples": int(rows.sum()),
            "mean": float(values[rows].mean()),
            "sd": float(values[rows].std()),
            **_means(by_scale, (rows, 0), ()),
            "by_channel": _means(by_scale, (rows, 0), (1,)),
            "by_scale": _means(by_scale, (rows,), (1,)),
            "by_window": by_window and _means(by_window, (rows,), (1,)),
        }
    return {
        "classes": classes,
        "lzc": values.tolist(),
        "values": what.reading,
        "rate": what.rate,
        "channels": what.channels,
        "scales": by_scale.positions.tolist(),
        "segment": by_scale.length,
        "window": by_window and by_window.length,
        "window_starts": by_window and by_window.positions.tolist(),
    }


def _means(profile: Profile, place: tuple, kept: tuple[int, ...]) -> dict[str, Any]:
    """Average a part of the profile over all but the `kept` axes. JSON has null for NaN."""

    def mean(values: np.ndarray) -> np.ndarray:
        moved = np.moveaxis(values, kept, [-1] * len(kept))
        return mean_of_known(moved.reshape(-1, *(values.shape[each] for each in kept)))

    lzc, shuffled, p = mean(profile.lzc[place]), mean(profile.shuffled[place]), profile.p[place]
    means = {
        "lzc": lzc,
        "ratio": lzc / shuffled,
        "z": mean(profile.z[place]),
        "significant": mean(np.where(np.isnan(p), np.nan, p <= ALPHA)),
    }
    return {
        name: np.where(np.isnan(each), np.array(None), each).tolist()
        for name, each in means.items()
    }


def write_values(
    path: Path, data: Dataset, what: Sequences, by_scale: Profile, by_window: Profile | None
) -> None:
    """Write a row for each sample, channel and scale, and then for each window."""
    import pandas as pd

    from spikewright.simulations.study.table import write_csv

    profiles = [by_scale, *filter(None, [by_window])]
    check_memory("the table", 600 * sum(each.lzc.size for each in profiles), "leave out --csv")
    named = getattr(data.X, "name", None)
    sources = np.array([named(number) for number in range(len(data.X))], object) if named else None
    columns = {"source": sources, "class": data.y, "group": data.groups}
    tables = []
    for profile in profiles:
        known = sample, place, channel = np.nonzero(~np.isnan(profile.lzc))
        windowed = profile is by_window
        table = {
            "sample": sample,
            **{name: each[sample] for name, each in columns.items() if each is not None},
            "channel": np.array(what.channels, object)[channel],
            "scale": 1 if windowed else profile.positions[place],
            "start": pd.array(
                profile.positions[place] if windowed else [None] * len(place), "Int64"
            ),
            "length": profile.length,
            **{n: getattr(profile, n)[known] for n in ("lzc", "shuffled", "ratio", "z", "p")},
        }
        tables.append(pd.DataFrame(table))
    write_csv(pd.concat(tables, ignore_index=True), path)


def draw(
    path: Path, data: Dataset, what: Sequences, by_scale: Profile, by_window: Profile | None
) -> None:
    """Draw the panels that the data have: by channel, by scale, by window, and by both."""
    from matplotlib.figure import Figure

    several, y = len(what.channels) > 1, data.y
    panels: list[tuple[Any, ...]] = [(analysis.plot_lzc_by_scale, by_scale, y)]
    if several:
        panels.append((analysis.plot_lzc_by_channel, by_scale, y, what.channels))
    if by_window:
        panels.append((analysis.plot_lzc_by_window, by_window, y, what.rate))
    if several and by_window:
        panels.append((analysis.plot_lzc_map, by_window, what.channels, what.rate))
    rows, columns = -(-len(panels) // 2), min(len(panels), 2)
    figure = Figure((6.5 * columns, 3.8 * rows), dpi=130, layout="constrained")
    for number, (plot, *arguments) in enumerate(panels, 1):
        plot(*arguments, ax=figure.add_subplot(rows, columns, number))
    with replacing(path, path.name) as draft:
        figure.savefig(draft)
