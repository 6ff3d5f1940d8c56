"""The strip that names each field with a NaN or an infinity, and leads to the cells."""

from __future__ import annotations

from collections.abc import Mapping

from explorer.fields.not_finite import Cell, NotFinite
from explorer.views import value_views
from explorer.views.drawing import Markup, tag
from explorer.widgets import controls
from explorer.widgets.board import Selection


def strip(found: Mapping[str, NotFinite], selection: Selection) -> Markup:
    """With nothing to say it is hidden, which keeps what follows it in its place."""
    groups = [_group(name, each, selection) for name, each in found.items() if each.cells]
    return tag("div", groups, class_="ex-bar ex-not-finite", role="status", hidden=not groups)


def _group(name: str, found: NotFinite, selection: Selection) -> Markup:
    places = [(cell.place, cell.at) for cell in found.cells]
    chosen = (selection.place, selection.at)
    number = places.index(chosen) if chosen in places else 0
    cell, following = found.cells[number], found.cells[(number + 1) % len(places)]
    buttons = [_going_to(cell, value_views.cell_text(cell), "Show this cell")]
    if following is not cell:
        buttons.append(_going_to(following, "next", f"Show the next one in {name}"))
    counts = tag("b", f"{name}: {value_views.not_finite_counts(found)}")
    return controls.group(counts, controls.joined(*buttons))


def _going_to(cell: Cell, text: str, label: str) -> Markup:
    return controls.button(text, "go_to", label, place=cell.place, at=cell.at)
