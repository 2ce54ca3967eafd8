"""EDF and BDF files, and MNE's `Raw` and `Epochs`."""

import re
from dataclasses import replace
from typing import IO, Any

import numpy as np

from spikewright.datasets.epochs import Cuts
from spikewright.datasets.failures import check_size, library, naming
from spikewright.datasets.file_trees import Entry
from spikewright.datasets.parts import Part
from spikewright.datasets.reading import Reading, listing, plain, position
from spikewright.datasets.tracks import Track
from spikewright.datasets.variables import as_labels

SUFFIXES = (".edf", ".bdf")
_BLOCK = 256  # bytes of the header, and of each signal's entry in it
_NOT_SIGNALS = re.compile(r"[EB]DF Annotations|status|trigger", re.I)
_NOT_CLASSES = re.compile(r"bad($|[_ ])|edge boundary", re.I)


class _Raw(Track):
    def __init__(self, name: str, raw: Any, reading: Reading) -> None:
        self.raw, self.picks, self.is_in_memory = raw, _picks(raw, reading), raw.preload
        names = [raw.ch_names[pick] for pick in self.picks]
        super().__init__(name, int(raw.n_times), names, float(raw.info["sfreq"]))

    def fetch(self, start: int, stop: int) -> np.ndarray:
        with naming(self.name):
            return self.raw.get_data(self.picks, start, stop, verbose="error").T


def read_edf(entry: Entry, reading: Reading) -> Part:
    """Read a file: as its annotated epochs, or whole."""
    io, is_bdf = library("mne").io, entry.name.lower().endswith(".bdf")
    with naming(entry, IndexError, AssertionError):
        with entry.open() as file:
            slower = _other_rates(file, entry.size, 3 if is_bdf else 2, reading)
        read = io.read_raw_bdf if is_bdf else io.read_raw_edf
        try:
            raw = read(entry.path, exclude=slower, verbose="error")
        except Exception as error:  # MNE raises the base class for annotations that are no UTF-8
            raise ValueError(error) from None
        subject = (raw.info["subject_info"] or {}).get("his_id", "X")
        part = raw_samples(str(entry), raw, reading)
    return replace(part, subject=None if subject == "X" else subject)


def raw_samples(name: str, raw: Any, reading: Reading) -> Part:
    """Cut a `Raw` at its annotations, or else at the steps of its trigger channel."""
    track, marks = _Raw(name, raw, reading), raw.annotations
    if not reading.wants_events():
        return Part(name, Cuts.whole(track))
    labels = np.array([plain(text) for text in marks.description], str)
    kept = np.array([not _NOT_CLASSES.match(label) for label in labels], bool)
    onsets, durations, labels = (
        (marks.onset - raw.first_time)[kept],
        marks.duration[kept],
        labels[kept],
    )
    if not len(labels) and "stim" in raw.get_channel_types():
        # BioSemi keeps its own state above the 16 bits of a trigger.
        found = library("mne").find_events(
            raw, shortest_event=1, consecutive=True, mask=2**16 - 1, verbose="error"
        )
        onsets, labels = (found[:, 0] - raw.first_samp) / track.rate, found[:, 2].astype(str)
        durations = np.zeros(len(found))
    if not (len(labels) or reading.has("events")):
        return Part(name, Cuts.whole(track))
    return Part(name, Cuts.at_events(track, onsets, durations), labels)


def epoch_samples(epochs: Any, reading: Reading) -> Part:
    """Take `Epochs`, labelled by their events or by a column of their metadata."""
    name, picks = "the epochs", _picks(epochs, reading)
    check_size(8 * len(epochs.events) * len(picks) * len(epochs.times), "the epochs take")
    epochs = epochs if epochs.preload else epochs.copy()  # reading drops the rejected ones
    trials = epochs.get_data(picks, verbose="error").transpose(0, 2, 1)
    if not len(trials):
        raise ValueError("all epochs were dropped")
    rate, names = float(epochs.info["sfreq"]), {code: n for n, code in epochs.event_id.items()}
    cuts = Cuts.of_trials(name, trials, [epochs.ch_names[pick] for pick in picks], rate)
    columns = {"label": np.array([names[code] for code in epochs.events[:, 2]]), "group": None}
    known = [] if epochs.metadata is None else list(map(str, epochs.metadata.columns))
    for key in columns:
        if (
            wanted := reading.take(
                key, "subject" if key == "group" and "subject" in known else None
            )
        ) is not None:
            column = position(wanted, known, "metadata column")
            columns[key] = as_labels(epochs.metadata.iloc[:, column].to_numpy(), known[column])
    cuts = replace(cuts, origin=round(-epochs.tmin * rate))
    return Part(name, cuts, columns["label"], columns["group"])


def _picks(recording: Any, reading: Reading) -> list[int]:
    """Leave out triggers, and unless channels are chosen those that are marked as bad."""
    bad = [] if reading.has("channels") else recording.info["bads"]
    kinds = zip(recording.ch_names, recording.get_channel_types(), strict=True)
    picks = [c for c, (name, kind) in enumerate(kinds) if kind != "stim" and name not in bad]
    if not picks:
        raise ValueError("it has no channel of signals")
    return picks


def _other_rates(file: IO[bytes], size: int, width: int, reading: Reading) -> list[str]:
    """Return the channels whose rate is not the chosen ones', and refuse what MNE lets pass.

    MNE reads a cut-off file as a short one, joins the pieces of one with gaps, and resamples
    mixed rates block by block, with artefacts at the seams. `width` is the bytes of a value.
    """
    head = file.read(_BLOCK)
    try:
        records, seconds, count = int(head[236:244]), float(head[244:252]), int(head[252:256])
        entries = file.read(_BLOCK * count)
        names = [entries[16 * n :][:16].decode("latin-1").strip() for n in range(count)]
        values = [int(entries[216 * count + 8 * n :][:8]) for n in range(count)]
    except ValueError:
        raise ValueError("its header is cut off, or not that of an EDF or BDF file") from None
    start, record = _BLOCK * (count + 1), width * sum(values)
    if size < start + max(1, records) * record:
        held = (size - start) // max(1, record)
        raise ValueError(f"it is cut off in record {held + 1:,} of {records:,}")
    notes = next((n for n, name in enumerate(names) if name.endswith("DF Annotations")), None)
    if head[193:197] == b"DF+D" and notes is not None:
        onsets = np.empty(max(0, records))
        for number in range(records):
            file.seek(start + number * record + width * sum(values[:notes]))
            onsets[number] = float(file.read(width * values[notes]).partition(b"\x14")[0])
        if (gaps := np.abs(np.diff(onsets) - seconds) > seconds / max(values)).any():
            raise ValueError(f"it has a gap after record {gaps.argmax() + 1:,}; split it there")
    signals = [n for n, name in enumerate(names) if not _NOT_SIGNALS.fullmatch(name)]
    if len({values[n] for n in signals}) < 2:
        return []
    wanted, known = reading.peek("channels") or [0], [names[n] for n in signals]
    by_name = all(isinstance(each, str) for each in wanted)
    chosen = {values[signals[position(each, known, "channel")]] for each in wanted}
    if not by_name or len(chosen) > 1:
        rates = {values[n]: f"{values[n] / seconds:g} Hz" for n in signals}
        lists = [
            f"{listing((names[n] for n in signals if values[n] == rate), 5)} at {text}"
            for rate, text in rates.items()
        ]
        raise ValueError(f"it has {'; '.join(lists)}; name channels of one rate with channels=")
    return [names[n] for n in signals if values[n] not in chosen]
