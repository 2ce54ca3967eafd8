"""Single image files."""

from pathlib import Path

import numpy as np

from spikewright.encoders.recordings import MAX_PIXELS

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")


def read_image(path: str | Path) -> np.ndarray:
    """Return an image upright: (y, x) at its own depth if it is grey, and else (y, x, 3)."""
    from PIL import Image, ImageOps, ImageStat

    try:
        with Image.open(path) as file:
            if file.width * file.height > MAX_PIXELS:
                raise ValueError(f"it is over the limit of {MAX_PIXELS:,} pixels")
            image = ImageOps.exif_transpose(file)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    if image.mode == "F" or image.mode.startswith("I"):
        return np.asarray(image)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:  # put it on a background that it stands out from
        image = image.convert("RGBA")
        ink = ImageStat.Stat(image.convert("L"), image.getchannel("A"))
        colour = "black" if ink.sum[0] > 127 * ink.count[0] else "white"
        image = Image.alpha_composite(Image.new("RGBA", image.size, colour), image)
    return np.asarray(image.convert(mode))
