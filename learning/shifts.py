"""Moving spike images about, so that a network learns shapes and not their places."""

import numpy as np

from spikewright.encoders import SpikeTrains
from spikewright.models.connectivity import channels_first, image_order


def shifted(spikes: SpikeTrains, moves: np.ndarray) -> SpikeTrains:
    """Move each sample by its (down, right) pixels. Spikes that pass an edge are lost."""
    rows, columns, channels = image_order("Backprop.shift", spikes.shape[2:]).shape
    behind = 1 if channels_first(spikes.shape[2:]) else channels
    before = np.asarray(spikes).reshape(len(spikes), -1, rows, columns, behind)
    after = np.zeros_like(before)
    for old, new, (down, right) in zip(before, after, moves, strict=True):
        new[:, _kept(down), _kept(right)] = old[:, _kept(-down), _kept(-right)]
    return SpikeTrains(after.reshape(spikes.shape), spikes.dt)


def _kept(move: int) -> slice:
    return slice(move, None) if move >= 0 else slice(move)
