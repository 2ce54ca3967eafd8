"""The ``spikewright`` command. It imports the rest only once a command runs."""

import atexit
import gc
import logging
import sys
import warnings

import typer

from spikewright.simulations.cli import backends, classify, convert, encode, lzc, study
from spikewright.simulations.startup import without_pylab

app = typer.Typer(
    help="Find the spike encoder, neuron model and learning rule that classify your data best.",
    add_completion=False,
    rich_markup_mode=None,
)
app.command()(classify.train)
app.command()(classify.predict)
app.command()(study.study)
app.command()(study.report)
app.command()(encode.encode)
app.command()(lzc.lzc)
app.command()(convert.convert)
app.command()(backends.backends)


def main() -> None:
    """Run the command line. A user's mistake is one line on standard error, and exit status 2."""
    from spikewright.simulations.compiler import CompilerError

    logging.captureWarnings(True)  # or importing Brian2 does, and replaces the next line
    warnings.showwarning = _show_warning
    # Imports make a million lasting objects, and searching them for garbage took a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        with without_pylab():
            sys.exit(app(sys.argv[1:] or ["--help"], "spikewright", standalone_mode=False))
    except typer.TyperException as error:
        message = error.format_message()
    except (ValueError, OSError, ArithmeticError, MemoryError, CompilerError) as error:
        message = str(error)
    print(f"spikewright: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(2)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"spikewright: warning: {message}", file=sys.stderr)
