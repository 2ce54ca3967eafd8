"""Cluster-triggered encoding of event streams."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from brian2 import Quantity, ms, us

from spikewright.encoders.base import Encoder, Samples, allocate, each_sample, slices
from spikewright.encoders.cluster2d import ClusterTriggered2D
from spikewright.encoders.density import Neighbourhood, least_count
from spikewright.encoders.recordings import (
    EVENT,
    Sensor,
    check_sensor,
    is_events,
    sensor_of,
)
from spikewright.encoders.spike_trains import SpikeTrains, is_duration
from spikewright.encoders.streaming import windows
from spikewright.encoders.voxels import Grid, set_bits

EVENT_STEPS = 32
_neighbourhood = lru_cache(4)(Neighbourhood)  # a tonic transform asks for one a recording


class ClusterTriggered3D(Encoder):
    """Bins events into voxels, and keeps those that have enough others around them.

    A voxel's density is the occupied share of the box of steps, rows and columns centred on it.
    It takes event recordings, a tonic data set, or counts of shape (samples, bins, polarity, y,
    x), and gives the shape (samples, steps, polarity, y, x). Events in one voxel are one spike.

    Parameters
    ----------
    steps : int, optional
        The number of time bins: by default 32 for events, and their own number for counts.
    threshold : float
        The least density that fires. 0 is the ablation No-ST3D.
    time_kernel : int
        The box's odd length, in steps. 1 is the ablation 2D-Spatial.
    space_kernel : int
        The box's odd width and height, in pixels after rescaling.
    polarity : {"shared", "separate", "merged"}
        ON and OFF are two channels that count as one for the density, two channels with a density
        each, or one channel.
    per_frame : bool or ClusterTriggered2D
        The ablation Per-Frame: the components and trigger of the 2D encoder gate each bin.
    size : int or (width, height), optional
        The pixels to scale down to; a single number is the longer side. The paper uses 28.
    window : Quantity, optional
        The time that the steps cover. By default, from each recording's first event to its last.
    origin : {"auto", "zero", "first"}
        Whether a window begins at time 0 or at the first event. "auto" takes 0, unless no event
        falls in that window, as with Unix times.
    sensor_size : (width, height) or (width, height, polarities), optional
        By default what the data state, or else just large enough for the training events.
    dt : Quantity
        The length of a step in the simulation.

    Examples
    --------
    >>> counts = np.zeros((1, 9, 2, 20, 20), int)
    >>> counts[0, 3:6, 1, 4:9, 4:9] = counts[0, 0, 0, 17, 17] = 1
    >>> encoder = ClusterTriggered3D(time_kernel=3, space_kernel=5)
    >>> int(counts.sum()), encoder.fit_transform(counts).totals().tolist()
    (76, [75])
    """

    _takes_recordings = True

    def __init__(
        self,
        steps: int | None = None,
        threshold: float = 0.1,
        time_kernel: int = 7,
        space_kernel: int = 17,
        polarity: str = "shared",
        per_frame: bool | ClusterTriggered2D = False,
        size: int | Sequence[int] | None = None,
        window: Quantity | None = None,
        origin: str = "auto",
        sensor_size: Sequence[int] | None = None,
        dt: Quantity = 1 * ms,
    ) -> None:
        self.steps = steps
        self.threshold = threshold
        self.time_kernel = time_kernel
        self.space_kernel = space_kernel
        self.polarity = polarity
        self.per_frame = per_frame
        self.size = size
        self.window = window
        self.origin = origin
        self.sensor_size = sensor_size
        self.dt = dt

    def __call__(self, events: np.ndarray) -> np.ndarray:
        """Encode one recording as booleans (steps, polarity, y, x), as a tonic transform does.

        This needs no `fit` if `sensor_size` is set, or if `events` are frames already.
        """
        grid = self._stated_grid(events)
        spikes, voxels = allocate((1, *grid.shape), self.dt), grid.locate(events)
        set_bits(spikes.packed[0], voxels, self._gate(grid)(voxels))
        return np.asarray(spikes)[0]

    def stream(self, chunks: Iterable[np.ndarray]) -> Iterator[SpikeTrains]:
        """Encode a recording of any length from chunks of events that follow each other in time.

        Yields one sample for each `window`, up to that of the last event. The box reaches across
        their ends, so together they are what one window of their whole length would give.
        """
        if self.window is None:
            raise ValueError("a stream has no known span, so it needs a window, such as 100*ms")
        return self._stream(self._stated_grid(np.zeros(0, EVENT)), chunks)

    def _stream(self, grid: Grid, chunks: Iterable[np.ndarray]) -> Iterator[SpikeTrains]:
        gate = self._gate(grid)
        for first, voxels in windows(grid, chunks, self.time_kernel // 2):
            inside = slice(*np.searchsorted(voxels, [first, first + grid.shape[0] * grid.frame]))
            spikes = allocate((1, *grid.shape), self.dt)
            set_bits(spikes.packed[0], voxels[inside] - first, gate(voxels)[inside])
            yield spikes

    def _stated_grid(self, sample: np.ndarray) -> Grid:
        """Return the fitted grid, or else one that no other sample would change."""
        self._check_settings()
        if hasattr(self, "sensor_size_"):
            return self._grid(self.sensor_size_, self.bins_)
        if self.sensor_size is None and is_events(sample):
            raise ValueError("ClusterTriggered3D needs a sensor_size, or to be fitted first")
        return self._grid(*self._survey([sample]))

    def _check_settings(self) -> None:
        if self.steps is not None:
            self._check_count("steps")
        self._check_count("time_kernel", "space_kernel", most=1023)
        if not self.time_kernel % 2 or not self.space_kernel % 2:
            raise ValueError(
                "a box has a centre, so time_kernel and space_kernel must be odd; got "
                f"{self.time_kernel} and {self.space_kernel}"
            )
        self._check_number("threshold", 0, 1)
        self._check_choice("polarity", ("shared", "separate", "merged"))
        self._check_choice("origin", ("auto", "zero", "first"))
        if isinstance(self.per_frame, ClusterTriggered2D):
            self.per_frame._check_settings()
        else:
            self._check_choice("per_frame", (False, True))
        if self.window is not None and not (is_duration(self.window) and self.window >= 1 * us):
            self._refuse("window", "a time of 1 µs or more, such as 300*ms")

    def _fit(self, X: Samples) -> None:
        sensor, bins = self._survey([next(each_sample(X))] if isinstance(X, SpikeTrains) else X)
        self._grid(sensor, bins)
        self.sensor_size_, self.bins_ = sensor, bins

    def _survey(self, X: Any) -> tuple[Sensor, int]:
        """Return the data's sensor, and the number of steps that suits them."""
        if not is_events(first := X[0]):
            return sensor_of([first]), len(first)
        stated = self.sensor_size
        return sensor_of(X) if stated is None else check_sensor(stated), EVENT_STEPS

    def _accepts(self, shape: tuple[int, ...]) -> bool:
        return True  # the grid checks each sample

    def _encode(self, X: Samples) -> SpikeTrains:
        grid = self._grid(self.sensor_size_, self.bins_)
        spikes, gate = allocate((len(X), *grid.shape), self.dt), self._gate(grid)
        for row, voxels in zip(spikes.packed, each_sample(X, grid.locate), strict=True):
            set_bits(row, voxels, gate(voxels))
        return spikes

    def _stages(self, X: Samples) -> Iterator[tuple[str, np.ndarray]]:
        grid, sample = self._grid(self.sensor_size_, self.bins_), next(each_sample(X))
        voxels = np.unique(grid.locate(sample))

        def by_pixel(weights: np.ndarray | None) -> np.ndarray:
            pixels = grid.frame // grid.shape[1]
            return np.bincount(voxels % pixels, weights, pixels).reshape(grid.shape[2:])

        yield "events", Grid(grid.sensor, (1, 1, *grid.sensor[1::-1])).counts(sample)[0, 0]
        yield "voxels", (occupied := by_pixel(None))
        if not self.per_frame:
            box = self._box(grid)
            yield "mean density", by_pixel(box.counts(voxels) / box.volume) / occupied.clip(1)
        yield "voxels removed", by_pixel(~self._gate(grid)(voxels)).astype(int)

    def _grid(self, sensor: Sensor, bins: int) -> Grid:
        width, height = _scaled(sensor, self.size)
        channels = 1 if self.polarity == "merged" else sensor[2]
        shape = int(self.steps or bins), channels, height, width
        window = None if self.window is None else round(float(self.window) * 1e6)
        return Grid(sensor, shape, window, self.origin)

    def _gate(self, grid: Grid) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function that tells which of a sample's voxels fire."""
        if self.per_frame:
            return lambda voxels: self._triggered(grid, voxels)
        if not self.threshold:
            return lambda voxels: np.ones(len(voxels), bool)
        box = self._box(grid)
        least = least_count(self.threshold, box.volume)
        return lambda voxels: box.counts(voxels) >= least

    def _box(self, grid: Grid) -> Neighbourhood:
        steps, side = int(self.time_kernel), int(self.space_kernel)
        return _neighbourhood(grid.shape[1:], steps, side, self.polarity == "shared")

    def _triggered(self, grid: Grid, voxels: np.ndarray) -> np.ndarray:
        given = isinstance(self.per_frame, ClusterTriggered2D)
        judge: Any = self.per_frame if given else ClusterTriggered2D()
        plane, pixel = np.divmod(voxels, grid.frame // grid.shape[1])
        plane //= grid.shape[1] if self.polarity == "shared" else 1
        planes, number = np.unique(plane, return_inverse=True)
        fires = np.zeros(len(voxels), bool)
        for part in slices(planes, grid.frame):
            own = (part.start <= number) & (number < part.stop)
            places = number[own] - part.start, *np.divmod(pixel[own], grid.shape[3])
            masks = np.zeros((len(planes[part]), *grid.shape[2:]), bool)
            masks[places] = True
            fires[own] = judge.triggered(masks)[places]
        return fires


def _scaled(sensor: Sensor, size: Any) -> tuple[int, int]:
    """Return the width and height that the setting `size` means on a sensor."""
    full = sensor[:2]
    sides: Any = full if size is None else size
    if isinstance(size, Integral) and int(size) > 0:
        sides = [max(1, round(side * int(size) / max(full))) for side in full]
    paired = isinstance(sides, Sequence | np.ndarray) and len(sides) == 2
    if not (paired and all(isinstance(side, Integral) and int(side) > 0 for side in sides)):
        raise ValueError(f"size must be a number of pixels or (width, height); got {size!r}")
    if sides[0] > full[0] or sides[1] > full[1]:
        raise ValueError(f"size={size} is larger than the sensor of {full[0]}x{full[1]}")
    return int(sides[0]), int(sides[1])
