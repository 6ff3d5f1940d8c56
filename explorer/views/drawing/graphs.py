"""Graphs of any shape: plain data to DOT, and DOT to SVG through the Graphviz inside pygraphviz.

Trees and types do not come this way: as `diagrams` they are narrower, and far quicker to draw.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup, escape

from explorer import locks
from explorer.errors import ExplorerError
from explorer.stderr import captured_stderr
from explorer.views.drawing.markup import caption, fragment, picture, shortened, warnings
from explorer.views.drawing.palette import INK, LINE, PAPER, PLAIN

MAX_LABEL = 44
_REINSTALL = "run `pip install --force-reinstall pygraphviz`"
_SYSTEM_LIBRARIES = (
    "it needs the system's glib, expat, X11, Xext and Xrender. On Debian or Ubuntu, run "
    "`sudo apt install libglib2.0-0 libexpat1 libx11-6 libxext6 libxrender1`"
)


class GraphError(ExplorerError):
    """A graph cannot be drawn."""


class Vertex(NamedTuple):
    """A box, filled with `colour` if that is given."""

    title: str
    colour: str | None = None


class Edge(NamedTuple):
    """An arrow between two vertices, given by their positions."""

    tail: int
    head: int


class Graph:
    """Vertices and edges, drawn downwards or, if `sideways`, from left to right."""

    def __init__(self, sideways: bool = False) -> None:
        self.sideways = sideways
        self.vertices: list[Vertex] = []
        self.edges: list[Edge] = []

    def add(self, vertex: Vertex) -> int:
        """Add a vertex, and return its position."""
        self.vertices.append(vertex)
        return len(self.vertices) - 1

    def to_dot(self) -> str:
        """The graph in Graphviz's language. Users' text appears only in escaped labels."""
        import graphviz

        dot = graphviz.Digraph(
            graph_attr={
                "rankdir": "LR" if self.sideways else "TB",
                "ordering": "out",
                "nodesep": "0.1" if self.sideways else "0.16",
                "ranksep": "0.32" if self.sideways else "0.26",
                "pad": "0.06",
                "bgcolor": PAPER,
            },
            node_attr={
                "fontname": "Helvetica-Bold",
                "fontsize": "10",
                "fontcolor": INK,
                "shape": "box",
                "style": "rounded,filled",
                "color": LINE,
                "penwidth": "0.8",
                "height": "0.3",
                "margin": "0.1,0.04",
            },
            edge_attr={"color": LINE, "arrowsize": "0.55"},
        )
        for position, (title, colour) in enumerate(self.vertices):
            look = {"class": "ex-field" if colour else "ex-plain", "fillcolor": colour or PLAIN}
            dot.node(f"v{position}", str(label_text(title)), **look)
        dot.edges((f"v{edge.tail}", f"v{edge.head}") for edge in self.edges)
        return str(dot.source)

    def to_svg(self) -> Markup:
        return with_keys(render(self.to_dot()), [])

    def to_html(self, description: str) -> Markup:
        """The picture for a static view, or why there is none, so that the rest still shows."""
        try:
            return picture(self.to_svg(), description)
        except GraphError as error:
            return warnings([error.message]) + caption(error.help or "")


def with_keys(svg: str, keys: Sequence[str]) -> Markup:
    """Graphviz's SVG with the key at n for each id "v" + n, and no other ids, which would clash."""
    svg = re.sub(r'<g id="v(\d+)"', lambda m: f'<g data-k="{escape(keys[int(m[1])])}"', svg)
    return Markup(re.sub(r'<g id="\w+"', "<g", svg))  # noqa: S704 (Graphviz escapes its text)


def label_text(text: str, most: int = MAX_LABEL) -> Markup:
    """Text made safe for a label, in which Graphviz still gives a backslash a meaning."""
    return fragment(shortened(text, most).replace("\\", "\\\\"))


@lru_cache(maxsize=64)
def render(dot: str) -> str:
    """Lay out DOT and return the `<svg>` element."""
    try:
        import pygraphviz
    except ImportError as error:
        is_absent = isinstance(error, ModuleNotFoundError)
        raise GraphError(
            f"graphs cannot be drawn, because pygraphviz does not load: {error}",
            help=_SYSTEM_LIBRARIES if sys.platform == "linux" and not is_absent else _REINSTALL,
        ) from None

    with locks.GRAPHVIZ, captured_stderr() as complaints:
        drawn = pygraphviz.AGraph(string=dot).draw(format="svg", prog="dot")
    if "Error" in complaints[0]:
        raise GraphError(f"Graphviz cannot draw this graph: {complaints[0].strip()}")
    svg = re.sub(r"<!--.*?-->|<title>.*?</title>|\n", " ", drawn.decode(), flags=re.DOTALL)
    return svg[svg.index("<svg") :].replace("<svg", '<svg class="ex-figure"', 1).strip()
