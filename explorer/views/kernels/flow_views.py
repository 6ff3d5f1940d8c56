"""Control-flow graphs, with their dominators, frontiers and phis."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from explorer.backend import Line
from explorer.errors import counted
from explorer.inspection import Compilation, FlowGraph, FunctionGraph, Phi
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import (
    Column,
    Edge,
    Graph,
    Markup,
    Table,
    TableRow,
    Vertex,
    fragment,
    markup,
    swatch,
    tag,
)
from explorer.views.drawing.palette import FIELD_COLOURS
from explorer.views.kernels.listings import Listings

MAX_BLOCKS_DRAWN = 80
_BLUE, _AMBER, _GREEN, _PINK = FIELD_COLOURS[:4]
_PALE_BLUE = FIELD_COLOURS[8]
# What a block may be to the chosen one. One that is two of these takes the colour of the first.
ROLE_COLOURS = {
    "chosen": _AMBER,
    "frontier": _PINK,
    "idom": _BLUE,
    "dominator": _PALE_BLUE,
    "dominated": _GREEN,
}
_NAMES_SHOWN = 12


class BasicBlock(NamedTuple):
    """A block of one of a compilation's functions."""

    graph: FunctionGraph
    label: str

    @property
    def key(self) -> str:
        return f"block:{self.graph.name}:{self.label}"

    @property
    def title(self) -> str:
        is_entry = self.label == self.graph.entry
        return f"{self.graph.name}: {self.label}" if is_entry else f"{self.label}:"

    @property
    def own_code(self) -> list[Line]:
        """Its instructions, without those that only support the user's."""
        return [line for line in self.graph.code[self.label] if line.role == "code"]

    @property
    def phis(self) -> list[Phi]:
        return [phi for phi in self.graph.phis if phi.block == self.label]


def basic_blocks(compilation: Compilation) -> list[BasicBlock]:
    graphs = compilation.control_flow.values()
    return [BasicBlock(graph, label) for graph in graphs for label in graph.blocks]


def block_for(keys: Iterable[str], blocks: Sequence[BasicBlock], listings: Listings) -> BasicBlock:
    """The block that the first of these keys names, or that has code for its line.

    Failing all of them, it is the first block that is the reason for a phi.
    """
    known: dict[str, BasicBlock] = {}
    for block in reversed(blocks):
        known |= {listings.key(line.span): block for line in block.own_code if line.span}
        known[block.key] = block
    for key in keys:
        if key in known:
            return known[key]
    reasons = (
        BasicBlock(block.graph, phi.because_of)
        for block in blocks
        for phi in block.phis
        if phi.because_of
    )
    return next(reasons, blocks[0])


def roles_of(chosen: BasicBlock) -> dict[BasicBlock, list[str]]:
    """What each block is to the chosen one, for those that are anything."""
    roles: dict[BasicBlock, list[str]] = {}
    for role, labels in _related(*chosen).items():
        for label in labels:
            roles.setdefault(BasicBlock(chosen.graph, label), []).append(role)
    return roles


def _related(graph: FlowGraph, block: str) -> dict[str, set[str]]:
    parent = {each for each in [graph.immediate_dominator(block)] if each}
    return {
        "chosen": {block},
        "frontier": graph.frontier(block),
        "idom": parent,
        "dominator": graph.dominators(block) - parent - {block},
        "dominated": graph.dominated(block) - {block},
    }


def explanation(chosen: BasicBlock) -> Markup:
    """A block's dominators, frontier and phis in words, which are the graph's legend too."""
    graph, label = chosen
    related = _related(graph, label)
    meanings = {
        "idom": ("Immediate dominator", "the last block that every path to it must pass"),
        "dominator": ("Other dominators", "every path to it passes these too"),
        "dominated": ("It dominates", "these are reached only through it, and can use its values"),
        "frontier": ("Frontier", "where a path through it first joins one from elsewhere"),
    }
    parts = [_source_line(chosen)]
    for role, (title, meaning) in meanings.items():
        heading = fragment(swatch(ROLE_COLOURS[role]), tag("b", title))
        parts.append(_entry(heading, _links(graph, related[role]), meaning))
    meaning = "a variable that it assigns needs a phi in its frontier, in theirs, and so on"
    parts.append(_entry(tag("b", "Phis go in"), _links(graph, graph.phi_blocks(label)), meaning))

    count = counted(len(chosen.phis), "phi") if chosen.phis else "no phis"
    parts.append(markup.heading(f"{label} has {count}"))
    for phi in chosen.phis:
        ways = ", or ".join(f"`{value}` from `{way}`" for way, value in phi.incoming.items())
        parts.append(_entry(markup.code(phi.name), markup.prose(f"is {ways}."), phi.why))
    return fragment(parts)


def _source_line(block: BasicBlock) -> Markup:
    span = next((line.span for line in block.own_code if line.span), None)
    if span is None:
        return markup.caption("This block is support code, such as the poll in a long loop.")
    own = span.user_chain()[0]
    text = markup.code(markup.shortened(own.source.line(own.line).strip(), 60))
    return tag("div", f"It starts in line {own.line}: ", text)


def _entry(title: Markup, content: Markup, meaning: str) -> Markup:
    quiet = tag("div", markup.prose(meaning), style=markup.MUTED)
    return tag("div", title, " ", content, quiet, style="margin:5px 0")


def _links(graph: FunctionGraph, labels: Iterable[str]) -> Markup:
    """The names of some blocks. A click on one chooses it."""
    links = [
        tag("span", markup.code(label), data_k=BasicBlock(graph, label).key)
        for label in graph.in_order(labels)
    ]
    listed = [link + ", " for link in links[:-1]] + links[-1:]
    return markup.first_few(listed, "block", _NAMES_SHOWN) if links else fragment("none")


def _table(graph: FlowGraph) -> Table:
    rows = []
    for block, targets in graph.successors.items():
        frontier = ", ".join(graph.in_order(graph.frontier(block)))
        parent = graph.immediate_dominator(block)
        rows.append(TableRow([block, ", ".join(targets), parent, frontier]))
    titles = ("block", "goes to", "immediate dominator", "frontier")
    return Table([Column(title) for title in titles], rows)


def _phi_table(graph: FlowGraph) -> Table:
    phis = graph.phis if isinstance(graph, FunctionGraph) else []
    rows = [TableRow([phi.name, phi.block, phi.why]) for phi in phis]
    return Table([Column("phi"), Column("in"), Column("why", "prose")], rows)


def _picture(title: str, edges: Mapping[str, Sequence[str]]) -> Markup:
    drawn = Graph()
    positions = {block: drawn.add(Vertex(block)) for block in edges}
    for block, heads in edges.items():
        drawn.edges += [Edge(positions[block], positions[head]) for head in heads]
    return markup.caption(title) + drawn.to_html(title)


@to_html.register
def _graph_html(graph: FlowGraph) -> Markup:
    if len(graph.blocks) <= MAX_BLOCKS_DRAWN:
        pictures = markup.side_by_side(
            _picture("Control flow", graph.successors),
            _picture("Dominator tree", graph.dominator_tree),
        )
    else:
        pictures = markup.caption("The Graphs pane of `ex.inspect` draws one so large, in pages.")
    phis = _phi_table(graph)
    return markup.panel(
        markup.heading(graph.name or "Control-flow graph", counted(len(graph.blocks), "block")),
        pictures,
        _table(graph).to_html(),
        phis.to_html() if phis.rows else "",
    )


@to_text.register
def _graph_text(graph: FlowGraph) -> str:
    title = f"{graph.name or 'control-flow graph'}: {counted(len(graph.blocks), 'block')}"
    tables = (table.to_text() for table in (_table(graph), _phi_table(graph)) if table.rows)
    return markup.printable(title) + "\n" + "\n\n".join(tables)
