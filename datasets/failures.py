"""Limits on what is read, and the messages that name a file."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

MAX_BYTES = 2**32
DAMAGE = (ValueError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError)
"""What reading an archive raises if it is cut off, corrupt or locked by a password."""


@contextmanager
def naming(file: object, *others: type[Exception]) -> Iterator[None]:
    """Put a file's name on what goes wrong in reading it, and on a library's `others`."""
    try:
        yield
    except DAMAGE as error:
        cause = str(error).strip().replace("failed to fill whole buffer", "it is cut off")
        cause = cause.replace("File is not a zip file", "it is cut off, or no zip file")
        prefix = "" if cause.startswith("cannot read ") else f"cannot read {file}: "
        raise ValueError(prefix + cause) from None
    except BaseException as error:
        # faery's Rust panics; the class has no import path
        if not isinstance(error, others) and type(error).__name__ != "PanicException":
            raise
        raise ValueError(f"cannot read {file}: it is damaged ({error})") from None


def check_size(size: float, what: str = "it unpacks to", remedy: str = "") -> None:
    """Refuse, before they are made, more bytes than may be held in memory."""
    if size > MAX_BYTES:
        raise ValueError(f"{what} {size:,.0f} bytes, more than the limit of 4 GiB{remedy}")


def library(name: str) -> Any:
    """Import a library of the extra ``biosignals``."""
    try:
        return import_module(name)
    except ImportError:
        raise ValueError(f"reading this file needs {name}: pip install '.[biosignals]'") from None
