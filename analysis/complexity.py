"""Lempel-Ziv complexity of sequences, spike trains and populations."""

import functools
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from spikewright.analysis.lz76 import count_binary, count_symbols
from spikewright.encoders import SpikeTrains
from spikewright.models.checks import check_choice

MAX_LENGTH = 10**8
_CHUNK = 2**22


def lz_complexity(
    sequences: Any, normalize: bool = False, axis: int | None = None, alphabet: int | None = None
) -> Any:
    """Count the phrases of the LZ76 parsing (Lempel and Ziv 1976; Kaspar and Schuster 1987).

    Parameters
    ----------
    sequences : array_like, str or SpikeTrains
        Whole numbers, booleans or characters. Read a `SpikeMonitor` with
        `SpikeTrains.from_monitor`.
    normalize : bool
        Return ``C log_a(n) / n``, which is near 1 for a long random sequence.
    axis : int, optional
        The axis along which sequences run: by default the last, or time for `SpikeTrains`.
    alphabet : int, optional
        The ``a`` of the normalisation. By default each sequence's number of distinct symbols, and
        at least 2.

    Returns
    -------
    A number for one sequence; otherwise an array without that axis.

    Examples
    --------
    >>> lz_complexity("1001111011000010"), lz_complexity("1001111011000010", normalize=True)
    (6, 1.5)
    """
    if isinstance(sequences, SpikeTrains):
        axis = normalize_axis_index(1 if axis is None else axis, sequences.ndim)
        parts = list(sequences.chunks()) if axis and len(sequences) else [slice(None)]
        return np.concatenate(
            [lz_complexity(np.asarray(sequences[p]), normalize, axis, alphabet) for p in parts]
        )
    array = np.asarray(list(sequences) if isinstance(sequences, str) else sequences)
    if not array.ndim or not array.size:
        raise ValueError(f"lz_complexity needs a sequence that is not empty; got {sequences!r:.60}")
    array = np.moveaxis(array, -1 if axis is None else axis, -1)
    _check_length(length := array.shape[-1])
    if alphabet is not None:
        check_scalar(alphabet, "alphabet", Integral, min_val=2)
    rows, step = array.reshape(-1, length), max(1, _CHUNK // length)
    chunks = (rows[start : start + step] for start in range(0, len(rows), step))
    result = np.concatenate([_complexity(chunk, normalize, alphabet) for chunk in chunks])
    return result.reshape(array.shape[:-1]) if array.ndim > 1 else result.item()


def _complexity(rows: np.ndarray, normalize: bool, alphabet: int | None) -> np.ndarray:
    if rows.dtype.kind == "f" and not np.all(np.isfinite(rows) & (rows == np.round(rows))):
        raise ValueError("lz_complexity needs symbols; found NaN or fractions. Binarise them first")
    distinct: Any = 2
    if rows.dtype == bool or (rows.dtype.kind in "iuf" and rows.min() >= 0 and rows.max() <= 1):
        packed = np.packbits(rows.astype(bool, copy=False), axis=1, bitorder="little")
        counts = count_binary(packed, 1, rows.shape[1], np.zeros(1, int), rows.shape[1])[:, 0]
    else:
        values, symbols = np.unique(rows, return_inverse=True)
        counts = count_symbols(symbols, len(values))
        if normalize and alphabet is None:
            distinct = np.maximum(2, 1 + np.count_nonzero(np.diff(np.sort(symbols)), axis=1))
    return _normalised(counts, rows.shape[1], alphabet or distinct) if normalize else counts


def _normalised(counts: np.ndarray, length: int, alphabet: Any = 2) -> np.ndarray:
    return counts * (np.log2(length) / np.log2(alphabet) / length)


def _check_length(length: int) -> None:
    if length > MAX_LENGTH:
        raise ValueError(f"lz_complexity takes up to {MAX_LENGTH:,} symbols; got {length:,}")


def population_edges(neurons: int, populations: int) -> np.ndarray:
    """Return where each of `populations` consecutive parts starts, and where the last ends."""
    return -(-np.arange(populations + 1) * neurons // populations)


def population_lzc(spikes: SpikeTrains, populations: int = 1) -> np.ndarray:
    """Return the normalised LZC of each population's raster, read step by step as one string."""
    check_scalar(populations, "populations", Integral, min_val=1, max_val=spikes.channels)
    result = np.empty((len(spikes), populations))
    for width, numbers, firsts in _by_width(spikes.channels, populations):
        _check_length(length := spikes.steps * width)
        for part in spikes.chunks():
            counts = count_binary(spikes.packed[part], spikes.steps, spikes.channels, firsts, width)
            result[part, numbers] = _normalised(counts, length)
    return result


@functools.lru_cache(maxsize=64)
def _by_width(neurons: int, populations: int) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """List each width of population, with the numbers and the first neurons of those so wide."""
    edges = population_edges(neurons, populations)
    widths = np.diff(edges)
    alike = {width: np.flatnonzero(widths == width) for width in widths.tolist()}
    return [(width, numbers, edges[numbers]) for width, numbers in alike.items()]


def multiscale_lzc(
    spikes: SpikeTrains | ArrayLike,
    bins: Sequence[int] = (1, 2, 4, 8),
    pooling: str = "or",
    average: str = "mean",
    trim: float = 0.1,
    weights: ArrayLike | None = None,
) -> np.ndarray:
    """Return each sample's normalised LZC at several time scales, averaged over channels.

    Parameters
    ----------
    spikes : SpikeTrains or array_like
        Of shape (samples, steps, *channels).
    bins : sequence of int
        The steps in a bin, for each scale. A last bin may be shorter.
    pooling : {"or", "count"}
        A bin's symbol is whether it holds a spike, or how many (an alphabet of its steps + 1).
    average : {"mean", "trimmed", "weighted"}
        The trimmed mean drops the fraction `trim` of the channels at each end. The weighted mean
        uses `weights`, by default each channel's spike count.

    Returns
    -------
    ndarray of shape (samples, len(bins))
    """
    check_choice("pooling", pooling, ("or", "count"))
    check_choice("average", average, ("mean", "trimmed", "weighted"))
    trains = spikes if isinstance(spikes, SpikeTrains) else SpikeTrains(spikes)
    for size in bins:
        check_scalar(size, "a bin", Integral, min_val=1, max_val=max(1, trains.steps // 2))
    if not 0 <= trim < 0.5:
        raise ValueError(f"trim must be at least 0 and below 0.5; got {trim}")
    if weights is not None:
        weights = np.asarray(weights, float).ravel()
        usable = (
            weights.size == trains.channels and weights.min() >= 0 and 0 < weights.sum() < np.inf
        )
        if average != "weighted" or not usable:
            raise ValueError(
                f"weights need average='weighted' and {trains.channels} numbers, none negative"
            )
    cut = int(trim * trains.channels) if average == "trimmed" else 0
    result = np.empty((len(trains), len(bins)))
    for part in trains.chunks():
        raster = np.asarray(trains[part].reshape(trains.steps, trains.channels))
        share = weights
        if average == "weighted" and weights is None:
            counts = raster.sum(axis=1)
            share = counts + ~counts.any(axis=1, keepdims=True)  # a silent sample: equal shares
        for scale, size in enumerate(bins):
            pooled = np.add.reduceat(
                raster, np.arange(0, trains.steps, size), axis=1, dtype=np.int32
            )
            symbols, alphabet = (pooled > 0, 2) if pooling == "or" else (pooled, size + 1)
            values = lz_complexity(symbols, normalize=True, axis=1, alphabet=alphabet)
            if cut:
                values = np.sort(values, axis=1)[:, cut:-cut]
            result[part, scale] = np.average(values, axis=1, weights=share)
    return result
