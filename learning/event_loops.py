"""The compiled loops of `EventLayer`.

They go place by place, so that the weights that leave a place stay in the cache for the whole
batch. At a place, a *row* is one sample in one step, with a neuron for each channel. A sample has
rows from its first input there. Samples are ordered by that step, so the rows of a step are those
of the step before and then the newcomers'.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, njit, uint8, uint64, void
from numba.cpython.unsafe.numbers import trailing_zeros

_LINE, _PLANES = float32[::1], float32[:, ::1]
ADVANCE = void(_PLANES, _LINE, uint8[::1], uint64, uint64, uint64)
"""(states, drive, fired, now, later, count): step neurons from offset `now`; states go `later`."""
RETREAT = void(_PLANES, _LINE, _PLANES, _LINE, uint64, uint64)
"""(states, drive, owed, credit, now, count): turn gradients by spikes into gradients by drive."""


class Events(NamedTuple):
    """A batch's input spikes, sorted by row of pixels, sample and column."""

    starts: np.ndarray
    """By row, sample and column, where a pixel's spikes begin; one more column ends the row."""
    step: np.ndarray
    line: np.ndarray
    """Each spike's position in its row of pixels: ``column * channels + channel``."""


class Window(NamedTuple):
    """The geometry of the convolution."""

    size: int
    stride: int
    padding: int
    channels: int
    """Of the source."""
    columns: int
    """Of the target."""


class _Rows(NamedTuple):
    first: np.ndarray  # where each step's rows begin
    sample: np.ndarray
    patches: np.ndarray
    drive: np.ndarray
    states: np.ndarray
    fired: np.ndarray


@njit(cache=True, nogil=True)
def sort_events(spikes: np.ndarray, shape: tuple[int, int, int, int], channels: int) -> Events:
    """Sort the flat indices of spikes in (steps, samples, rows, columns * channels)."""
    _, samples, rows, width = shape
    slots = width // channels + 1
    ends = np.zeros(rows * samples * slots + 1, np.uint32)
    pixel = np.empty(len(spikes), np.uint32)
    for k, spike in enumerate(spikes):
        image, row = divmod(spike // width, rows)
        pixel[k] = (row * samples + image % samples) * slots + spike % width // channels
        ends[pixel[k] + 1] += 1
    for k in range(1, len(ends)):
        ends[k] += ends[k - 1]
    starts = ends[:-1].copy().reshape(rows, samples, slots)
    step, line = np.empty(len(spikes), np.uint32), np.empty(len(spikes), np.uint32)
    for k, spike in enumerate(spikes):
        position = ends[pixel[k]]
        ends[pixel[k]] += 1
        step[position], line[position] = spike // (width * rows * samples), spike % width
    return Events(starts, step, line)


@njit(cache=True)
def _make_rows(samples: int, steps: int, kernels: np.ndarray, variables: int) -> _Rows:
    taps, width = kernels.shape
    most = samples * (steps + 1)  # the last step, too, writes states
    return _Rows(
        np.zeros(steps + 1, np.int64),
        np.empty(samples, np.int64),
        np.empty((most, taps), np.float32),
        np.empty((most, width), np.float32),
        np.empty((variables, most * width), np.float32),
        np.zeros(8 * (most * width // 8 + 2), np.uint8),
    )


@njit(cache=True)
def _gather(rows: _Rows, events: Events, window: Window, place: int) -> int:
    """Lay out a place's rows, fill in the input that each sees, and return their number."""
    height, samples, slots = events.starts.shape
    steps = len(rows.first) - 1
    top = place // window.columns * window.stride - window.padding
    left = place % window.columns * window.stride - window.padding
    begin, end = min(max(left, 0), slots - 1), min(max(left + window.size, 0), slots - 1)
    seen = range(max(top, 0), min(top + window.size, height))
    onset, joining = np.empty(samples, np.int64), np.zeros(steps + 2, np.int64)
    for sample in range(samples):
        earliest = steps
        for y in seen:
            for k in range(events.starts[y, sample, begin], events.starts[y, sample, end]):
                earliest = min(earliest, events.step[k])
        onset[sample] = earliest
        joining[earliest + 1] += 1
    for step in range(steps):
        joining[step + 1] += joining[step]
        rows.first[step + 1] = rows.first[step] + joining[step + 1]
    rows.patches[: rows.first[steps]].ravel()[:] = 0
    for sample in range(samples):
        if onset[sample] < steps:
            slot = joining[onset[sample]]
            joining[onset[sample]] += 1
            rows.sample[slot] = sample
            for y in seen:
                tap = ((y - top) * window.size - left) * window.channels
                for k in range(events.starts[y, sample, begin], events.starts[y, sample, end]):
                    if events.step[k] < steps:
                        rows.patches[rows.first[events.step[k]] + slot, tap + events.line[k]] = 1
    return rows.first[steps]


@njit(cache=True)
def _simulate(rows: _Rows, kernels: np.ndarray, advance: Any, rest: np.ndarray) -> None:
    first, width = rows.first, kernels.shape[1]
    np.dot(rows.patches[: first[-1]], kernels, rows.drive[: first[-1]])
    drive, going = rows.drive.ravel(), 0
    for step in range(len(first) - 1):
        now, later = first[step] * width, first[step + 1] * width
        for variable, value in enumerate(rest):
            rows.states[variable][now + going : later] = value
        going = later - now
        advance(rows.states, drive, rows.fired, uint64(now), uint64(later), uint64(going))
    rows.fired[first[-1] * width :][:8] = 0


@njit(cache=True, fastmath=True)
def _carry(rows: _Rows, by_channel: np.ndarray, by_step: np.ndarray, forwards: bool) -> None:
    """For each spike, add its channel's line to its sample's and step's, or the other way round."""
    first, (width, targets), step = rows.first, by_channel.shape, 0
    words = rows.fired.view(np.uint64)
    for position in range((first[-1] * width + 7) // 8):
        word = words[position]
        while word:
            bit = np.int64(trailing_zeros(word))  # type: ignore[call-arg]
            row, channel = divmod(8 * position + bit // 8, width)
            word &= word - uint64(1)
            while row >= first[step + 1]:
                step += 1
            sample = rows.sample[row - first[step]]
            if forwards:
                for j in range(targets):
                    by_step[sample, step, j] += by_channel[channel, j]
            else:
                for j in range(targets):
                    by_channel[channel, j] += by_step[sample, step, j]


@njit(cache=True, nogil=True)
def forward(
    events: Events,
    window: Window,
    kernels: np.ndarray,
    rest: np.ndarray,
    advance: Any,
    weights: np.ndarray,
    steps: int,
) -> np.ndarray:
    """Return the sum of the weights that spikes leave by, as (samples, steps, targets).

    `kernels` is (taps, channels), `weights` is (places, channels, targets), and `rest` is the
    state of a neuron that has had no input.
    """
    samples = events.starts.shape[1]
    rows = _make_rows(samples, steps, kernels, len(rest))
    sums = np.zeros((samples, steps, weights.shape[2]), np.float32)
    for place in range(len(weights)):
        if _gather(rows, events, window, place):
            _simulate(rows, kernels, advance, rest)
            _carry(rows, weights[place].copy(), sums, True)
    return sums


@njit(cache=True, nogil=True)
def backward(
    events: Events,
    window: Window,
    kernels: np.ndarray,
    rest: np.ndarray,
    advance: Any,
    retreat: Any,
    weights: np.ndarray,
    by_sums: np.ndarray,
    by_weights: np.ndarray,
) -> np.ndarray:
    """From the gradient by `forward`'s sums, fill in `by_weights` and return that by `kernels`."""
    (samples, steps, targets), width = by_sums.shape, kernels.shape[1]
    rows = _make_rows(samples, steps, kernels, len(rest))
    first, credit, by_kernels = rows.first, np.empty_like(rows.drive), np.zeros_like(kernels)
    owed = np.empty((len(rest), samples * width), np.float32)
    picked = np.empty((samples, targets), np.float32)
    for place in range(len(weights)):
        by_weights[place].ravel()[:] = 0
        count = _gather(rows, events, window, place)
        if count == 0:
            continue
        _simulate(rows, kernels, advance, rest)  # quicker than keeping every place's states
        _carry(rows, by_weights[place], by_sums, False)
        back = weights[place].T.copy()
        owed.ravel()[:] = 0
        for step in range(steps - 1, -1, -1):
            going = first[step + 1] - first[step]
            if going == 0:
                break
            for slot in range(going):
                sample = rows.sample[slot]
                for j in range(targets):
                    picked[slot, j] = by_sums[sample, step, j]
            np.dot(picked[:going], back, credit[first[step] : first[step + 1]])
            now, neurons = uint64(first[step] * width), uint64(going * width)
            retreat(rows.states, rows.drive.ravel(), owed, credit.ravel(), now, neurons)
        by_kernels += np.dot(rows.patches[:count].T, credit[:count])
    return by_kernels
