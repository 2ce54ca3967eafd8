"""Spikes and state traces of whole data sets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from spikewright.encoders import SpikeTrains
from spikewright.encoders.segments import excerpts
from spikewright.models import Layer
from spikewright.models.checks import check_choice
from spikewright.models.memory import check_memory
from spikewright.models.neuron import with_unit
from spikewright.simulations.runner import Runner

type Recording = dict[str, Any]
"""`SpikeTrains` by layer name, and traces with their units by ``"layer.variable"``."""

MAX_TRACE_BYTES = 2**33


def record_layers(
    runner: Runner,
    spikes: SpikeTrains,
    names: Sequence[str] | None,
    variables: Sequence[str],
    repeats: int,
) -> Recording:
    """Simulate `spikes`; see `SpikingClassifier.simulate`."""
    check_scalar(repeats, "repeats", Integral, min_val=1)
    network, dtype = runner.simulator.network, np.dtype(runner.simulator.dtype)
    known = [layer.name for layer in network.layers]
    for name in _listed(names or ()):
        check_choice("a layer", name, known)
    layers = [network.layer(name) for name in _listed(names or known)]
    for variable in _listed(variables):
        check_choice(
            "a variable to record",
            variable,
            sorted({v for each in layers for v in _recordable(each)}),
        )
    traced = [(each, v) for each in layers for v in _listed(variables) if v in _recordable(each)]
    rows = (len(spikes) * repeats, spikes.steps + network.latency)
    size = int(np.prod(rows)) * sum(each.size for each, _ in traced) * dtype.itemsize
    if size > MAX_TRACE_BYTES:
        raise ValueError(
            f"the traces would take {size / 2**30:.0f} GiB, over the limit of 8; "
            "record fewer samples or layers"
        )
    size += int(np.prod(rows)) * sum(each.size for each in layers) // 8
    check_memory("the recording", size, "record fewer samples or layers")
    trains = {
        each.name: SpikeTrains.zeros((*rows, *each.shape), network.dt)
        for each in layers
        if each.neuron.threshold
    }
    traces = {(each.name, v): np.zeros((*rows, each.size), dtype) for each, v in traced}
    stream = replace(runner, segment=None).stream
    for (samples, alike), trial in product(_by_length(spikes), range(repeats)):
        for part, outcome in stream(alike, lambda o: o, trains, list(traces), trial=trial):
            places = samples[part] * repeats + trial
            for name, whole in trains.items():
                own = outcome.spikes[name].packed
                whole.packed[places, : own.shape[1]] = own
            for key, trace in traces.items():
                trace[places, : outcome.traces[key].shape[1]] = outcome.traces[key]
    lengths = np.repeat(spikes.own_steps() + network.latency, repeats)
    result: Recording = {name: each.with_lengths(lengths) for name, each in trains.items()}
    for each, variable in traced:
        trace, equations = traces[each.name, variable], each.neuron.parsed
        result[f"{each.name}.{variable}"] = (
            with_unit(trace, equations[variable].dim) if variable in equations else trace
        )
    return result


def _by_length(spikes: SpikeTrains) -> Iterator[tuple[np.ndarray, SpikeTrains]]:
    """Yield the numbers of the samples of each length, and those samples without padding."""
    if spikes.lengths is None:
        yield np.arange(len(spikes)), spikes
        return
    for length in np.unique(spikes.lengths):
        samples = np.flatnonzero(spikes.lengths == length)
        yield samples, excerpts(spikes, samples, 0, int(length))


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _recordable(layer: Layer) -> set[str]:
    return layer.neuron.parsed.names | ({"level"} if layer.neuron.crossing else set())
