"""The simulator and the training data, as a learning rule is handed them."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spikewright.encoders import SpikeTrains
from spikewright.encoders.segments import average, excerpts, is_whole
from spikewright.learning import BAL, Context, LocalRule, Plasticity, Rule
from spikewright.models import Network, Projection
from spikewright.simulations import calibration
from spikewright.simulations.backends import BACKENDS, GpuBackend
from spikewright.simulations.noise import content_keys, presentation_keys
from spikewright.simulations.planning import plan
from spikewright.simulations.runner import Runner

CALIBRATION_SAMPLES = 48
LOPSIDED = 1.5
"""A teacher sees all classes equally often once the largest is this many times the smallest.

Evening them out drops samples from each pass, so it starts later than balanced scores do.
"""
_TRIAL_RATE = 0.1
_STAGES = 8  # how often in a pass a rule's settings follow the progress, whatever the batch size


@dataclass
class Training:
    """Implements `spikewright.learning.Trainer`.

    A sample that is longer than the runner's segment shows one random segment each time, so that
    neither its length nor its padding is learned.
    """

    runner: Runner
    data: SpikeTrains
    labels: np.ndarray
    epochs: int
    rng: np.random.Generator
    report: Callable[[float], None]
    presentations: int = 0
    history: dict[str, list[Any]] = field(default_factory=dict)
    rates: dict[str, float] = field(default_factory=dict)
    """The calibrated firing rates. If given at the start, the network goes on learning."""
    labelled: np.ndarray | None = None
    groups: np.ndarray | None = None

    def __post_init__(self) -> None:
        size = min(CALIBRATION_SAMPLES, len(self.data))
        self._probe = self.spikes(self.rng.choice(len(self.data), size, replace=False))
        self._probe_keys = content_keys(self.runner.seed, self._probe)
        self._gains = [each.gain for each in self.network.projections] if self.rates else None

    @property
    def network(self) -> Network:
        return self.runner.simulator.network

    @property
    def steps(self) -> int:
        """The length of a presentation."""
        return self.runner.segment or self.data.steps

    def spikes(self, samples: np.ndarray) -> SpikeTrains:
        if is_whole(self.data, self.steps):
            return self.data[samples]
        starts = self.rng.integers(self.data.own_steps()[samples] - self.steps + 1)
        return excerpts(self.data, samples, starts, self.steps)

    def balanced(self, samples: np.ndarray) -> np.ndarray:
        """Return as many samples, drawn from these so that no class is far rarer than another."""
        labels = self.labels[samples]
        classes, sizes = np.unique(labels, return_counts=True)
        if sizes.max() <= LOPSIDED * sizes.min():
            return samples
        share = -(-len(samples) // len(classes))
        drawn = [np.resize(samples[labels == label], share) for label in classes]
        return self.rng.permutation(np.concatenate(drawn))[: len(samples)]

    def check(self, rule: Rule | None) -> None:
        """Refuse a rule that a GPU back end cannot run, before calibration compiles anything."""
        simulator, local = self.runner.simulator, rule.learner if isinstance(rule, BAL) else rule
        backend = BACKENDS[simulator.backend]
        if not (self.epochs and isinstance(backend, GpuBackend) and isinstance(local, LocalRule)):
            return
        trial = copy.copy(self)  # rates set a rule's numbers, and not its statements
        trial.rates = {layer.name: _TRIAL_RATE for layer in self.network.layers}
        try:
            rules = trial.plasticity(local)
        except (LookupError, AttributeError):  # it reads what its `prepare` has yet to set
            return
        backend.check(plan(self.network, simulator.dtype, rules), float(self.network.dt))

    def calibrate(self) -> None:
        if self._gains is None:
            self.rates = calibration.calibrate(self.runner.simulator, self._probe, self._probe_keys)
            return
        # A later batch may be small, or of one class. Calibrating on it would erase its rate.
        for projection, gain in zip(self.network.projections, self._gains, strict=True):
            projection.gain = gain

    def respond(self, samples: np.ndarray) -> np.ndarray:
        chunks = self.runner.responses(
            self.data, lambda r: average(r.by_population(r.counts()), r.segments), samples
        )
        return np.concatenate([counts for _, counts in chunks])

    def present(self, rule: LocalRule, samples: np.ndarray, progress: tuple[float, float]) -> None:
        samples = self.balanced(samples) if rule.supervised else samples
        stages = np.array_split(samples, min(_STAGES, -(-len(samples) // 256)))
        marks = np.linspace(*progress, len(stages) + 1)
        for stage, begin, end in zip(stages, marks, marks[1:], strict=False):
            rules = self.plasticity(rule, float(begin))
            for part in self.runner.chunks(len(stage), self.steps):
                chosen = stage[part]
                keys = presentation_keys(self.runner.seed, self.presentations, len(chosen))
                self.runner.simulator.learn(rules, self.spikes(chosen), keys, self.labels[chosen])
                self.presentations += len(chosen)
                self.report(begin + (end - begin) * part.stop / len(stage))

    def plasticity(self, rule: LocalRule, progress: float = 0.0) -> dict[int, Plasticity]:
        """Define the rule for each plastic projection, by the projection's position."""
        return {
            number: rule.define(self.context(projection, progress))
            for number, projection in enumerate(self.network.projections)
            if projection.plastic
        }

    def context(self, projection: Projection, progress: float = 0.0) -> Context:
        target = self.network.layer(projection.target)
        columns = target.shape[-1] if projection.connectivity.shared else target.size
        return Context(
            projection,
            steps=self.steps,
            dt=self.network.dt,
            neuron=target.neuron,
            sources=max(1, projection.weights.size // columns),
            source_rate=max(self.rates[projection.source], 1e-3),
            target_rate=self.rates[projection.target],
            populations=target.populations,
            progress=progress,
        )
