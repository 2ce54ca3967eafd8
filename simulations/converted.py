"""The estimator for ANNs that are converted into spiking networks."""

import dataclasses
import time
from collections.abc import Iterator
from os import PathLike
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from spikewright.analysis.duration import first_decided, running_scores
from spikewright.encoders import CurrentEncoder, EdgeDetector, SpikeTrains
from spikewright.encoders.base import check_samples
from spikewright.learning.ann_training import ANNTraining
from spikewright.learning.conversion import CALIBRATION_SAMPLES, Conversion
from spikewright.learning.folding import fold
from spikewright.learning.quantization import MAX_STEPS as MAX_LOIHI_STEPS
from spikewright.learning.validation import check_groups
from spikewright.models import Network
from spikewright.models.ann import ANN
from spikewright.models.ann_architectures import ANN_ARCHITECTURES, build_ann
from spikewright.models.checks import check_count, check_number
from spikewright.simulations import converted_evaluation
from spikewright.simulations.backends import Outcome
from spikewright.simulations.classifier import SpikingClassifier, settle_seed
from spikewright.simulations.progress import progress_bar
from spikewright.simulations.runner import Runner

MAX_STEPS = 100_000
_FIRST_TRY = 12  # the output's steps in an early exit's first, short run


class ConvertedClassifier(SpikingClassifier):
    """Classifies by a spiking network that is converted from an ANN, which it trains if need be.

    Parameters
    ----------
    ann : {"mlp", "lenet", "alexnet", "vgg9"}, path or ANN
        An architecture to train, or a trained network: an ONNX file or an `ANN`.
    steps : int
        The length of a sample, with the steps that spikes need to pass the layers. It can be
        changed after `fit`.
    conversion : Conversion, optional
    training : ANNTraining, optional
        How an architecture is trained.
    constrained : bool
        Whether an architecture has average pooling and ReLU throughout, or max pooling.
    width : float
        A factor on an architecture's number of kernels.
    edges : bool
        Whether images pass through `EdgeDetector` first.
    mean, spread : float or one a channel, optional
        A trained network is given ``(X - mean) / spread``. With neither, and if it does not scale
        its own input, bytes are divided by 255 or not, whichever it classifies better.
    early_exit : float, optional
        Stop a sample once the best class's lead in score, times the output's steps, reaches this.
    backend, dtype, batch_size, n_jobs, random_state, verbose
        As in `SpikingClassifier`.

    Attributes
    ----------
    ann_ : ANN
    network_ : Network
    """

    def __init__(
        self,
        ann: str | PathLike | ANN = "lenet",
        steps: int = 64,
        conversion: Conversion | None = None,
        training: ANNTraining | None = None,
        constrained: bool = True,
        width: float = 1.0,
        edges: bool = False,
        mean: Any = None,
        spread: Any = None,
        early_exit: float | None = None,
        backend: str = "cpp",
        dtype: str = "float32",
        batch_size: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | None = None,
    ) -> None:
        self.ann = ann
        self.steps = steps
        self.conversion = conversion
        self.training = training
        self.constrained = constrained
        self.width = width
        self.edges = edges
        self.mean = mean
        self.spread = spread
        self.early_exit = early_exit
        self.backend = backend
        self.dtype = dtype
        self.batch_size = batch_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def trains(self) -> bool:
        """Whether `ann` names an architecture."""
        return isinstance(self.ann, str) and self.ann in ANN_ARCHITECTURES

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Train the ANN unless it is trained, then convert it, calibrating on `X`."""
        return self._adopt(self._unfitted()._convert(X, y, groups))

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Not available: a converted network does not learn."""
        raise ValueError("a converted network cannot go on learning; fit it anew")

    def encode(self, X: Any) -> SpikeTrains:
        """Return the binary digits that set the first layer's current."""
        check_is_fitted(self, "classes_")
        return self.encoder_.transform(self.ann_.arrange(self._images(X)))

    def predict_ann(self, X: Any) -> np.ndarray:
        """Return the classes that the ANN gives, before any fine-tuning."""
        check_is_fitted(self, "classes_")
        return self._classify(self.ann_, X)

    def evaluate(
        self, X: Any, y: Any, train: tuple[Any, Any] | None = None
    ) -> converted_evaluation.ConvertedResult:
        """Score the network beside its ANN, at every duration, in one simulation."""
        return converted_evaluation.evaluate(self, X, y, train)

    def _controls(
        self, train: tuple[Any, Any], X: Any, predicted: np.ndarray
    ) -> dict[str, np.ndarray]:
        controls = converted_evaluation.rate_coded_controls(train, X)
        if self.trains:
            untrained = self._architecture(self._images(train[0]), self.training or ANNTraining())
            controls["untrained"] = self._classify(untrained, X)
        return controls

    def _classify(self, ann: ANN, X: Any) -> np.ndarray:
        from spikewright.learning.jax_ann import ann_scores  # JAX takes a second to import

        return self.classes_[ann_scores(ann, self._images(X)).argmax(axis=1)]

    def _images(self, X: Any) -> np.ndarray:
        X = np.asarray(check_samples(X))
        return EdgeDetector().fit_transform(X) if self.edges else X

    def _convert(self, X: Any, y: Any, groups: Any) -> Self:
        started, X = time.perf_counter(), self._images(X)
        conversion = self.conversion_ = clone(self.conversion or Conversion())
        conversion.check()
        self.seed_, self.history_ = settle_seed(self.random_state), {}
        rng = np.random.default_rng(self.seed_)
        self.ann_ = self._train(X, y, groups, rng) if self.trains else self._adapt(X, y)
        self.encoder_ = CurrentEncoder().fit(self.ann_.arrange(X))

        def count(network: Network, samples: np.ndarray, layer: str) -> np.ndarray:
            spikes = self.encoder_.transform(self.ann_.arrange(samples))
            chunks = self._runner_of(network).stream(
                spikes, lambda each: each.spikes[layer].counts().sum(axis=0), [layer]
            )
            return np.sum([total for _, total in chunks], axis=0) / len(samples)

        converted = conversion.convert(self.ann_, self.encoder_, X, count, rng)
        self.network_, self.unit_ = converted.network, converted.unit
        self.network_ = self._runner().simulator.network
        self.fit_seconds_ = time.perf_counter() - started
        return self

    def _train(self, X: np.ndarray, y: Any, groups: Any, rng: np.random.Generator) -> ANN:
        if y is None:
            raise ValueError(f"training {self.ann} needs labels")
        labels, training = self._number_labels(y, None, len(X)), self.training or ANNTraining()
        training.check()
        ann = self._architecture(X, training)
        fold(ann)  # what cannot be converted is refused before it is trained
        self._check_steps(len(ann.parameter_counts()))
        with progress_bar("Training the ANN", self.verbose) as report:
            ann, self.history_ = training.train(
                ann, X, labels, rng, report, groups=check_groups(groups, len(X))
            )
        return ann

    def _architecture(self, X: np.ndarray, training: ANNTraining) -> ANN:
        check_number(self, "width", 0, 100, above=True)
        ann = build_ann(
            str(self.ann),
            X.shape[1:],
            len(self.classes_),
            self.constrained,
            training.dropout,
            self.seed_,
            self.width,
        )
        return ann.standardized(X)

    def _adapt(self, X: np.ndarray, y: Any) -> ANN:
        """Read a trained network, and settle its classes and the scale of its input."""
        from spikewright.learning.jax_ann import ann_scores
        from spikewright.learning.onnx_import import read_onnx

        ann = self.ann if isinstance(self.ann, ANN) else read_onnx(self.ann)
        outputs = int(np.prod(ann.layers[-1].shape))
        if outputs < 2:
            raise ValueError("the ANN has one output, and a classifier needs one for each class")
        self.classes_ = _classes_of(outputs, y)
        labels = None if y is None else self._number_labels(y, None, len(X))
        stated = self.mean is not None or self.spread is not None
        scales = np.any(ann.mean) or np.any(np.not_equal(ann.spread, 1))
        if stated or scales or X.dtype != np.uint8:
            return ann.rescaled(
                0 if self.mean is None else self.mean, 1 if self.spread is None else self.spread
            )
        if labels is None:
            raise ValueError(
                "X holds bytes; give their labels, or spread=255 or spread=1 as in training"
            )
        some = slice(None, None, -(-len(X) // CALIBRATION_SAMPLES))

        def likelihood(each: ANN) -> float:
            chances = log_softmax(ann_scores(each, X[some]), axis=1)
            return float(np.take_along_axis(chances, labels[some, None], axis=1).mean())

        return max((ann.rescaled(0, 255), ann), key=likelihood)

    def _check_steps(self, depth: int) -> None:
        check_count(self, "steps")
        check_number(self, "steps", 1, MAX_LOIHI_STEPS if self.conversion_.loihi else MAX_STEPS)
        if self.steps <= depth:
            raise ValueError(
                f"steps must be at least {depth + 1}, or nothing reaches the output of these "
                f"{depth} layers; got {self.steps}"
            )

    def _runner(self, steps: int | None = None) -> Runner:
        check_is_fitted(self, "network_")
        depth = len(self.network_.layers)
        self._check_steps(depth)
        return self._runner_of(
            dataclasses.replace(self.network_, hold=(steps or self.steps) - 1 - depth)
        )

    def _running(self, outcome: Outcome) -> np.ndarray:
        """Return the ANN-like scores by sample, duration and class."""
        depth, warm_up = len(self.network_.layers), self.conversion_.warm_up
        return self.unit_ * running_scores(outcome.traces["output", "v"], depth, warm_up)

    def _decide(self, running: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each sample's scores when it stops, and that duration, or -1 for the last."""
        stops = np.full(len(running), -1)
        if self.early_exit is not None:
            check_number(self, "early_exit", 0, above=True)
            stops = first_decided(running, self.early_exit)
        return running[np.arange(len(running)), stops], stops

    def _scores(self, X: Any) -> Iterator[np.ndarray]:
        """Run all samples briefly, and the undecided ones again for ever longer."""
        spikes, depth = self.encode(X), len(self.network_.layers)
        scores, waiting = np.empty((len(spikes), len(self.classes_))), np.arange(len(spikes))
        fed = self.steps if self.early_exit is None else _FIRST_TRY
        while waiting.size:
            runner, undecided = self._runner(min(depth + fed, self.steps)), []
            chunks = runner.stream(
                spikes,
                lambda each: self._decide(self._running(each)),
                [],
                [("output", "v")],
                waiting,
            )
            for part, (own, stops) in chunks:
                scores[waiting[part]] = own
                undecided.append(waiting[part][(stops < 0) & (depth + fed < self.steps)])
            waiting, fed = np.concatenate(undecided), 3 * fed
        yield scores


def _classes_of(outputs: int, y: Any) -> np.ndarray:
    """Name a network's outputs: by the sorted labels if they are as many, else by number."""
    found = np.arange(outputs) if y is None else np.unique(y)
    if len(found) == outputs:
        return found
    if not np.isin(found, np.arange(outputs)).all():
        raise ValueError(
            f"the ANN has {outputs} outputs, which do not fit the {len(found)} classes of y"
        )
    return np.arange(outputs)
