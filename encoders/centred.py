"""Signals with their baseline taken off."""

from collections.abc import Iterator

import numba
import numpy as np

from spikewright.encoders.continuous import SignalEncoder
from spikewright.encoders.signals import Signals


class CentredEncoder(SignalEncoder):
    """Subtracts the median of each stretch of `baseline` values; the last ends with the trial.

    Stretches of one length keep a long trial from straying further from its baseline than a short
    one. ``"auto"`` takes the classifier's default segment, so a heartbeat is one stretch.
    """

    _traced = "without its baseline"
    baseline: int | str | None
    baseline_: int | None

    def _check_settings(self) -> None:
        if self.baseline not in ("auto", None):
            self._check_count("baseline", least=2)

    def _prepare(self, X: Signals) -> None:
        if self.baseline is None:
            self.baseline_ = None
        else:
            auto = self.baseline == "auto"
            self.baseline_ = max(2, self.segment_) if auto else int(self.baseline)

    def _traces(self, trial: np.ndarray) -> Iterator[np.ndarray]:
        if self.baseline_ is None:
            yield from self._blocks(trial)
            return
        size = min(self.baseline_, len(trial))
        for block in self._blocks(trial, size):
            whole = len(block) // size * size
            rows = block if whole == len(block) else np.concatenate([block[:whole], trial[-size:]])
            ordered = rows.reshape(-1, size, block.shape[1]).swapaxes(1, 2).copy()
            ordered.partition(size // 2)  # one pivot is vectorised; np.median's two are not
            yield _centre(block, ordered)


@numba.njit(cache=True, nogil=True)
def _centre(block: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Subtract the medians of (stretches, channels, values) that are split at their middle."""
    centred, size = np.empty(block.shape), ordered.shape[2]
    for stretch in range(len(ordered)):
        for channel in range(block.shape[1]):
            values = ordered[stretch, channel]
            upper = values[size // 2]
            lower = upper if size % 2 else values[0]
            for place in range(size // 2):
                lower = max(lower, values[place])
            for step in range(stretch * size, min((stretch + 1) * size, len(block))):
                centred[step, channel] = block[step, channel] - (lower + upper) / 2
    return centred
