"""Mapping over threads, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from joblib import effective_n_jobs


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does, except that None is always one thread."""
    return int(effective_n_jobs(n_jobs)) if n_jobs else 1


def map_ahead[A, B](function: Callable[[A], B], items: Iterable[A], threads: int) -> Iterator[B]:
    """Yield the results in order. Few are worked out ahead, so none pile up behind the consumer."""
    if threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[B]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
