"""Graphs: plain data to DOT, and DOT to SVG through the Graphviz inside pygraphviz."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from markupsafe import Markup, escape

from explorer import locks
from explorer.errors import ExplorerError, counted
from explorer.stderr import captured_stderr
from explorer.views.drawing.markup import caption, fragment, picture, shortened, tag, warnings
from explorer.views.drawing.palette import INK, LINE, MUTED_INK, PAPER, PLAIN

MAX_LABEL = 44
_REINSTALL = "run `pip install --force-reinstall pygraphviz`"
_SYSTEM_LIBRARIES = (
    "it needs the system's glib, expat, X11, Xext and Xrender. On Debian or Ubuntu, run "
    "`sudo apt install libglib2.0-0 libexpat1 libx11-6 libxext6 libxrender1`"
)


class GraphError(ExplorerError):
    """A graph cannot be drawn."""


class Vertex(NamedTuple):
    """A box with a title and quieter lines under it. `keys` become its `data-k`.

    It is filled with `colour` if that is given. A "faded" one is dashed, a "strong" one bold.
    """

    title: str
    notes: Sequence[str] = ()
    keys: Sequence[str] = ()
    colour: str | None = None
    look: Literal["normal", "faded", "strong"] = "normal"


class Edge(NamedTuple):
    """An arrow between two vertices, given by their positions."""

    tail: int
    head: int
    label: str = ""
    dashed: bool = False


class Graph:
    """Vertices and edges, drawn downwards or, if `sideways`, from left to right."""

    def __init__(self, sideways: bool = False) -> None:
        self.sideways = sideways
        self.vertices: list[Vertex] = []
        self.edges: list[Edge] = []
        # The vertices that are drawn as the rows of one box, by the first of them.
        self.stacks: dict[int, list[int]] = {}

    def add(self, vertex: Vertex) -> int:
        """Add a vertex, and return its position."""
        self.vertices.append(vertex)
        return len(self.vertices) - 1

    def stack(self, vertices: Sequence[Vertex]) -> int:
        """Add coloured leaves as rows of one box, which is far narrower. Edges go to the first."""
        positions = [self.add(vertex) for vertex in vertices]
        self.stacks[positions[0]] = positions
        return positions[0]

    @property
    def leaves(self) -> int:
        """How many boxes have no arrow leaving them."""
        return len({edge.head for edge in self.edges} - {edge.tail for edge in self.edges})

    def with_folds(self, prefix: str, folded: Collection[str]) -> Graph:
        """A copy in which each parent has the key `prefix` + its position, and can be folded.

        What can be reached only through a vertex whose key is in `folded` is left out.
        """
        below: dict[int, list[int]] = {}
        for edge in self.edges:
            below.setdefault(edge.tail, []).extend(self.stacks.get(edge.head, [edge.head]))
        shut = {position for position in below if f"{prefix}{position}" in folded}
        kept, waiting = {0}, [0]
        while waiting:
            position = waiting.pop()
            fresh = set(() if position in shut else below.get(position, ())) - kept
            kept |= fresh
            waiting += fresh

        copy, new = Graph(self.sideways), {}
        for position in sorted(kept):
            vertex = self.vertices[position]
            if position in below:
                vertex = vertex._replace(keys=[*vertex.keys, f"{prefix}{position}"])
            if position in shut:
                note = f"▸ {counted(len(below[position]), 'child', 'children')} folded"
                vertex = vertex._replace(notes=[*vertex.notes, note], look="strong")
            new[position] = copy.add(vertex)
        for first in self.stacks.keys() & kept:
            copy.stacks[new[first]] = [new[row] for row in self.stacks[first]]
        for edge in self.edges:
            if edge.tail in kept and edge.tail not in shut:
                copy.edges.append(edge._replace(tail=new[edge.tail], head=new[edge.head]))
        return copy

    def to_dot(self) -> str:
        """The graph in Graphviz's language. Users' text appears only in escaped labels."""
        import graphviz

        font = {"fontname": "Helvetica", "fontsize": "10"}
        dot = graphviz.Digraph(
            graph_attr={
                "rankdir": "LR" if self.sideways else "TB",
                "ordering": "out",
                "nodesep": "0.1" if self.sideways else "0.16",
                "ranksep": "0.32" if self.sideways else "0.26",
                "pad": "0.06",
                "bgcolor": PAPER,
            },
            node_attr=font
            | {"shape": "box", "height": "0.3", "width": "0.6", "margin": "0.06,0.04"},
            edge_attr=font | {"color": LINE, "fontcolor": MUTED_INK, "arrowsize": "0.55"},
        )
        stacked = {position for stack in self.stacks.values() for position in stack}
        for position, vertex in enumerate(self.vertices):
            if position in self.stacks:
                rows = (_row(at, self.vertices[at]) for at in self.stacks[position])
                table = tag("table", rows, border=0, cellspacing=2, cellpadding=3)
                dot.node(f"v{position}", f"<{table}>", shape="plain", fontcolor=INK)
            elif position not in stacked:
                dot.node(f"v{position}", _label(vertex), id=f"v{position}", **_appearance(vertex))
        for edge in self.edges:
            label = f"< {label_text(edge.label)}>" if edge.label else None
            dot.edge(
                f"v{edge.tail}", f"v{edge.head}", label, style="dashed" if edge.dashed else None
            )
        return str(dot.source)

    def to_svg(self) -> Markup:
        """SVG without ids, in which each vertex is a `<g>` with its `data-k`."""
        svg = re.sub(r'<g id="v\d+".*?</g>', _centred, render(self.to_dot()))
        return with_keys(svg, [" ".join(vertex.keys) for vertex in self.vertices])

    def to_html(self, description: str) -> Markup:
        """The picture for a static view, or why there is none, so that the rest still shows."""
        try:
            return picture(self.to_svg(), description)
        except GraphError as error:
            return warnings([error.message]) + caption(error.help or "")


def with_keys(svg: str, keys: Sequence[str]) -> Markup:
    """Graphviz's SVG with the key at n for each id "v" + n, and no other ids, which would clash."""
    svg = re.sub(r"</?a\b[^>]*>", "", svg)
    svg = re.sub(r'<g id="(?:a_)?v(\d+)"', lambda m: f'<g data-k="{escape(keys[int(m[1])])}"', svg)
    return Markup(re.sub(r'<g id="\w+"', "<g", svg))  # noqa: S704 (Graphviz escapes its text)


def label_text(text: str, most: int = MAX_LABEL) -> Markup:
    """Text made safe for an HTML label, in which Graphviz still gives a backslash a meaning."""
    return fragment(shortened(text, most).replace("\\", "\\\\"))


def _label(vertex: Vertex) -> str:
    ink = INK if vertex.colour else MUTED_INK
    notes = (label_text(note) for note in vertex.notes if note.strip())
    cells = [tag("b", label_text(vertex.title) or " ")]
    cells += (tag("font", note, point_size=9, color=ink) for note in notes)
    rows = (tag("tr", tag("td", cell)) for cell in cells)
    return f"<{tag('table', rows, border=0, cellspacing=0, cellpadding=1)}>"


def _row(position: int, vertex: Vertex) -> Markup:
    # Graphviz gives a cell a group of its own only if the cell is a link.
    link = {"id": f"v{position}", "href": "#", "tooltip": " "}
    title = tag("b", label_text(vertex.title))
    note = tag("font", label_text("  " + ", ".join(vertex.notes)), point_size=9)
    return tag("tr", tag("td", title, note, **link, align="left", bgcolor=vertex.colour or PLAIN))


def _centred(box: re.Match[str]) -> str:
    """Centre a box's text. Graphviz places it by font sizes that the browser does not share."""
    outline = re.search(r' d="([^"]*)"', box[0])
    xs = [float(x) for x in re.findall(r"(-?[\d.]+),", outline[1])] if outline else [0]
    middle = f'text-anchor="middle" x="{(min(xs) + max(xs)) / 2:.1f}"'
    return re.sub(r'text-anchor="start" x="[^"]*"', middle, box[0])


def _appearance(vertex: Vertex) -> dict[str, str]:
    faded, strong = vertex.look == "faded", vertex.look == "strong"
    kind, fill = ("ex-faded", PAPER) if faded else ("ex-plain", PLAIN)
    if vertex.colour:
        kind, fill = "ex-field", vertex.colour
    return {
        "class": f"{kind} ex-strong" if strong else kind,
        "style": "rounded,filled,dashed" if faded else "rounded,filled",
        "fillcolor": fill,
        "fontcolor": INK,
        "color": INK if strong else LINE,
        "penwidth": "1.6" if strong else "0.8",
    }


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
