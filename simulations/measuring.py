"""What ``spikewright lzc`` does."""

import numpy as np

from spikewright.analysis import lz_complexity
from spikewright.datasets import Dataset
from spikewright.encoders import Recordings, SpikeTrains
from spikewright.simulations.commands import Report


def lzc(data: Dataset) -> Report:
    """Measure each sample's normalised LZC along time, averaged over any channels."""
    if isinstance(data.X, Recordings):
        raise ValueError("event recordings have no time steps yet; run spikewright encode first")
    if not isinstance(data.X, SpikeTrains) and data.X.ndim < 2:
        raise ValueError(f"X needs a row for each sample; got shape {data.X.shape}")
    values = lz_complexity(data.X, normalize=True, axis=1).reshape(len(data.X), -1).mean(axis=1)
    labels = np.full(len(values), "all") if data.y is None else data.y
    groups = {str(label): values[labels == label] for label in np.unique(labels)}
    summary = {
        label: {"samples": len(own), "mean": float(own.mean()), "sd": float(own.std())}
        for label, own in groups.items()
    }
    return {"classes": summary, "lzc": values.tolist()}
