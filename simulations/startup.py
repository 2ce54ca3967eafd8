"""Starting a process of our own quickly."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_pylab() -> Iterator[None]:
    """Keep Brian2 from importing pyplot, which it does for ``from brian2 import *`` alone."""
    blocked = sys.modules.setdefault("pylab", None) is None  # type: ignore[arg-type]
    try:
        yield
    finally:
        if blocked:
            del sys.modules["pylab"]
