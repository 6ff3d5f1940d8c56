"""Figures: boxes, labels, lines and images, with keys for linking, and their SVG."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup

from explorer.views.drawing.markup import data_uri, picture, shortened, tag
from explorer.views.drawing.palette import INK, LINE, MUTED_INK, PAPER

FONT = "Menlo,Consolas,'DejaVu Sans Mono',monospace"
FONT_SIZE = 12
CHAR_WIDTH = 0.602 * FONT_SIZE
HATCHED = "url(#ex-hatch)"

# Every figure defines the same pattern, so it does no harm when two on a page share the id.
_HATCH = Markup(
    '<defs><pattern id="ex-hatch" width="6" height="6" patternUnits="userSpaceOnUse" '
    'patternTransform="rotate(45)"><path class="ex-hatch" d="M3 0V6" stroke="#b9bfc6" '
    'stroke-width="1.3"/></pattern></defs>'
)
_ROOT = {
    "xmlns": "http://www.w3.org/2000/svg",
    "class": "ex-figure",
    "font-family": FONT,
    "font-size": FONT_SIZE,
}
_INKS = {
    "ink": {"class": "ex-ink", "fill": INK},
    "muted": {"class": "ex-muted", "fill": MUTED_INK},
    "on colour": {"fill": INK},
    "on dark": {"fill": PAPER},
}
_ROUND = {"stroke-linejoin": "round", "stroke-linecap": "round"}


def room_in(width: float) -> int:
    """How many characters fit in a box."""
    return int((width - 5) / CHAR_WIDTH)


def fitting(width: float, *labels: str) -> str:
    """The first label that fits a width; failing that, the last with an ellipsis, or nothing."""
    room = room_in(width)
    for label in labels:
        if len(label) <= room:
            return label
    return shortened(labels[-1], room) if room >= 2 else ""


class Group(NamedTuple):
    """Shapes that stand for one thing, which may start at a byte `offset`."""

    shapes: list[Markup]
    key: str | None
    tooltip: str
    offset: int | None
    is_chosen: bool = False

    def to_svg(self) -> Markup:
        title = tag("title", shortened(self.tooltip, 200)) if self.tooltip else ""
        kind = "ex-chosen" if self.is_chosen else None
        return tag("g", title, self.shapes, data_k=self.key, data_offset=self.offset, class_=kind)


class Image(NamedTuple):
    """A PNG, its size in pixels, and the attributes that place it in a figure."""

    png: bytes
    width: int
    height: int
    placing: Mapping[str, object]

    def embedded(self) -> Markup:
        return tag("image", href=data_uri("image/png", self.png), **self.placing)

    def as_canvas(self, number: int) -> Markup:
        canvas = tag("canvas", data_picture=number, width=self.width, height=self.height)
        return tag("foreignObject", canvas, **self.placing)


class Figure(NamedTuple):
    """A finished drawing. Its groups and images are still data, which a widget can use."""

    parts: Sequence[Markup | Group | Image]
    width: float
    height: float

    @property
    def images(self) -> list[Image]:
        return [part for part in self.parts if isinstance(part, Image)]

    @property
    def groups(self) -> list[Group]:
        return [part for part in self.parts if isinstance(part, Group)]

    def with_groups(self, change: Callable[[Group], Group]) -> Figure:
        """A copy in which each group is what `change` makes of it."""
        return self._replace(parts=[change(p) if isinstance(p, Group) else p for p in self.parts])

    def to_svg(self, live: bool = False) -> Markup:
        """The SVG, on an opaque background. If `live`, a script is to paint its `images`."""
        shapes = [_HATCH, tag("rect", class_="ex-paper", width="100%", height="100%", fill=PAPER)]
        for part in self.parts:
            if isinstance(part, Image):
                shapes.append(part.as_canvas(self.images.index(part)) if live else part.embedded())
            else:
                shapes.append(part.to_svg() if isinstance(part, Group) else part)
        size = _pixels(width=self.width, height=self.height)
        return tag("svg", shapes, **_ROOT, **size, viewBox=f"0 0 {' '.join(size.values())}")

    def to_html(self, description: str) -> Markup:
        """The picture for a static view."""
        return picture(self.to_svg(), description)


class Canvas:
    """A figure that is being drawn, in pixels from the top left."""

    def __init__(self) -> None:
        self._parts: list[Markup | Group | Image] = []
        self._add: Callable[[Markup], None] = self._parts.append

    @contextmanager
    def group(self, key: str, tooltip: str = "", offset: int | None = None) -> Iterator[None]:
        """Make one `Group` of the shapes that are drawn inside."""
        group = Group([], key, tooltip, offset)
        self._parts.append(group)
        self._add = group.shapes.append
        yield
        self._add = self._parts.append

    def rect(self, x: float, y: float, width: float, height: float, **look: object) -> None:
        self._add(tag("rect", **_pixels(x=x, y=y, width=width, height=height), **look))

    def box(
        self, x: float, y: float, width: float, height: float, fill: str, radius: int = 0
    ) -> None:
        self._add(_box(x, y, width, height, fill, radius))

    def text(self, x: float, y: float, text: str, ink: str = "ink", anchor: str = "middle") -> None:
        """Text centred vertically on `y`. `ink` is "ink", "muted", "on colour" or "on dark"."""
        if text:
            self._add(_text(x, y, text, ink, anchor))

    def badge(self, x: float, y: float, text: str) -> None:
        """Centred text on a patch of the background, for use over a busy pattern."""
        if text:
            width = CHAR_WIDTH * len(text) + 8
            self.rect(x - width / 2, y - 9, width, 18, class_="ex-paper", rx=4, fill=PAPER)
            self.text(x, y, text)

    def line(
        self, points: Sequence[tuple[float, float]], opacity: float = 1, dashed: bool = False
    ) -> None:
        path = " ".join(f"{_n(x)},{_n(y)}" for x, y in points)
        look = {"stroke-dasharray": "4 3"} if dashed else {}
        look |= {"opacity": str(opacity)} if opacity < 1 else {}
        self._add(tag("polyline", class_="ex-line", points=path, fill="none", stroke=LINE, **look))

    def path(self, steps: str, colour: str, width: float = 1.5, kind: str = "") -> None:
        """A line of any shape, from the steps of an SVG path. `kind` is its class."""
        stroke = {"stroke": colour, "stroke-width": width, **_ROUND}
        self._add(tag("path", class_=kind, d=steps, fill="none", **stroke))

    def outline(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        colour: str = INK,
        thickness: float = 2,
        kind: str = "",
    ) -> None:
        steps = f"M{_n(x)} {_n(y)}h{_n(width)}v{_n(height)}h{_n(-width)}z"
        self.path(steps, colour, thickness, kind)

    def finish(self, width: float, height: float) -> Figure:
        return Figure(self._parts, width, height)


# After an edit, most shapes of a figure are where they were.
@lru_cache(maxsize=4096)
def _box(x: float, y: float, width: float, height: float, fill: str, radius: int) -> Markup:
    return tag(
        "rect", **_pixels(x=x, y=y, width=width, height=height), rx=radius or None, fill=fill
    )


@lru_cache(maxsize=4096)
def _text(x: float, y: float, text: str, ink: str, anchor: str) -> Markup:
    return tag("text", text, **_pixels(x=x, y=y + 4), text_anchor=anchor, **_INKS[ink])


def _pixels(**lengths: float) -> dict[str, str]:
    return {name: _n(length) for name, length in lengths.items()}


def _n(value: float) -> str:
    return f"{round(value, 1):g}"
