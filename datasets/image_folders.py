"""Folders and zip files of images by class."""

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.failures import MAX_BYTES, naming
from spikewright.datasets.file_trees import Entry, labels_and_split
from spikewright.datasets.image_files import ImageFormat, decode
from spikewright.datasets.signers import signer_groups

DEFAULT_SIZE = 28
MAX_FILE_BYTES = 2**28


def load_image_files(entries: list[Entry], form: ImageFormat, runs: bool) -> Dataset:
    """Read images into one uint8 array. With `runs`, infer groups from the files' numbers."""
    labels, is_test = labels_and_split(entries)
    groups = signer_groups([each.member or each.path for each in entries], labels) if runs else None
    _check_sizes(entries)
    form = ImageFormat(form.size or DEFAULT_SIZE, bool(form.colour))
    X = form.allocate(len(entries))
    for row, entry in enumerate(entries):
        with naming(entry), entry.open() as file:
            X[row] = decode(file, form)
    return Dataset(X, labels, groups, is_test)


def _check_sizes(entries: list[Entry]) -> None:
    """Refuse by the stated lengths, beyond which `zipfile` unpacks nothing."""
    unpacked = 0
    for entry in entries:
        if entry.size > MAX_FILE_BYTES:
            raise ValueError(f"{entry} is over the limit of {MAX_FILE_BYTES:,} bytes for an image")
        unpacked += entry.size if entry.member else 0
        if unpacked > MAX_BYTES:
            raise ValueError(
                f"{entry.path} takes the zipped images over the limit of {MAX_BYTES:,} bytes; "
                "unpack it first"
            )
