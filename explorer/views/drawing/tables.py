"""A table as plain data, and that data as HTML or as text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from explorer.views.drawing.markup import (
    MONO,
    MUTED,
    RULE,
    caption,
    escape,
    folded,
    prose,
    shortened,
)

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

    def to_html(self) -> str:
        side = "right" if self.style == "number" else "left"
        style = f"padding:3px 10px;text-align:{side};white-space:nowrap"
        return f'<th style="{style}">{escape(self.title)}</th>'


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

    def to_html(self, limit: int | None = MAX_ROWS) -> str:
        """The first `limit` rows as an HTML table, saying how many more there are."""
        rows = self.rows[:limit]
        used = self._used(rows)
        head = "".join(self.columns[position].to_html() for position in used)
        body = "".join(self._html_row(row, used) for row in rows)
        style = "border-collapse:collapse;table-layout:auto;margin:6px 0;font-size:12.5px"
        table = (
            f'<table style="{style}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
        )
        more = "".join(map(caption, folded(len(self.rows) - len(rows), "row")))
        return f'<div style="overflow-x:auto">{table}</div>{more}'

    def to_text(self, limit: int | None = MAX_ROWS) -> str:
        """The first `limit` rows in aligned columns, saying how many more there are."""
        rows = self.rows[:limit]
        used = self._used(rows)
        grid = [[_text(self.columns[position].title) for position in used]]
        for row in rows:
            grid.append(["  " * row.depth * (p == 0) + _text(row.cells[p]) for p in used])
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

    def _html_row(self, row: TableRow, used: list[int]) -> str:
        cells = []
        for position in used:
            kind, text = self.columns[position].style, _text(row.cells[position])
            html = prose(text) if kind == "prose" else escape(text)
            indent = 10 + (14 * row.depth if position == 0 else 0)
            style = f"padding:3px 10px 3px {indent}px;{_STYLES[kind]}"
            if position == 0 and row.colour:
                html = swatch(row.colour) + html
            if position in row.marked:
                style += f";background:{MARK};font-weight:bold"
            cells.append(f'<td style="{style}">{html}</td>')
        key = f' data-k="{escape(row.key)}"' if row.key else ""
        style = f"background:transparent;border-top:{RULE}" + (f";{MUTED}" if row.muted else "")
        return f'<tr{key} style="{style}">{"".join(cells)}</tr>'


def swatch(colour: str) -> str:
    """A small square of a field's colour."""
    border = "1px dashed #888888" if colour == HOLLOW else f"1px solid {colour}"
    return (
        '<span style="display:inline-block;width:9px;height:9px;margin-right:7px;'
        f'background:{escape(colour)};border:{escape(border)}"></span>'
    )


def _text(cell: object) -> str:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return f"{cell:,}"
    return "" if cell is None else shortened(str(cell), MAX_CELL)
