"""The tape: two arrays on the card, of integers and of reals, that hold all the data of a call.

Generated code reads its input, parameters and weights there and writes its spikes there, so new
numbers compile nothing, and the host has nothing to do between steps. The integers begin with the
call's serial number and a page for each lane. A page holds the lane's `COUNTS`, then where each of
its arrays begins. Lanes that point at the same weights share them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spikewright.encoders import SpikeTrains
from spikewright.models import STIMULUS
from spikewright.simulations.backends.base import Batch, Outcome, wanted
from spikewright.simulations.blueprint import Blueprint
from spikewright.simulations.planning import Plan

COUNTS = ("first", "samples", "input_steps", "steps", "period")

type Job = tuple[Plan, Batch]
type Entry = str | tuple[str, ...]


def page_entries(plan: Plan) -> dict[Entry, int]:
    """Number what a page holds. Plans with one blueprint have the same entries."""
    blueprint = plan.blueprint
    entries: list[Entry] = [*COUNTS, "keys", "labels", *sorted({*plan.values, *wanted(plan)})]
    entries += [("spikes", name, "") for name in (STIMULUS, *(g.name for g in blueprint.groups))]
    entries += [("trace", *key) for key in blueprint.traces]
    return {entry: number for number, entry in enumerate(entries)}


def spare_steps(blueprint: Blueprint) -> int:
    """Return the steps after a sample: one for each stage on synapses, and for the delays."""
    stages = sum(len(each.hooks) for each in blueprint.synapses)
    return stages and stages + max(each.delay for each in blueprint.synapses)


@dataclass
class Track:
    """One of the two arrays: what is sent, then zeros. All from `kept` on comes back."""

    dtype: np.dtype
    pieces: list[np.ndarray] = field(default_factory=list)
    size: int = 0
    kept: int = 0

    def add(self, values: Any) -> int:
        """Append values to send, and return where they begin."""
        self.pieces.append(np.ascontiguousarray(values, self.dtype).reshape(-1))
        return self.reserve(self.pieces[-1].size)

    def reserve(self, size: int) -> int:
        """Append zeros, after which nothing can be added. Return where they begin."""
        self.size += size
        if self.size >= 2**31:
            raise ValueError("one call holds over 2**31 numbers on the card; lower batch_size")
        return self.size - size


class Tape:
    """The data of `jobs`. A job that learns takes one lane; one that does not takes them all."""

    def __init__(self, jobs: Sequence[Job], lanes: int) -> None:
        plan = jobs[0][0]
        self.words, self.reals = Track(np.dtype(np.int32)), Track(np.dtype(plan.blueprint.dtype))
        self._jobs, self._width = jobs, 1 if plan.learned else lanes
        entries = page_entries(plan)
        self.words.add(0)
        self.words.add(np.zeros(lanes * len(entries)))
        self._places = [self._add_input(*job) for job in jobs]
        self.words.kept, self.reals.kept = self.words.size, self.reals.size
        for step in (self._add_state, self._reserve_output):
            for job, places in zip(jobs, self._places, strict=True):
                step(*job, places)
        pages = self.words.pieces[1].reshape(lanes, -1)
        for number, places in enumerate(self._places):
            for entry, column in entries.items():
                pages[number * self._width :][: self._width, column] = places[entry]
        idle = pages[len(jobs) * self._width :]
        idle[:] = pages[0]
        idle[:, entries["samples"]] = 0
        spans = pages[:, entries["period"]].astype(int) + spare_steps(plan.blueprint)
        self.steps = int(np.max(pages[:, entries["samples"]] * spans))
        """The steps after which every lane has finished."""

    def _add_input(self, plan: Plan, batch: Batch) -> dict[Entry, Any]:
        widest = max(batch.spikes.channels, *(layer.size for layer in batch.network.layers))
        if batch.steps * widest >= 2**31 - 8:
            raise ValueError("on a GPU back end, a layer's neurons times steps must be under 2**31")
        bounds = np.arange(self._width + 1) * len(batch.spikes) // self._width
        packed = batch.spikes.packed.reshape(-1)
        changing = set(wanted(plan))
        return {
            "first": bounds[:-1],
            "samples": np.diff(bounds),
            "input_steps": batch.spikes.steps,
            "steps": batch.steps,
            "period": batch.period,
            "keys": self.words.add(batch.keys),
            "labels": self.words.add(batch.labels),
            ("spikes", STIMULUS, ""): self.words.add(
                np.pad(packed, (0, -packed.size % 4)).view(np.int32)
            ),
            **{key: self.reals.add(v) for key, v in plan.values.items() if key not in changing},
        }

    def _add_state(self, plan: Plan, batch: Batch, places: dict[Entry, Any]) -> None:
        for key in wanted(plan):
            values = _initial(plan, batch, key)
            places[key] = [self.reals.add(values) for _ in range(self._width)]

    def _reserve_output(self, plan: Plan, batch: Batch, places: dict[Entry, Any]) -> None:
        for group in plan.blueprint.groups:
            words = -(-len(batch.spikes) * _row_bytes(batch, group.name) // 4)
            recorded = group.name in batch.layers
            places["spikes", group.name, ""] = self.words.reserve(words) if recorded else -1
        for key in plan.blueprint.traces:
            places["trace", *key] = self.reals.reserve(math.prod(_shape(batch, key[0])))

    def outcomes(self, words: np.ndarray, reals: np.ndarray) -> list[Outcome]:
        """Cut what came back into one outcome for each job."""

        def cut(start: int, shape: tuple[int, ...]) -> np.ndarray:
            return reals[start - self.reals.kept :][: math.prod(shape)].reshape(shape)

        outcomes = []
        for (plan, batch), places in zip(self._jobs, self._places, strict=True):
            outcome = Outcome({}, {}, {})
            for name in batch.layers:
                rows = (len(batch.spikes), _row_bytes(batch, name))
                packed = words[places["spikes", name, ""] - self.words.kept :].view(np.uint8)
                outcome.spikes[name] = SpikeTrains.from_packed(
                    packed[: math.prod(rows)].reshape(rows).copy(),
                    _shape(batch, name),
                    batch.network.dt,
                )
            for key in plan.blueprint.traces:
                outcome.traces[key] = cut(places["trace", *key], _shape(batch, key[0]))
            for key in wanted(plan):  # over several lanes, these only count divergences
                shape = (self._width, np.size(_initial(plan, batch, key)))
                outcome.values[key] = cut(places[key][0], shape).sum(axis=0)
            outcomes.append(outcome)
        return outcomes


def _initial(plan: Plan, batch: Batch, key: tuple[str, str]) -> np.ndarray:
    return plan.values[key] if key in plan.values else np.zeros(batch.network.layer(key[0]).size)


def _shape(batch: Batch, layer: str) -> tuple[int, int, int]:
    return len(batch.spikes), batch.steps, batch.network.layer(layer).size


def _row_bytes(batch: Batch, layer: str) -> int:
    return -(-math.prod(_shape(batch, layer)[1:]) // 8)
