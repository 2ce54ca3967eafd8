"""The four small image classifiers of the paper on sign language and Loihi."""

from math import prod

import numpy as np

from spikewright.models.ann import ANN, MaxPool, Weighted
from spikewright.models.checks import check_choice
from spikewright.models.connectivity import Connectivity, Convolution, Dense, Pooling, Shape

# A convolution is (channels, kernel, padding), and None pools by two.
_FEATURES: dict[str, list[tuple[int, int, int] | None]] = {
    "mlp": [],
    "lenet": [(6, 5, 0), None, (16, 5, 0), None],
    "alexnet": [(6, 5, 2), None, (12, 5, 2), None, *[(24, 3, 1)] * 3, None],
    "vgg9": [(6, 3, 1), None, (16, 3, 1), None, *[(32, 3, 1)] * 2, None, *[(48, 3, 1)] * 2, None],
}
ANN_ARCHITECTURES = tuple(_FEATURES)


def build_ann(
    name: str,
    image: Shape,
    classes: int,
    constrained: bool = True,
    dropout: float = 0.0,
    random_state: int = 0,
    width: float = 1.0,
) -> ANN:
    """Return an untrained ``mlp``, ``lenet``, ``alexnet`` or ``vgg9`` for images of that shape.

    The `constrained` form has ReLU and average pooling throughout. The other has max pooling, and
    LeNet then has tanh. `dropout` follows the hidden dense layers, and `width` multiplies the
    number of kernels.

    Examples
    --------
    >>> sum(build_ann("vgg9", (28, 28), 24).parameter_counts().values())
    67568
    """
    check_choice("the ANN", name, _FEATURES)
    if _FEATURES[name] and len(image) not in (2, 3):
        raise ValueError(f"{name} needs images; got samples of shape {image}")
    ann = ANN((*image, 1)[:3] if len(image) in (2, 3) else (prod(image),), [])
    rng, shape = np.random.default_rng(random_state), ann.input_shape

    def add(kind: str, connectivity: Connectivity, target: Shape) -> Weighted:
        size = connectivity.weight_shape(shape, target)
        weights = rng.standard_normal(size, np.float32) * (2 / prod(size[:-1])) ** 0.5
        layer = Weighted(numbered(kind), target, connectivity, weights, np.zeros(target[-1], "f"))
        layer.activation = "tanh" if name == "lenet" and not constrained else "relu"
        ann.layers.append(layer)
        return layer

    def numbered(kind: str) -> str:
        return f"{kind}{1 + sum(each.name.startswith(kind) for each in ann.layers)}"

    for feature in _FEATURES[name]:
        if feature:
            window = Convolution(feature[1], padding=feature[2])
            add("conv", window, window.output_shape(shape, max(1, round(width * feature[0]))))
        elif constrained:
            quarter = np.full(shape[2], 0.25, np.float32)
            ann.layers.append(
                Weighted(numbered("pool"), Pooling(2).output_shape(shape), Pooling(2), quarter)
            )
        else:
            ann.layers.append(
                MaxPool(numbered("pool"), Pooling(2).output_shape(shape), Convolution(2, 2))
            )
        shape = ann.layers[-1].shape
    for size in (120, 84) if _FEATURES[name] else (512, 256):
        add("fc", Dense(), (size,)).dropout = dropout
        shape = (size,)
    output = add("fc", Dense(), (classes,))
    output.name, output.activation = "output", "linear"
    return ann
