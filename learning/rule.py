"""What a learning rule declares, and what it is handed to train with."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import InitVar, dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
from brian2 import Quantity
from sklearn.base import BaseEstimator

from spikewright.encoders import SpikeTrains
from spikewright.models import Network, Neuron, Projection

TAUGHT_RATE = 0.15
"""The spikes a step at which a taught population answers its class, after calibration."""


class DivergenceError(ArithmeticError):
    """A neuron's state, a weight or a loss became NaN or infinite."""


def annealing(progress: float) -> float:
    """Return the factor on a learning rate, which falls from 1 to 0 over the training."""
    return math.cos(progress * math.pi / 2) ** 2


def equal_batches(samples: np.ndarray, size: int) -> np.ndarray:
    """Cut into batches of one size, so that JAX compiles once; the last wraps round."""
    size = min(size, len(samples))
    return np.resize(samples, (-(-len(samples) // size), size))


@dataclass(frozen=True)
class Side:
    """What a rule adds to the neurons on one side of its synapses.

    The variables in `equations` start each sample at zero. `on_spike` runs, on the source side,
    in the step in which the spike arrives; `on_step` follows it, before the thresholds.

    Statements may use the neuron's own variables, ``t`` (the time in the sample), ``level`` (the
    voltage, 0 at rest and 1 at threshold), ``threshold_shift`` (kept between samples and used in
    prediction) and ``target`` (1 in the population of the sample's class, else 0).
    """

    equations: str = ""
    on_spike: str = ""
    on_step: str = ""


@dataclass(frozen=True)
class Event:
    """A condition on the target neurons, with statements for them and for their synapses."""

    condition: str
    neuron: str
    synapse: str


@dataclass(frozen=True)
class Plasticity:
    """A local rule as Brian2 equations and statements.

    Synaptic statements see the weight ``w``, the `synapse` variables (which are kept between
    samples), and both sides' variables with the suffix ``_pre`` or ``_post``. `sample_end` lists
    stages that run in order after each sample. While training, `margin` is added to the target
    neurons' thresholds, as a fraction of their distance from rest. `keeps_zeros` promises that no
    statement changes anything at a synapse of weight 0, so that such synapses cost no time.
    """

    parameters: dict[str, Any]
    pre: Side = field(default_factory=Side)
    post: Side = field(default_factory=Side)
    synapse: str = ""
    on_pre: str = ""
    on_post: str = ""
    event: Event | None = None
    sample_end: tuple[tuple[Literal["pre", "post", "synapse"], str], ...] = ()
    margin: str = ""
    keeps_zeros: InitVar[bool] = False
    idle_zeros: bool = field(init=False)
    """The promise, which ``dataclasses.replace`` does not pass on to other statements."""

    def __post_init__(self, keeps_zeros: bool) -> None:
        object.__setattr__(self, "idle_zeros", keeps_zeros)


@dataclass(frozen=True)
class Context:
    """What a rule may scale itself to, for one projection."""

    projection: Projection
    steps: int
    """The length of a sample."""
    dt: Quantity
    neuron: Neuron
    """The model of the target neurons."""
    sources: int
    """The number of synapses onto one target neuron."""
    source_rate: float
    """Spikes a source neuron and step, on the training data."""
    target_rate: float
    populations: int
    """The number of populations in the target layer; under a teacher, the number of classes."""
    progress: float = 0.0
    """The fraction of the training that is done."""

    @property
    def duration(self) -> Quantity:
        """The length of a sample, as a time."""
        return self.steps * self.dt


class Trainer(Protocol):
    """The simulator and the training data, as a rule sees them."""

    labels: np.ndarray
    """Each sample's class, counted from 0."""
    groups: np.ndarray | None
    """Each sample's subject or record, if they are known."""
    epochs: int
    rng: np.random.Generator
    history: dict[str, list[Any]]
    """Whatever the rule wants to report; it becomes the classifier's ``history_``."""
    labelled: np.ndarray | None
    """A rule that uses only some labels lists those samples here, and the readout keeps to them."""

    @property
    def network(self) -> Network:
        """The network to train."""

    def spikes(self, samples: np.ndarray) -> SpikeTrains:
        """Return the encoded samples."""

    def balanced(self, samples: np.ndarray) -> np.ndarray:
        """Return as many samples, drawn from these so that no class is far rarer than another."""

    def present(
        self, rule: "LocalRule", samples: np.ndarray, progress: tuple[float, float]
    ) -> None:
        """Simulate the samples in turn with plasticity on, from and to a fraction of training."""

    def respond(self, samples: np.ndarray) -> np.ndarray:
        """Return the mean spike count of each output population, with plasticity off."""

    def context(self, projection: Projection, progress: float = 0.0) -> Context:
        """Describe a projection and the activity on both its sides."""

    def calibrate(self) -> None:
        """Set the gains anew; or, when a fitted model goes on learning, back to its own."""

    def report(self, progress: float) -> None:
        """Tell the user what fraction of the training is done."""


def plastic_projections(trainer: Trainer) -> list[Projection]:
    """Return the projections that the rule is to train."""
    return [projection for projection in trainer.network.projections if projection.plastic]


class Rule(BaseEstimator):
    """The base of all learning rules."""

    @property
    def supervised(self) -> bool:
        """Whether the rule needs an output population for each class."""
        return False

    @property
    def trains(self) -> Literal["all", "last"]:
        """Which of an architecture's trainable projections are plastic under this rule."""
        return "last" if self.supervised else "all"

    def prepare(self, trainer: Trainer) -> None:
        """Set up the plastic projections' weights and `state`, once, before any training."""

    def train(self, trainer: Trainer) -> None:
        """Change ``trainer.network``."""
        raise NotImplementedError


class LocalRule(Rule):
    """A rule that runs inside the simulation. A subclass implements `define`."""

    def define(self, context: Context) -> Plasticity:
        """Check the settings and return the rule as equations."""
        raise NotImplementedError

    def train(self, trainer: Trainer) -> None:
        with teaching(trainer) if self.supervised else nullcontext():
            for epoch in range(trainer.epochs):
                order = trainer.rng.permutation(len(trainer.labels))
                self.train_epoch(
                    trainer, order, (epoch / trainer.epochs, (epoch + 1) / trainer.epochs)
                )

    def train_epoch(
        self, trainer: Trainer, order: np.ndarray, progress: tuple[float, float]
    ) -> None:
        """Present the samples once. Without a teacher, nothing else keeps the rates in range."""
        trainer.present(self, order, progress)
        if not self.supervised:
            trainer.calibrate()


class TaughtRule(LocalRule):
    """A local rule that teaches each output population to fire for its class alone."""

    @property
    def supervised(self) -> bool:
        return True


def taught_step(rate: float, context: Context, length: float) -> float:
    """Scale a teacher's `rate` to the classes, the progress and the input's expected `length`."""
    return rate * (context.populations - 1) * annealing(context.progress) / length


@contextmanager
def teaching(trainer: Trainer) -> Iterator[None]:
    """Hold the gains still while a teacher trains, then calibrate them for prediction.

    Taught neurons end up just above or below their thresholds. A readout does better on a graded
    response, so afterwards the layer is set to fire as if one population had `TAUGHT_RATE`.
    """
    taught = plastic_projections(trainer)
    for projection in taught:
        projection.gain = float(
            projection.state.setdefault("taught_gain", np.array(projection.gain))
        )
    yield
    for projection in taught:
        if projection.rate == "auto":
            projection.rate = TAUGHT_RATE / trainer.network.layer(projection.target).populations
    trainer.calibrate()
