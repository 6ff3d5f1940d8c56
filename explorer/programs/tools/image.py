"""Reads, writes, resizes and shows images, which are indexed `[x, y]` from the bottom left."""

from __future__ import annotations

from typing import Any

from PIL import Image

from explorer.errors import ArgumentError, FormatError
from explorer.programs.drawing import images
from explorer.programs.drawing.inputs import Array, array_of, size_of
from explorer.programs.drawing.screen import Screen

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def imread(filename: Any, channels: int = 0) -> Array:
    """A file's pixels as bytes, shaped (width, height, channels). By default, its own channels."""
    if channels not in (0, *_MODES):
        raise ArgumentError(f"`channels` must be from 0 to 4, not {channels!r}")
    try:
        with Image.open(filename) as opened:
            picture: Image.Image = opened
            if picture.mode == "I;16":  # Pillow would clip these, not scale them.
                picture = picture.point(lambda level: level / 256).convert("L")
            colours = 1 if picture.mode in ("1", "L", "LA") else 3
            mode = _MODES[channels or colours + picture.has_transparency_data]
            return images.from_picture(picture.convert(mode))
    except (OSError, Image.DecompressionBombError) as error:
        raise FormatError(f"the image {filename} cannot be read: {error}") from None


def imwrite(img: Any, filename: Any) -> None:
    """Save a field or array of unsigned integers, or of floats from 0 to 1."""
    images.save(images.to_picture(images.channels_of(img)), filename)


def imresize(img: Any, w: int, h: int | None = None) -> Array:
    """An image at another size, square by default. Each pixel is a copy of an old one."""
    array = array_of(img, "img")
    if array.ndim < 2 or not array.size:
        raise ArgumentError(f"an image has a width and a height, not the shape {array.shape}")
    return images.resized(array, *size_of((w, w if h is None else h), "(w, h)"))


def imshow(img: Any, title: str = "imshow") -> None:
    """Show an image as a window with one frame. It does not wait to be closed."""
    screen = Screen(title, is_visible=True, fps_limit=None)
    try:
        screen.show(images.to_picture(images.channels_of(img)).convert("RGB"))
    finally:
        screen.close()
