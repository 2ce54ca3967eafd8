"""Trials cut from recordings, joined into `Signals` of one rate and one set of channels."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spikewright.datasets.failures import check_size, naming
from spikewright.datasets.reading import Reading, listing, position
from spikewright.datasets.tracks import ArrayTrack, Resampled, Track
from spikewright.encoders.channel_names import loose
from spikewright.encoders.signals import Signals

_SAME_RATE = 1e-3  # rates from rounded time stamps differ by this much
_SAME_STEP = 0.01
_SAME_DURATION = 0.1


@dataclass(frozen=True)
class Cuts:
    """The trials of one recording, in values from its start."""

    track: Track
    starts: np.ndarray
    lengths: np.ndarray
    places: np.ndarray
    """What a message adds to the recording's name, for each trial."""
    are_events: bool = False
    """Whether these are annotations, round which a window may reach."""
    window: tuple[float, float] | None = None
    """The window of annotations that have no duration, if the format suggests one."""
    origin: int = 0
    """Where a trial's time 0 lies in it."""

    @classmethod
    def whole(cls, track: Track) -> Self:
        """Return a recording as one trial."""
        return cls(track, np.zeros(1, int), np.array([track.length]), np.array([""]))

    @classmethod
    def of_trials(
        cls,
        name: str,
        trials: np.ndarray | Sequence[np.ndarray],
        channels: Sequence[str] | None = None,
        rate: float | None = None,
        places: Sequence[str] | None = None,
    ) -> Self:
        """Return arrays of shape (time, channels) as trials."""
        lengths = np.array([len(trial) for trial in trials])
        is_array = isinstance(trials, np.ndarray)
        values = np.reshape(trials, (lengths.sum(), -1)) if is_array else np.concatenate(trials)
        places = places or [f", trial {row}" for row in range(len(lengths))]
        track = ArrayTrack(name, values, channels, rate)
        return cls(track, np.cumsum(lengths) - lengths, lengths, np.array(places))

    @classmethod
    def at_events(cls, track: Track, onsets: np.ndarray, durations: np.ndarray) -> Self:
        """Return trials at annotations, which are in seconds."""
        starts, lengths = np.rint(np.multiply([onsets, durations], track.rate or 1)).astype(int)
        places = np.array([f" at {onset:.3f} s" for onset in onsets])
        return cls(track, starts, lengths, places, are_events=True)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(
            self, starts=self.starts[rows], lengths=self.lengths[rows], places=self.places[rows]
        )


class Epochs:
    """The source of `Signals`: it reads each trial when it is used."""

    def __init__(self, parts: Sequence[Cuts], columns: list[list[int]]) -> None:
        self.tracks, self.columns = [part.track for part in parts], columns
        self.owners = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        self.starts = np.concatenate([part.starts for part in parts])
        self.lengths = np.concatenate([part.lengths for part in parts])
        self.names = [part.track.name + place for part in parts for place in part.places.tolist()]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> np.ndarray:
        return self.stretch(row, 0, self.lengths[row])

    def stretch(
        self, row: int, start: int, stop: int, channels: Sequence[int] | None = None
    ) -> np.ndarray:
        """Return ``self[row][start:stop, channels]``, and read no more than that."""
        track, columns = self.tracks[self.owners[row]], self.columns[self.owners[row]]
        columns = columns if channels is None else [columns[each] for each in channels]
        start, stop, _ = slice(start, stop).indices(self.lengths[row])
        if stop <= start:
            return np.empty((0, len(columns)))
        size, offset = 8 * (stop - start) * len(columns), int(self.starts[row])
        check_size(size, f"{self.names[row]} takes", "; choose a window or channels")
        values = track.read(offset + start, offset + stop, columns)
        if not np.isfinite(values).all():
            time, column = np.argwhere(~np.isfinite(values))[0]
            raise ValueError(
                f"{self.names[row]} has a gap: value {start + time} of channel "
                f"{track.channels[columns[column]]} is {values[time, column]}"
            )
        return values


def join_cuts(parts: Sequence[Cuts], reading: Reading) -> Signals:
    """Apply `rate`, `window` and `channels` to the trials of one or more recordings."""
    rate, window = reading.take("rate") or _shared_rate(parts), reading.take("window")
    columns = _columns([part.track for part in parts], reading.take("channels"))
    _warn_of_flat_channels([part.track for part in parts], columns)
    shaped = []
    for part in parts:
        with naming(part.track.name):
            shaped.append(_windowed(_at_rate(part, rate), window or part.window, rate))
    source = Epochs(shaped, columns)
    shortest = source.lengths.min()
    if shaped[0].are_events and source.lengths.max() <= shortest * (1 + _SAME_DURATION):
        source.lengths[:] = shortest  # or a cue of 4.1 s and a rest of 4.2 s tell their class
    names = [parts[0].track.channels[column] for column in columns[0]]
    signals = Signals(source, rate, names, source.lengths)
    signals.naming = replace(signals.naming, by_number=reading.numbers_channels())
    signals.step = _shared_step([part.track for part in parts])
    return signals


def _shared_step(tracks: list[Track]) -> float | None:
    """Refuse time columns of unknown unit that show different rates."""
    timed = [(track.name, track.step) for track in tracks if track.step]
    for name, step in timed:
        if not np.isclose(step, timed[0][1], _SAME_STEP, 0):
            raise ValueError(
                f"the time steps by {timed[0][1]:g} in {timed[0][0]}, and by {step:g} in {name}; "
                "give unit= for the time columns, and rate= to bring all to one"
            )
    return timed[0][1] if timed else None


def _shared_rate(parts: Sequence[Cuts]) -> float | None:
    first = parts[0].track
    for track in (part.track for part in parts):
        if not np.isclose(track.rate or 0, first.rate or 0, _SAME_RATE, 0):
            rates = [f"{each.rate:g} Hz" if each.rate else "none" for each in (first, track)]
            raise ValueError(
                f"{first.name} and {track.name} state different rates ({' and '.join(rates)}); "
                "give rate= to bring all to one"
            )
    return first.rate


def _at_rate(part: Cuts, rate: float | None) -> Cuts:
    stated = part.track.rate
    if not (rate and stated) or np.isclose(rate, stated, _SAME_RATE, 0):
        return part
    if not part.are_events and (len(part) > 1 or part.origin):
        raise ValueError(f"its trials are at {stated:g} Hz, not {rate:g}; resample before cutting")
    track = Resampled(part.track, rate)
    starts, lengths = np.rint(np.multiply([part.starts, part.lengths], track.up / track.down))
    return replace(part, track=track, starts=starts.astype(int), lengths=lengths.astype(int))


def _windowed(part: Cuts, window: tuple[float, float] | None, rate: float | None) -> Cuts:
    end = part.track.length
    if (outside := (part.starts >= end) | (part.starts < 0)).any():
        place = part.places[outside][0]
        raise ValueError(f"it is cut off: the annotation{place} lies outside the recording")
    if window is None:
        if (empty := part.lengths < 1).any():
            raise ValueError(
                f"the annotation{part.places[empty][0]} has no duration; give window=START,STOP "
                "such as 0s,2s, choose others with events=, or read it whole with events=false"
                if part.are_events
                else f"it has no values{part.places[empty][0]}"
            )
        return replace(part, lengths=np.minimum(part.lengths, end - part.starts))
    if rate is None:
        raise ValueError(
            "window needs the sampling rate, which it does not state; give rate= in Hz"
        )
    first, length = round(window[0] * rate) + part.origin, round((window[1] - window[0]) * rate)
    if not 0 < length <= end or abs(first) > end:
        raise ValueError(f"the window holds no value, or outlasts its {end / rate:g} s")
    starts = part.starts + first
    if part.are_events:
        outside = (starts >= end) | (starts + length <= 0)
    else:
        outside = (first < 0) | (first + length > part.lengths)
    if outside.any():
        row = outside.argmax()
        raise ValueError(
            f"the window{part.places[row]} lies outside the recording"
            if part.are_events
            else f"the window reaches beyond the {part.lengths[row] / rate:g} s that it "
            f"has{part.places[row]}"
        )
    is_padded = (starts < 0) | (starts + length > end)
    places = np.char.add(part.places, np.where(is_padded, " (padded)", ""))
    return replace(part, starts=starts, lengths=np.full(len(part), length), places=places)


def _columns(tracks: list[Track], wanted: list[str | int] | None) -> list[list[int]]:
    """Return each recording's columns: the wanted ones, or else those that all have by name."""
    first = tracks[0]
    if wanted is None:
        if all(track.channels == first.channels for track in tracks):
            return [list(range(len(first.channels)))] * len(tracks)
        wanted = list(_shared_channels(tracks))
    columns = []
    for track in tracks:
        with naming(track.name):
            columns.append([position(each, track.channels, "channel") for each in wanted])
    return columns


def _shared_channels(tracks: list[Track]) -> list[str]:
    shared = tracks[0].channels
    for track in tracks:
        own = set(map(loose, track.channels))
        both = [name for name in shared if loose(name) in own]
        if not both or (track.channels != shared and not (track.is_named and tracks[0].is_named)):
            raise ValueError(
                f"{track.name} has the channels {listing(track.channels)}, and the files before "
                f"it {listing(shared)}; choose by name or by number with channels="
            )
        shared = both
    kept = set(map(loose, shared))
    if others := {name for track in tracks for name in track.channels if loose(name) not in kept}:
        warnings.warn(
            f"not every file has the channels {listing(sorted(others))}, so they are left out; "
            "choose others with channels=",
            stacklevel=2,
        )
    return shared


def _warn_of_flat_channels(tracks: list[Track], columns: list[list[int]]) -> None:
    flat = [
        f"{listing(names, 8)} in {track.name}"
        for track, own in zip(tracks, columns, strict=True)
        if track.length > 1 and (names := track.flat(own))
    ]
    if flat:
        warnings.warn(
            f"flat channels, with one value in every row: {listing(flat, 5)}; leave them out with "
            "channels=",
            stacklevel=2,
        )
