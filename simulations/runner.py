"""Streaming any number of samples through a simulator, in bounded memory."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from spikewright.analysis import Response
from spikewright.encoders import SpikeTrains
from spikewright.encoders.segments import cut
from spikewright.models.memory import check_memory
from spikewright.simulations.backends import Outcome
from spikewright.simulations.noise import content_keys
from spikewright.simulations.simulator import Simulator
from spikewright.simulations.threads import map_ahead, thread_count

_WORTH_A_THREAD = 8
"""A thread gets at least this fraction of the usual chunk: an eighth."""


@dataclass(frozen=True)
class Segmented(Outcome):
    """An outcome whose rows are segments, with the number that each sample has."""

    segments: np.ndarray


@dataclass(frozen=True)
class Runner:
    """Cuts the work into chunks. No result depends on `batch_size` or `n_jobs`.

    With a `segment`, samples of any other length are simulated in segments of that many steps.
    """

    simulator: Simulator
    seed: int
    batch_size: int | None = None
    n_jobs: int | None = None
    segment: int | None = None

    def chunks(
        self, samples: int, steps: int, width: float = 0, threads: int = 1
    ) -> Iterator[slice]:
        """Yield the slices of samples to simulate at a time, if `width` bytes a step fit."""
        size = self.batch_size or self.simulator.chunk_size(steps)
        if threads > 1 and not self.batch_size:  # as many for each thread
            rounds = -(-samples // (size * threads))
            size = max(-(-samples // max(1, rounds * threads)), -(-size // _WORTH_A_THREAD))
        check_memory(
            f"simulating {min(size, samples):,} samples of {steps:,} steps at once",
            min(size, samples) * steps * width,
            "use a smaller batch_size, shorter samples or smaller layers",
        )
        return (slice(start, min(start + size, samples)) for start in range(0, samples, size))

    def stream[T](
        self,
        spikes: SpikeTrains,
        digest: Callable[[Outcome], T],
        layers: Collection[str],
        traces: Sequence[tuple[str, str]] = (),
        samples: np.ndarray | None = None,
        trial: int = 0,
    ) -> Iterator[tuple[slice, T]]:
        """Yield each chunk's slice of `samples`, in order, with the `digest` of its outcome."""

        def run(part: slice) -> tuple[slice, T]:
            chunk, counts = cut(spikes[part if samples is None else samples[part]], self.segment)
            keys = partial(content_keys, self.seed, chunk, trial)
            outcome = self.simulator.run(chunk, keys, layers, traces)
            if counts is not None:
                outcome = Segmented(**vars(outcome), segments=counts)
            return part, digest(outcome)

        layer, precision = self.simulator.network.layer, np.dtype(self.simulator.dtype).itemsize
        width = sum(layer(name).size for name in layers) / 8
        width += sum(layer(name).size for name, _ in traces) * precision
        count, threads = len(spikes if samples is None else samples), thread_count(self.n_jobs)
        parts = list(self.chunks(count, spikes.steps, width, threads))
        return map_ahead(run, parts, min(threads, max(1, len(parts))))

    def responses[T](
        self,
        spikes: SpikeTrains,
        digest: Callable[[Response], T],
        samples: np.ndarray | None = None,
        level: bool = False,
    ) -> Iterator[tuple[slice, T]]:
        """Like `stream`, for the response of the last layer, with its voltage if `level`."""
        last, traces = self.simulator.network.layers[-1].name, self.level_trace(level)
        return self.stream(
            spikes, lambda each: digest(self.response(each)), [last], traces, samples
        )

    def level_trace(self, wanted: bool) -> list[tuple[str, str]]:
        """Return the traces to record for a readout that does or does not read the voltage."""
        last = self.simulator.network.layers[-1]
        if wanted and not last.neuron.crossing:
            raise ValueError(
                f"this readout needs {last.neuron.name}.threshold as 'variable > expression'"
            )
        return [(last.name, "level")] if wanted else []

    def response(self, outcome: Outcome) -> Response:
        """Pick the last layer's response out of an outcome."""
        last = self.simulator.network.layers[-1]
        level = outcome.traces.get((last.name, "level"))
        segments = outcome.segments if isinstance(outcome, Segmented) else None
        return Response(outcome.spikes[last.name], last.populations, level, segments)
