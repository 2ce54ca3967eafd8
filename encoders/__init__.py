"""Spike trains, and all that makes them."""

from spikewright.encoders.automatic import ENCODERS, default_encoder
from spikewright.encoders.base import Encoder, SpikeInput
from spikewright.encoders.cluster2d import ClusterTriggered2D
from spikewright.encoders.cluster3d import ClusterTriggered3D
from spikewright.encoders.current import CurrentEncoder
from spikewright.encoders.delta import DeltaEncoder
from spikewright.encoders.edges import EdgeDetector
from spikewright.encoders.filter_bank import FilterBankEncoder
from spikewright.encoders.folded import FoldedWindowEncoder
from spikewright.encoders.latency import DoGEncoder, PopulationEncoder, TTFSEncoder
from spikewright.encoders.lif_front_end import LIFEncoder
from spikewright.encoders.poisson import PoissonEncoder
from spikewright.encoders.rate import RateEncoder
from spikewright.encoders.recordings import Recordings
from spikewright.encoders.signals import Signals
from spikewright.encoders.spike_trains import SpikeTrains
from spikewright.encoders.thresholds import MedianEncoder, ThresholdEncoder
from spikewright.encoders.window import WindowEncoder

__all__ = [
    "ENCODERS",
    "ClusterTriggered2D",
    "ClusterTriggered3D",
    "CurrentEncoder",
    "DeltaEncoder",
    "DoGEncoder",
    "EdgeDetector",
    "Encoder",
    "FilterBankEncoder",
    "FoldedWindowEncoder",
    "LIFEncoder",
    "MedianEncoder",
    "PoissonEncoder",
    "PopulationEncoder",
    "RateEncoder",
    "Recordings",
    "Signals",
    "SpikeInput",
    "SpikeTrains",
    "TTFSEncoder",
    "ThresholdEncoder",
    "WindowEncoder",
    "default_encoder",
]
