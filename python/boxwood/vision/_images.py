"""Reading images and preprocessing them for the network."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from boxwood import _core
from boxwood._core import InputError

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")

Pixels = NDArray[np.uint8]
"""An RGB image of shape (height, width, 3), or a batch of them."""

ImageSource = str | os.PathLike[str] | Image.Image | Pixels


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F":
        raise ValueError("its pixels are floating-point numbers, which have no fixed range")
    if image.mode.startswith("I"):  # 16-bit greyscale, which `convert` would clip at 255
        image = Image.fromarray(np.rint(np.asarray(image).clip(0, 65535) / 257).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _preprocess(image: Image.Image, size: tuple[int, int]) -> Pixels:
    upright = _to_rgb(ImageOps.exif_transpose(image))
    return np.array(upright.resize(size[::-1], Image.Resampling.BILINEAR))


def read_image(source: ImageSource, size: tuple[int, int]) -> Pixels:
    """Read an image, apply its EXIF orientation, composite it on white, and resize it to `size` (height, width)."""
    if not isinstance(source, str | os.PathLike):
        try:
            return _preprocess(source if isinstance(source, Image.Image) else Image.fromarray(source), size)
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(
                f"an image must be a path, a Pillow image, or a uint8 array with any channels last ({error})"
            ) from error
    try:
        with Image.open(source, formats=FORMATS) as image:
            return _preprocess(image, size)
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        cause = "it is in none of the formats " + ", ".join(FORMATS)
        if not isinstance(error, UnidentifiedImageError):
            cause = getattr(error, "strerror", None) or str(error)
        remedy = "" if isinstance(error, FileNotFoundError) else "; save it again as PNG or JPEG, or remove it"
        raise InputError(f"cannot read the image {os.fspath(source)!r}: {cause}{remedy}") from error


class ImageFile:
    """The file that stores all preprocessed images of an explainer, by index."""

    def __init__(self, directory: Path, size: tuple[int, int]) -> None:
        self._records = _core.open_image_file(directory, *size)
        self._size = size

    def __len__(self) -> int:
        return int(self._records.count())

    def write(self, index: int, pixels: Pixels) -> None:
        self._records.write(index, pixels.tobytes())

    def read(self, indices: Iterable[int]) -> Pixels:
        requested = list(indices)
        pixels = np.empty((len(requested), *self._size, 3), np.uint8)
        for image, index in zip(pixels, requested, strict=True):
            self._records.read(index, image)
        return pixels
