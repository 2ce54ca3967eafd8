"""Signals with their baseline taken off."""

from collections.abc import Iterator

import numpy as np

from spikewright.encoders.continuous import SignalEncoder
from spikewright.encoders.segments import segment_for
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
            self.baseline_ = max(2, segment_for(X.lengths, True)) if auto else int(self.baseline)

    def _traces(self, trial: np.ndarray) -> Iterator[np.ndarray]:
        if self.baseline_ is None:
            yield from self._blocks(trial)
            return
        size = min(self.baseline_, len(trial))
        for block in self._blocks(trial, size):
            centred, whole = np.empty(block.shape), len(block) // size * size
            stretches = block[:whole].reshape(-1, size, block.shape[1])
            np.subtract(stretches, _medians(stretches), centred[:whole].reshape(stretches.shape))
            if whole < len(block):
                centred[whole:] = block[whole:] - _medians(trial[None, -size:])[0]
            yield centred


def _medians(stretches: np.ndarray) -> np.ndarray:
    """Equal to ``np.median(stretches, 1, keepdims=True)``; NumPy's vectorised sort is faster."""
    ordered, size = np.array(stretches.swapaxes(1, 2), order="C"), stretches.shape[1]
    ordered.sort()
    return (ordered[:, None, :, (size - 1) // 2] + ordered[:, None, :, size // 2]) / 2
