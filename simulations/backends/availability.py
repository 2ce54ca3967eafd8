"""What each back end needs of a machine."""

import functools
import shutil
from collections.abc import Callable
from importlib import metadata

from spikewright.simulations.compiler import CompilerError, find_compiler
from spikewright.simulations.gpu import toolkit
from spikewright.simulations.gpu.toolkit import MissingError


def _compiler() -> None:
    try:
        find_compiler()
    except CompilerError:
        raise MissingError("a C++ compiler (Debian: apt install g++; or set CXX)") from None


def _make() -> None:
    if not shutil.which("make"):
        raise MissingError("make (Debian: apt install make)")


@functools.cache
def _package(name: str, version: str, how: str) -> None:
    try:
        found = metadata.version(name)
    except metadata.PackageNotFoundError:
        found = None
    if found != version:
        raise MissingError(f"{name} {version}{f' in place of {found}' if found else ''} ({how})")


def _brian2genn() -> None:
    _package("brian2genn", "1.7.0", "make genn, or pip install --no-deps brian2genn==1.7.0")


def _brian2cuda() -> None:
    _package("brian2cuda", "1.0b1", "pip install '.[cuda]'")


_GENN = (_compiler, _make, _brian2genn, toolkit.find_genn)
_CARD = (toolkit.find_card, toolkit.find_curand)
NEEDS: dict[str, tuple[Callable[[], object], ...]] = {
    "cpp": (_compiler,),
    "standalone": (_compiler, _make),
    "numpy": (),
    "genn": (*_GENN, *_CARD),
    "genn-cpu": _GENN,
    "cuda": (_compiler, _brian2cuda, *_CARD),
}


def missing(backend: str) -> list[str]:
    """List what this machine lacks for a back end, each with the way to get it."""
    lacking = []
    for find in NEEDS[backend]:
        try:
            find()
        except MissingError as error:
            lacking.append(str(error))
    return lacking


def require(backend: str) -> None:
    """Raise `MissingError` unless the back end can run here."""
    if lacking := missing(backend):
        raise MissingError(f"the back end {backend!r} needs {'; and '.join(lacking)}")
