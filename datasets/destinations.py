"""Writing a file without harming the one that is there."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FIGURES = (".png", ".pdf", ".svg")


def check_folder(path: Path) -> None:
    """Refuse a file that has no folder to be in."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuse a file that cannot be written, or that may not be replaced."""
    check_folder(path)
    if path.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists; choose another name, or ask to overwrite it")


def check_figure_name(path: Path) -> None:
    """Refuse a figure whose name gives no format that we draw."""
    if path.suffix.lower() not in FIGURES:
        raise ValueError(f"cannot write {path}: a figure is one of {', '.join(FIGURES)}")


@contextmanager
def replacing(path: Path, name: str) -> Iterator[Path]:
    """Yield a draft of that `name`, which takes the place of `path` once it is written."""
    check_folder(path)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".saving-") as scratch:
        yield (draft := Path(scratch) / name)
        draft.replace(path)
