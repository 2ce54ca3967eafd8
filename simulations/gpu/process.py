"""A compiled `Program` as a process that stays on the card between calls."""

import contextlib
import io
import itertools
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from spikewright.simulations.backends.base import Outcome
from spikewright.simulations.gpu.tape import Tape


class Process:
    """The other end of ``templates/tape.h``. Ends with this object, or with Python.

    `wiring` holds, for each link and lane, the rows of sources, targets and taps.
    """

    def __init__(self, executable: Path, wiring: Sequence[Sequence[np.ndarray]]) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._child = subprocess.Popen(
            [executable], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
        )
        self._calls = itertools.count(1)
        self.close = weakref.finalize(self, _end, self._child, self._log)
        message: list[Any] = []
        for lanes in wiring:
            for before, rows in itertools.pairwise([None, *lanes]):
                message += [0] if rows is None or rows is before else [1, rows.shape[1], rows]
        self._exchange(message, [])

    @property
    def alive(self) -> bool:
        """Whether it can take a call."""
        return self.close.alive and self._child.poll() is None

    def run(self, tape: Tape) -> list[Outcome]:
        """Send the tape, and wait for the outcome of each of its jobs."""
        tape.words.pieces[0][0] = next(self._calls)
        message: list[Any] = [tape.steps]
        for track in (tape.words, tape.reals):
            sent = sum(piece.size for piece in track.pieces)
            message += [track.size, track.kept, sent, *track.pieces]
        answers = [np.empty(each.size - each.kept, each.dtype) for each in (tape.words, tape.reals)]
        self._exchange(message, answers)
        return tape.outcomes(*answers)

    def _exchange(self, message: list[Any], answers: list[np.ndarray]) -> None:
        pipe = cast(io.BufferedWriter, self._child.stdin)
        reply = cast(io.BufferedReader, self._child.stdout)
        try:
            with contextlib.suppress(BrokenPipeError):
                for part in message:
                    pipe.write((np.array(part, np.int64) if np.isscalar(part) else part).data)
                pipe.flush()
            for answer in answers:
                reply.readinto(answer.data.cast("B"))
            if reply.read(1) != b"!":
                status = self._child.wait()
                self._log.seek(0)
                said = self._log.read().decode(errors="replace").strip()[-500:]
                raise OSError(f"the simulation's process ended with status {status}: {said}")
        except BaseException:  # after half a call, the two ends would not understand each other
            self.close()
            raise


def _end(child: subprocess.Popen, log: Any) -> None:
    with contextlib.suppress(BrokenPipeError), child, log:
        child.kill()
