"""Spike trains, and all that makes them."""

from spikewright.encoders.automatic import default_encoder
from spikewright.encoders.base import Encoder, SpikeInput
from spikewright.encoders.rate import RateEncoder
from spikewright.encoders.spike_trains import SpikeTrains
from spikewright.encoders.window import WindowEncoder

__all__ = [
    "Encoder",
    "RateEncoder",
    "SpikeInput",
    "SpikeTrains",
    "WindowEncoder",
    "default_encoder",
]
