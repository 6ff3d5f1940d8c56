# mypy: ignore-errors
"""The kernels that turn shapes into pixels. Pixel (x, y) has its centre at (x + 0.5, y + 0.5).

Shapes are drawn one after another, so that a later one covers an earlier one. Every coordinate
must be finite. The types are spelt out, because a program may change the default ones.
"""

from explorer import types
from explorer.kernels import kernel
from explorer.language import Vector, func
from explorer.language.functions import cast
from explorer.language.iteration import loop_config, static
from explorer.types import f32, f64, i32

Floats = types.ndarray(f32)
Colours = types.ndarray(types.vector(4, f32))
Points = types.ndarray(types.vector(2, f32))
three = types.vector(3, f32)
NOTHING, UNLIT, ONE_SIDED, TWO_SIDED = range(4)  # How a part of a scene takes light.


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


@func
def nearness_at(z, depth_row):
    return (depth_row[0] * z + depth_row[1]) / max(depth_row[2] * z + depth_row[3], 1e-12)


@kernel
def spheres(
    layers: Floats,
    nearness: Floats,
    depth_row: Floats,
    discs: Floats,
    radii: Floats,
    values: Floats,
):
    """Fill discs as if they were spheres, wherever nothing nearer is drawn.

    A disc is x, y and its two radii in pixels. `radii` are the spheres' own, and `depth_row` is the
    part of the projection that gives nearness. The values and layers are those that `light` reads.
    """
    loop_config(serialize=True)
    for n in range(discs.shape[0]):
        cx, cy, rx, ry = discs[n, 0], discs[n, 1], discs[n, 2], discs[n, 3]
        first_x, end_x = pixel_range(cx - rx, cx + rx, layers.shape[0])
        first_y, end_y = pixel_range(cy - ry, cy + ry, layers.shape[1])
        # The middle of the disc faces the eye, which `values` gives as the sphere's normal.
        ahead = three(values[n, 3], values[n, 4], values[n, 5])
        right = three(ahead.z, 0, -ahead.x).normalized(1e-12)
        up = ahead.cross(right)
        front = nearness_at(values[n, 2] + radii[n], depth_row)
        for x in range(first_x, end_x):
            for y in range(first_y, end_y):
                if nearness[x, y] > front:
                    continue
                u, v = (x + 0.5 - cx) / rx, (y + 0.5 - cy) / ry
                if u * u + v * v < 1:
                    normal = u * right + v * up + (1 - u * u - v * v) ** 0.5 * ahead
                    near = nearness_at(values[n, 2] + radii[n] * normal.z, depth_row)
                    if near >= nearness[x, y]:
                        nearness[x, y] = near
                        for k in static(range(3)):
                            layers[x, y, k] = values[n, k] + radii[n] * normal[k]
                            layers[x, y, 3 + k] = normal[k]
                        for k in static(range(6, 10)):
                            layers[x, y, k] = values[n, k]


@kernel
def light(pixels: Colours, layers: Floats, ambient: Floats, lamps: Floats):
    """Colour each pixel where a scene has something. A lamp is a place and a colour.

    The ten layers are a place, a normal, a colour, and how that takes light.
    """
    for x, y in pixels:
        finish = layers[x, y, 9]
        if finish != NOTHING:
            place = Vector([layers[x, y, k] for k in range(3)])
            normal = Vector([layers[x, y, 3 + k] for k in range(3)]).normalized(1e-12)
            falling = Vector([ambient[k] for k in range(3)])
            for n in range(lamps.shape[0]):
                to_lamp = Vector([lamps[n, k] for k in range(3)]) - place
                facing = normal.dot(to_lamp.normalized(1e-12))
                facing = abs(facing) if finish == TWO_SIDED else max(facing, 0)
                falling += Vector([lamps[n, 3 + k] for k in range(3)]) * facing
            for k in static(range(3)):
                pixels[x, y][k] = layers[x, y, 6 + k] * (1 if finish == UNLIT else falling[k])
