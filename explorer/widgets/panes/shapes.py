"""The tree as a graph, and its type IR beside the reduced types."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from explorer.errors import counted
from explorer.trees import Tree
from explorer.typeir import Block
from explorer.views import markup
from explorer.views.graphs import Graph
from explorer.views.tree_views import tree_graph
from explorer.views.type_views import block_graphs
from explorer.widgets import controls
from explorer.widgets.pane import B, Pane

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench  # noqa: F401


class Folding(Pane[B]):
    """A pane of graphs. A box that can fold has a key that starts with "fold:"."""

    def __init__(self, board: Any) -> None:
        super().__init__(board)
        self.folded: set[str] = set()

    def notice(self, topic: str) -> None:
        if topic in self.follows:
            self.folded.clear()

    def on_fold(self, key: str) -> None:
        self.folded ^= {key}

    def figure(self, graph: Graph, name: str) -> str:
        prefix = f"fold:{name.replace(' ', '-')}:"
        return controls.figure(_folded(graph, prefix, self.folded).to_svg(), name, zooms=True)


def _folded(graph: Graph, prefix: str, folded: set[str]) -> Graph:
    """The graph without what can be reached only through a folded vertex."""
    below: dict[int, list[int]] = {}
    for edge in graph.edges:
        below.setdefault(edge.tail, []).extend(graph.stacks.get(edge.head, [edge.head]))
    shut = {position for position in below if f"{prefix}{position}" in folded}
    kept, waiting = {0}, [0]
    while waiting:
        position = waiting.pop()
        fresh = set(() if position in shut else below.get(position, ())) - kept
        kept |= fresh
        waiting += fresh
    result = Graph(graph.sideways)
    new = {}
    for position in sorted(kept):
        vertex = graph.vertices[position]
        if position in below:
            vertex = vertex._replace(keys=[*vertex.keys, f"{prefix}{position}"])
        if position in shut:
            note = f"▸ {counted(len(below[position]), 'child', 'children')} folded"
            vertex = vertex._replace(notes=[*vertex.notes, note], look="strong")
        new[position] = result.add(vertex)
    result.stacks = {new[k]: [new[p] for p in rows] for k, rows in graph.stacks.items() if k in new}
    result.edges = [
        edge._replace(tail=new[edge.tail], head=new[edge.head])
        for edge in graph.edges
        if edge.tail in kept - shut
    ]
    return result


class TreePane(Folding["Workbench"]):
    name, title, area, follows = "tree", "Tree", "layout", ("tree",)

    def applies(self) -> bool:
        return not self.board.shows_struct

    def render(self) -> str:
        return self.figure(tree_graph(self.board.tree, self.board.palette), "tree")


class TypesPane(Folding["Workbench"]):
    name, title, area, follows = "types", "Types", "layout", ("tree",)

    def render(self) -> str:
        subject = self.board.subject
        block = subject.types() if isinstance(subject, Tree) else Block.of(subject)
        reduced = block.reduce()
        gone = len(block) - len(reduced)
        outcome = f"{counted(gone, 'repeat')} merged" if gone else "nothing to merge"
        titles = {
            "Type IR": counted(len(block), "type"),
            "Reduced types": f"{counted(len(reduced), 'type')}, {outcome}",
        }
        graphs = block_graphs(reduced, self.board.palette)
        columns = [
            f'<div class="ex-column"><header>{markup.heading(title, detail)}</header>'
            f"{self.figure(graph, title)}</div>"
            for (title, detail), graph in zip(titles.items(), graphs, strict=True)
        ]
        return f'<div class="ex-columns">{"".join(columns)}</div>'
