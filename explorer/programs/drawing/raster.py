# mypy: ignore-errors
"""The kernels that turn shapes into pixels. Pixel (x, y) has its centre at (x + 0.5, y + 0.5).

Shapes are drawn one after another, so that a later one covers an earlier one. Every coordinate
must be finite. The types are spelt out, because a program may change the default ones.
"""

from explorer import types
from explorer.kernels import kernel
from explorer.language import Vector, func
from explorer.language.functions import cast
from explorer.language.iteration import loop_config
from explorer.types import f32, f64, i32

Floats = types.ndarray(f32)
Colours = types.ndarray(types.vector(4, f32))
Points = types.ndarray(types.vector(2, f32))


@func
def pixel_range(low, high, size):
    """The pixels, of `size` in a row, whose centres may lie from `low` to `high`."""
    return cast(min(max(low + 0.49, 0), size), i32), cast(min(max(high + 0.51, 0), size), i32)


@kernel
def strokes(pixels: Colours, begins: Points, ends: Points, radii: Floats, colours: Colours):
    """Lines with round ends, which fade over their last pixel. One of no length is a disc."""
    loop_config(serialize=True)
    for n in range(begins.shape[0]):
        a, radius, colour = begins[n], radii[n], colours[n]
        along = ends[n] - a
        per_length = 1 / max(along.dot(along), 1e-12)
        left, right = min(a.x, ends[n].x) - radius, max(a.x, ends[n].x) + radius
        first_x, end_x = pixel_range(left, right, pixels.shape[0])
        for x in range(first_x, end_x):
            # Only the part of the line within `radius` of this column can reach it.
            dx = x + 0.5 - a.x
            low, high = a.y, ends[n].y
            if abs(along.x) > 1:
                low = a.y + along.y * min(max((dx - radius) / along.x, 0), 1)
                high = a.y + along.y * min(max((dx + radius) / along.x, 0), 1)
            bottom, top = min(low, high) - radius, max(low, high) + radius
            first_y, end_y = pixel_range(bottom, top, pixels.shape[1])
            for y in range(first_y, end_y):
                offset = Vector([dx, y + 0.5 - a.y])
                nearest = along * min(max(offset.dot(along) * per_length, 0), 1)
                cover = min(radius - (offset - nearest).norm(), 1)
                if cover >= 1:
                    pixels[x, y] = colour
                elif cover > 0:
                    pixels[x, y] += (colour - pixels[x, y]) * cover


@kernel
def triangles(layers: Floats, nearness: Floats, corners: Floats, values: Floats):
    """Fill triangles with a blend of their corners' values, wherever nothing nearer is drawn.

    A corner is x, y, its nearness, and the weight by which perspective scales its values.
    """
    loop_config(serialize=True)
    for n in range(corners.shape[0]):
        xs = Vector([corners[n, i, 0] for i in range(3)])
        ys = Vector([corners[n, i, 1] for i in range(3)])
        nears = Vector([corners[n, i, 2] for i in range(3)])
        weights = Vector([corners[n, i, 3] for i in range(3)])
        first_x, end_x = pixel_range(xs.min(), xs.max(), layers.shape[0])
        first_y, end_y = pixel_range(ys.min(), ys.max(), layers.shape[1])
        for x in range(first_x, end_x):
            for y in range(first_y, end_y):
                # The areas of the three triangles that the pixel makes with the sides. In f64 they
                # are exact, so no pixel slips between two triangles that share a side.
                areas = cast(xs - (x + 0.5), f64).cross(cast(ys - (y + 0.5), f64))
                if (areas.min() >= 0 or areas.max() <= 0) and areas.sum() != 0:
                    shares = cast(areas / areas.sum(), f32)
                    near = nears[0] + shares.dot(nears - nears[0])
                    if near >= nearness[x, y]:
                        nearness[x, y] = near
                        shares *= weights / shares.dot(weights)
                        for k in range(layers.shape[2]):
                            a, b, c = values[n, 0, k], values[n, 1, k], values[n, 2, k]
                            layers[x, y, k] = a + shares[1] * (b - a) + shares[2] * (c - a)
