"""Refusing work that cannot fit in memory, before any of it is allocated."""

import math
import mmap
import os
import sys
from pathlib import Path

_SMALL = 2**27  # bytes; asking the system about less would cost more than it saves
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_memory(what: str, size: float, advice: str) -> None:
    """Raise ValueError if `size` bytes are more than this process can still get."""
    if size > _SMALL and size > (room := memory_left()):
        raise ValueError(
            f"{what} would need about {size / 2**30:,.1f} GiB of memory, and this process has "
            f"{max(room, 0) / 2**30:,.1f} GiB left; {advice}"
        )


def memory_left() -> float:
    """Return the bytes that the machine, a container's limit and ``ulimit -v`` still allow."""
    if sys.platform == "win32":
        return math.inf
    import resource

    usage = Path("/proc/self/statm")
    pages = usage.read_text().split()[:2] if usage.exists() else ["0", "0"]
    mapped, resident = (int(count) * mmap.PAGESIZE for count in pages)
    limits = [path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.exists()]
    physical = [os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE, *map(int, filter(str.isdigit, limits))]
    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return min(
        min(physical) - resident, math.inf if cap == resource.RLIM_INFINITY else cap - mapped
    )
