"""Progress bars on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(label: str, verbose: bool | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the fraction done. With None, show the bar on a terminal only."""
    if not (sys.stderr.isatty() if verbose is None else verbose):
        yield lambda fraction: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=console.is_terminal) as bars:
        task = bars.add_task(label, total=1)
        yield lambda fraction: bars.update(task, completed=fraction)
        bars.update(task, completed=1)
