"""A window of values as a table or a figure, whichever suits its shape."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from explorer.fields.not_finite import Cell, NotFinite
from explorer.fields.windows import MAX_ACTIVE, Index, Window
from explorer.layouts import written
from explorer.runtime.memory import Array
from explorer.views.drawing import MARK, Figure, Markup, pixels, plots, tag
from explorer.views.drawing.markup import MONO, MUTED, RULE, caption, printable, shortened
from explorer.views.drawing.quantities import number

TABLE, PLOT, SCATTER, HEAT_MAP, IMAGE = "table", "plot", "scatter", "heat map", "image"
MAX_ROWS, MAX_COLUMNS, MAX_COMPONENTS = 32, 16, 16
_MOST_NAMED = 4


class Marks(NamedTuple):
    """What is drawn over the values: changed cells, the chosen element, and each scalar's key."""

    changed: Mapping[str, Array] = {}
    chosen: Index | None = None
    keys: Mapping[str, str] = {}
    blocks: Sequence[int] = ()
    not_finite: Sequence[Cell] = ()  # Of the whole field: the window may have passed over some.


NO_MARKS = Marks()


def styles(window: Window) -> list[str]:
    """The ways in which a window can be shown, the most telling first."""
    columns, shape = list(window.columns.values()), window.shape
    # The scalars of one vector, as opposed to the members of a struct.
    is_vector = list(window.columns) == [f"{window.name}_{n}" for n in range(len(columns))]
    if len(shape) == 1:
        figures = [SCATTER, PLOT] if is_vector and len(columns) in (2, 3) else [PLOT]
        if len(columns) > 1 and SCATTER not in figures:
            figures.append(SCATTER)
        return [TABLE, *figures] if shape[0] <= 16 else [*figures, TABLE]
    if len(shape) == 2:
        figures = [HEAT_MAP]
        if is_vector and len(columns) in (3, 4):
            low, high = pixels.limits(columns[0])
            is_colour = columns[0].dtype == np.uint8 or (low >= 0 and high <= 1.01)
            figures.insert(0 if is_colour else 1, IMAGE)
        most_across = 12 if columns[0].dtype.kind == "f" else 16
        is_small = shape[0] <= 12 and shape[1] * len(columns) <= most_across
        return [TABLE, *figures] if is_small else [*figures, TABLE]
    return [TABLE]


def plane(window: Window) -> Array:
    """One number a cell: the only column, or the length of the element."""
    first, *others = window.columns.values()
    with np.errstate(all="ignore"):
        return functools.reduce(np.hypot, others, first.astype(np.float64)) if others else first


def positions_of(cells: Sequence[Cell], window: Window) -> list[tuple[Index, Cell]]:
    """Those of the cells that are within a window, each with where it is drawn."""
    placed = ((window.position_of(cell.at), cell) for cell in cells if cell.place in window.columns)
    return [(position, cell) for position, cell in placed if position is not None]


def _with_cells(window: Window, cells: Sequence[Cell]) -> Window:
    """The window with these values in place of the samples that stand for them."""
    if not cells:
        return window
    columns = {name: values.copy() for name, values in window.columns.items()}
    for position, cell in positions_of(cells, window):
        columns[cell.place][position] = cell.value
    return window._replace(columns=columns)


def figure(window: Window, style: str, marks: Marks = NO_MARKS, side: int = 288) -> Figure:
    """A window drawn in any style but `TABLE`."""
    window = _with_cells(window, marks.not_finite)
    pairs = zip(window.drawn, window.ranges, strict=True)
    axes = [plots.Axis(window.letters[axis], indices) for axis, indices in pairs]
    series = {window.part(name): values for name, values in window.columns.items()}
    if style == PLOT:
        return plots.line_plot(series, axes[0], window.active, side * 5 // 4, side * 2 // 3)
    if style == SCATTER:
        live = slice(None) if window.active is None else window.active
        return plots.scatter_plot({k: v[live] for k, v in series.items()}, side)
    values = np.stack(list(window.columns.values())[:3], -1) if style == IMAGE else plane(window)
    changes = [marks.changed[name] for name in window.columns if name in marks.changed]
    changed = functools.reduce(np.logical_or, changes) if changes else None
    chosen = None if marks.chosen is None else window.position_of(marks.chosen)
    return plots.grid_plot(values, axes, window.active, changed, chosen, marks.blocks, side)


def element_links(place: str, index: Index, key: str) -> dict[str, str]:
    """The attributes by which a click selects one element of a scalar place."""
    return {"data-also": key, "data-element": place, "data-index": ",".join(map(str, index))}


def _cell(window: Window, names: Sequence[str], at: Index, marks: Marks) -> Markup:
    values = [window.columns[name][at] for name in names]
    index, style, kinds = window.index_at(at), f"padding:2px 8px;text-align:right;border:{RULE}", []
    text = ", ".join(number(value, 5 if len(names) == 1 else 3) for value in values)
    exact = ", ".join(map(str, values))
    if window.active is not None and not window.active[at]:
        text, exact, kinds = "·", "inactive", ["ex-inactive"]
        style += ";background:rgba(128,128,128,0.16)"
    elif not np.isfinite(values).all():
        style += f";background:{pixels.NAN}55;font-weight:bold"
    elif any(marks.changed[name][at] for name in names if name in marks.changed):
        style, kinds = f"{style};background:{MARK}", ["ex-changed"]
    steps = window.selectors[names[0]] if len(names) == 1 else [window.name]
    links = {}
    if marks.keys:
        kinds += ["ex-chosen"] if index == marks.chosen else []
        links = {"class": " ".join(kinds), **element_links(names[0], index, marks.keys[names[0]])}
    title = printable(f"{written(steps, index)} = {exact}")
    return tag("td", text, **links, title=title, style=style)


def _head(text: object, key: str = "") -> Markup:
    style = f"padding:2px 8px;text-align:right;font-weight:normal;{MUTED}"
    return tag("th", shortened(str(text), 24), data_k=key or None, style=style)


def _shown(window: Window, marks: Marks, most: Sequence[int]) -> list[range]:
    """The positions that a table has room for. They include the chosen element."""
    chosen = None if marks.chosen is None else window.position_of(marks.chosen)
    starts = [at - at % room for at, room in zip(chosen or (0, 0), most, strict=False)]
    limits = zip(window.shape, starts, most, strict=False)
    return [range(start, min(start + room, size)) for size, start, room in limits]


def table_html(window: Window, marks: Marks = NO_MARKS, most_rows: int = MAX_ROWS) -> Markup:
    """Rows by the first axis. Columns are the second axis or, without one, the components."""
    names = list(window.columns)[:MAX_COMPONENTS]
    letters = [window.letters[axis] for axis in window.drawn]
    shown = _shown(window, marks, (most_rows, MAX_COLUMNS))
    if len(shown) == 2:
        head = [_head(" \\ ".join(letters)), *(_head(window.ranges[1][c]) for c in shown[1])]
        rows = [
            [_head(window.ranges[0][r]), *(_cell(window, names, (r, c), marks) for c in shown[1])]
            for r in shown[0]
        ]
    else:
        parts_of_element = (_head(window.part(name), marks.keys.get(name, "")) for name in names)
        head = [*map(_head, letters), *parts_of_element]
        rows = [
            [_head(window.ranges[0][r]) for r in at]
            + [_cell(window, [n], at, marks) for n in names]
            for at in itertools.product(*shown)
        ]
    body = [tag("tr", row, style="background:none") for row in [head, *rows]]
    style = f"border-collapse:collapse;table-layout:auto;margin:4px 0;{MONO};font-size:12px"
    parts = [
        f"{letter} from {indices[part[0]]:,} to {indices[part[-1]]:,}"
        for letter, indices, part in zip(letters, window.ranges, shown, strict=True)
        if len(part) < len(indices)
    ]
    if len(names) < len(window.columns):
        parts.append(f"the first {len(names)} components")
    more = caption(f"Showing {' and '.join(parts)}.") if parts else ""
    table = tag("table", body, class_="ex-values", style=f"{style};white-space:nowrap")
    return tag("div", table, style="overflow-x:auto") + more


def notes(window: Window, shape: Index, style: str = TABLE) -> list[str]:
    """What the reader must know about how the window was cut from the field."""
    found = []
    others = [axis for axis in range(len(shape)) if axis not in window.drawn]
    if others:
        fixed = ", ".join(f"{window.letters[axis]} = {window.through[axis]}" for axis in others)
        found.append(f"The slice at {fixed}.")
    pairs = list(zip(window.drawn, window.ranges, strict=True))
    if any(along.stop - along.start < shape[axis] for axis, along in pairs):
        found.append("Cropped to the active cells.")
    if any(along.step > 1 for along in window.ranges):
        steps = " × ".join(f"{along.step:,}" for along in window.ranges)
        found.append(f"One value stands for {steps} cells.")
    if window.cells is not None and len(window.cells) >= MAX_ACTIVE:
        found.append(f"Only the first {MAX_ACTIVE:,} active cells are read.")
    if style == PLOT and len(window.columns) > len(plots.LINE_COLOURS):
        found.append(f"The lines are the first {len(plots.LINE_COLOURS)} components.")
    if style == HEAT_MAP and len(window.columns) > 1:
        found.append("Colour is the length of each element.")
    return found


def value_range(window: Window) -> str:
    """The range of the finite values."""
    arrays = [
        values if window.active is None else values[window.active]
        for values in window.columns.values()
    ]
    if not arrays[0].size:
        return "no active cells"
    ends = [pixels.limits(values) for values in arrays if np.isfinite(values).any()]
    if not ends:
        return "nothing finite"
    low, high = number(min(end[0] for end in ends)), number(max(end[1] for end in ends))
    return f"all {low}" if low == high else f"from {low} to {high}"


def not_finite_counts(found: NotFinite) -> str:
    counts = ((found.nans, "NaN"), (found.infinities, "infinite"))
    return ", ".join(f"{count:,} {kind}" for count, kind in counts if count)


def cell_text(cell: Cell) -> str:
    return f"{cell.name} = {cell.value}"


def not_finite_sentences(found: NotFinite) -> list[str]:
    """How many values are not finite, and where the first few are; or nothing."""
    if not found.cells:
        return []
    more = ", …" if len(found.cells) > _MOST_NAMED else "."
    return [
        f"{not_finite_counts(found)}: {', '.join(map(cell_text, found.cells[:_MOST_NAMED]))}{more}"
    ]
