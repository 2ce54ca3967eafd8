"""A readout for trials that are locked to an event."""

from itertools import pairwise

import numpy as np

from spikewright.analysis.complexity import population_edges, population_lzc
from spikewright.analysis.readouts import READOUTS, PopulationReadout, Response
from spikewright.encoders.segments import excerpts
from spikewright.models.checks import check_count


class BinnedLZCReadout(PopulationReadout):
    """Reads each population's normalised LZC in consecutive time bins.

    LZC hardly depends on when in a trial a response comes. After a stimulus, early and late spikes
    carry different information, which the bins keep.

    Parameters
    ----------
    bins : int
        The number of bins, which are of nearly one length.

    Examples
    --------
    >>> from spikewright.encoders import SpikeTrains
    >>> response = Response(SpikeTrains([[0, 0, 0, 0, 0, 1, 1, 0]]), populations=1)
    >>> BinnedLZCReadout(bins=2).features(response).tolist()
    [[1.0, 1.5]]
    """

    def __init__(self, bins: int = 2) -> None:
        self.bins = bins

    def features(self, response: Response) -> np.ndarray:
        check_count(self, "bins")
        spikes, samples = response.spikes, np.arange(len(response.spikes))
        if self.bins > spikes.steps // 2:
            raise ValueError(f"{self.bins} bins need {2 * self.bins} steps; got {spikes.steps}")
        edges = population_edges(spikes.steps, self.bins)
        parts = (excerpts(spikes, samples, start, stop - start) for start, stop in pairwise(edges))
        return np.hstack([population_lzc(part, response.populations) for part in parts])


READOUTS["binned-lzc"] = BinnedLZCReadout
