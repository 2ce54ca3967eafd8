"""Trials of any length as segments of one length.

Every readout depends on a raster's length; LZC does so even when normalised. Segments of one
length, each simulated from rest, leave a trial's length nothing to act on.
"""

from typing import Any

import numba
import numpy as np

from spikewright.encoders.signals import Signals
from spikewright.encoders.spike_trains import SpikeTrains

SEGMENT = 256
"""The steps in a segment of long or unequal trials."""


def segment_for(lengths: np.ndarray, continuous: bool) -> int:
    """Return the default for training samples of these lengths: the whole, if they are alike."""
    if lengths.min() < lengths.max():  # a later trial may be shorter than any of these
        return int(np.clip(lengths.min() // 2, 1, SEGMENT))
    return SEGMENT if continuous and lengths[0] > 4 * SEGMENT else int(lengths[0])


def check_lengths(spikes: SpikeTrains, segment: int | None, X: Any) -> None:
    """Refuse the samples that cannot fill a model's segment; `spikes` is the encoded `X`."""
    if segment is None:
        if spikes.lengths is not None:
            raise ValueError("this model takes samples of one length only; fit it again")
        return
    lengths = spikes.own_steps()
    if lengths[shortest := int(lengths.argmin())] < segment:
        name = X.name(shortest) if isinstance(X, Signals) else f"sample {shortest}"
        raise ValueError(
            f"{name} has {lengths[shortest]} steps, and the model reads segments of {segment}; "
            f"fit it with segment={lengths[shortest]} or less"
        )


def cut(spikes: SpikeTrains, steps: int | None) -> tuple[SpikeTrains, np.ndarray | None]:
    """Cover each sample with the fewest evenly spread segments of `steps`, and no padding.

    Returns the segments and how many each sample has, or the samples and None if they are of
    that length already.

    Examples
    --------
    >>> segments, counts = cut(SpikeTrains([[1, 0, 0, 1, 1]]), 3)
    >>> np.asarray(segments).astype(int).tolist(), counts.tolist()
    ([[1, 0, 0], [0, 1, 1]], [2])
    """
    if steps is None or is_whole(spikes, steps):
        return spikes, None
    counts, starts = cover(spikes.own_steps(), steps)
    return excerpts(spikes, np.repeat(np.arange(len(spikes)), counts), starts, steps), counts


def cover(lengths: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's number of segments, and where in its sample each segment starts."""
    counts = -(-lengths // steps)
    samples = np.repeat(np.arange(len(lengths)), counts)
    place = np.arange(len(samples)) - (np.cumsum(counts) - counts)[samples]
    return counts, place * (lengths - steps)[samples] // np.maximum(counts - 1, 1)[samples]


def alike_in_length(spikes: SpikeTrains, samples: np.ndarray, labels: np.ndarray) -> SpikeTrains:
    """Shorten the `samples`, whose classes are `labels`, until all classes are alike in length.

    Features that are averaged over fewer segments scatter more. A readout fitted to that scatter
    leaves the steadier, long samples on their own class's side, and so learns their length.

    Examples
    --------
    >>> spikes = SpikeTrains.zeros((4, 9)).with_lengths([2, 5, 9, 4])
    >>> alike_in_length(spikes, np.arange(4), np.array([0, 0, 1, 1])).lengths.tolist()
    [2, 5, 5, 2]
    """
    if spikes.lengths is None:
        return spikes
    lengths = spikes.lengths.copy()
    members = [samples[labels == label] for label in np.unique(labels)]
    ordered = [np.sort(lengths[rows]) for rows in members]
    for rows in members:
        ranks = (np.arange(len(rows)) + 0.5) / len(rows)
        shortest = np.min([each[(ranks * len(each)).astype(int)] for each in ordered], axis=0)
        lengths[rows[np.argsort(lengths[rows], kind="stable")]] = shortest
    return spikes.with_lengths(lengths)


def is_whole(spikes: SpikeTrains, steps: int) -> bool:
    """Tell whether each sample is exactly one segment of `steps`."""
    return spikes.lengths is None and spikes.steps == steps


def excerpts(
    spikes: SpikeTrains, samples: np.ndarray, starts: np.ndarray | int, steps: int
) -> SpikeTrains:
    """Return `steps` of each of the `samples`, from its own start."""
    starts = np.broadcast_to(starts, len(samples)).astype(np.int64)
    if np.any((starts < 0) | (starts + steps > spikes.own_steps()[samples])):
        raise ValueError(f"a sample is too short for a segment of {steps} steps")
    result = SpikeTrains.zeros((len(samples), steps, *spikes.shape[2:]), spikes.dt)
    rows, width = np.asarray(samples, np.int64), spikes.channels
    _copy_bits(spikes.packed, rows, starts * width, steps * width, result.packed)
    return result


def average(values: np.ndarray, counts: np.ndarray | None) -> np.ndarray:
    """Average the rows of consecutive segments over each sample; `counts` is from `cut`."""
    if counts is None:
        return values
    return np.add.reduceat(values, np.cumsum(counts) - counts, dtype=float) / counts[:, None]


@numba.njit(cache=True, nogil=True)
def _copy_bits(
    packed: np.ndarray, rows: np.ndarray, starts: np.ndarray, bits: int, out: np.ndarray
) -> None:
    for number in range(len(rows)):
        source, target = packed[rows[number], starts[number] >> 3 :], out[number]
        shift, pairs = starts[number] & 7, min(len(target), len(source) - 1)
        for byte in range(pairs):
            target[byte] = source[byte] >> shift | source[byte + 1] << (8 - shift)
        if pairs < len(target):
            target[pairs] = source[pairs] >> shift
        target[-1] &= 0xFF >> (-bits & 7)
