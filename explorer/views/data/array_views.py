"""The strides of an array as a table, and its elements in the order that memory holds them."""

from __future__ import annotations

import math

from explorer.layouts import ArrayLayout
from explorer.views.data.memref_views import Cells, buffer_html
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Column, Markup, Table, TableRow, markup, quantities


def _step(layout: ArrayLayout, axis: int) -> str:
    """What one step along an axis does."""
    if 0 in layout.shape or layout.shape[axis] == 1:
        return "is never taken"
    if not layout.strides[axis]:
        return "stays in place (broadcast)"
    gap, stride = layout.gap(axis), layout.strides[axis]
    inner = layout.order[layout.order.index(axis) + 1 :]
    way = "back" if stride < 0 else "on"
    if gap < 0:
        return f"goes {way} by less than " + (f"axis {inner[0]} covers" if inner else "an element")
    past = f"past all of axis {inner[0]}" if inner else "one element"
    return f"goes {way} {past}" + (f", and skips {quantities.byte_size(gap)}" if gap else "")


def _table(layout: ArrayLayout) -> Table:
    titles = ("axis", "size", "stride in bytes", "in elements")
    columns = [*(Column(title, "number") for title in titles), Column("a step", "prose")]
    rows = []
    for axis, (size, stride) in enumerate(zip(layout.shape, layout.strides, strict=True)):
        elements, rest = divmod(stride, layout.itemsize or 1)
        cells = [axis, f"{size:,}", f"{stride:,}", "" if rest else f"{elements:,}"]
        rows.append(TableRow([*cells, _step(layout, axis)]))
    return Table(columns, rows)


def _title(layout: ArrayLayout) -> tuple[str, str]:
    shape = quantities.shape_text(layout.shape) if layout.shape else "one"
    return f"{shape} {layout.dtype}", f"from byte {layout.offset:,} of {layout.size:,}"


def _verdict(layout: ArrayLayout) -> str:
    if 0 in layout.shape:
        return "It has no elements."
    if layout.is_contiguous:
        return "It is contiguous: the elements follow one another, the last axis fastest."
    if not layout.order:
        return "Every index reaches the same element."
    fastest = f"axis {layout.order[-1]} has the shortest stride, so it suits the innermost loop"
    if list(layout.order) != sorted(layout.order):
        return f"It is transposed: {fastest}."
    return f"It is not contiguous; {fastest}." if len(layout.shape) > 1 else "It is not contiguous."


@to_text.register
def _array_text(layout: ArrayLayout) -> str:
    table = [_table(layout).to_text()] if layout.shape else []
    return "\n".join([", ".join(_title(layout)), *table, _verdict(layout)])


@to_html.register
def _array_html(layout: ArrayLayout) -> Markup:
    # A member of packed records may have strides that are not whole elements.
    unit = math.gcd(layout.itemsize, layout.offset, *layout.strides) or 1
    strides = tuple(stride // unit for stride in layout.strides)
    cells = Cells(layout.shape, strides, layout.offset // unit, layout.size // unit)
    noun = (
        "Elements"
        if unit == layout.itemsize
        else f"Where elements start, among the {unit}-byte steps"
    )
    return markup.panel(
        markup.heading(*_title(layout)),
        _table(layout).to_html() if layout.shape else "",
        markup.paragraph(_verdict(layout)),
        buffer_html(cells, noun) if all(layout.shape) and layout.itemsize else "",
    )
