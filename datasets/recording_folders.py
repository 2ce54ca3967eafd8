"""Files, folders and zips of recordings, arrays or tables."""

import re
from collections.abc import Callable

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.epochs import Cuts
from spikewright.datasets.failures import check_size
from spikewright.datasets.file_trees import Entry
from spikewright.datasets.manifests import read_manifest
from spikewright.datasets.parts import Part, join, keep_events
from spikewright.datasets.path_names import name_parts
from spikewright.datasets.reading import Reading

_NOTES = re.compile(
    r"(read[- ]?me|licen[cs]e)\b.*|copying|notes?|changes|changelog|sha\d+sums|md5sums"
    r"|participants|metadata|description|annotators|requirements",
    re.I,
)


def without_notes(entries: list[Entry]) -> list[Entry]:
    """Pass over the read-me and licence files that come with data."""
    return [entry for entry in entries if not _NOTES.fullmatch(entry.stem.replace("_", " "))]


def load_files(
    entries: list[Entry],
    read: Callable[[Entry, Reading], Part],
    reading: Reading,
    manifest: Entry | None,
) -> Dataset:
    """Read each file, and label what it leaves unlabelled by a manifest or by its path."""
    known = read_manifest(manifest, entries, reading) if manifest else {}
    check_size(
        sum(entry.size for entry in entries if entry.member), f"{entries[0].path} unpacks to"
    )
    parts, size = [], 0
    for entry in entries:
        parts.append(part := read(entry, reading))
        held = getattr(part.X.track, "values", None) if isinstance(part.X, Cuts) else part.X
        size += getattr(held, "nbytes", 0)
        check_size(size, f"the files up to {entry} take")
    return join(name_parts(entries, keep_events(parts, reading), reading, known), reading)
