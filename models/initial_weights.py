"""The weights that projections start from."""

from math import prod

import numpy as np

from spikewright.models.connectivity import Shape

_SIGNED_FIELD, _UNSIGNED_FIELD, _LINE_FIELD = 9, 5, 3


def local_fields(
    source: Shape,
    targets: int,
    rng: np.random.Generator,
    signed: bool,
    width: int | None = None,
    mean: float | None = None,
) -> np.ndarray:
    """Give each target a random receptive field, and return weights of shape (sources, targets).

    The fields cover the source in order, so neighbours see neighbouring inputs. Unsigned weights
    lie in [0, 1], as unsupervised rules need. Signed ones are normal, with a spread of 1
    about `mean`.
    """
    if len(source) in (2, 3):
        inside = _squares(source, targets, width or (_SIGNED_FIELD if signed else _UNSIGNED_FIELD))
    else:
        inside = _windows(prod(source), targets, width or _LINE_FIELD)
    if not signed:
        return inside * rng.uniform(0.25, 0.75, inside.shape).astype(np.float32)
    weights = inside * rng.standard_normal(inside.shape, np.float32)
    if mean is None:
        mean = 0.0 if len(source) in (2, 3) else 1.0
    sizes = inside.sum(axis=0, dtype=np.float32)
    return weights + inside * (mean - (sizes > 1) * weights.sum(axis=0) / sizes)


def kernels(shape: Shape, rng: np.random.Generator) -> np.ndarray:
    """Return random kernels within [-1, 1] that sum to zero, so that they answer to contrast."""
    weights = rng.uniform(-0.5, 0.5, shape).astype(np.float32)
    return weights - (prod(shape[:3]) > 1) * weights.mean(axis=(0, 1, 2))


def _windows(sources: int, targets: int, width: int) -> np.ndarray:
    width = max(width, -(-sources // targets))  # leave no source unseen
    first = np.arange(targets) * sources // targets - width // 2
    return (np.arange(sources)[:, None] - first) % sources < width


def _squares(source: Shape, targets: int, width: int) -> np.ndarray:
    rows, columns = (max(1, n - width + 1) for n in source[:2])
    # A lattice that covers the places evenly, however many targets there are.
    top = np.arange(targets) * rows // targets
    left = (np.arange(targets) * 0.6180339887498949 % 1 * columns).astype(int)
    # Z-order, so that consecutive neurons, and with them populations, cover compact tiles.
    tile_y, tile_x = top * 16 // rows, left * 16 // columns
    code = sum((2 * (tile_y >> bit & 1) + (tile_x >> bit & 1)) << 2 * bit for bit in range(4))
    order = np.argsort(code, kind="stable")
    top, left = top[order], left[order]
    y, x = (axis.reshape(-1, 1) for axis in np.indices(source)[:2])
    return (y >= top) & (y < top + width) & (x >= left) & (x < left + width)
