"""Setting each projection's gain so that its target fires at a useful rate.

Scaling a neuron's input is the same as scaling its threshold, and works for any equations.
"""

import math
from collections.abc import Callable

import numpy as np

from spikewright.encoders import SpikeTrains
from spikewright.models import STIMULUS, Projection
from spikewright.simulations.simulator import Simulator

AUTO_RATES = (0.05, 0.15)
"""The automatic rate is the input's, held within these. LZC rises with rate only below 0.5."""

_TOLERANCE, _RELAY_TOLERANCE = 0.1, 0.02
_MAX_TRIES = 16
_SPARSE = 0.25  # arriving spikes a neuron and step, below which answering each is no saturation


def firing_rates(simulator: Simulator, spikes: SpikeTrains, keys: np.ndarray) -> dict[str, float]:
    """Return the spikes a neuron and input step, for the stimulus and for each layer."""
    names = [layer.name for layer in simulator.network.layers]
    layers = {STIMULUS: spikes, **simulator.run(spikes, keys, names).spikes}
    return {name: each.rate() * each.steps / spikes.steps for name, each in layers.items()}


def calibrate(simulator: Simulator, spikes: SpikeTrains, keys: np.ndarray) -> dict[str, float]:
    """Set the gains, layer by layer, on training samples. Return the rates that they give."""
    rates = firing_rates(simulator, spikes, keys)
    for projection in simulator.network.projections:
        if projection.rate is not None and rates[projection.source]:
            rates = _calibrate_one(projection, rates, simulator, spikes, keys)
    return rates


def _calibrate_one(
    projection: Projection,
    rates: dict[str, float],
    simulator: Simulator,
    spikes: SpikeTrains,
    keys: np.ndarray,
) -> dict[str, float]:
    start, seen = projection.gain, {projection.gain: rates}
    projection.gain = 0.0  # some neurons fire unprompted; the aim is on top of that
    idle = firing_rates(simulator, spikes[:1], keys[:1])[projection.target]

    def evoked(gain: float) -> float:
        projection.gain = gain
        if gain not in seen:
            seen[gain] = firing_rates(simulator, spikes, keys)
        return max(seen[gain][projection.target] - idle, 0)

    relay, aim = projection.rate == "source", _aim(projection, rates) * (1 - idle)
    gain = _search(evoked, start, aim, _RELAY_TOLERANCE if relay else _TOLERANCE)
    if not relay and (highest := max(map(evoked, list(seen)))) < (1 - _TOLERANCE) * aim:
        fan_in = projection.weights.size / simulator.network.layer(projection.target).size
        if not projection.connectivity.shared and fan_in * rates[projection.source] < _SPARSE:
            gain = _search(evoked, start, highest, _RELAY_TOLERANCE)  # input is scarce: lose none
        else:
            gain = _search(evoked, start, highest / 2, _TOLERANCE)  # saturated neurons tell nothing
    projection.gain = gain
    return seen.get(gain, rates)


def _aim(projection: Projection, rates: dict[str, float]) -> float:
    if projection.rate == "source":
        return rates[projection.source]
    if projection.rate == "auto":
        return float(np.clip(rates[STIMULUS], *AUTO_RATES))
    return float(projection.rate or 0)


def _search(rate_at: Callable[[float], float], gain: float, aim: float, tolerance: float) -> float:
    """Bracket and bisect on a log scale; if the aim is out of reach, settle for the nearest."""
    low = high = None
    best, best_miss = gain, math.inf
    for _ in range(_MAX_TRIES if aim else 0):
        ratio = rate_at(gain) / aim
        miss = abs(math.log(max(ratio, 1e-6)))
        if miss < best_miss - tolerance / 2:
            best, best_miss = gain, miss
        if miss <= tolerance:
            return gain
        low, high = (gain, high) if ratio < 1 else (low, gain)
        if low is None or high is None:
            gain *= min(max(math.exp(miss / 2), 1.15), 3) ** (1 if ratio < 1 else -1)
        elif high / low > 1.01:
            gain = math.sqrt(low * high)
        else:
            break
    return best
