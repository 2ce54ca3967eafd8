"""Events into voxels. A set of voxels is their flat indices in (step, polarity, y, x)."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from spikewright.encoders.recordings import Sensor, as_frames, columns, is_events


@dataclass(frozen=True)
class Grid:
    """Says in which voxel each event of a sensor falls."""

    sensor: Sensor
    shape: tuple[int, int, int, int]
    """Steps, polarities, height and width."""
    window: int | None = None
    """The microseconds that the steps cover; None for each recording's own span."""
    origin: str = "auto"

    @cached_property
    def frame(self) -> int:
        """The number of voxels in a step."""
        return prod(self.shape[1:])

    @cached_property
    def _offsets(self) -> tuple[np.ndarray, np.ndarray, int]:
        """What each column, each row and the ON polarity add to a voxel's index."""
        _, polarities, height, width = self.shape
        across = np.arange(self.sensor[0]) * width // self.sensor[0]
        down = np.arange(self.sensor[1]) * height // self.sensor[1] * width
        return across, down, (polarities - 1) * height * width

    def locate(self, sample: np.ndarray) -> np.ndarray:
        """Return the voxel of each event, or of each count above zero."""
        if not is_events(sample):
            return self._locate_counts(as_frames(sample))
        x, y, t, p = columns(sample)
        if not len(t):
            return np.empty(0, np.int64)
        first, last = _extremes(t)
        if self.window is None:
            return self.place((x, y, t, p), first, (last - first) or 1, self.shape[0] - 1)
        start = self.start(first)
        if last - start > self.window:
            raise ValueError(
                f"an event comes {(last - start) / 1e3:g} ms into a window of "
                f"{self.window / 1e3:g} ms. Lengthen the window, crop the recording, or use stream"
            )
        return self.place((x, y, t, p), start, self.window, self.shape[0] - 1)

    def start(self, first: float) -> float:
        """Return the time at which the window begins, given that of the first event."""
        if self.origin == "first" or (
            self.origin == "auto" and not 0 <= first < (self.window or 0)
        ):
            return first
        if first < 0:
            raise ValueError(f"an event at {first} µs comes before the window; set origin='first'")
        return 0

    def place(
        self, events: tuple[np.ndarray, ...], start: float, span: float, last_step: int
    ) -> np.ndarray:
        """Return the voxels of the `columns` of events, with the grid's steps in each `span`."""
        steps, (x, y, _, _) = self.shape[0], events
        voxels, stray = _place(*events, start, span, steps, last_step, self.frame, *self._offsets)
        if stray >= 0:
            raise ValueError(
                f"an event at x={x[stray]}, y={y[stray]} is outside the sensor of "
                f"{self.sensor[0]}x{self.sensor[1]}; give the right sensor_size"
            )
        return voxels

    def counts(self, sample: np.ndarray) -> np.ndarray:
        """Return the number of events in each voxel."""
        weights = None if is_events(sample) else sample[sample > 0]
        return np.bincount(self.locate(sample), weights, prod(self.shape)).reshape(self.shape)

    def _locate_counts(self, frames: np.ndarray) -> np.ndarray:
        if frames.shape[:0:-1] != self.sensor:
            raise ValueError(
                f"its frames have the shape {frames.shape[1:]}, but {self.sensor[::-1]} is expected"
            )
        if len(frames) < self.shape[0]:
            raise ValueError(f"its {len(frames)} bins cannot be cut into {self.shape[0]} steps")
        if not frames.min() >= 0:
            raise ValueError(f"counts of events cannot be {frames.min()}")
        voxels = np.flatnonzero(frames > 0)
        if frames.shape == self.shape:
            return voxels
        t, p, y, x = np.unravel_index(voxels, frames.shape)
        return self.place((x, y, t, p), 0, len(frames), self.shape[0] - 1)


@numba.njit(cache=True, nogil=True)
def _extremes(t: np.ndarray) -> tuple[float, float]:
    first = last = t[0]
    for i in range(len(t)):
        first, last = min(first, t[i]), max(last, t[i])
    return first, last


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _place(
    x: np.ndarray,
    y: np.ndarray,
    t: np.ndarray,
    p: np.ndarray,
    start: float,
    span: float,
    steps: int,
    last_step: int,
    frame: int,
    across: np.ndarray,
    down: np.ndarray,
    on: int,
) -> tuple[np.ndarray, int]:
    """Return each event's voxel, and the first event outside the sensor, or -1."""
    voxels = np.empty(len(t), np.int64)
    for i in range(len(t)):
        if not (0 <= x[i] < len(across) and 0 <= y[i] < len(down)):
            return voxels, i
        # For whole times this is the exact quotient, as long as span * steps is under 2**53.
        step = min(int(float(t[i] - start) * steps / span), last_step)
        voxels[i] = step * frame + (p[i] > 0) * on + down[y[i]] + across[x[i]]
    return voxels, -1


@numba.njit(cache=True, nogil=True)
def set_bits(packed: np.ndarray, voxels: np.ndarray) -> None:
    """Mark voxels in one sample's row of `SpikeTrains.packed`."""
    for i in range(len(voxels)):
        packed[np.uint64(voxels[i] >> 3)] |= 1 << (voxels[i] & 7)


@numba.njit(cache=True, nogil=True)
def distinct(voxels: np.ndarray, size: int) -> np.ndarray:
    """Return what ``np.unique`` does for numbers below `size`, without sorting."""
    words = np.zeros(size // 64 + 1, np.int64)
    for i in range(len(voxels)):
        words[np.uint64(voxels[i] >> 6)] |= 1 << (voxels[i] & 63)
    found, count = np.empty(len(voxels), np.int64), 0
    for w in range(len(words)):
        word = words[w]
        while word:
            found[np.uint64(count)] = 64 * w + trailing_zeros(word)
            count += 1
            word &= word - 1
    return found[:count]
