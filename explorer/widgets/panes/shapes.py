"""The tree as a graph, and its type IR beside the reduced types."""

from __future__ import annotations

from typing import TYPE_CHECKING

from explorer.trees import Tree
from explorer.typeir import Block
from explorer.views import block_graphs, reduction_titles, tree_graph
from explorer.views.drawing import Graph, Markup, markup
from explorer.widgets import controls
from explorer.widgets.pane import B, Pane

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench  # noqa: F401


class Folding(Pane[B]):
    """A pane of graphs. A box that can fold has a key that starts with "fold:"."""

    def __init__(self, board: B) -> None:
        super().__init__(board)
        self.folded: set[str] = set()

    def notice(self, topic: str) -> None:
        if topic in self.follows:
            self.folded.clear()

    def on_fold(self, key: str) -> None:
        self.folded ^= {key}

    def figure(self, graph: Graph, name: str) -> Markup:
        prefix = f"fold:{name.replace(' ', '-')}:"
        return controls.figure(graph.with_folds(prefix, self.folded).to_svg(), name, zooms=True)


class TreePane(Folding["Workbench"]):
    name, title, area, follows = "tree", "Tree", "layout", ("tree",)
    needs_tree = True

    def render(self) -> Markup:
        return self.figure(tree_graph(self.board.tree, self.board.palette), "tree")


class TypesPane(Folding["Workbench"]):
    name, title, area, follows = "types", "Types", "layout", ("tree",)

    def render(self) -> Markup:
        subject = self.board.subject
        block = subject.types() if isinstance(subject, Tree) else Block.of(subject)
        reduced = block.reduce()
        titles = reduction_titles(reduced)
        graphs = block_graphs(reduced, self.board.palette)
        columns = [
            controls.column(markup.heading(title, detail), self.figure(graph, title))
            for (title, detail), graph in zip(titles, graphs, strict=True)
        ]
        return controls.columns(*columns)
