"""ONNX's sliding windows, which may differ by axis and by side, as our square ones."""

from dataclasses import dataclass, replace
from math import isqrt, prod
from typing import Self

import numpy as np

from spikewright.models.connectivity import Convolution, Shape, Sparse

MAX_WEIGHTS = 10**8
MAX_NEURONS = 10**7
_MAX_LISTED = 10**7


def check_size(what: str, count: int, limit: int) -> None:
    """Refuse a count that is over its limit, before memory is spent on it."""
    if count > limit:
        raise ValueError(f"it is too large, with {count:,} {what}; the limit is {limit:,}")


@dataclass(frozen=True)
class Axis:
    """A window's way along the `length` rows or columns of an image, padded before and after."""

    length: int
    size: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    ceil: bool = False

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    @property
    def count(self) -> int:
        """The number of windows. With `ceil` the last may overhang, but not start in padding."""
        room = self.before + self.length + self.after - self.span
        if not self.ceil:
            return room // self.stride + 1
        last = -(-room // self.stride)
        return last + (last * self.stride < self.before + self.length)

    def taps(self) -> np.ndarray:
        """Return the places that each window reads, of shape (count, size)."""
        starts = np.arange(self.count) * self.stride - self.before
        return starts[:, None] + np.arange(self.size) * self.dilation

    def covered(self, with_padding: bool) -> np.ndarray:
        """Return how many places of the image each window reads."""
        before, after = (self.before, self.after) if with_padding else (0, 0)
        return ((self.taps() >= -before) & (self.taps() < self.length + after)).sum(1)

    def same(self, extra_first: bool) -> Self:
        """Pad so that there is a window for every `stride` places."""
        total = max((self.length - 1) // self.stride * self.stride + self.span - self.length, 0)
        before = (total + extra_first) // 2
        return replace(self, before=before, after=total - before, ceil=False)

    def within(self, start: int, stop: int) -> Self:
        """Return the same windows, with all outside `start` to `stop` counted as padding."""
        before = self.before + start
        after = (self.count - 1) * self.stride + self.span - before - (stop - start)
        return replace(self, length=stop - start, before=before, after=after, ceil=False)


type Axes = tuple[Axis, Axis]


def enclosing(axes: Axes) -> Convolution | None:
    """Return the smallest square window that holds these, at the same places, if there is one."""
    strides = {axis.stride for axis in axes if axis.count > 1} or {max(a.length for a in axes)}
    if len(strides) > 1:
        return None
    stride, least = strides.pop(), max(axis.before for axis in axes)
    most = least + max(a.span + abs(a.after) for a in axes)
    for padding in range(least, min(most, isqrt(MAX_WEIGHTS)) + 1):
        # A wider kernel, filled with zeros, can also keep a surplus window from fitting.
        size = padding + max(
            max(a.span - a.before, a.length + padding - a.count * stride + 1) for a in axes
        )
        if all((a.length + 2 * padding - size) // stride + 1 == a.count for a in axes):
            return Convolution(size, stride, padding)
    return None


def exact(axes: Axes) -> Convolution | None:
    """Return a square window that reads just the places that these read, if there is one."""
    if (window := enclosing(axes)) is None:
        return None
    for axis in axes:
        ours = (
            np.arange(axis.count)[:, None] * window.stride - window.padding + [0, window.size - 1]
        )
        ours, theirs = np.clip([ours, axis.taps()[:, [0, -1]]], 0, axis.length - 1)
        if not np.array_equal(ours, theirs) or not axis.covered(False).all():
            return None
    return window


def connect(
    axes: Axes, kernel: np.ndarray, groups: int, gain: np.ndarray
) -> tuple[Convolution | Sparse, np.ndarray]:
    """Return connectivity and weights for a kernel of (targets, sources a group, rows, columns).

    Each window's sum is multiplied by its entry in `gain`.
    """
    targets, each = kernel.shape[:2]
    rows, columns = axes
    window = enclosing(axes) if np.ptp(gain) == 0 else None
    source, target = (rows.length, columns.length, each * groups), (*gain.shape, targets)
    if window:
        shape = window.weight_shape(source, target)
        check_size("weights", prod(shape), MAX_WEIGHTS)
    else:
        check_size("listed synapses", kernel.size * gain.size, _MAX_LISTED)
    c_out, c_in, dy, dx = np.ix_(*map(range, kernel.shape))
    c_in = c_in + c_out // (targets // groups) * each
    if window:
        weights = np.zeros(shape, np.float32)
        y, x = (window.padding - a.before + d * a.dilation for a, d in ((rows, dy), (columns, dx)))
        weights[y, x, c_in, c_out] = kernel * gain.flat[0]
        return window, weights
    row, column = np.indices(gain.shape).reshape(2, *gain.shape, 1, 1, 1, 1)
    y, x = rows.taps()[row, dy], columns.taps()[column, dx]
    inside = (y >= 0) & (y < source[0]) & (x >= 0) & (x < source[1])
    pre = np.where(inside, (y * source[1] + x) * source[2] + c_in, -1)
    post = (row * target[1] + column) * targets + c_out
    return listed(source, target, pre, post, kernel * gain[row, column])


def listed(source: Shape, target: Shape, *synapses: np.ndarray) -> tuple[Sparse, np.ndarray]:
    """Sort synapses, given as sources, targets and weights. Those from source -1 are left out."""
    # The ANN runs `Sparse` as a full matrix.
    what = "pairs of neurons in a layout that needs listed synapses"
    check_size(what, prod(source) * prod(target), MAX_WEIGHTS)
    pre, post, weights = (each.ravel() for each in np.broadcast_arrays(*synapses))
    order = np.argsort(pre, kind="stable")[np.count_nonzero(pre < 0) :]
    return Sparse(pre[order], post[order]), weights[order].astype(np.float32)
