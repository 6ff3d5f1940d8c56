"""A field tree as a graph, and as an outline."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterator

from explorer.errors import counted
from explorer.trees import Node, Place, Site, Tree
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Edge, Graph, Markup, Palette, Vertex, markup
from explorer.views.drawing.quantities import shape_text

MAX_VERTICES = 60
MAX_CHILDREN = 24
MAX_LINES = 200
# With more leaves than this, a graph drawn downwards is too wide for a notebook.
MAX_LEAVES_ACROSS = 8


def tree_graph(tree: Tree, palette: Palette | None = None) -> Graph:
    """The tree's graph, level by level until it is full. A vector's scalars share one box."""
    palette = palette or Palette(tree)
    graph = Graph()
    waiting = deque([(tree.sites[0], graph.add(Vertex("root", keys=[tree.sites[0].key])))])
    while waiting:
        parent, tail = waiting.popleft()
        runs = [list(run) for _, run in itertools.groupby(parent.children, _field_or_site)]
        room = max(min(MAX_CHILDREN, MAX_VERTICES - len(graph.vertices) - len(waiting)), 0)
        shown = runs if len(runs) <= room + 1 and (room or not runs[0][0].children) else runs[:room]
        for run in shown:
            head = graph.add(_vertex(run, palette))
            graph.edges.append(Edge(tail, head, dashed=parent.kind in ("pointer", "dynamic")))
            if run[0].children:
                waiting.append((run[0], head))
        if folded := sum(map(len, runs[len(shown) :])):
            more = Vertex(f"{counted(folded, 'child', 'children')} folded", look="faded")
            graph.edges.append(Edge(tail, graph.add(more)))
    graph.sideways = graph.leaves > MAX_LEAVES_ACROSS
    return graph


def _field_or_site(site: Site) -> object:
    return (site.node.field_name, site.node.dtype) if isinstance(site.node, Place) else site


def _vertex(run: list[Site], palette: Palette) -> Vertex:
    site, keys = run[0], [site.key for site in run]
    node = site.node
    if isinstance(node, Node):
        return Vertex(node.label, [_container_note(site, node)], keys)
    if len(run) == 1:
        return Vertex(node.name, [_place_note(node)], keys, palette[node.name])
    note = f"{len(run)} × {_place_note(node)}"
    return Vertex(node.field_name, [note], keys, palette[node.name])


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
    summary = f"{counted(len(fields), 'field')}, {counted(len(tree.sites), 'node')}"
    parts = [
        markup.heading("Field tree", summary),
        tree_graph(tree).to_html(f"A field tree of {summary}"),
    ]
    if fields and len(tree.sites) <= MAX_LINES:
        parts.append(markup.details("as Python", markup.preformatted(tree.to_python())))
    return markup.panel(*parts)
