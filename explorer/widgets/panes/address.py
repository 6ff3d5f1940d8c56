"""The address of the selected element, worked out level by level, or what a selected byte is."""

from __future__ import annotations

from typing import TYPE_CHECKING

from explorer.errors import LayoutError
from explorer.layouts import (
    CACHE_LINE,
    BaseLayout,
    Location,
    Step,
    amount,
    element_name,
    location_in,
    node_key,
    selectors,
)
from explorer.trees import Place, Site
from explorer.views import block_phrase, byte_phrase
from explorer.views.drawing import Content, Markup, markup, tag
from explorer.widgets import controls
from explorer.widgets.model.arguments import typed_index
from explorer.widgets.pane import Pane
from explorer.widgets.picking import picked
from explorer.widgets.selections import Selection

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench  # noqa: F401


class AddressPane(Pane["Workbench"]):
    name, title, follows = "address", "Address", ("tree", "selection")
    needs_tree = True

    def notice(self, topic: str) -> None:
        if topic == "selection":
            self.board.clear_error(self)

    def _element(self) -> tuple[str, tuple[int, ...]]:
        """The selected element or, failing that, the first in the selected node or in the tree."""
        places, selection = self.board.tree.places, self.board.selection
        if selection.place in places and selection.at is not None:
            return selection.place, selection.at
        keys = {key.partition(".")[0] for key in selection.keys}
        inside = (s for s in places.values() if any(above.key in keys for above in s.path))
        site = next(inside, next(iter(places.values())))
        return site.label, site.origin

    def render(self) -> Markup:
        if not self.board.tree.places:
            return controls.empty("An element's address is worked out here.")
        try:
            layout = self.board.laid_out()
        except LayoutError:  # The Layout pane says why.
            return controls.empty(f"This tree has no addresses under {self.board.rules} rules.")
        place, at = self._element()
        if other := _not_an_element(layout, self.board.selection):
            ask, (answer, working) = self._ask(None, at), other
        else:
            found = location_in(layout, place, at)
            ask = self._ask(self.board.tree.places[place], at)
            answer = _answer(found, layout.rules)
            working = [_step_html(step, at) for step in found.steps]
        return tag(
            "div",
            tag("span", ask, class_="ex-ask"),
            tag("div", answer, class_="ex-answer"),
            tag("div", working, class_="ex-steps", tabindex=0),
            class_="ex-address",
        )

    def _ask(self, site: Site | None, at: tuple[int, ...]) -> Content:
        """Controls that read as an element is written: a field, an index and a component."""
        parts: dict[str, dict[str, str]] = {}
        for place in (each.node for each in self.board.tree.places.values()):
            assert isinstance(place, Place)
            name, *within = selectors(place)
            parts.setdefault(name, {})[place.name] = "".join(within)
        fields = {next(iter(places)): name for name, places in parts.items()}
        if site is None:
            return controls.select("Field to locate", "place", {"": "a field…", **fields}, "")
        own = next(places for places in parts.values() if site.label in places)
        field = controls.select("Field to locate", "place", fields, next(iter(own)))
        index = controls.text_box("Index", "index", ", ".join(map(str, at)), 4)
        part = controls.select("Part to locate", "place", own, site.label)
        return field, "[", index, "]", part if own[site.label] else ""

    def _choose(self, place: str, at: tuple[int, ...]) -> None:
        location_in(self.board.laid_out(), place, at)
        self.board.select(Selection((self.board.tree.places[place].key,), place, at))

    def on_place(self, value: str) -> None:
        place, at = self._element()
        old, new = (self.board.tree.places[name] for name in (place, value))
        has_same_indices = (old.shape, old.origin) == (new.shape, new.origin)
        self._choose(value, at if has_same_indices else new.origin)

    def on_index(self, value: str) -> None:
        self._choose(self._element()[0], typed_index(value))


def _answer(found: Location, rules: str) -> Content:
    if found.steps[-1].site.kind == "pointer":
        where = tag("b", f"behind the address at {byte_phrase(found)}")
        return where, _remark(f"{rules} rules lay out no blocks")
    line = f"cache line {found.cache_line:,}, {rules} rules"
    return tag("b", byte_phrase(found)), block_phrase(found), _remark(line)


def _not_an_element(layout: BaseLayout, selection: Selection) -> tuple[Content, Content] | None:
    """Where the selected padding or bookkeeping is, and why. A row stands for its first byte."""
    if byte := picked(layout, selection):
        found = byte.within.occupant(byte.span)
        offset, in_block, reason = byte.offset, byte.block is not None, found.reason
        name, start, bits = found.text, found.offset, found.bits
    elif any("." in key for key in selection.keys):  # A node's own key has no dot.
        rows = (row for row in layout.rows if row.kind in ("padding", "bookkeeping"))
        row = next((row for row in rows if node_key(layout, row.key) in selection.keys), None)
        if row is None:
            return None
        offset, in_block, reason = row.offset, row.in_block, row.reason
        name, start, bits = row.label, row.offset, round(8 * row.size)
    else:
        return None
    line = f"cache line {offset // CACHE_LINE:,}, {layout.rules} rules"
    answer = tag("b", f"byte {offset:,}"), " of its block" if in_block else "", _remark(line)
    extent = tag("div", tag("b", name), f" {amount(bits)} from byte {start:,}")
    return answer, tag("div", extent, _remark(markup.prose(reason)), class_="ex-step")


def _remark(text: str) -> Markup:
    return tag("div", text, class_="ex-quiet")


def _step_html(step: Step, at: tuple[int, ...]) -> Markup:
    name = element_name(step.site, at) if step.site.kind == "place" else step.site.label
    choice = tag("div", tag("b", name), " ", step.choice)
    arithmetic = _remark(step.arithmetic + ("" if step.hop is None else " → follow it"))
    return tag("div", choice, arithmetic, class_="ex-step", data_k=step.site.key, title=step.note)
