"""Colours as 0xRRGGBB, as components from 0 to 1, and as a scale for numbers."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from explorer.errors import ArgumentError, UnsupportedError
from explorer.programs.drawing.inputs import Array, array_of, floats

# Matplotlib's "plasma" scale at every tenth of the way.
_PLASMA = [
    0x0D0887, 0x41049D, 0x6A00A8, 0x8F0DA4, 0xB12A90, 0xCC4778, 0xE16462, 0xF2844B, 0xFCA636,
    0xFCCE25, 0xF0F921,
]  # fmt: skip


def rgb_to_hex(c: Any) -> Any:
    """Red, green and blue from 0 to 1, as 0xRRGGBB. Each may be an array."""
    if not hasattr(c, "__len__") or len(c) < 3:
        raise ArgumentError(f"a colour needs red, green and blue, and {c!r} does not have them")
    red, green, blue = (
        np.clip(np.nan_to_num(array_of(c[i], "c") * 255.0), 0, 255).astype(np.int32)
        for i in range(3)
    )
    packed = red << 16 | green << 8 | blue
    return packed if packed.ndim else int(packed)


def hex_to_rgb(color: Any) -> tuple[Any, Any, Any]:
    """0xRRGGBB, or an array of them, as red, green and blue from 0 to 1."""
    if array_of(color, "color").dtype.kind == "f":
        raise ArgumentError(f"a colour is an integer such as 0xFF8800, not {color!r}")
    return (color >> 16 & 255) / 255, (color >> 8 & 255) / 255, (color & 255) / 255


def unpacked(color: Any) -> Array:
    """0xRRGGBB, or an array of them, with a last axis of red, green, blue and alpha."""
    packed = array_of(color, "color").astype(np.int64)[..., None] | 0xFF000000
    return np.asarray((packed >> np.array([16, 8, 0, 24]) & 255) / 255, np.float32)


def on_scale(field: Any, normalize: bool, scale: str = "plasma") -> Array:
    """A grid of numbers from 0 to 1, or from its least to its greatest, as an RGB image."""
    values = np.nan_to_num(floats(field, "scalar_field"))
    if values.ndim != 2 or not values.size:
        raise ArgumentError(f"a contour needs a grid of numbers, not the shape {values.shape}")
    if normalize:
        values = (values - values.min()) / (np.ptp(values) or 1)
    return np.asarray(_table(scale)[np.clip(values * 256, 0, 255).astype(np.intp)])


def _table(scale: str) -> Array:
    steps = np.linspace(0, 1, 256)
    if scale == "plasma":
        known = np.linspace(0, 1, len(_PLASMA))
        return np.stack([np.interp(steps, known, part) for part in unpacked(_PLASMA).T[:3]], 1)
    try:
        return np.asarray(importlib.import_module("matplotlib").colormaps[scale](steps))[:, :3]
    except ImportError:
        raise UnsupportedError(
            f"the colour scale {scale!r} needs Matplotlib", help='install it, or use "plasma"'
        ) from None
    except KeyError:
        raise ArgumentError(f"there is no colour scale called {scale!r}") from None
