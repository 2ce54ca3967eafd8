"""The estimator: encoder, network, learning rule and readout in one."""

import copy
import time
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from spikewright.analysis import Readout
from spikewright.analysis.readouts import make_readout
from spikewright.encoders import Encoder, SpikeInput, SpikeTrains, default_encoder
from spikewright.encoders.base import check_samples
from spikewright.encoders.continuous import SignalEncoder
from spikewright.encoders.segments import alike_in_length, check_lengths, segment_for
from spikewright.learning import Rule
from spikewright.learning.validation import check_groups
from spikewright.models import LIF, Architecture, Network
from spikewright.models.architectures import Brief, layer_sizes
from spikewright.models.checks import check_count, check_number
from spikewright.models.columns import default_architecture
from spikewright.models.hybrid import NeuronChoice
from spikewright.simulations import evaluation, storage
from spikewright.simulations.backends.stock import BrianModel, build_brian
from spikewright.simulations.footprint import check_training, weight_bytes
from spikewright.simulations.noise import content_keys
from spikewright.simulations.planning import plan
from spikewright.simulations.progress import progress_bar
from spikewright.simulations.recording import Recording, record_layers
from spikewright.simulations.runner import Runner
from spikewright.simulations.simulator import Simulator
from spikewright.simulations.threads import map_ahead, thread_count
from spikewright.simulations.training import Training


class SpikingClassifier(ClassifierMixin, BaseEstimator):
    """Classifies samples by the response of a spiking network.

    Parameters
    ----------
    neuron : NeuronModel, Hybrid or sequence of NeuronModel, optional
        One model for all layers, or one for each, the input layer included. By default `LIF`.
    rule : Rule, optional
        The learning rule; None leaves the weights as they start.
    size : int or tuple of int
        The neurons in the hidden and in the output layer, or in each layer behind the input. The
        input layer has one neuron a channel; a bit sequence gets as many as the next layer.
    epochs : int
        Passes over the training data.
    encoder : Encoder, optional
        By default chosen by the kind of data; see `default_encoder`.
    readout : {"lzc", "binned-lzc", "count", "first-spike", "peak", "vote", "ridge"} or Readout
        How the output layer's response becomes a class.
    backend : {"cpp", "standalone", "numpy", "cuda", "genn", "genn-cpu"}
        Our compiled back end, stock Brian2 standalone, Brian2 without a compiler, or a GPU's.
    architecture : Architecture or Network, optional
        By default `Feedforward`; for signals, and rasters of 100 steps or more, `Columns`. A
        `Network` is copied and used as it is, with its own neurons.
    target_rate : float, "auto" or None
        The spikes a neuron and step to calibrate the layers to, on training data. None turns
        calibration off; with it on, a neuron's `threshold` only sets the unit of its voltage.
    dtype : {"float32", "float64"}
        The precision of the simulation.
    batch_size : int, optional
        The samples simulated in one call. It changes memory and speed, and no result.
    n_jobs : int, optional
        Threads for everything but plasticity, which is sequential; -1 uses all cores.
    random_state : int, optional
        Fixes the weights, the order of the samples and all noise.
    verbose : bool, optional
        Whether to show progress bars. By default they show on a terminal.
    segment : int, optional
        Samples are simulated in segments of this many steps, whose features are averaged, so that
        length alone decides nothing. By default training samples of one length stay whole; unequal
        ones, and signals of over 1,024 steps, get 256 steps or half the shortest.

    Attributes
    ----------
    classes_ : ndarray
    encoder_, network_, readout_
        The fitted parts.
    segment_ : int or None
        The steps in a segment; those of a whole sample, if samples are not cut.
    history_ : dict
        What the rule reported, such as the validation accuracy of each epoch.
    fit_seconds_ : float
        The time that all training took.

    Examples
    --------
    >>> from spikewright.datasets import bernoulli
    >>> from spikewright.learning import STDP
    >>> X, y = bernoulli(samples=300, random_state=0)
    >>> model = SpikingClassifier(rule=STDP(), size=16, epochs=1, random_state=0)
    >>> model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9
    True
    """

    segment_: int | None = None

    def __init__(
        self,
        neuron: NeuronChoice | None = None,
        rule: Rule | None = None,
        size: int | Sequence[int] = 128,
        epochs: int = 10,
        encoder: Encoder | None = None,
        readout: str | Readout = "lzc",
        backend: str = "cpp",
        architecture: Architecture | Network | None = None,
        target_rate: float | str | None = "auto",
        dtype: str = "float32",
        batch_size: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | None = None,
        segment: int | None = None,
    ) -> None:
        self.neuron = neuron
        self.rule = rule
        self.size = size
        self.epochs = epochs
        self.encoder = encoder
        self.readout = readout
        self.backend = backend
        self.architecture = architecture
        self.target_rate = target_rate
        self.dtype = dtype
        self.batch_size = batch_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.segment = segment

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Build, calibrate and train a new network, then fit the readout.

        A rule that sets samples aside to pick its best epoch keeps each of `groups` on one side.
        """
        return self._adopt(self._unfitted()._learn(X, y, None, self.epochs, groups))

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Train for one pass over more data.

        The first call calibrates the network and fits the encoder for good, so its samples should
        be typical. If it lacks a class, it needs `classes`.
        """
        if not hasattr(self, "classes_"):
            return self._adopt(self._unfitted()._learn(X, y, classes, 1))
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes must stay {self.classes_.tolist()}; got {classes}")
        return self._adopt(copy.deepcopy(self)._learn(X, y, None, 1))

    def decision_function(self, X: Any) -> np.ndarray:
        """Return each class's score; for two classes, the second's lead over the first."""
        scores = np.concatenate(list(self._scores(X)))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Return each sample's class."""
        winners = np.concatenate([scores.argmax(axis=1) for scores in self._scores(X)])
        return self.classes_[winners]

    def simulate(
        self,
        X: Any,
        record: Sequence[str] = (),
        repeats: int = 1,
        layers: Sequence[str] | None = None,
    ) -> Recording:
        """Return the spikes of each layer (or of `layers`), by name.

        `record` adds traces of state variables, as ``result["output.v"]`` of shape (samples,
        steps, neurons), for each layer that has the variable. With `repeats`, each sample fills
        that many consecutive rows, each with noise of its own. A sample's segments run on as one.
        """
        return record_layers(self._runner(), self.encode(X), layers, record, repeats)

    def evaluate(self, X: Any, y: Any, train: tuple[Any, Any] | None = None) -> evaluation.Result:
        """Score the model on test data; given the training ``(X, y)``, its controls too."""
        return evaluation.evaluate(self, X, y, train)

    def encode(self, X: Any) -> SpikeTrains:
        """Return the spikes that the network receives for `X`."""
        check_is_fitted(self, "classes_")
        encoder, threads = self.encoder_, thread_count(self.n_jobs)
        # Our encoders take each sample by itself, and do their work outside Python's lock.
        if threads > 1 and isinstance(encoder, Encoder) and _is_large_array(X):
            parts = np.array_split(check_samples(X), min(threads, len(X)))
            spikes = SpikeTrains.concatenate(list(map_ahead(self._transform, parts, threads)))
        else:
            spikes = self._transform(X)
        check_lengths(spikes, self.segment_, X)
        return spikes

    def to_brian(self, X: Any) -> BrianModel:
        """Return the trained network, fed with `X`, as Brian2 objects on the active device."""
        spikes = self.encode(X)
        batch = self._runner().simulator.batch(spikes, content_keys(self.seed_, spikes))
        return build_brian(plan(self.network_, self.dtype), batch)

    def save(self, path: str | Path) -> None:
        """Write the model to one ``.npz`` file, which holds no pickle."""
        check_is_fitted(self, "classes_")
        storage.save(self, Path(path))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model that `save` wrote."""
        from spikewright.simulations.converted import ConvertedClassifier

        plain = SpikingClassifier if cls is ConvertedClassifier else cls
        return storage.load(plain, ConvertedClassifier, Path(path))

    def _controls(
        self, train: tuple[Any, Any], X: Any, predicted: np.ndarray
    ) -> dict[str, np.ndarray]:
        return evaluation.control_predictions(self, train, X, predicted)

    def _transform(self, X: Any) -> SpikeTrains:
        if isinstance(self.encoder_, SignalEncoder) and self.segment_:
            return self.encoder_.transform_segments(X, self.segment_)
        return self.encoder_.transform(X)

    def _unfitted(self) -> Self:
        return type(self)(**self.get_params(deep=False))

    def _adopt(self, other: Self) -> Self:
        """Take over a finished fit, so that a failed one leaves this model as it was."""
        self.__dict__.update(storage.fitted_attributes(other))
        return self

    def _runner(self) -> Runner:
        check_is_fitted(self, "network_")
        return self._runner_of(self.network_)

    def _runner_of(self, network: Network) -> Runner:
        if self.batch_size is not None:
            check_count(self, "batch_size")
        simulator = Simulator(network, self.backend, self.dtype)
        return Runner(simulator, self.seed_, self.batch_size, self.n_jobs, self.segment_)

    def _learn(self, X: Any, y: Any, classes: Any, epochs: int, groups: Any = None) -> Self:
        started, first = time.perf_counter(), not hasattr(self, "classes_")
        self._check_settings()
        if first:
            encoder = self.encoder or default_encoder(X, layer_sizes(self.size)[0])
            self.encoder_ = clone(encoder).fit(X)
            self.segment_ = self.segment or getattr(self.encoder_, "segment_", None)
            self.readout_ = make_readout(self.readout)
            self.seed_ = settle_seed(self.random_state)
            self.presentations_, self.fit_seconds_ = 0, 0.0
            self.rates_: dict[str, float] = {}
            self.history_: dict[str, list[Any]] = {}
        spikes = self._transform(X)
        if not isinstance(spikes, SpikeTrains):
            raise ValueError(f"encoder must return SpikeTrains; got {type(spikes).__name__}")
        labels = self._number_labels(y, classes, len(spikes))
        rng = np.random.default_rng([self.seed_, self.presentations_])
        if first:
            continuous = getattr(self.encoder_, "continuous", False)
            self.segment_ = self.segment_ or segment_for(spikes.own_steps(), continuous)
            self.network_ = self._build(spikes, continuous, rng)
        check_lengths(spikes, self.segment_, X)
        with progress_bar("Training", self.verbose) as report:
            training = Training(
                self._runner(),
                spikes,
                labels,
                epochs,
                rng,
                report,
                self.presentations_,
                self.history_,
                self.rates_,
                groups=check_groups(groups, len(labels)),
            )
            if first:
                training.check(self.rule)
                training.calibrate()
            if self.rule is not None and epochs:
                if first:
                    self.rule.prepare(training)
                self.rule.train(training)
                self.readout_.forget()
        self.presentations_, self.rates_ = training.presentations + 1, training.rates
        labelled = len(labels) if training.labelled is None else training.labelled
        self._fit_readout(spikes, labels, rng.permutation(labelled))
        self.fit_seconds_ += time.perf_counter() - started
        return self

    def _check_settings(self) -> None:
        check_count(self, "epochs", 0)
        if self.segment is not None:
            check_count(self, "segment")
        if isinstance(self.target_rate, Real):
            check_number(self, "target_rate", 0, 1, above=True)
        elif self.target_rate not in ("auto", None):
            raise ValueError(
                f"target_rate must be a number, 'auto' or None; got {self.target_rate!r}"
            )
        for name, kind, example in (
            ("rule", Rule, "STDP()"),
            ("encoder", BaseEstimator, "RateEncoder()"),
            ("architecture", Architecture | Network, "Feedforward()"),
        ):
            if not isinstance(value := getattr(self, name), kind | None):
                raise ValueError(f"{name} must be an object such as {example}; got {value!r}")

    def _number_labels(self, y: Any, classes: Any, samples: int) -> np.ndarray:
        y = column_or_1d(y)
        if len(y) != samples:
            raise ValueError(f"X has {samples} samples, but y has {len(y)} labels")
        if y.dtype.kind == "f" and not np.isfinite(y).all():
            raise ValueError("y holds NaN or infinity; drop the samples that have no label")
        y = y.astype(str) if y.dtype == object and all(isinstance(v, str) for v in y) else y
        if type_of_target(y) not in ("binary", "multiclass"):
            raise ValueError("y must hold class labels: whole numbers or text")
        if not hasattr(self, "classes_"):
            self.classes_ = np.unique(y if classes is None else classes)
            if len(self.classes_) < 2:
                raise ValueError(
                    f"y has one class only ({self.classes_[0]}); two or more are needed"
                )
        if (unknown := np.setdiff1d(y, self.classes_)).size:
            raise ValueError(f"y has the class {unknown[0]}, not among {self.classes_.tolist()}")
        return np.searchsorted(self.classes_, y)

    def _build(self, spikes: SpikeTrains, continuous: bool, rng: np.random.Generator) -> Network:
        steps = min(self.segment_ or spikes.steps, spikes.steps)
        supervised = self.rule is not None and self.rule.supervised
        if isinstance(self.architecture, Network):
            network = copy.deepcopy(self.architecture)
            if supervised:
                network.layers[-1].populations = len(self.classes_)
        else:
            brief = Brief(
                input_shape=spikes.shape[2:] or (1,),
                dt=spikes.dt,
                neuron=LIF() if self.neuron is None else self.neuron,
                sizes=layer_sizes(self.size),
                classes=len(self.classes_),
                supervised=supervised,
                trains=None if self.rule is None else self.rule.trains,
                rate=self.target_rate,  # type: ignore[arg-type]
                rng=rng,
                steps=steps,
                continuous=continuous,
                weight_bytes=weight_bytes(self.rule, self.backend, self.dtype),
            )
            rasters = isinstance(self.encoder_, SpikeInput)
            network = (self.architecture or default_architecture(brief, rasters)).build(brief)
        network.check()
        check_training(network, self.rule if self.epochs else None, steps, len(spikes))
        if self.rule is not None and not any(each.plastic for each in network.projections):
            raise ValueError(
                f"the network has no projection that {type(self.rule).__name__} trains"
            )
        if not all(layer.neuron.threshold for layer in network.layers):
            raise ValueError("a classifier's neurons need a threshold, since readouts take spikes")
        return network

    def _fit_readout(self, spikes: SpikeTrains, labels: np.ndarray, samples: np.ndarray) -> None:
        readout, labels = self.readout_, labels[samples]
        spikes = alike_in_length(spikes, samples, labels)
        chunks = self._runner().responses(spikes, readout.read, samples, readout.needs_level)
        with progress_bar("Fitting the readout", self.verbose) as report:
            for part, features in chunks:
                readout.observe(features, labels[part], len(self.classes_))
                report(part.stop / len(labels))
            readout.solve()

    def _scores(self, X: Any) -> Iterator[np.ndarray]:
        spikes, readout = self.encode(X), self.readout_
        chunks = self._runner().responses(spikes, readout.read, level=readout.needs_level)
        return (readout.decide(features) for _, features in chunks)


def _is_large_array(X: Any) -> bool:
    return type(X) is np.ndarray and X.dtype.kind in "biuf" and X.size > 2**20  # no named columns


def settle_seed(random_state: Any) -> int:
    """Return one number that, given as `random_state`, repeats the fit."""
    generator = check_random_state(random_state)
    return int(random_state if isinstance(random_state, Integral) else generator.randint(2**31 - 1))
