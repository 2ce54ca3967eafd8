"""Cluster-triggered encoding of images."""

from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from brian2 import Quantity, ms

from spikewright.encoders.base import Encoder, Samples, allocate, slices
from spikewright.encoders.components import keep_largest, pad, positions
from spikewright.encoders.density import box_counts, least_count
from spikewright.encoders.images import grey
from spikewright.encoders.otsu import otsu_masks
from spikewright.encoders.spike_trains import SpikeTrains

FOREGROUND = 0.15  # the share of an image that the paper expects an object to cover
_SURVEYED = 1000  # images that settle the polarity of a larger set


class ClusterTriggered2D(Encoder):
    """Fires the pixels of an image's main shapes, the sooner the denser their surroundings.

    Otsu's threshold gives the foreground, of which the largest components stay. A pixel's density
    ``d`` is the foreground's share of the box that reaches down and right from it. Pixels with
    ``d >= threshold`` fire. The result has the shape (samples, steps, y, x).

    Parameters
    ----------
    steps : int
        The number of steps in a sample.
    threshold : float
        The least density that fires. 0 is the ablation No-Cluster.
    components : int or None
        How many of the largest components stay. None is the ablation No-CC.
    clear_border : bool
        Whether components that touch the border go first.
    box : int
        The side of the box, in pixels.
    polarity : {"auto", "per-image", "light", "dark"}
        Which side of Otsu's threshold is the foreground. "auto" takes the side that covers nearer
        to 15% of the training set, and "per-image" of each image.
    code : {"ttfs", "burst"}
        One spike in step ``floor((1 - d) * (steps - 1))``, or ``floor(burst * d)`` from step 0 on.
    burst : int
        The most spikes in a burst.
    refractory : int
        The silent steps between the spikes of a burst.
    dt : Quantity
        The length of a step.

    Examples
    --------
    >>> image = np.zeros((12, 12))
    >>> image[2:6, 2:6] = image[9, 9] = 1
    >>> spikes = ClusterTriggered2D().fit_transform([image])
    >>> spikes.shape, spikes.totals().tolist()
    ((1, 12, 12, 12), [11])
    """

    def __init__(
        self,
        steps: int = 12,
        threshold: float = 0.25,
        components: int | None = 2,
        clear_border: bool = False,
        box: int = 4,
        polarity: str = "auto",
        code: str = "ttfs",
        burst: int = 4,
        refractory: int = 1,
        dt: Quantity = 1 * ms,
    ) -> None:
        self.steps = steps
        self.threshold = threshold
        self.components = components
        self.clear_border = clear_border
        self.box = box
        self.polarity = polarity
        self.code = code
        self.burst = burst
        self.refractory = refractory
        self.dt = dt

    def triggered(self, masks: np.ndarray) -> np.ndarray:
        """Return which pixels of foreground masks (samples, y, x) would fire."""
        return self._counts(masks)[:, : -self.box, : -self.box] >= self._least()

    def _check_settings(self) -> None:
        self._check_count("steps", "burst")
        self._check_count("box", most=255)
        self._check_count("refractory", least=0)
        if self.components is not None:
            self._check_count("components")
        self._check_number("threshold", 0, 1)
        self._check_choice("clear_border", (False, True))
        self._check_choice("polarity", ("auto", "per-image", "light", "dark"))
        self._check_choice("code", ("ttfs", "burst"))
        if (
            self.code == "burst"
            and (last := (self.burst - 1) * (self.refractory + 1)) >= self.steps
        ):
            raise ValueError(f"the longest burst needs {last + 1} steps; got {self.steps}")

    def _fit(self, X: Samples) -> None:
        size = grey(X[:1]).size
        self.polarity_ = self._survey(X, size) if self.polarity == "auto" else self.polarity

    def _survey(self, X: Samples, size: int) -> str:
        """Return the polarity of a fixed, scattered selection of the images that are not blank."""
        order = np.random.default_rng(0).permutation(len(X))
        pixels, images, tie_break = np.zeros(2), 0, None
        for part in slices(X):
            light, dark = otsu_masks(grey(X[order[part]]))
            varied = light.any(axis=(1, 2))
            pixels += np.count_nonzero(light), np.count_nonzero(dark)
            if tie_break is None and varied.any():
                tie_break = _corner_is_dark(light[varied], dark[varied])[0]
            if (images := images + int(varied.sum())) >= _SURVEYED:
                break
        light, dark = pixels / max(images * size, 1)
        return "light" if not images or _light_wins(light, dark, tie_break) else "dark"

    def _encode(self, X: Samples) -> SpikeTrains:
        shape = grey(X[:1]).shape[1:]
        spikes, schedule = allocate((len(X), self.steps, *shape), self.dt), self._schedule()
        for part in slices(X):
            counts = self._counts(self._foreground(grey(X[part])))
            firing = positions(counts >= self._least())
            _fire(spikes.packed[part], counts, firing, schedule, *shape)
        return spikes

    def _stages(self, X: Samples) -> Iterator[tuple[str, np.ndarray]]:
        image = grey(X)
        foreground = self._foreground(image)
        counts = self._counts(foreground)[0, : -self.box, : -self.box]
        yield "grey image", image[0]
        yield "foreground", foreground[0]
        yield "components kept", counts > 0
        yield "density", counts / self.box**2
        yield "triggered", counts >= self._least()

    def _foreground(self, images: np.ndarray) -> np.ndarray:
        light, dark = otsu_masks(images)
        if self.polarity_ != "per-image":
            return light if self.polarity_ == "light" else dark
        shares = light.mean(axis=(1, 2)), dark.mean(axis=(1, 2))
        wins = _light_wins(*shares, _corner_is_dark(light, dark))
        return np.where(wins[:, None, None], light, dark)

    def _counts(self, masks: np.ndarray) -> np.ndarray:
        """Return the box counts of the components that stay, still padded by `box`."""
        padded = pad(masks, self.box)
        if self.components is not None or self.clear_border:
            keep_largest(padded, self.box, self.components, bool(self.clear_border))
        return box_counts(padded, self.box)

    def _least(self) -> int:
        return max(1, least_count(self.threshold, int(self.box) ** 2))

    def _schedule(self) -> np.ndarray:
        """For each box count: the first spike's step, the number of spikes, and their interval."""
        full = self.box**2
        count = np.arange(full + 1)
        if self.code == "burst":
            columns = np.broadcast_arrays(0, self.burst * count // full, self.refractory + 1)
        else:
            columns = np.broadcast_arrays((full - count) * (self.steps - 1) // full, 1, 0)
        return np.column_stack(columns)


def _light_wins(light: np.ndarray, dark: np.ndarray, tie_break: Any) -> np.ndarray:
    lead = np.abs(dark - FOREGROUND) - np.abs(light - FOREGROUND)
    return np.where(lead == 0, tie_break, lead > 0)


def _corner_is_dark(light: np.ndarray, dark: np.ndarray) -> np.ndarray:
    """Settle ties in a way that survives inversion: the first pixel is background."""
    first = (light != dark).reshape(len(dark), -1).argmax(axis=1)
    return dark.reshape(len(dark), -1)[np.arange(len(dark)), first]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _fire(
    packed: np.ndarray,
    counts: np.ndarray,
    firing: np.ndarray,
    schedule: np.ndarray,
    height: int,
    width: int,
) -> None:
    flat, area, stride = counts.reshape(-1), counts[0].size, counts.shape[2]
    image = 0
    for pixel in firing:
        while pixel >= (image + 1) * area:
            image += 1
        place = pixel - image * area
        place -= np.int64(np.uint64(place) // np.uint64(stride)) * (stride - width)
        count = flat[np.uint64(pixel)]
        for spike in range(schedule[count, 1]):
            bit = (schedule[count, 0] + spike * schedule[count, 2]) * height * width + place
            packed[image, np.uint64(bit >> 3)] |= 1 << (bit & 7)
