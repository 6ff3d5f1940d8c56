"""A field tree as a graph, and as an outline."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Sequence

from explorer.errors import counted
from explorer.layouts import BaseLayout, TreeLayout
from explorer.trees import Node, Place, Site, Tree
from explorer.views.data.type_sizes import Extent, facts, line_extents, site_extent
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import (
    MAX_FIELDS,
    USUAL_ROOM,
    Box,
    Diagram,
    Label,
    Markup,
    Outline,
    Palette,
    Row,
    Side,
    Strip,
    arrange,
    field_label,
    markup,
)
from explorer.views.drawing.quantities import shape_text

MAX_LINES = 200


def tree_graph(
    tree: Tree,
    palette: Palette | None = None,
    layout: BaseLayout | None = None,
    room: int = USUAL_ROOM,
    limit: int = MAX_FIELDS,
    marked: Site | None = None,
) -> Diagram:
    """The tree, with a `marked` node in bold. With a `layout`, boxes show its numbers."""
    colours, extents = palette or Palette(tree), _extents(tree, layout)
    children = [[child.id for child in site.children] for site in tree.sites]

    def run_of(number: int) -> tuple[str, Hashable]:
        node = tree.sites[number].node
        return (node.field_name, node.dtype) if isinstance(node, Place) else ("", number)

    def box(numbers: Sequence[int], in_full: bool = False) -> Box:
        sites = [tree.sites[number] for number in numbers]
        node, keys = sites[0].node, tuple(site.key for site in sites)
        numbered = facts([extents.get(site.key) for site in sites])
        if isinstance(node, Place):
            name = node.name if len(sites) == 1 else node.field_name
            kind = (f"{len(sites)}×" if len(sites) > 1 else "") + _place_note(node)
            shape = f", shape {shape_text(sites[0].shape)}" if sites[0].shape else ""
            label, colour = Label("", field_label(name), kind), colours[node.name]
            return Box((label,), keys, f"{name}: {kind}{shape}", colour, facts=numbered)
        note = _container_note(sites[0], node) if sites[0].parent else ""
        labels = Label("", node.label, note), Label("", node.label)
        plain = Box(labels[:1] if in_full else labels, keys, f"{node.label} {note}", facts=numbered)
        return plain._replace(look="strong") if marked and marked.key in keys else plain

    def strip(row: Row) -> Strip:
        if row.kind == "wrapper":
            return Strip([box(row.chain, in_full=True)])
        chain = [box([number]) for number in row.chain]
        if row.run and len(chain) > 1:
            return Strip(chain[:-1], chain[-1], box(row.run))
        if row.run:
            return Strip(chain, None, box(row.run))
        below = counted(len(children[row.chain[-1]]), "child", "children")
        return Strip(chain, note=below)

    outline = Outline([0], children.__getitem__, run_of, limit)
    names = [run_of(row.run[0])[0] if row.run else "" for row in outline.rows]
    return arrange(outline, names, [Side([strip(row) for row in outline.rows])], room)


def _extents(tree: Tree, layout: BaseLayout | None) -> dict[str, Extent]:
    if isinstance(layout, TreeLayout):
        return {site.key: site_extent(site, layout) for site in tree.sites}
    if layout is None:
        return {}
    # Rules for types lay out the tree's type IR, in which a node's last line is the whole node.
    block = tree.types()
    by_line = sorted(line_extents(block, layout).items())
    return {block.entries[line].keys[0]: extent for line, extent in by_line}


def _place_note(place: Place) -> str:
    return place.dtype.name + (f" from {list(place.offset)}" if any(place.offset) else "")


def _container_note(site: Site, node: Node) -> str:
    if node.bits:
        return f"{node.bits}-bit word"
    if node.implicit:
        return "implicit"
    if node.chunk_size:
        return f"chunks of {node.chunk_size:,}"
    in_all = f", {site.total_cells:,} in all" if site.total_cells > node.cells else ""
    return counted(node.cells, "cell") + in_all


def _outline(site: Site, lead: str, indent: str) -> Iterator[str]:
    node = site.node
    if isinstance(node, Place):
        shape = f", shape {shape_text(site.shape)}" if site.shape else ""
        yield f"{lead}{markup.shortened(node.name, 80)}: {_place_note(node)}{shape}"
        return
    special = node.bits or node.implicit or node.chunk_size
    yield lead + node.label + (f" ({_container_note(site, node)})" if special else "")
    for child in site.children:
        last = child is site.children[-1]
        branch, below = ("└ ", "  ") if last else ("├ ", "│ ")
        yield from _outline(child, indent + branch, indent + below)


@to_text.register
def _tree_text(tree: Tree) -> str:
    lines = list(itertools.islice(_outline(tree.sites[0], "", ""), MAX_LINES))
    return "\n".join(lines + markup.folded(len(tree.sites) - len(lines), "node"))


@to_html.register
def _tree_html(tree: Tree) -> Markup:
    fields = {site.node.field_name for site in tree.sites if isinstance(site.node, Place)}
    summary = counted(len(fields), "field")
    if len(tree.places) > len(fields):
        summary += f", {counted(len(tree.places), 'scalar')}"
    parts = [
        markup.heading("Field tree", summary),
        tree_graph(tree).to_html(f"A field tree with {summary}"),
    ]
    if fields and len(tree.sites) <= MAX_LINES:
        parts.append(markup.details("as Python", markup.preformatted(tree.to_python())))
    return markup.panel(*parts)
