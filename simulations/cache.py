"""The on-disk cache of compiled networks, shared safely between processes."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

DEFAULT_LIMIT_MB = 1024
_ENTRY_NAME = re.compile(r"[0-9a-f]{64}")


def cache_directory() -> Path:
    """Return the folder that holds the builds, under ``SPIKEWRIGHT_CACHE`` if that is set."""
    return Path(os.environ.get("SPIKEWRIGHT_CACHE") or user_cache_path("spikewright")) / "builds"


def content_key(*parts: str | bytes) -> str:
    """Name a build by everything that goes into it."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return digest.hexdigest()


@contextmanager
def cached_build(key: str, build: Callable[[Path], None]) -> Iterator[Path]:
    """Yield the folder of the entry `key`, calling ``build(folder)`` first if there is none.

    The entry cannot be evicted until the block ends. It appears by a rename, so a build that is
    interrupted leaves nothing that could be taken for a finished one.
    """
    root = cache_directory()
    root.mkdir(parents=True, exist_ok=True)
    entry = root / key
    with _lock(entry):
        if entry.exists():
            entry.touch()
        else:
            with tempfile.TemporaryDirectory(dir=root, prefix="unfinished-") as scratch:
                folder = Path(scratch) / key
                folder.mkdir()
                build(folder)
                folder.rename(entry)
            _evict(root, keep=entry)
        yield entry


def _lock(entry: Path) -> FileLock:
    # Lock files cannot be deleted safely, so entries share a fixed set of 256.
    return FileLock(entry.parent / f"{entry.name[:2]}.lock")


def _evict(root: Path, keep: Path) -> None:
    """Remove the least recently used entries until the cache is within its limit."""
    room = float(os.environ.get("SPIKEWRIGHT_CACHE_MB") or DEFAULT_LIMIT_MB) * 2**20
    entries = []
    for entry in root.iterdir():
        if _ENTRY_NAME.fullmatch(entry.name):
            with suppress(FileNotFoundError):  # another process is evicting too
                size = sum(file.stat().st_size for file in entry.iterdir())
                entries.append((entry.stat().st_mtime, size, entry))
    for _, size, entry in sorted(entries, reverse=True):
        room -= size
        if room < 0 and entry != keep:
            with (
                suppress(Timeout, FileNotFoundError),
                _lock(entry).acquire(timeout=0),
                tempfile.TemporaryDirectory(dir=root, prefix="evicted-") as bin_,
            ):
                shutil.move(entry, bin_)
