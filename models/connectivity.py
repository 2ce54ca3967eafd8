"""Which neurons a projection joins, and which weight each synapse uses.

Layers with a spatial shape are ``(rows, columns, channels)``, and neurons are numbered in that
order. Synapses are listed by source neuron, then by target neuron.
"""

from dataclasses import dataclass
from math import prod
from typing import ClassVar, NamedTuple

import numpy as np

type Shape = tuple[int, ...]


class Pairs(NamedTuple):
    """Every synapse's source neuron, target neuron and position in the flattened weights."""

    pre: np.ndarray
    post: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class Dense:
    """All to all, with weights of shape (sources, targets)."""

    kind: ClassVar[str] = "dense"
    shared: ClassVar[bool] = False

    def weight_shape(self, source: Shape, target: Shape) -> Shape:
        return (prod(source), prod(target))

    def pairs(self, source: Shape, target: Shape) -> Pairs:
        index = np.arange(prod(source) * prod(target))
        return Pairs(index // prod(target), index % prod(target), index)


@dataclass(frozen=True)
class OneToOne:
    """Each neuron to its counterpart, with one weight each."""

    kind: ClassVar[str] = "one_to_one"
    shared: ClassVar[bool] = False

    def weight_shape(self, source: Shape, target: Shape) -> Shape:
        _expect("OneToOne", (prod(source),), (prod(target),))
        return (prod(source),)

    def pairs(self, source: Shape, target: Shape) -> Pairs:
        index = np.arange(prod(source))
        return Pairs(index, index, index)


@dataclass(frozen=True)
class Convolution:
    """Shared kernels, of shape (size, size, source channels, target channels)."""

    size: int
    stride: int = 1
    padding: int = 0
    kind: ClassVar[str] = "convolution"
    shared: ClassVar[bool] = True

    def output_shape(self, source: Shape, channels: int) -> Shape:
        """Return the shape of the layer that this projection feeds."""
        _check_window("Convolution", source, self.size - 2 * self.padding, self.size, self.stride)
        reach = 2 * self.padding - self.size
        return (*((n + reach) // self.stride + 1 for n in source[:2]), channels)

    def weight_shape(self, source: Shape, target: Shape) -> Shape:
        _expect("Convolution", self.output_shape(source, target[-1]), target)
        return (self.size, self.size, source[2], target[2])

    def pairs(self, source: Shape, target: Shape) -> Pairs:
        kernel = self.weight_shape(source, target)
        row, column, dy, dx, c_in, c_out = np.indices((*target[:2], *kernel), sparse=True)
        y, x = row * self.stride + dy - self.padding, column * self.stride + dx - self.padding
        pre, post, weight, inside = np.broadcast_arrays(
            (y * source[1] + x) * source[2] + c_in,
            (row * target[1] + column) * target[2] + c_out,
            np.arange(prod(kernel)).reshape(kernel),
            (y >= 0) & (y < source[0]) & (x >= 0) & (x < source[1]),
        )
        order = np.argsort(pre[inside], kind="stable")
        return Pairs(pre[inside][order], post[inside][order], weight[inside][order])


@dataclass(frozen=True)
class Pooling:
    """Sums squares that do not overlap, with one weight a channel. A ragged edge is left out."""

    size: int
    kind: ClassVar[str] = "pooling"
    shared: ClassVar[bool] = True

    def output_shape(self, source: Shape) -> Shape:
        """Return the shape of the layer that this projection feeds."""
        _check_window("Pooling", source, self.size, self.size, self.size)
        return (source[0] // self.size, source[1] // self.size, source[2])

    def weight_shape(self, source: Shape, target: Shape) -> Shape:
        _expect("Pooling", self.output_shape(source), target)
        return (source[2],)

    def pairs(self, source: Shape, target: Shape) -> Pairs:
        y, x, channel = np.indices((target[0] * self.size, target[1] * self.size, source[2]))
        pre = np.ravel_multi_index((y, x, channel), source)
        post = np.ravel_multi_index((y // self.size, x // self.size, channel), target)
        return Pairs(pre.ravel(), post.ravel(), channel.ravel())


@dataclass(frozen=True, eq=False)
class Sparse:
    """Listed synapses, sorted by source neuron, with one weight each. A pair may repeat."""

    pre: np.ndarray
    post: np.ndarray
    kind: ClassVar[str] = "sparse"
    shared: ClassVar[bool] = False

    def weight_shape(self, source: Shape, target: Shape) -> Shape:
        for index, shape in ((self.pre, source), (self.post, target)):
            if index.dtype.kind not in "iu" or np.any((index < 0) | (index >= prod(shape))):
                raise ValueError(f"Sparse needs whole indices from 0 to {prod(shape) - 1}")
        if self.pre.ndim != 1 or self.pre.shape != self.post.shape:
            raise ValueError("Sparse.pre and Sparse.post must be lists of the same length")
        if np.any(self.pre[1:] < self.pre[:-1]):
            raise ValueError("Sparse.pre must be sorted")
        return self.pre.shape

    def pairs(self, source: Shape, target: Shape) -> Pairs:
        return Pairs(self.pre, self.post, np.arange(self.pre.size))


type Connectivity = Dense | OneToOne | Convolution | Pooling | Sparse


def channels_first(shape: Shape) -> bool:
    """Whether input is like (polarity, rows, columns): three axes, the first the shortest."""
    return len(shape) == 3 and shape[0] < min(shape[1:])


def image_order(user: str, shape: Shape) -> np.ndarray:
    """Return the numbers of an image's input channels, laid out as (rows, columns, channels)."""
    if len(shape) not in (2, 3):
        raise ValueError(f"{user} needs images; got channels {shape}")
    numbers = np.atleast_3d(np.arange(prod(shape)).reshape(shape))
    return np.moveaxis(numbers, 0, 2) if channels_first(shape) else numbers


def _expect(name: str, expected: Shape, target: Shape) -> None:
    if expected != target:
        raise ValueError(f"{name} needs a target layer of shape {expected}; got {target}")


def _check_window(name: str, source: Shape, needed: int, size: int, stride: int) -> None:
    if not all(isinstance(n, int) for n in (needed, size, stride)) or min(size, stride) < 1:
        raise ValueError(f"{name} needs a positive whole size and stride; got {size!r}, {stride!r}")
    if len(source) != 3 or min(source[:2]) < needed:
        raise ValueError(
            f"{name} of size {size} needs (rows, columns, channels) at least that large; "
            f"got {source}"
        )
