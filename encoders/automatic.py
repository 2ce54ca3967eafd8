"""The encoder that suits a kind of data."""

from math import isqrt
from typing import Any

import numpy as np

from spikewright.encoders.base import Encoder, SpikeInput, check_samples, is_binary
from spikewright.encoders.cluster2d import ClusterTriggered2D
from spikewright.encoders.cluster3d import ClusterTriggered3D
from spikewright.encoders.delta import DeltaEncoder
from spikewright.encoders.filter_bank import FilterBankEncoder
from spikewright.encoders.folded import FoldedWindowEncoder
from spikewright.encoders.latency import DoGEncoder, PopulationEncoder, TTFSEncoder
from spikewright.encoders.lif_front_end import LIFEncoder
from spikewright.encoders.poisson import PoissonEncoder
from spikewright.encoders.rate import RateEncoder
from spikewright.encoders.recordings import Recordings, is_voxels
from spikewright.encoders.signals import Signals
from spikewright.encoders.spike_trains import SpikeTrains
from spikewright.encoders.thresholds import MedianEncoder, ThresholdEncoder
from spikewright.encoders.window import WindowEncoder

ENCODERS: dict[str, type[Encoder]] = {
    "rate": RateEncoder,
    "window": WindowEncoder,
    "folded": FoldedWindowEncoder,
    "spikes": SpikeInput,
    "cte-2d": ClusterTriggered2D,
    "cte-3d": ClusterTriggered3D,
    "poisson": PoissonEncoder,
    "ttfs": TTFSEncoder,
    "population": PopulationEncoder,
    "dog": DoGEncoder,
    "median": MedianEncoder,
    "threshold": ThresholdEncoder,
    "delta": DeltaEncoder,
    "bands": FilterBankEncoder,
    "lif": LIFEncoder,
}
"""The encoders by their names on the command line."""

_SURVEYED = 32
_SHORTEST_SIGNAL = 128


def default_encoder(X: Any, size: int) -> Encoder:
    """Choose an encoder for `X`.

    Rows of zeros and ones are bit sequences, shown through a window of `size` bits. `SpikeTrains`
    with channels pass as they are. Event recordings and their binned counts become voxels, with no
    gate, since the right one depends on the sensor. `Signals`, and arrays that `is_waveform`
    accepts, go through a filter bank. Anything else is an intensity and is rate-coded, except that
    a plain array of zeros and ones with more axes could be rasters or images, and is refused.
    """
    X = check_samples(X)
    if isinstance(X, SpikeTrains):
        return WindowEncoder(size, dt=X.dt) if X.ndim == 2 else SpikeInput()
    if isinstance(X, Recordings):
        return ClusterTriggered3D(threshold=0)
    if isinstance(X, Signals):
        if not all(is_binary(trial) for trial in X):
            return FilterBankEncoder()
        return WindowEncoder(size) if X.shape[2] == 1 else SpikeInput()
    if is_waveform(X):
        return FilterBankEncoder()
    if not is_binary(X):
        return ClusterTriggered3D(threshold=0) if is_voxels(X) else RateEncoder()
    if X.ndim == 2:
        return WindowEncoder(size)
    raise ValueError(
        f"X holds only 0 and 1 in the shape {X.shape}, which could be spike rasters or images. "
        "Choose the encoder: SpikeInput() for rasters, RateEncoder() for images"
    )


def is_waveform(X: np.ndarray) -> bool:
    """Tell whether an array (samples, time[, channels]) plainly holds signals.

    They have 128 values or more, at least four for each channel, take both signs and run smoothly.
    A flattened square image gives itself away by resembling itself one row on.
    """
    time, channels = X.shape[1], X.shape[2] if X.ndim == 3 else 1
    if X.ndim > 3 or X.dtype.kind not in "if" or time < max(_SHORTEST_SIGNAL, 4 * channels):
        return False
    some = X[:: -(-len(X) // _SURVEYED), : 2**14].astype(float)
    if not some.min() < 0 < some.max():
        return False
    some -= some.mean(axis=1, keepdims=True)

    def likeness(lag: int) -> float:
        return float(np.sum(some[:, lag:] * some[:, :-lag]) / (np.sum(some**2) or 1))

    side = isqrt(time)
    rows = X.ndim == 2 and side**2 == time and likeness(side) > max(0.5, likeness(side // 2))
    return likeness(1) > 0.5 and not rows
