"""Keeping XLA's scratch memory between training steps.

XLA asks for it anew in each step. Above 32 MiB, glibc maps fresh pages every time, and clearing
them takes a third of the step.
"""

import ctypes
import platform
import weakref

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # malloc.h
_USUAL = 2**25
"""The threshold that glibc reaches by itself once large arrays have been freed."""


def keep_freed_memory(owner: object) -> None:
    """Have glibc keep what is freed for as long as `owner` lives."""
    if platform.libc_ver()[0] == "glibc":
        _map_above(2**29)
        weakref.finalize(owner, _map_above, _USUAL)


def _map_above(size: int) -> None:
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_THRESHOLD, size)
    libc.mallopt(_TRIM_THRESHOLD, 2 * size)
    libc.malloc_trim(0)
