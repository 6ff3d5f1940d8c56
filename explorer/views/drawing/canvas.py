"""A small builder of raw SVG: boxes, labels and lines, with keys for linking."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from explorer.views.drawing.markup import escape, shortened
from explorer.views.drawing.palette import INK, LINE, MUTED_INK, PAPER

FONT_SIZE = 12
CHAR_WIDTH = 0.602 * FONT_SIZE
HATCHED = "url(#ex-hatch)"

# Every figure defines the same pattern, so it does no harm when two on a page share the id.
_HATCH = (
    '<defs><pattern id="ex-hatch" width="6" height="6" patternUnits="userSpaceOnUse" '
    'patternTransform="rotate(45)"><path class="ex-hatch" d="M3 0V6" stroke="#b9bfc6" '
    'stroke-width="1.3"/></pattern></defs>'
)
_INKS = {
    "ink": f' class="ex-ink" fill="{INK}"',
    "muted": f' class="ex-muted" fill="{MUTED_INK}"',
    "on colour": f' fill="{INK}"',
    "on dark": f' fill="{PAPER}"',
}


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


class Canvas:
    """Collects shapes, in pixels from the top left. Text is escaped here."""

    def __init__(self) -> None:
        self._shapes: list[str] = []

    @contextmanager
    def group(self, key: str, tooltip: str = "", **data: object) -> Iterator[None]:
        """Shapes drawn inside share a `data-k`, a tooltip and any further `data-` attributes."""
        more = "".join(f' data-{name}="{escape(value)}"' for name, value in data.items())
        title = f"<title>{escape(shortened(tooltip, 200))}</title>" if tooltip else ""
        self._shapes.append(f'<g data-k="{escape(key)}"{more}>{title}')
        yield
        self._shapes.append("</g>")

    def box(
        self, x: float, y: float, width: float, height: float, fill: str, radius: int = 0
    ) -> None:
        corners = f' rx="{radius}"' if radius else ""
        self._shapes.append(
            f'<rect x="{_n(x)}" y="{_n(y)}" width="{_n(width)}" height="{_n(height)}"{corners} '
            f'fill="{escape(fill)}"/>'
        )

    def text(self, x: float, y: float, text: str, ink: str = "ink", anchor: str = "middle") -> None:
        """Text centred vertically on `y`. `ink` is "ink", "muted", "on colour" or "on dark"."""
        if text:
            self._shapes.append(
                f'<text x="{_n(x)}" y="{_n(y + 4)}" text-anchor="{anchor}"{_INKS[ink]}>'
                f"{escape(text)}</text>"
            )

    def badge(self, x: float, y: float, text: str) -> None:
        """Centred text on a patch of the background, for use over a busy pattern."""
        if text:
            width = CHAR_WIDTH * len(text) + 8
            self._shapes.append(
                f'<rect class="ex-paper" x="{_n(x - width / 2)}" y="{_n(y - 9)}" '
                f'width="{_n(width)}" height="18" rx="4" fill="{PAPER}"/>'
            )
            self.text(x, y, text)

    def line(
        self, points: Sequence[tuple[float, float]], opacity: float = 1, dashed: bool = False
    ) -> None:
        path = " ".join(f"{_n(x)},{_n(y)}" for x, y in points)
        style = ' stroke-dasharray="4 3"' if dashed else ""
        style += f' opacity="{opacity}"' if opacity < 1 else ""
        self._shapes.append(
            f'<polyline class="ex-line" points="{path}" fill="none" stroke="{LINE}"{style}/>'
        )

    def path(self, steps: str, colour: str, width: float = 1.5, kind: str = "") -> None:
        """A line of any shape, from the steps of an SVG path. `kind` is its class."""
        self._shapes.append(
            f'<path class="{kind}" d="{steps}" fill="none" stroke="{colour}" '
            f'stroke-width="{width}" stroke-linejoin="round" stroke-linecap="round"/>'
        )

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

    def to_svg(self, width: float, height: float) -> str:
        """The finished figure, on an opaque background."""
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="ex-figure" width="{_n(width)}" '
            f'height="{_n(height)}" viewBox="0 0 {_n(width)} {_n(height)}" '
            f'font-family="Menlo,Consolas,\'DejaVu Sans Mono\',monospace" font-size="{FONT_SIZE}">'
            f'{_HATCH}<rect class="ex-paper" width="100%" height="100%" fill="{PAPER}"/>'
            f"{''.join(self._shapes)}</svg>"
        )


def _n(value: float) -> str:
    return f"{round(value, 1):g}"
