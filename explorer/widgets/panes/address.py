"""The address of the selected element, worked out level by level."""

from __future__ import annotations

from typing import TYPE_CHECKING

from explorer.layouts import Step
from explorer.views import block_phrase, byte_phrase
from explorer.views.drawing import Markup, tag
from explorer.widgets import controls
from explorer.widgets.board import Selection
from explorer.widgets.model.arguments import typed_index
from explorer.widgets.pane import Pane

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench  # noqa: F401


class AddressPane(Pane["Workbench"]):
    name, title, follows = "address", "Address", ("tree", "selection")
    needs_tree = True

    def notice(self, topic: str) -> None:
        if topic == "selection":
            self.board.clear_error(self)

    def _element(self) -> tuple[str, tuple[int, ...]]:
        """The selected element or, failing that, the first of the selected or first field."""
        places, (keys, place, at) = self.board.tree.places, self.board.selection
        if place in places and at is not None:
            return place, at
        site = next((s for s in places.values() if s.key in keys), next(iter(places.values())))
        return site.label, site.origin

    def render(self) -> Markup:
        places = self.board.tree.places
        if not places:
            return controls.empty("An element's address is worked out here.")
        place, at = self._element()
        layout = self.board.addressed()
        found = layout.locate(place, at)
        field = controls.select("Field to locate", "place", list(places)[:500], place)
        index = controls.text_box("Index", "index", ", ".join(map(str, at)), 4)
        line = f"cache line {found.cache_line:,}, {layout.rules} rules"
        answer = tag("b", byte_phrase(found)), block_phrase(found), _remark(line)
        return tag(
            "div",
            tag("span", field, "[", index, "]", class_="ex-ask"),
            tag("div", answer, class_="ex-answer"),
            tag("div", map(_step_html, found.steps), class_="ex-steps", tabindex=0),
            class_="ex-address",
        )

    def _choose(self, place: str, at: tuple[int, ...]) -> None:
        self.board.addressed().locate(place, at)
        self.board.select(Selection((self.board.tree.places[place].key,), place, at))

    def on_place(self, value: str) -> None:
        place, at = self._element()
        old, new = (self.board.tree.places[name] for name in (place, value))
        has_same_indices = (old.shape, old.origin) == (new.shape, new.origin)
        self._choose(value, at if has_same_indices else new.origin)

    def on_index(self, value: str) -> None:
        self._choose(self._element()[0], typed_index(value))


def _remark(text: str) -> Markup:
    return tag("div", text, class_="ex-quiet")


def _step_html(step: Step) -> Markup:
    choice = tag("div", tag("b", step.site.label), " ", step.choice)
    arithmetic = _remark(step.arithmetic + ("" if step.hop is None else " → follow it"))
    return tag("div", choice, arithmetic, class_="ex-step", data_k=step.site.key, title=step.note)
