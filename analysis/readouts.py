"""From a layer's response to a class.

A readout keeps sums or a bounded number of examples, so its memory does not grow with the data.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, clone

from spikewright.analysis.complexity import population_edges, population_lzc
from spikewright.analysis.metrics import are_unequal
from spikewright.encoders import SpikeTrains
from spikewright.encoders.segments import average
from spikewright.models.checks import check_choice, check_count

MAX_FEATURES = 16384
EXAMPLES = 2000
_REMEMBERED = 100


@dataclass(frozen=True)
class Response:
    """What a layer did on a batch of samples."""

    spikes: SpikeTrains
    populations: int
    level: np.ndarray | None = None
    """The voltage (0 at rest, 1 at threshold) by sample, step and neuron, if the readout asks."""
    segments: np.ndarray | None = None
    """If the rows are segments of longer samples, how many consecutive ones each sample has."""

    def by_population(self, values: np.ndarray) -> np.ndarray:
        """Average an array of shape (samples, neurons) over each population."""
        edges = population_edges(self.spikes.channels, self.populations)
        return np.add.reduceat(values, edges[:-1], axis=1, dtype=float) / np.diff(edges)

    def counts(self) -> np.ndarray:
        """Return the spike counts, of shape (samples, neurons)."""
        return self.spikes.counts().reshape(len(self.spikes), -1)


class Readout(BaseEstimator):
    """A linear rule on features of the response. Classes are numbered from 0.

    It is fitted for the score that results lead with: unequal classes all count the same.
    """

    needs_level: ClassVar[bool] = False
    coef_: np.ndarray
    intercept_: np.ndarray

    def features(self, response: Response) -> np.ndarray:
        """Return an array of shape (samples, features)."""
        raise NotImplementedError

    def read(self, response: Response) -> np.ndarray:
        """Return each sample's `features`, averaged over its segments."""
        return average(self.features(response), response.segments)

    def observe(self, features: np.ndarray, labels: np.ndarray, classes: int) -> None:
        """Take in labelled samples."""
        raise NotImplementedError

    def forget(self) -> None:
        """Discount what was seen before the network changed, to the worth of a few samples."""
        raise NotImplementedError

    def solve(self) -> None:
        """Set `coef_` and `intercept_` from the samples seen."""
        raise NotImplementedError

    def decide(self, features: np.ndarray) -> np.ndarray:
        """Return each class's score, of shape (samples, classes)."""
        return features @ self.coef_ + self.intercept_


def _priors(counts: np.ndarray) -> np.ndarray:
    shares = counts > 0 if are_unequal(counts) else counts
    return shares / shares.sum()


class PopulationReadout(Readout):
    """Logistic regression on one number a population: with one population, a threshold.

    It is fitted on the last `EXAMPLES` samples of each class.
    """

    def observe(self, features: np.ndarray, labels: np.ndarray, classes: int) -> None:
        if not hasattr(self, "counts_"):
            self.counts_, self.examples_ = np.zeros(classes), [features[:0]] * classes
        self.counts_ += np.bincount(labels, minlength=classes)
        for label in np.unique(labels):
            newest = np.concatenate([self.examples_[label], features[labels == label]])
            self.examples_[label] = newest[-EXAMPLES:]

    def forget(self) -> None:
        if hasattr(self, "counts_"):
            self.examples_ = [own[-_REMEMBERED:] for own in self.examples_]

    def solve(self) -> None:
        from sklearn.linear_model import LogisticRegression

        sizes = np.array([len(own) for own in self.examples_])
        features = np.concatenate(self.examples_, dtype=float)
        labels, seen = np.repeat(np.arange(len(sizes)), sizes), np.flatnonzero(sizes)
        self.coef_ = np.zeros((features.shape[1], len(sizes)))
        self.intercept_ = np.where(sizes > 0, 0.0, -np.inf)
        if len(seen) > 1:
            mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-9
            weights = _priors(self.counts_)[labels] / sizes[labels]
            features -= mean
            features /= spread
            fit = LogisticRegression(max_iter=1000).fit(features, labels, weights / weights.mean())
            scored = seen[-len(fit.coef_) :]  # of two classes, the first keeps a score of 0
            self.coef_[:, scored] = (fit.coef_ / spread).T
            self.intercept_[scored] = fit.intercept_ - fit.coef_ @ (mean / spread)


class NeuronReadout(Readout):
    """A rule on each neuron's spike count, fitted from sums over the samples."""

    def features(self, response: Response) -> np.ndarray:
        return response.counts()

    def observe(self, features: np.ndarray, labels: np.ndarray, classes: int) -> None:
        if not hasattr(self, "counts_"):
            self.counts_, self.sums_ = np.zeros(classes), np.zeros((classes, features.shape[1]))
        members = np.eye(classes)[labels]
        self.counts_ += members.sum(axis=0)
        self.sums_ += members.T @ features

    def forget(self) -> None:
        if hasattr(self, "counts_"):
            worth = max(_REMEMBERED * len(self.counts_), 4 * self.sums_.shape[1])
            self._discount(min(1.0, worth / self.counts_.sum()))

    def _discount(self, kept: float) -> None:
        self.counts_, self.sums_ = self.counts_ * kept, self.sums_ * kept


class LZCReadout(PopulationReadout):
    """Reads each population's normalised Lempel-Ziv complexity."""

    def features(self, response: Response) -> np.ndarray:
        return population_lzc(response.spikes, response.populations)


class CountReadout(PopulationReadout):
    """Reads each population's spike count."""

    def features(self, response: Response) -> np.ndarray:
        return response.by_population(response.counts())


class FirstSpikeReadout(PopulationReadout):
    """Reads when each population's neurons first fire, on average; silence counts as the end."""

    def features(self, response: Response) -> np.ndarray:
        spikes = response.spikes
        raster = np.asarray(spikes.reshape(spikes.steps, spikes.channels))
        return response.by_population(np.where(raster.any(1), raster.argmax(1), spikes.steps))


class PeakReadout(PopulationReadout):
    """Reads the highest voltage of each population's neurons, on average."""

    needs_level = True

    def features(self, response: Response) -> np.ndarray:
        level = response.counts()[:, None] if response.level is None else response.level
        return response.by_population(level.max(axis=1))


class VoteReadout(NeuronReadout):
    """Gives each neuron the class that drives it most; the class whose neurons fire most wins.

    This is the class assignment of Diehl and Cook (2015).
    """

    def solve(self) -> None:
        means = self.sums_ / np.maximum(self.counts_, 1e-12)[:, None]
        members = np.eye(len(means))[means.argmax(axis=0)] * means.any(axis=0)[:, None]
        self.coef_ = members / np.maximum(members.sum(axis=0), 1)
        self.intercept_ = np.where(self.counts_ > 0, 0, -np.inf)


class RidgeReadout(NeuronReadout):
    """Ridge regression on every neuron's spike counts.

    The strength, `alpha_`, minimises the generalised cross-validation error on the training data
    (Golub, Heath and Wahba 1979), a form of leave-one-out. Unequal classes are fitted as if they
    were of one size, and shared their pooled covariance.

    Parameters
    ----------
    bins : int
        The number of time bins in which each neuron's spikes are counted.
    """

    def __init__(self, bins: int = 1) -> None:
        self.bins = bins

    def features(self, response: Response) -> np.ndarray:
        check_count(self, "bins")
        if self.bins == 1:
            return response.counts()
        starts = population_edges(response.spikes.steps, min(self.bins, response.spikes.steps))[:-1]
        counts = np.add.reduceat(np.asarray(response.spikes), starts, axis=1, dtype=np.int32)
        return counts.reshape(len(counts), -1)

    def observe(self, features: np.ndarray, labels: np.ndarray, classes: int) -> None:
        features, width = features.astype(float), features.shape[1]
        if not hasattr(self, "products_"):
            if width > MAX_FEATURES:
                raise ValueError(f"ridge takes up to {MAX_FEATURES} features; got {width}")
            self.products_ = np.zeros((width, width), order="F")
        # In place, and the upper triangle only: batches are small beside this matrix.
        self.products_ = linalg.blas.dsyrk(1, features.T, 1, self.products_, overwrite_c=True)
        super().observe(features, labels, classes)

    def _discount(self, kept: float) -> None:
        self.products_ = self.products_ * kept
        super()._discount(kept)

    def solve(self) -> None:
        total, seen = self.counts_.sum(), self.counts_ > 0
        means = self.sums_ / np.where(seen, self.counts_, 1)[:, None]
        prior = _priors(self.counts_)
        mean, sizes = prior @ means, total * prior
        scatter = self.products_ + (means.T * (sizes - self.counts_)) @ means
        scatter -= total * np.outer(mean, mean)
        spectrum, basis = linalg.eigh(scatter, lower=False, driver="evd", overwrite_a=True)
        spectrum = np.maximum(spectrum, 0)
        cross = basis.T @ (sizes[:, None] * (means - mean)).T
        alphas = (spectrum.mean() + 1e-12) * np.logspace(-4, 2, 25)
        shrink = 1 / (spectrum + alphas[:, None])
        explained = (shrink * (2 - spectrum * shrink)) @ np.sum(cross**2, axis=1)
        residual = total * (1 - prior @ prior) - explained
        freedom = np.maximum(total - 1 - shrink @ spectrum, 1e-9)
        best = np.argmin(residual / freedom**2)
        self.alpha_ = float(alphas[best])
        self.coef_ = basis @ (shrink[best][:, None] * cross)
        self.intercept_ = np.where(prior > 0, prior - mean @ self.coef_, -np.inf)


READOUTS: dict[str, type[Readout]] = {
    "lzc": LZCReadout,
    "count": CountReadout,
    "first-spike": FirstSpikeReadout,
    "peak": PeakReadout,
    "vote": VoteReadout,
    "ridge": RidgeReadout,
}


def make_readout(choice: str | Readout) -> Readout:
    """Return an unfitted readout, given its name or an example."""
    if isinstance(choice, Readout):
        return clone(choice)
    check_choice("readout", choice, READOUTS)
    return READOUTS[choice]()
