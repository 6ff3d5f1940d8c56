"""The frame of a board: its areas, with their tabs, dividers and places for panes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

from explorer.views.drawing import Markup, tag
from explorer.widgets import controls
from explorer.widgets.pane import Pane

# These run across the whole board and are as high as what they hold.
_STRIPS = ("toolbar", "transport", "address")


def area_html(area: str, panes: Sequence[Pane[Any]], front: Pane[Any]) -> Markup:
    """One area. The browser fills in each pane."""
    head, bodies = Markup(), []
    if len(panes) > 1:
        tabs = (
            controls.switch(area, p.name, p.title, role="tab", data_first=p is front) for p in panes
        )
        head = tag("div", tag("span", tabs, role="tablist"), class_="ex-tabs")
    for pane in panes:
        marks = {"data-pane": pane.name, "role": "group", "aria-label": pane.title}
        marks |= controls.when(area, pane.name) if head else {}
        bodies.append(tag("div", class_="ex-pane", data_keep=True, **marks))
    kind = "ex-strip" if area in _STRIPS else "ex-panel"
    return tag("section", head, bodies, _handles(area), class_=kind, data_area=area, data_id=area)


@cache
def _handles(area: str) -> list[Markup]:
    """What room.js acts on."""
    if area in _STRIPS:
        return [] if area == "address" else [_enlarger("Give it all the whole window", "")]
    return [
        _enlarger("Give this pane the whole window", area),
        _divider("Drag to change the width", "vertical"),
        _divider("Drag to change the height", "horizontal"),
    ]


def _enlarger(label: str, area: str) -> Markup:
    return controls.tool("⤢", label, class_="ex-enlarge", data_enlarge=area)


def _divider(label: str, orientation: str) -> Markup:
    marks = {"role": "separator", "aria-orientation": orientation, "aria-label": label}
    return tag("div", class_="ex-divider", tabindex=0, **marks)
