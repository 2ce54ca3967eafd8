"""Events into voxels. A set of voxels is their flat indices in (step, polarity, y, x)."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numba
import numpy as np

from spikewright.encoders.recordings import Sensor, as_frames, is_events, table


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

    def locate(self, sample: np.ndarray) -> np.ndarray:
        """Return the voxel of each event, or of each count above zero, in the order of steps."""
        if not is_events(sample):
            return self._locate_counts(as_frames(sample))
        if not len(events := table(sample)):
            return np.empty(0, np.int64)
        first, last, ordered = _extremes(events[:, 2])
        start, span = first, (last - first) or 1
        if self.window is not None:
            start, span = self.start(first), self.window
        if last - start > span:
            raise ValueError(
                f"an event comes {(last - start) / 1e3:g} ms into a window of {span / 1e3:g} ms. "
                "Lengthen the window, crop the recording, or encode it as a stream"
            )
        voxels = self.place(events, start, span, self.shape[0] - 1)
        return voxels if ordered else np.sort(voxels)

    def start(self, first: float) -> float:
        """Return the time at which the window begins, given that of the first event."""
        if self.origin == "first" or (
            self.origin == "auto" and not 0 <= first < (self.window or 0)
        ):
            return first
        if first < 0:
            raise ValueError(f"an event at {first} µs comes before the window; set origin='first'")
        return 0

    def place(self, events: np.ndarray, start: float, span: float, last_step: int) -> np.ndarray:
        """Return the voxels of a `table` of events, with the grid's steps in each `span`."""
        width, height, _ = self.sensor
        voxels = np.empty(len(events), np.int64)
        if _place(voxels, events, start, span, last_step, width, height, *self.shape):
            pixels = events[:, :2]
            x, y = pixels[((pixels < 0) | (pixels >= (width, height))).any(axis=1)][0]
            raise ValueError(
                f"an event at x={x}, y={y} is outside the sensor of {width}x{height}; give the "
                "right sensor_size"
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
        return self.place(np.column_stack([x, y, t, p]), 0, len(frames), self.shape[0] - 1)


@numba.njit(cache=True, nogil=True)
def _extremes(t: np.ndarray) -> tuple[float, float, bool]:
    """Return the first and the last time, and whether the times are in order."""
    first, last, ordered = t[0], t[0], True
    for i in range(len(t)):
        ordered &= t[i] >= last
        first, last = min(first, t[i]), max(last, t[i])
    return first, last, ordered


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _place(
    voxels: np.ndarray,
    events: np.ndarray,
    start: float,
    span: float,
    last_step: int,
    sensor_width: int,
    sensor_height: int,
    steps: int,
    polarities: int,
    height: int,
    width: int,
) -> bool:
    """Fill in each event's voxel, and tell whether any event is outside the sensor.

    Floats make this loop vectorise. They give the exact whole quotients, for time as long as
    ``span * steps`` is under 2**53, and for space thanks to the added half.
    """
    flat, across, down, stray = events.reshape(-1), 1 / sensor_width, 1 / sensor_height, False
    for i in range(len(voxels)):
        x, y, t, p = flat[4 * i], flat[4 * i + 1], flat[4 * i + 2], flat[4 * i + 3]
        stray |= (x < 0) | (x >= sensor_width) | (y < 0) | (y >= sensor_height)
        step = min(int(float(t - start) * steps / span), last_step)
        plane = step * polarities + (p > 0) * (polarities - 1)
        row = plane * height + int((float(int(y)) * height + 0.5) * down)
        voxels[i] = row * width + int((float(int(x)) * width + 0.5) * across)
    return stray


@numba.njit(cache=True, nogil=True)
def set_bits(packed: np.ndarray, voxels: np.ndarray, fires: np.ndarray) -> None:
    """Mark the voxels that fire in one sample's row of `SpikeTrains.packed`."""
    for i in range(len(voxels)):
        packed[np.uint64(voxels[i] >> 3)] |= fires[i] << (voxels[i] & 7)
