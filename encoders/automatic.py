"""The encoder that suits a kind of data."""

from typing import Any

from spikewright.encoders.base import Encoder, SpikeInput, check_samples, is_binary
from spikewright.encoders.cluster2d import ClusterTriggered2D
from spikewright.encoders.cluster3d import ClusterTriggered3D
from spikewright.encoders.folded import FoldedWindowEncoder
from spikewright.encoders.latency import DoGEncoder, PopulationEncoder, TTFSEncoder
from spikewright.encoders.poisson import PoissonEncoder
from spikewright.encoders.rate import RateEncoder
from spikewright.encoders.recordings import Recordings, is_voxels
from spikewright.encoders.spike_trains import SpikeTrains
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
}
"""The encoders by their names on the command line."""


def default_encoder(X: Any, size: int) -> Encoder:
    """Choose an encoder for `X`.

    Rows of zeros and ones are bit sequences, shown through a window of `size` bits. `SpikeTrains`
    with channels pass as they are. Event recordings and their binned counts become voxels, with no
    gate, since the right one depends on the sensor. Anything else is an intensity and is
    rate-coded, except that a plain array of zeros and ones with more axes could be rasters or
    images, and is refused.
    """
    X = check_samples(X)
    if isinstance(X, SpikeTrains):
        return WindowEncoder(size, dt=X.dt) if X.ndim == 2 else SpikeInput()
    if isinstance(X, Recordings):
        return ClusterTriggered3D(threshold=0)
    if not is_binary(X):
        return ClusterTriggered3D(threshold=0) if is_voxels(X) else RateEncoder()
    if X.ndim == 2:
        return WindowEncoder(size)
    raise ValueError(
        f"X holds only 0 and 1 in the shape {X.shape}, which could be spike rasters or images. "
        "Choose the encoder: SpikeInput() for rasters, RateEncoder() for images"
    )
