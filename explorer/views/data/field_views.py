"""Live objects: a field or ndarray as its values, and a root, builder or node as its tree.

Looking changes nothing. A field that is not in use yet stays unfrozen.
"""

from __future__ import annotations

import numpy as np

from explorer.errors import ExplorerError, counted
from explorer.fields import (
    Field,
    Ndarray,
    NumberField,
    Parent,
    SNode,
    SNodeTree,
    StructField,
    label_of,
    leaves_of,
    site_of,
    why_unusable,
    windows,
)
from explorer.fields.not_finite import not_finite
from explorer.fields.windows import Holder, Window
from explorer.layouts import indexed
from explorer.trees import Tree
from explorer.views.data import value_views
from explorer.views.data.tree_views import tree_graph
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Column, Markup, Table, TableRow, fragment, markup, tag
from explorer.views.drawing.quantities import number, shape_text

MAX_LISTED = 8


def element_type(holder: Holder) -> str:
    """The type of one element, such as "3 × f32"."""
    if isinstance(holder, StructField):
        members = [f"{name}: {element_type(each)}" for name, each in holder.field_dict.items()]
        return markup.shortened(f"{{{', '.join(members)}}}", 120)
    assert isinstance(holder, NumberField | Ndarray)
    return " × ".join([*map(str, holder.element_shape), holder.dtype.name])


def described(holder: Holder) -> str:
    """What something is, such as "field of f32, shape 4×8"."""
    words = f"{'ndarray' if isinstance(holder, Ndarray) else 'field'} of {element_type(holder)}"
    try:
        shape, origin = holder.shape, windows.origin_of(holder)
    except ExplorerError:
        return words
    words += f", shape {shape_text(shape)}" if shape else ", no axes"
    return words + (f" from {list(origin)}" if any(origin) else "")


def activity_table(field: Field) -> tuple[Table, str]:
    """The active cells of each sparse level, and a sentence on the bytes behind them."""
    rows, storage = windows.activity(field), leaves_of(field)[0].storage
    lines = [
        TableRow(
            [row.site.label, row.active, row.site.total_cells, row.block_bytes or None],
            row.site.key,
        )
        for row in rows
    ]
    titles = ("active", "of cells", "live bytes")
    table = Table([Column("level"), *(Column(title, "number") for title in titles)], lines)
    if storage is None:
        return table, ""
    sentence = f"The root's buffer takes {counted(storage.layout.size, 'byte')}."
    if any(row.site.kind != "bitmasked" for row in rows):
        live = sum(row.block_bytes for row in rows)
        sentence += (
            f" These blocks take {live:,} more. With headers, freed blocks and those of other"
            f" fields, the tree's heap takes {storage.memory.reserved:,}."
        )
    return table, sentence


def _active_table(window: Window) -> Table:
    """The first active cells, those that are not zero before the rest."""
    assert window.cells is not None and window.listed is not None
    columns = dict(list(window.listed.items())[: value_views.MAX_COMPONENTS])
    is_zero = np.all([values == 0 for values in columns.values()], axis=0)
    rows = [
        TableRow(
            [
                indexed(window.name, window.cells[row].tolist()),
                *(number(values[row], 6) for values in columns.values()),
            ]
        )
        for row in np.argsort(is_zero, kind="stable")[:MAX_LISTED]
    ]
    return Table([Column("cell"), *(Column(window.part(each), "number") for each in columns)], rows)


def _listed(window: Window) -> str:
    count = 0 if window.cells is None else len(window.cells)
    return f"{MAX_LISTED} of the active cells, non-zero ones first" if count > MAX_LISTED else ""


def values_html(holder: Holder) -> Markup:
    """A field or ndarray as static HTML."""
    if why := windows.obstacle(holder):
        return markup.panel(markup.heading(holder.name, described(holder)), markup.caption(why))
    window = windows.read_window(holder)
    style = value_views.styles(window)[0]
    found = not_finite(holder)
    parts = [
        markup.heading(holder.name, f"{described(holder)}; {value_views.value_range(window)}"),
        markup.warnings(value_views.not_finite_sentences(found)),
    ]
    if style == value_views.TABLE:
        body = [value_views.table_html(window)]
    else:
        figure = value_views.figure(window, style, value_views.Marks(not_finite=found.cells))
        body = [figure.to_html(f"A {style} of {holder.name}")]
        if len(window.shape) == 1 and len(window.columns) > 1 and window.cells is None:
            body.append(value_views.table_html(window, most_rows=MAX_LISTED))
    if isinstance(holder, Field) and window.cells is not None:
        table, sentence = activity_table(holder)
        # Unbounded, the sentence would push the tables from beside the picture to below it.
        facts = table.to_html() + tag("div", markup.caption(sentence), style="max-width:340px")
        if style != value_views.TABLE and len(window.cells):
            facts += _active_table(window).to_html() + markup.caption(_listed(window))
        body.append(facts)
    notes = " ".join(value_views.notes(window, holder.shape, style))
    return markup.panel(*parts, markup.side_by_side(*body), markup.caption(notes))


def values_text(holder: Holder) -> str:
    """A field or ndarray for a terminal."""
    title = f"{markup.printable(holder.name)}: {described(holder)}"
    if why := windows.obstacle(holder):
        return f"{title}\n{markup.printable(why)}"
    window = windows.read_window(holder)
    warnings = value_views.not_finite_sentences(not_finite(holder))
    title = "\n".join([title, *map(markup.printable, warnings)])
    if isinstance(holder, Field) and window.cells is not None:
        table, sentence = activity_table(holder)
        cells = _active_table(window).to_text() if len(window.cells) else "No cell is active."
        return "\n".join(filter(None, [title, table.to_text(), sentence, cells, _listed(window)]))
    if isinstance(holder, StructField):
        listed = list(window.columns.items())[: value_views.MAX_COMPONENTS]
        arrays = [(f"{markup.printable(window.part(name))} = ", values) for name, values in listed]
    else:
        assert isinstance(holder, NumberField | Ndarray)
        stacked = np.stack(list(window.columns.values()), -1)
        arrays = [("", stacked.reshape(window.shape + holder.element_shape))]
    texts = [
        label + np.array2string(values, 100, 5, threshold=200, prefix=label)
        for label, values in arrays
    ]
    return "\n".join([title, *texts, *value_views.notes(window, holder.shape)])


for _kind in (Field, Ndarray):
    to_html.register(_kind, values_html)
    to_text.register(_kind, values_text)


def _tree_and_state(owner: Parent | SNodeTree) -> tuple[Tree | None, str]:
    """The tree of a root, builder or node, and what else there is to say about it."""
    try:
        return Tree.of(owner), why_unusable(owner)
    except ExplorerError as error:
        return None, error.message


@to_html.register
def _owner_html(owner: Parent | SNodeTree) -> Markup:
    tree, state = _tree_and_state(owner)
    if not isinstance(owner, SNode):
        remark = markup.panel(markup.caption(state)) if state else ""
        return fragment(to_html(tree) if tree else "", remark)
    parts = [markup.heading(label_of(owner), state or "a node of this tree")]
    if tree and tree.places:
        graph = tree_graph(tree, marked=None if state else site_of(owner, tree))
        parts.append(graph.to_html("The node's tree"))
    return markup.panel(*parts)


@to_text.register
def _owner_text(owner: Parent | SNodeTree) -> str:
    tree, state = _tree_and_state(owner)
    title = f"{label_of(owner)}, a node of" if isinstance(owner, SNode) else ""
    lines = [markup.printable(title), to_text(tree) if tree else "", markup.printable(state)]
    return "\n".join(filter(None, lines))
