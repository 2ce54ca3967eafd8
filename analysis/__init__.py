"""Lempel-Ziv complexity, readouts, scores and figures."""

from spikewright.analysis.binned_lzc import BinnedLZCReadout
from spikewright.analysis.complexity import lz_complexity, multiscale_lzc, population_lzc
from spikewright.analysis.conversion_figures import (
    plot_bars,
    plot_confusion_difference,
    plot_duration,
)
from spikewright.analysis.figures import (
    plot_confusion,
    plot_learning_curve,
    plot_lzc_by_class,
    plot_lzc_by_population,
    plot_lzc_histogram,
    plot_raster,
    plot_traces,
    plot_weights,
)
from spikewright.analysis.loihi_costs import estimate_loihi
from spikewright.analysis.loihi_measurements import compute_stick
from spikewright.analysis.loihi_model import LoihiEstimate
from spikewright.analysis.loihi_partition import partition
from spikewright.analysis.metrics import Scores, score
from spikewright.analysis.profile_figures import (
    plot_lzc_by_channel,
    plot_lzc_by_scale,
    plot_lzc_by_window,
    plot_lzc_map,
)
from spikewright.analysis.profiles import Profile, lzc_by_scale, lzc_by_window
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
from spikewright.analysis.study_figures import (
    plot_accuracy_by_size,
    plot_heatmap,
    plot_lzc_accuracy,
    plot_noise,
    plot_ranking,
    plot_tradeoff,
)

__all__ = [
    "BinnedLZCReadout",
    "CountReadout",
    "FirstSpikeReadout",
    "LZCReadout",
    "LoihiEstimate",
    "PeakReadout",
    "Profile",
    "Readout",
    "Response",
    "RidgeReadout",
    "Scores",
    "VoteReadout",
    "compute_stick",
    "estimate_loihi",
    "lz_complexity",
    "lzc_by_scale",
    "lzc_by_window",
    "multiscale_lzc",
    "partition",
    "plot_accuracy_by_size",
    "plot_bars",
    "plot_confusion",
    "plot_confusion_difference",
    "plot_duration",
    "plot_heatmap",
    "plot_learning_curve",
    "plot_lzc_accuracy",
    "plot_lzc_by_channel",
    "plot_lzc_by_class",
    "plot_lzc_by_population",
    "plot_lzc_by_scale",
    "plot_lzc_by_window",
    "plot_lzc_histogram",
    "plot_lzc_map",
    "plot_noise",
    "plot_ranking",
    "plot_raster",
    "plot_traces",
    "plot_tradeoff",
    "plot_weights",
    "population_lzc",
    "score",
]
