"""Published measurements on Loihi and on the Neural Compute Stick 2, as the paper prints them.

Mohammadi, Chandarana, Seekings, Hendrix and Zand (2022), "Static hand gesture recognition for
American sign language using neuromorphic hardware", Neuromorphic Computing and Engineering 2(4),
doi:10.1088/2634-4386/ac94f3. Table numbers are theirs. The data sets are ``alphabet``, ``digits``
and ``edges``, the alphabet after edge detection.
"""

from typing import NamedTuple

from spikewright.models.checks import check_choice

ARCHITECTURES = ("mlp", "lenet", "alexnet", "vgg9")


class Measured(NamedTuple):
    """The cost of classifying one sample, and the accuracy in percent where it is given."""

    power_mw: float
    latency_ms: float
    energy_mj: float
    accuracy: float | None = None


class Point(NamedTuple):
    """A duration, its latency on the line that the authors fitted, and its accuracy in percent."""

    steps: int
    latency_ms: float
    accuracy: float


class Power(NamedTuple):
    """Loihi's power in mW, averaged over long runs."""

    x86_static: float
    x86_dynamic: float
    cores_static: float
    cores_dynamic: float


def _table[T](**rows: list[T]) -> dict[tuple[str, str], T]:
    """Key each data set's four entries by (architecture, data set)."""
    return {
        (architecture, data): entry
        for data, entries in rows.items()
        for architecture, entry in zip(ARCHITECTURES, entries, strict=True)
    }


LAYER_CORES = {
    "mlp": {"fc1": 10, "fc2": 4, "output": 1},
    "lenet": {"conv1": 9, "conv2": 4, "fc1": 1, "fc2": 1, "output": 1},
    "alexnet": {"conv1": 12, "conv2": 7, "conv3": 3, "conv4": 4, "conv5": 4}
    | {"fc1": 1, "fc2": 1, "output": 1},
    "vgg9": {"conv1": 12, "conv2": 7, "conv3": 4, "conv4": 7, "conv5": 2, "conv6": 3}
    | {"fc1": 1, "fc2": 1, "output": 1},
}
"""Tables 3 and 4, which leave out the input and pooling layers."""

TOTAL_CORES = {"mlp": 18, "lenet": 21, "alexnet": 41, "vgg9": 47}
"""Tables 3 and 4: the same for both data sets."""

PARAMETERS = _table(
    alphabet=[539_416, 45_616, 53_244, 67_568], digits=[535_818, 44_426, 52_054, 66_378]
)
"""Tables 3 and 4: the ANNs' weights and biases."""

FIRING_RATES = _table(alphabet=[0.050, 0.358, 0.098, 0.062], digits=[0.039, 0.313, 0.182, 0.039])
"""Table 5: spikes a neuron and step, in a simulator."""

BEST = _table(
    alphabet=[
        Point(75, 40.06, 92.07),
        Point(130, 13.21, 94.87),
        Point(300, 20.69, 96.88),
        Point(250, 14.03, 99.44),
    ],
    digits=[
        Point(45, 23.89, 86.92),
        Point(135, 13.56, 97.34),
        Point(110, 10.67, 98.79),
        Point(105, 8.72, 99.52),
    ],
)
"""Tables 9 and 10: the most accurate duration."""

BALANCED = _table(
    alphabet=[
        Point(20, 12.64, 90.67),
        Point(65, 8.97, 93.39),
        Point(115, 11.40, 95.13),
        Point(100, 8.03, 97.70),
    ],
    digits=[
        Point(30, 16.29, 85.47),
        Point(70, 9.67, 95.40),
        Point(80, 9.04, 97.34),
        Point(80, 7.77, 98.06),
    ],
)
"""Tables 9 and 10: the shortest duration within 2 points of the best."""

POWER = _table(
    alphabet=[
        Power(0.254, 18.180, 15.440, 27.500),
        Power(0.255, 18.736, 18.119, 20.954),
        Power(0.263, 18.806, 36.423, 23.595),
        Power(0.253, 19.566, 40.180, 22.976),
    ],
    digits=[
        Power(0.255, 18.187, 15.476, 26.312),
        Power(0.262, 18.835, 18.602, 22.831),
        Power(0.258, 18.848, 35.699, 35.535),
        Power(0.267, 18.964, 42.423, 22.890),
    ],
)
"""Tables 11 and 12."""

STICK_IDLE_MW = 635
STICK_RUNNING_MW = _table(alphabet=[1513, 1487, 1482, 1460], digits=[1484, 1473, 1472, 1475])
"""Tables 11 and 12."""

EDGE_STEPS = 120
"""The one duration of Table 15."""

LOIHI = _table(
    alphabet=[
        Measured(61.37, 12.64, 0.78, 90.67),
        Measured(58.06, 8.97, 0.52, 93.39),
        Measured(79.09, 11.40, 0.90, 95.13),
        Measured(71.89, 8.03, 0.58, 97.70),
    ],
    digits=[
        Measured(60.23, 16.29, 0.98, 85.47),
        Measured(60.53, 9.67, 0.59, 95.40),
        Measured(90.34, 9.04, 0.82, 97.34),
        Measured(84.54, 7.77, 0.66, 98.06),
    ],
    edges=[
        Measured(42.21, 14.26, 0.60, 86.44),
        Measured(41.03, 12.84, 0.53, 64.91),
        Measured(62.93, 19.28, 1.21, 88.64),
        Measured(61.55, 16.93, 1.04, 92.78),
    ],
)
"""Tables 13 and 14, at the `BALANCED` durations, and Table 15."""

STICK = _table(
    alphabet=[
        Measured(878, 2.13, 1.87, 92.24),
        Measured(852, 2.50, 2.13, 98.93),
        Measured(857, 2.59, 2.22, 98.68),
        Measured(825, 2.59, 2.14, 99.60),
    ],
    digits=[
        Measured(849, 2.06, 1.75, 86.19),
        Measured(838, 2.29, 1.92, 98.55),
        Measured(837, 2.39, 2.00, 99.03),
        Measured(840, 2.47, 2.08, 99.03),
    ],
    edges=[
        Measured(863, 2.05, 1.76, 87.72),
        Measured(847, 2.35, 1.99, 87.93),
        Measured(868, 2.51, 2.18, 90.69),
        Measured(853, 2.59, 2.21, 95.18),
    ],
)
"""Tables 13 to 15: the ANNs on the Compute Stick. Power is that above idle."""

LENET_SIZES = {
    22_870: Measured(35.64, 12.11, 0.432),
    45_616: Measured(43.33, 12.36, 0.535),
    91_258: Measured(54.64, 19.24, 1.051),
}
"""Table 16: LeNets with other numbers of kernels on Loihi, by their number of parameters."""


def compute_stick(architecture: str, data: str = "alphabet") -> Measured:
    """Return what the paper measured for that ANN on the Neural Compute Stick 2.

    Examples
    --------
    >>> compute_stick("vgg9", "digits")
    Measured(power_mw=840, latency_ms=2.47, energy_mj=2.08, accuracy=99.03)
    """
    check_choice("the architecture", architecture, ARCHITECTURES)
    check_choice("the data set", data, dict.fromkeys(name for _, name in STICK))
    return STICK[architecture, data]
