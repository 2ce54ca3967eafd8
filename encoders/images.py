"""Images of any depth and colour as grey ones."""

from typing import Any

import numpy as np

_LUMA = np.array([299.0, 587.0, 114.0])  # ITU-R BT.601; whole weights keep whole values exact
_COLOURS = (1, 3, 4)


def is_images(shape: tuple[int, ...]) -> bool:
    """Tell whether samples of this shape are images, with any colour axis last or first."""
    return len(shape) == 2 or has_colour_last(shape) or (len(shape) == 3 and shape[0] in _COLOURS)


def has_colour_last(shape: tuple[int, ...]) -> bool:
    """Tell whether a sample's shape is (y, x, colour)."""
    return len(shape) == 3 and shape[2] in _COLOURS


def grey(images: Any) -> np.ndarray:
    """Return the shape (samples, y, x), as uint8 or float64. An alpha channel is ignored."""
    images = np.asarray(images)
    if not is_images(images.shape[1:]):
        raise ValueError(
            "images need the shape (samples, y, x), or 1, 3 or 4 colours on one more axis; the "
            f"samples have the shape {images.shape[1:]}"
        )
    if images.ndim == 4:
        planes = np.moveaxis(images, 3 if has_colour_last(images.shape[1:]) else 1, 0)
        images = planes[0] if len(planes) == 1 else sum(map(np.multiply, planes, _LUMA)) / 1000
    return images.astype(np.uint8 if images.dtype in (np.uint8, bool) else float, copy=False)
