"""A table as plain data, and that data as HTML or as text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from markupsafe import Markup

from explorer.views.drawing.markup import MONO, MUTED, RULE, caption, folded, prose, shortened, tag

MAX_ROWS = 120
MAX_CELL = 200
MARK = "rgba(230,159,0,0.3)"
# A swatch for padding, which is hatched in pictures.
HOLLOW = "transparent"

_STYLES = {
    "code": f"text-align:left;white-space:nowrap;{MONO};font-size:12px",
    "number": f"text-align:right;white-space:nowrap;{MONO};font-size:12px",
    "prose": "text-align:left",
}


class Column(NamedTuple):
    """A column's title, and how its cells are set."""

    title: str
    style: Literal["code", "number", "prose"] = "code"

    def to_html(self) -> Markup:
        side = "right" if self.style == "number" else "left"
        style = f"padding:3px 10px;text-align:{side};white-space:nowrap"
        return tag("th", self.title, style=style)


class TableRow(NamedTuple):
    """One row. Its first cell is indented by `depth` and follows a swatch of `colour`.

    `key` becomes its `data-k`. The cells at the positions in `marked` are highlighted.
    """

    cells: Sequence[object]
    key: str = ""
    depth: int = 0
    colour: str | None = None
    muted: bool = False
    marked: Sequence[int] = ()


class Table(NamedTuple):
    """Columns and rows. A column in which every cell is empty is left out."""

    columns: Sequence[Column]
    rows: Sequence[TableRow]

    def to_html(self, limit: int | None = MAX_ROWS) -> Markup:
        """The first `limit` rows as an HTML table, saying how many more there are."""
        rows = self.rows[:limit]
        used = self._used(rows)
        head = tag("thead", tag("tr", (self.columns[position].to_html() for position in used)))
        body = tag("tbody", (self._html_row(row, used) for row in rows))
        style = "border-collapse:collapse;table-layout:auto;margin:6px 0;font-size:12.5px"
        table = tag("div", tag("table", head, body, style=style), style="overflow-x:auto")
        return table + caption("".join(folded(len(self.rows) - len(rows), "row")))

    def to_text(self, limit: int | None = MAX_ROWS) -> str:
        """The first `limit` rows in aligned columns, saying how many more there are."""
        rows = self.rows[:limit]
        used = self._used(rows)
        grid = [[_text(self.columns[position].title) for position in used]]
        for row in rows:
            grid.append([("  " * row.depth if p == 0 else "") + _text(row.cells[p]) for p in used])
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        aligned = [
            "  ".join(
                cell.rjust(width) if self.columns[position].style == "number" else cell.ljust(width)
                for cell, width, position in zip(cells, widths, used, strict=True)
            ).rstrip()
            for cells in grid
        ]
        return "\n".join([*aligned, *folded(len(self.rows) - len(rows), "row")])

    def _used(self, rows: Sequence[TableRow]) -> list[int]:
        positions = range(len(self.columns))
        return [p for p in positions if any(row.cells[p] not in (None, "") for row in rows)]

    def _html_row(self, row: TableRow, used: list[int]) -> Markup:
        cells = []
        for position in used:
            kind, text = self.columns[position].style, _text(row.cells[position])
            content = prose(text) if kind == "prose" else text
            indent = 10 + (14 * row.depth if position == 0 else 0)
            style = f"padding:3px 10px 3px {indent}px;{_STYLES[kind]}"
            if position == 0 and row.colour:
                content = swatch(row.colour) + content
            if position in row.marked:
                style += f";background:{MARK};font-weight:bold"
            cells.append(tag("td", content, style=style))
        style = f"background:transparent;border-top:{RULE}" + (f";{MUTED}" if row.muted else "")
        return tag("tr", cells, data_k=row.key or None, style=style)


def swatch(colour: str) -> Markup:
    """A small square of a field's colour."""
    border = "1px dashed #888888" if colour == HOLLOW else f"1px solid {colour}"
    box = "display:inline-block;width:9px;height:9px;margin-right:7px"
    return tag("span", style=f"{box};background:{colour};border:{border}")


def _text(cell: object) -> str:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return f"{cell:,}"
    return "" if cell is None else shortened(str(cell), MAX_CELL)
