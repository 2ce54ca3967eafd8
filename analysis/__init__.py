"""Lempel-Ziv complexity, readouts, scores and figures."""

from spikewright.analysis.complexity import lz_complexity, multiscale_lzc, population_lzc
from spikewright.analysis.figures import plot_lzc_histogram, plot_raster
from spikewright.analysis.metrics import Scores, score
from spikewright.analysis.readouts import (
    CountReadout,
    FirstSpikeReadout,
    LZCReadout,
    PeakReadout,
    Readout,
    Response,
    RidgeReadout,
    VoteReadout,
)

__all__ = [
    "CountReadout",
    "FirstSpikeReadout",
    "LZCReadout",
    "PeakReadout",
    "Readout",
    "Response",
    "RidgeReadout",
    "Scores",
    "VoteReadout",
    "lz_complexity",
    "multiscale_lzc",
    "plot_lzc_histogram",
    "plot_raster",
    "population_lzc",
    "score",
]
