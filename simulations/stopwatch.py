"""Timing work with its compiling counted apart, whichever compiler does it."""

import functools
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_thread = threading.local()


class Stopwatch:
    """Adds up `seconds` by activity. The compiling within all of them goes to ``"compile"``."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        _watch_numba()

    @contextmanager
    def __call__(self, activity: str) -> Iterator[None]:
        spans: list[tuple[float, float]] = []
        _thread.spans, started = spans, time.time()
        try:
            yield
        finally:
            del _thread.spans
        elapsed, compiled, covered = time.time() - started, 0.0, started
        for begin, end in sorted(spans):  # spans nest, and must count once
            compiled += max(0.0, end - max(begin, covered))
            covered = max(covered, end)
        self.seconds[activity] += elapsed - compiled
        self.seconds["compile"] += compiled


@contextmanager
def compiling() -> Iterator[None]:
    """Mark a block as generating, compiling or loading code."""
    started = time.time()
    try:
        yield
    finally:
        note(started, time.time())


def note(begin: float, end: float) -> None:
    getattr(_thread, "spans", []).append((begin, end))


@functools.cache
def watch_jax() -> None:
    """Count JAX's tracing and compiling from now on. This imports it."""
    import jax.monitoring

    def listen(event: str, start_time: float, end_time: float, **details: Any) -> None:
        if event.startswith("/jax/core/compile/"):
            note(start_time, end_time)

    jax.monitoring.register_event_time_span_listener(listen)


@functools.cache
def _watch_numba() -> None:
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            vars(_thread).setdefault("starts", []).append(time.time())

        def on_end(self, _: Any) -> None:
            note(_thread.starts.pop(), time.time())

    event.register("numba:compiler_lock", Listener())  # held while loading from its cache, too
