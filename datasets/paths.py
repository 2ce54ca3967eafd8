"""Which reader a file, a folder or a zip needs."""

from pathlib import Path

from spikewright.datasets import (
    array_files,
    event_files,
    image_files,
    manifests,
    mne_recordings,
    tables,
    units,
    wfdb_files,
)
from spikewright.datasets.dataset import Dataset
from spikewright.datasets.event_folders import load_event_files
from spikewright.datasets.failures import naming
from spikewright.datasets.file_trees import Entry, find
from spikewright.datasets.idx import load_idx_folder
from spikewright.datasets.image_files import ImageFormat
from spikewright.datasets.image_folders import load_image_files
from spikewright.datasets.npz import has_plain_layout, load_npz, load_npz_folder
from spikewright.datasets.pixel_tables import holds_pixels, load_pixel_tables
from spikewright.datasets.reading import Reading
from spikewright.datasets.recording_folders import load_files, without_notes
from spikewright.datasets.table_samples import read_table

_KINDS = (
    "tables (.csv, .tsv, .txt, .xlsx), arrays (.npy, .npz, .mat), recordings (.edf, .bdf, .hea, "
    f".nwb), images, or event recordings ({', '.join(event_files.SUFFIXES)})"
)
_FOR_ARRAYS = ("label", "group", "variable", "rate", "unit", "dt", "window", "channels", "axes")
_UNZIPPED = (
    (wfdb_files.SUFFIXES, wfdb_files.read_wfdb),
    (mne_recordings.SUFFIXES, mne_recordings.read_edf),
    (units.SUFFIXES, units.read_nwb),
)
_LISTED = (
    *(suffix for suffixes, _ in _UNZIPPED for suffix in suffixes),
    *array_files.SUFFIXES,
    *image_files.SUFFIXES,
    *tables.SUFFIXES,
)


def load_path(path: Path, form: ImageFormat, runs: bool, reading: Reading) -> Dataset:
    """Read whatever is at `path`."""
    suffix, is_plain = path.suffix.lower(), not reading.has(*_FOR_ARRAYS)
    if path.is_dir():
        if data := load_idx_folder(path) or (load_npz_folder(path) if is_plain else None):
            return data
    elif suffix == ".npz" and is_plain and has_plain_layout(path):
        return load_npz(path)
    elif suffix in image_files.SUFFIXES:
        return Dataset(image_files.read_image(path, form.size, form.colour)[None], None)
    elif suffix in (".dat", ".atr") and path.with_suffix(".hea").exists():
        path = path.with_suffix(".hea")
    if data := _load_tree(path, form, runs, reading):
        return data
    if path.is_dir():
        raise ValueError(f"{path} holds no idx files (such as train-images-idx3-ubyte), {_KINDS}")
    if suffix == ".zip":
        raise ValueError(
            f"{path} holds no .bin recordings, images, tables or arrays; unpack other kinds first"
        )
    raise ValueError(f"cannot read {path}: give a folder, a zip file, or one of these: {_KINDS}")


def _load_tree(path: Path, form: ImageFormat, runs: bool, reading: Reading) -> Dataset | None:
    found = find(path, _LISTED, _LISTED)
    manifest = next((each for each in found if manifests.NAME.fullmatch(each.name)), None)
    manifest = manifest if len(found) > 1 else None
    found = [entry for entry in found if entry != manifest]

    def ending(suffixes: tuple[str, ...]) -> list[Entry]:
        entries = [entry for entry in found if entry.name.lower().endswith(suffixes)]
        return (
            entries if path.is_file() and path.suffix.lower() != ".zip" else without_notes(entries)
        )

    for suffixes, read in _UNZIPPED:
        if entries := ending(suffixes):
            if zipped := [entry for entry in entries if entry.member]:
                raise ValueError(f"cannot read {zipped[0]}: unpack it, as it is read in stretches")
            if read is units.read_nwb and len(entries) > 1:
                raise ValueError(f"{path} holds several NWB sessions, whose units differ; give one")
            return load_files(entries, read, reading, manifest)
    if data := load_event_files(path):
        return data
    images = [entry for entry in found if entry.name.lower().endswith(image_files.SUFFIXES)]
    # Data often come with a few pictures, and images by class with a table of notes.
    kinds = [ending(tables.CSV_SUFFIXES), ending(tables.TEXT_SUFFIXES), ending((".xlsx",))]
    kinds += [ending((suffix,)) for suffix in array_files.SUFFIXES]
    entries = max(
        kinds, key=lambda each: (_classes(each) > 1, sum(e.size for e in each), len(each))
    )
    is_pictures = _classes(images) > 1 and (_classes(entries) < 2 or len(images) >= len(entries))
    if is_pictures or (images and not kinds[0] and len(images) > len(entries)):
        return load_image_files(images, form, runs)
    if not entries:
        return None
    are_arrays = entries[0].name.lower().endswith(array_files.SUFFIXES)
    if not (are_arrays or manifest or _classes(entries) > 1):
        with naming(entries[0]):
            first = tables.Table(entries[0], reading)
            is_pixels = holds_pixels(first, reading)
        if is_pixels:
            return load_pixel_tables(entries, first, reading)
    # Some samples may have been saved in another format, and must not vanish.
    entries = _with_other_formats(entries, [each for kind in kinds for each in kind if each.label])
    for entry in entries:
        if entry.name.lower().endswith(array_files.SUFFIXES) != are_arrays:
            raise ValueError(f"{path} mixes tables and arrays, such as {entry}; keep one kind")
    if are_arrays:
        return array_files.load_array_files(entries, reading, manifest)
    return load_files(entries, read_table, reading, manifest)


def _classes(entries: list[Entry]) -> int:
    return len({entry.label for entry in entries} - {None})


def _with_other_formats(chosen: list[Entry], others: list[Entry]) -> list[Entry]:
    """Add the files at the same depth, and take a sample that is there in two formats once."""
    depths = {len(entry.own_folders) for entry in chosen}
    once: dict[tuple[str, ...], Entry] = {}
    for entry in [*chosen, *(each for each in others if len(each.own_folders) in depths)]:
        once.setdefault((*entry.folders, entry.stem), entry)
    return [once[key] for key in sorted(once)]
