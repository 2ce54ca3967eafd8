"""Running a network description on samples, in bounded chunks."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spikewright.encoders import SpikeTrains
from spikewright.learning import DivergenceError, Plasticity
from spikewright.models import Network
from spikewright.models.checks import check_choice
from spikewright.simulations.backends import BACKENDS, Batch, GpuBackend, Outcome, find_backend
from spikewright.simulations.planning import Plan, plan

_CHUNK_WORK = 2**25  # neuron-steps: tens of milliseconds, and 4 MiB of spikes at most
_CHUNK_SAMPLES = 1024


@dataclass(frozen=True)
class Simulator:
    """A network on a back end. It reads the network's current weights and gains at each call."""

    network: Network
    backend: str = "cpp"
    dtype: str = "float32"

    def __post_init__(self) -> None:
        find_backend(self.backend)
        check_choice("dtype", self.dtype, ("float32", "float64"))

    def chunk_size(self, steps: int) -> int:
        """Return how many samples of that many steps one call should take."""
        if isinstance(backend := BACKENDS[self.backend], GpuBackend):
            return backend.chunk_size(self.network, steps)
        work = steps * sum(layer.size for layer in self.network.layers)
        return max(1, min(int(_CHUNK_WORK // work), _CHUNK_SAMPLES))

    def run(
        self,
        spikes: SpikeTrains,
        keys: np.ndarray | Callable[[], np.ndarray],
        layers: Collection[str] = (),
        traces: Sequence[tuple[str, str]] = (),
    ) -> Outcome:
        """Simulate without learning, and record the spikes of `layers` and the `traces`.

        `keys` may be a function, which is called only if the network has noise.
        """
        planned = plan(self.network, self.dtype, traces=traces)
        if callable(keys):
            keys = keys() if planned.blueprint.noisy else np.zeros(len(spikes), np.int32)
        return self._run(planned, self.batch(spikes, keys, layers=layers))

    def learn(
        self,
        rules: Mapping[int, Plasticity],
        spikes: SpikeTrains,
        keys: np.ndarray,
        labels: np.ndarray,
        layers: Collection[str] = (),
    ) -> Outcome:
        """Simulate with `rules` on the projections at those positions, and keep what they learn."""
        planned = plan(self.network, self.dtype, rules)
        outcome = self._run(planned, self.batch(spikes, keys, labels, layers))
        for (owner, _), values in outcome.values.items():
            if not _is_finite(values):
                raise DivergenceError(f"the learning rule diverged in {owner}; lower its rate")
        planned.keep(outcome.values)
        return outcome

    def batch(
        self,
        spikes: SpikeTrains,
        keys: np.ndarray,
        labels: np.ndarray | None = None,
        layers: Collection[str] = (),
    ) -> Batch:
        """Check that the samples fit the network, and wrap them for a back end."""
        expected = self.network.input_shape
        if spikes.channels != math.prod(expected):
            raise ValueError(f"the network takes channels {expected}; got {spikes.shape[2:]}")
        if not math.isclose(float(spikes.dt), float(self.network.dt), rel_tol=1e-9):
            raise ValueError(f"the network has steps of {self.network.dt}; X has {spikes.dt}")
        if mute := [name for name in layers if not self.network.layer(name).neuron.threshold]:
            raise ValueError(f"layer {mute[0]!r} has no threshold, so no spikes to record")
        labels = np.full(len(spikes), -1) if labels is None else labels
        if not len(keys) == len(labels) == len(spikes):
            raise ValueError("each sample needs one key and one label")
        return Batch(self.network, spikes, keys, labels, layers)

    def _run(self, planned: Plan, batch: Batch) -> Outcome:
        outcome = BACKENDS[self.backend](planned, batch)
        for layer in self.network.layers:
            if np.count_nonzero(outcome.values.get((layer.name, "sample_diverged"), 0)):
                raise DivergenceError(
                    f"{layer.neuron.name} diverged in layer {layer.name!r}: its state became NaN "
                    "or infinite. Check its parameters, or use a smaller dt or another method"
                )
        return outcome


def _is_finite(values: np.ndarray) -> bool:
    with np.errstate(all="ignore"):  # one fast pass settles it, unless the squares overflow
        return bool(np.isfinite(np.vdot(values, values)) or np.isfinite(values).all())
