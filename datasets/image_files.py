"""Single image files, and images brought to one size and colour."""

from dataclasses import dataclass
from math import prod
from numbers import Integral
from pathlib import Path
from typing import IO, Any

import numpy as np

from spikewright.datasets.failures import MAX_BYTES, naming
from spikewright.encoders.recordings import MAX_PIXELS

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
_DRAFT_MARGIN = 4  # a JPEG is decoded at no less than this many times the wanted side


@dataclass(frozen=True)
class ImageFormat:
    """The side or (height, width), and the colour, that images shall have. None keeps theirs."""

    size: Any = None
    colour: bool | None = None

    def __post_init__(self) -> None:
        if self.colour not in (None, True, False):
            raise ValueError(f"colour must be True, False or None, not {self.colour!r}")
        if self.size is None:
            return
        sides = tuple(self.size) if isinstance(self.size, tuple | list) else (self.size,) * 2
        are_counts = all(isinstance(n, Integral) and n is not True and int(n) > 0 for n in sides)
        if len(sides) != 2 or not are_counts or prod(map(int, sides)) > MAX_PIXELS:
            raise ValueError(
                "image_size must be a positive whole number or (height, width), of at most "
                f"{MAX_PIXELS:,} pixels, not {self.size!r}"
            )
        object.__setattr__(self, "size", tuple(map(int, sides)))

    @property
    def is_set(self) -> bool:
        """Whether anything is asked for."""
        return self.size is not None or self.colour is not None

    def shape(self, stored: tuple[int, ...]) -> tuple[int, ...]:
        """Return the shape that an image of the shape `stored` gets."""
        colours = stored[2:] if self.colour is None else (3,) * self.colour
        return (*(self.size or stored[:2]), *colours)

    def allocate(self, count: int, stored: tuple[int, ...] = ()) -> np.ndarray:
        """Return room for converted images."""
        shape = (count, *self.shape(stored))
        if prod(shape) > MAX_BYTES:
            raise ValueError(
                f"images of the shape {shape} are over the limit of {MAX_BYTES:,} bytes; choose a "
                "smaller image_size"
            )
        return np.empty(shape, np.uint8)

    def convert(self, pixels: np.ndarray) -> np.ndarray:
        """Return one grey or RGB image in this format, as uint8."""
        from PIL import Image

        image = Image.fromarray(_eight_bits(pixels))
        if self.colour is not None:
            image = image.convert("RGB" if self.colour else "L")
        if self.size:
            image = image.resize(self.size[::-1], Image.Resampling.BICUBIC)
        return np.asarray(image)

    def convert_all(self, X: Any) -> np.ndarray:
        """Return a data set's images in this format."""
        is_bytes = isinstance(X, np.ndarray) and X.dtype == np.uint8
        if not is_bytes or X.ndim < 3 or X.shape[3:] not in ((), (3,)):
            raise ValueError(
                "image_size and colour need image files, or uint8 images of the shape "
                "(samples, y, x) or (samples, y, x, 3)"
            )
        if X.shape[1:] == self.shape(X.shape[1:]):
            return X
        converted = self.allocate(len(X), X.shape[1:])
        for row, pixels in enumerate(X):
            converted[row] = self.convert(pixels)
        return converted


def read_image(
    path: str | Path, image_size: int | tuple[int, int] | None = None, colour: bool | None = None
) -> np.ndarray:
    """Return an image upright: (y, x) at its own depth if it is grey, and else (y, x, 3).

    With `image_size` or `colour` it is uint8, just as `load` makes the images of a folder.
    """
    form = ImageFormat(image_size, colour)
    with naming(path):
        return decode(path, form)


def decode(source: str | Path | IO[bytes], form: ImageFormat) -> np.ndarray:
    """Do the work of `read_image`, on a path or an open file."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with Image.open(source) as file:
            if form.size:  # square, as the image may yet be turned
                file.draft(None, (_DRAFT_MARGIN * max(form.size),) * 2)
            if file.width * file.height > MAX_PIXELS:
                raise ValueError(f"it is over the limit of {MAX_PIXELS:,} pixels")
            pixels = _pixels(ImageOps.exif_transpose(file))
    except UnidentifiedImageError:
        raise ValueError("it is damaged, or no image") from None
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(error) from None
    return form.convert(pixels) if form.is_set else pixels


def _pixels(image: Any) -> np.ndarray:
    from PIL import Image, ImageStat

    if image.mode == "F" or image.mode.startswith("I"):
        return np.asarray(image)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:  # put it on a background that it stands out from
        image = image.convert("RGBA")
        ink = ImageStat.Stat(image.convert("L"), image.getchannel("A"))
        colour = "black" if ink.sum[0] > 127 * ink.count[0] else "white"
        image = Image.alpha_composite(Image.new("RGBA", image.size, colour), image)
    return np.asarray(image.convert(mode))


def _eight_bits(pixels: np.ndarray) -> np.ndarray:
    """Scale by the depth and not by the content, so that images stay comparable."""
    if pixels.dtype == np.uint8:
        return pixels
    white = 1 if pixels.dtype.kind == "f" else 2**16 - 1
    if not 0 <= pixels.min() <= pixels.max() <= white:
        raise ValueError(
            f"its values run from {pixels.min()} to {pixels.max()}, and not within 0 to {white}"
        )
    return np.rint(pixels * (255 / white)).astype(np.uint8)
