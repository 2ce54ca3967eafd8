"""PhysioNet's WFDB records, read by wfdb."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from spikewright.datasets.epochs import Cuts
from spikewright.datasets.failures import library, naming
from spikewright.datasets.file_trees import Entry
from spikewright.datasets.parts import Part
from spikewright.datasets.reading import Reading
from spikewright.datasets.tracks import Track

SUFFIXES = (".hea",)
BEAT_WINDOW = (-0.25, 0.4)  # seconds: from the P wave to the end of the T wave
_BEATS = "NLRBAaJSVrFejnE/fQ?"  # PhysioBank's beat codes
_FAULTS = (IndexError, KeyError, TypeError)


class _Record(Track):
    def __init__(self, entry: Entry) -> None:
        self.base, self.stamp = entry.path[: -len(".hea")], entry.stamp
        wfdb = library("wfdb")
        header = own = wfdb.read_header(self.base)
        if isinstance(header, wfdb.MultiSegmentHeader):
            own = wfdb.read_multi_segment_headers(self.base).signal_header
        if not (own and header.n_signals and header.n_frames):
            raise ValueError("its header states no signals, or not their length")
        names = [signal.name for signal in own.signals]
        channels = names if names and all(names) else header.n_signals
        super().__init__(str(entry), header.n_frames, channels, float(header.fs))
        try:
            self.fetch(max(0, self.length - 2), self.length)
        except ValueError:
            raise ValueError(
                f"its signal file is cut off: the header promises {self.length:,} values a channel"
            ) from None

    def fetch(self, start: int, stop: int) -> np.ndarray:
        with naming(self.name, *_FAULTS):
            read = library("wfdb").read_record
            return read(self.base, layout="uniform", start=start, stop=stop).signals.values


def read_wfdb(entry: Entry, reading: Reading) -> Part:
    """Read a record: as its annotated beats, or whole."""
    with naming(entry, *_FAULTS):
        track, wanted = _Record(entry), reading.peek("events")
        annotator = reading.field("label")
        path = Path(f"{track.base}.{annotator or 'atr'}")
        if not reading.wants_events() or not (annotator or path.exists()):
            return Part(track.name, Cuts.whole(track))
    with naming(path, *_FAULTS):
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 2))
            if file.read() != b"\0\0":
                raise ValueError("it is cut off: the mark that ends annotations is missing")
        marks = library("wfdb").read_annotations(track.base, annotator=path.suffix[1:])
        symbols = np.array(marks.symbol, str)
        kept = np.isin(symbols, list(_BEATS)) | bool(wanted)
        if not (wanted or kept.any()):
            raise ValueError("it marks no beats; choose marks with events=, or give events=false")
    onsets = marks.sample[kept] / (marks.fs or track.rate)
    cuts = replace(Cuts.at_events(track, onsets, np.zeros(len(onsets))), window=BEAT_WINDOW)
    return Part(track.name, cuts, symbols[kept])
