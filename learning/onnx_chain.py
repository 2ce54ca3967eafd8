"""Growing an `ANN` from operations on a tensor whose axes may be in any order."""

from math import prod

import numpy as np

from spikewright.learning.onnx_windows import (
    MAX_NEURONS,
    Axes,
    check_size,
    connect,
    exact,
    listed,
)
from spikewright.models.ann import ANN, MaxPool, Weighted
from spikewright.models.connectivity import (
    Convolution,
    Dense,
    OneToOne,
    Pooling,
    Shape,
    Sparse,
    channels_first,
)


class ChainBuilder:
    """An ANN under construction.

    `view` has the shape of one sample of the file's current tensor. Each entry is the number of the
    neuron in our last layer that holds its value, or -1 for a zero of padding. Transposing,
    flattening and padding change only the view, and the next layer's weights follow it. Windows
    take the view as (channels, rows, columns). New layers are called `name`.
    """

    def __init__(self, sample: Shape) -> None:
        check_size("inputs", prod(sample), MAX_NEURONS)
        self.view = _numbered(sample)
        self.name = ""
        self._ann = ANN(sample, [])
        # Only the first layer shows which axis has the channels, so input scaling waits for it.
        self._started = False
        self._scaling = np.ones(prod(sample)), np.zeros(prod(sample))
        self._scaling_name = ""
        self._absorbing: Weighted | None = None

    def dense(self, matrix: np.ndarray) -> None:
        """Multiply the flattened view by a matrix of (sources, targets)."""
        self._start()
        weights = np.zeros((prod(self._shape) + 1, matrix.shape[1]), np.float32)
        if self._is_permuted():
            weights[self.view.ravel()] = matrix
        else:
            np.add.at(weights, self.view.ravel(), matrix)
        self._add_learning(Weighted(self.name, matrix.shape[1:], Dense(), weights[:-1]))

    def convolve(self, axes: Axes, kernel: np.ndarray, groups: int) -> None:
        """Convolve with a kernel of (targets, sources a group, rows, columns)."""
        shape = _target(axes, len(kernel))
        link = connect(self._image(axes), kernel, groups, np.ones(shape[:2], np.float32))
        self._add_learning(Weighted(self.name, shape, *link))

    def average(self, axes: Axes, with_padding: bool) -> None:
        """Take each window's mean."""
        channels, (rows, columns) = len(self.view), axes
        shape = _target(axes, channels)
        counts = np.outer(rows.covered(with_padding), columns.covered(with_padding))
        gain, axes = 1 / np.maximum(counts, 1), self._image(axes)
        if all(
            (a.span, a.size, a.before, a.count, a.stride if a.count > 1 else a.size)
            == (rows.size, rows.size, 0, a.length // a.size, rows.size)
            for a in axes
        ):
            weights = np.full(channels, gain.flat[0], np.float32)
            self._add(Weighted(self.name, shape, Pooling(rows.size), weights))
        else:
            kernel = np.broadcast_to(1.0, (channels, 1, rows.size, columns.size))
            self._add(Weighted(self.name, shape, *connect(axes, kernel, channels, gain)))

    def maximum(self, axes: Axes) -> None:
        """Take each window's largest value."""
        if any(axis.span != axis.size or not axis.covered(False).all() for axis in axes):
            raise ValueError("its windows are dilated, or hold nothing but padding")
        shape = _target(axes, len(self.view))
        image, inner = self._unpadded(axes)
        self._start(image)
        # Padding with zeros is as good as none only where no value is negative.
        window = exact(inner) if image.size == self.view.size or self._is_rectified() else None
        if window:
            self._image(axes)
        else:
            # Lay the windows side by side, each filled up to a square with copies of its values.
            size = max(axis.size for axis in axes)
            check_size("copied neurons", prod(shape) * size**2, MAX_NEURONS)
            taps = (a.taps()[:, np.arange(size) % a.size].clip(0, a.length - 1) for a in axes)
            rows, columns = (each.ravel() for each in taps)
            self._copy(np.moveaxis(self.view, 0, 2)[rows[:, None], columns])
            window = Convolution(size, size)
        self._add(MaxPool(self.name, shape, window))

    def affine(self, scale: np.ndarray | float, shift: np.ndarray | float) -> None:
        """Compute ``view * scale + shift``."""
        if not (np.isfinite(scale).all() and np.isfinite(shift).all()):
            raise ValueError("it divides by zero, or has a negative variance")
        if not self._is_permuted():
            self._start()
            shape = self.view.shape
            self._copy(self.view.ravel())
            self.view = self.view.reshape(shape)
        by_neuron = np.empty((2, self.view.size))
        by_neuron[0, self.view], by_neuron[1, self.view] = scale, shift
        scale, shift = by_neuron
        if self._started:
            self._scale(self.name, scale, shift)
        else:
            self._scaling = self._scaling[0] * scale, self._scaling[1] * scale + shift
            self._scaling_name = self._scaling_name or self.name

    def rectify(self) -> None:
        """Apply a ReLU. It goes ahead of max pooling, which gives the same values."""
        self._start()
        if (layer := self._before_maxima()) is None:
            shape = self._ann.input_shape
            layer = Weighted(self.name, shape, _diagonal(shape), np.ones(shape[-1], np.float32))
            self._ann.layers.insert(0, layer)
        layer.activation, self._absorbing = "relu", None

    def finish(self) -> ANN:
        """Return the ANN, with its scores in the order of the view."""
        if not self._ann.layers:
            raise ValueError("it has no layers")
        if not np.array_equal(self.view.ravel(), np.arange(prod(self._shape))):
            self._copy(self.view.ravel())
        names: set[str] = set()
        for layer in self._ann.layers:
            numbers = (layer.weights, layer.bias) if isinstance(layer, Weighted) else ()
            if not all(each is None or np.isfinite(each).all() for each in numbers):
                raise ValueError(f"layer {layer.name!r} has weights too large for float32")
            while layer.name in names:
                layer.name += "_"
            names.add(layer.name)
        return self._ann

    @property
    def _shape(self) -> Shape:
        return self._ann.layers[-1].shape if self._ann.layers else self._ann.input_shape

    def _is_permuted(self) -> bool:
        return np.array_equal(np.sort(self.view, axis=None), np.arange(prod(self._shape)))

    def _before_maxima(self) -> Weighted | None:
        return next((each for each in self._ann.layers[::-1] if isinstance(each, Weighted)), None)

    def _is_rectified(self) -> bool:
        layer = self._before_maxima()
        return layer is not None and layer.activation == "relu"

    def _start(self, image: np.ndarray | None = None) -> None:
        """Settle the input's layout: if possible, so that `image` is the input as it stands."""
        if self._started:
            return
        ann, sample, self._started = self._ann, self._ann.input_shape, True
        layouts = [((*sample, 1) if len(sample) == 2 else (prod(sample),), False)]
        if len(sample) == 3:
            layouts = [(sample, False), ((*sample[1:], sample[0]), True)]
            layouts = layouts[::-1] if channels_first(sample) else layouts
        elif len(sample) == 1 and image is not None and image.shape[2] == 1:
            layouts.append((image.shape, False))

        def numbers(shape: Shape, first: bool) -> np.ndarray:
            return np.moveaxis(_numbered(shape), -1, 0 if first else -1).ravel()

        def fits(layout: tuple[Shape, bool]) -> bool:
            if image is None or image.shape != layout[0]:
                return False
            return np.array_equal(numbers(*layout)[image], _numbered(image.shape))

        ann.input_shape, ann.channels_first = next(filter(fits, layouts), layouts[0])
        ours = numbers(ann.input_shape, ann.channels_first)
        self.view = np.where(self.view < 0, -1, ours[self.view])
        if not self._scaling_name:
            return
        scale, shift = (each[np.argsort(ours)] for each in self._scaling)
        channelwise = _by_channel(ann.input_shape, scale, shift)
        if channelwise is None or not scale.all():
            self._scale(self._scaling_name, scale, shift)
        else:
            scale, shift = channelwise
            ann.mean, ann.spread = (-shift / scale).astype("f"), (1 / scale).astype("f")

    def _scale(self, name: str, scale: np.ndarray, shift: np.ndarray) -> None:
        """Scale and shift each neuron: in the weights that feed it, or else in a new layer."""
        shape, layer = self._shape, self._absorbing
        channelwise = _by_channel(shape, scale, shift)
        # A negative scale cannot go ahead of max pooling.
        if not (layer and channelwise and (layer is self._ann.layers[-1] or scale.min() > 0)):
            shape = shape if channelwise else (prod(shape),)
            layer, view = (
                Weighted(name, shape, _diagonal(shape), np.ones(shape[-1], "f")),
                self.view,
            )
            self._add_learning(layer)
            self.view = view
        scale, shift = channelwise or (scale, shift)
        link = layer.connectivity
        layer.weights *= scale[link.post % len(scale)] if isinstance(link, Sparse) else scale
        layer.bias = (layer.bias * scale + shift).astype(np.float32)

    def _unpadded(self, axes: Axes) -> tuple[np.ndarray, Axes]:
        """Return the view as (rows, columns, channels), its border of zeros moved into `axes`."""
        _, rows, columns = np.nonzero(self.view >= 0)
        (top, bottom), (left, right) = ((int(i.min()), int(i.max()) + 1) for i in (rows, columns))
        image = np.moveaxis(self.view, 0, 2)[top:bottom, left:right]
        return image, (axes[0].within(top, bottom), axes[1].within(left, right))

    def _image(self, axes: Axes) -> Axes:
        """Make the last layer the image that the view shows, and return the windows on it."""
        self._start(self._unpadded(axes)[0])
        image, axes = self._unpadded(axes)
        if image.shape != self._shape or not np.array_equal(image, _numbered(image.shape)):
            self._copy(image)
        return axes

    def _copy(self, sources: np.ndarray) -> None:
        """Add a layer that holds the values of these neurons."""
        shape = sources.shape
        link = listed(self._shape, shape, sources, _numbered(shape), np.ones(1))
        layer = Weighted(f"{self.name}/copy", shape, *link)
        layer.activation = "relu" if self._is_rectified() else "linear"
        self._add(layer)

    def _add(self, layer: Weighted | MaxPool) -> None:
        self._ann.layers.append(layer)
        self.view = np.moveaxis(_numbered(layer.shape), -1, 0)
        if isinstance(layer, Weighted):
            self._absorbing = None

    def _add_learning(self, layer: Weighted) -> None:
        self._add(layer)
        layer.bias, self._absorbing = np.zeros(layer.shape[-1], np.float32), layer


def _numbered(shape: Shape) -> np.ndarray:
    return np.arange(prod(shape)).reshape(shape)


def _diagonal(shape: Shape) -> Pooling | OneToOne:
    return Pooling(1) if len(shape) == 3 else OneToOne()


def _target(axes: Axes, channels: int) -> Shape:
    shape = (axes[0].count, axes[1].count, channels)
    if min(shape) < 1:
        raise ValueError(f"its window does not fit an image of {axes[0].length}x{axes[1].length}")
    check_size("neurons", prod(shape), MAX_NEURONS)
    return shape


def _by_channel(shape: Shape, *values: np.ndarray) -> list[np.ndarray] | None:
    """Reduce numbers for each neuron to one for each channel, if they are the same throughout."""
    tables = [each.reshape(-1, shape[-1]) for each in values]
    return [each[0] for each in tables] if all((t == t[0]).all() for t in tables) else None
