"""The address of the selected element, worked out level by level."""

from __future__ import annotations

from typing import TYPE_CHECKING

from explorer.views.data.address_views import block_phrase, byte_phrase
from explorer.views.drawing.markup import escape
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

    def render(self) -> str:
        places = self.board.tree.places
        if not places:
            return controls.empty("An element's address is worked out here.")
        place, at = self._element()
        layout = self.board.addressed()
        found = layout.locate(place, at)
        ask = (
            controls.select("Field to locate", "place", list(places)[:500], place)
            + "["
            + controls.text_box("Index", "index", ", ".join(map(str, at)), 4)
            + "]"
        )
        steps = [
            f"<div{controls.attributes(class_='ex-step', data_k=step.site.key, title=step.note)}>"
            f"<div><b>{escape(step.site.label)}</b> {escape(step.choice)}</div>"
            f'<div class="ex-quiet">{escape(step.arithmetic)}'
            f"{' → follow it' if step.hop is not None else ''}</div></div>"
            for step in found.steps
        ]
        answer = (
            f'<div class="ex-answer"><b>{byte_phrase(found)}</b>{block_phrase(found)}'
            f'<div class="ex-quiet">cache line {found.cache_line:,}, {layout.rules} rules</div>'
            "</div>"
        )
        return (
            f'<div class="ex-address"><span class="ex-ask">{ask}</span>{answer}'
            f'<div class="ex-steps" tabindex="0">{"".join(steps)}</div></div>'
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
