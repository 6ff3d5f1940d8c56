"""Images as Taichi holds them, `[x, y, channel]` with y upwards, to and from Pillow's."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image

from explorer.errors import ArgumentError, RunError
from explorer.programs.drawing.inputs import Array, array_of


def channels_of(image: Any) -> Array:
    """An image with a last axis of one to four channels, which are unsigned or floats."""
    array = array_of(image, "img")
    if array.ndim == 2 or (array.ndim == 4 and array.shape[3] == 1):
        array = array.reshape(*array.shape[:2], array.shape[2] if array.ndim == 4 else 1)
    if array.ndim != 3 or array.shape[2] > 4 or not array.size:
        raise ArgumentError(
            f"an image has a width, a height and up to 4 channels, not the shape {array.shape}"
        )
    if array.dtype.kind not in "uf":
        raise ArgumentError(
            f"an image cannot hold {array.dtype}",
            help="use floats from 0 to 1, or an unsigned type such as u8",
        )
    return array


def paste(pixels: Array, image: Array) -> None:
    """Overwrite RGBA floats with an image of their size. Grey fills every channel."""
    if image.dtype.kind == "u":
        image = image / np.float32(np.iinfo(image.dtype).max)
    count = image.shape[2]
    # One channel at a time, because NumPy is slow when its innermost loop is short.
    for channel in range(4):
        if count == 1:
            pixels[:, :, channel] = image[:, :, 0]
        else:
            pixels[:, :, channel] = image[:, :, channel] if channel < count else 0


def resized(image: Array, width: int, height: int) -> Array:
    """The image at another size. Each pixel is a copy of one of the old ones."""
    old_width, old_height = image.shape[:2]
    if (old_width, old_height) == (width, height):
        return image
    columns = image.take(np.arange(width) * old_width // width, axis=0)
    return np.asarray(columns.take(np.arange(height) * old_height // height, axis=1))


def to_picture(image: Array) -> Image.Image:
    """A grey, RGB or RGBA picture of an image that `channels_of` gave."""
    if image.dtype.kind == "f":
        # Unlike `clip`, these turn a NaN into black.
        levels = np.fmax(image, 0)
        np.fmin(levels, 1, out=levels)
        levels *= 255
    else:
        levels = image >> 8 * (image.itemsize - 1)
    levels = levels.astype(np.uint8)
    if levels.shape[2] == 2:
        levels = np.pad(levels, [(0, 0), (0, 0), (0, 1)])
    picture = Image.fromarray(levels[:, :, 0] if levels.shape[2] == 1 else levels)
    return picture.transpose(Image.Transpose.ROTATE_90)


def from_picture(picture: Image.Image) -> Array:
    return np.atleast_3d(np.array(picture.transpose(Image.Transpose.ROTATE_270)))


def save(picture: Image.Image, filename: Any, **options: Any) -> None:
    """Write a file, in the format that its name ends with."""
    if picture.mode == "RGBA" and str(filename).lower().endswith((".jpg", ".jpeg")):
        picture = picture.convert("RGB")
    try:
        picture.save(filename, **options)
    except (OSError, ValueError) as error:
        raise RunError(f"the image {filename} cannot be written: {error}") from None
