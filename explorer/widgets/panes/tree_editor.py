"""The tree as rows that can be edited, or a struct as shader text."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING

from explorer.errors import FormatError, TreeError
from explorer.formats import SUFFIXES
from explorer.trees import SPARSE_KINDS, Node, Place
from explorer.typeir import SCALARS
from explorer.views.drawing import Markup, Palette, swatch, tag
from explorer.views.drawing.markup import folded
from explorer.views.drawing.quantities import shape_text
from explorer.widgets import controls
from explorer.widgets.board import Selection
from explorer.widgets.model import tree_edits
from explorer.widgets.model.arrangements import ARRANGEMENTS
from explorer.widgets.model.shaders import Shader
from explorer.widgets.model.tree_edits import Edited, Path, TreeRow
from explorer.widgets.pane import Pane

if TYPE_CHECKING:
    from explorer.widgets.workbench import Workbench

MAX_ROWS = 200
_ELEMENTS = {"": "scalar"} | {f"{n}": f"vec{n}" for n in (2, 3, 4)}
_ELEMENTS |= {f"{n}x{n}": f"mat{n}" for n in (2, 3, 4)}
_GRIP = tag("span", "⠿", class_="ex-grip", draggable="true", title="Drag to move")
_NUDGES = {
    "up": ("↑", "Move up"),
    "down": ("↓", "Move down"),
    "out": ("←", "Move out of its node"),
    "in": ("→", "Move into the node beside it"),
}


class TreeEditor(Pane["Workbench"]):
    name, title, follows = "structure", "Tree editor", ("tree",)

    def __init__(self, board: Workbench) -> None:
        super().__init__(board)
        self.cursor: Path = ()

    def notice(self, topic: str) -> None:
        if topic == "opened":
            self.cursor = ()
        elif topic == "selection" and not self.board.shows_struct:
            keys = set(self.board.selection.keys)
            row = next((row for row in self.board.rows() if keys.intersection(row.keys)), None)
            if row and row.path != self.cursor:
                self.cursor = row.path
                self.board.redraw(self)

    @property
    def draft(self) -> Node:
        return self.board.experiment.data.draft

    def _row(self, path: Path | list[int] | None = None) -> TreeRow:
        rows, wanted = self.board.rows(), self.cursor if path is None else tuple(path)
        found = next((row for row in rows if row.path == wanted), None)
        if found is None and path is not None:
            raise TreeError("that row is no longer there")
        return found or rows[0]

    def render(self) -> Markup:
        is_struct = self.board.shows_struct
        modes = [
            controls.button(
                "Tree", "mode", "Edit a field tree", pressed=not is_struct, struct=False
            ),
            controls.button(
                "Struct", "mode", "Edit a shader struct", pressed=is_struct, struct=True
            ),
        ]
        head = tag("div", tag("span", modes), class_="ex-tabs")
        return head + (self._struct_html() if is_struct else self._tree_html())

    def _tree_html(self) -> Markup:
        rows, current, palette = self.board.rows(), self._row(), self.board.palette
        on_row = bool(current.path)
        tools = controls.bar(
            controls.joined(
                controls.button("+ node", "add_node", "Add a node"),
                controls.button("+ field", "add_field", "Add a field"),
                controls.button("wrap", "wrap", "Wrap in a new node", enabled=on_row),
            ),
            controls.joined(
                *(
                    controls.button(sign, "nudge", label, enabled=on_row, direction=direction)
                    for direction, (sign, label) in _NUDGES.items()
                )
            ),
            controls.button("✕", "remove", "Remove", enabled=on_row),
        )
        listed = [self._row_html(row, row.path == current.path, palette) for row in rows[:MAX_ROWS]]
        listed += map(controls.quiet, folded(len(rows) - MAX_ROWS, "row"))
        has_fields = bool(self.board.tree.places)
        if not has_fields:
            listed.append(controls.empty("Add a node to make cells, then add fields to fill them."))
        arrangements = [
            controls.button(name, "arrange", each.meaning, enabled=has_fields, how=name)
            for name, each in ARRANGEMENTS.items()
        ]
        return tools + controls.scrolling(*listed) + controls.bar(controls.joined(*arrangements))

    def _row_html(self, row: TreeRow, is_current: bool, palette: Palette) -> Markup:
        node, path = row.node, list(row.path)
        if isinstance(node, Place):
            parts = [swatch(palette[node.name]), *_field_controls(node, row)]
        elif node.kind in ("dense", *SPARSE_KINDS):
            kinds, extents = ("dense", *SPARSE_KINDS), shape_text(node.shape)
            parts = [
                controls.select("Kind", "node", kinds, node.kind, path=path, part="kind"),
                controls.text_box("Axes", "node", node.axes, 2, path=path, part="axes"),
                controls.text_box("Extents", "node", extents, path=path, part="extents"),
            ]
            if node.kind == "dynamic":
                size = node.chunk_size or node.cells
                box = controls.text_box("Chunk size", "node", size, 2, path=path, part="chunk")
                parts += [controls.quiet("by"), box]
        else:
            parts = [tag("b", node.label)]
        if path and isinstance(node, Node) and not node.children:
            parts.append(controls.quiet("empty"))
        marks = {
            "data-k": " ".join(row.keys),
            "data-path": json.dumps(path),
            "aria-current": "true" if is_current else None,
            "tabindex": None if path else 0,
        }
        guides = tag("span", class_="ex-guide") * len(path)
        return tag("div", guides, parts, _GRIP if path else "", class_="ex-row", **marks)

    def _apply(self, edited: Edited, renamed: dict[str, str] | None = None) -> None:
        self.board.edit(edited[0], renamed)
        self.cursor = edited[1]
        if not self.board.selection.place:
            self.board.select(Selection(self._row().keys if self._row().path else ()))

    def on_add_node(self) -> None:
        self._apply(tree_edits.add_node(self.draft, self._row()))

    def on_add_field(self) -> None:
        self._apply(tree_edits.add_field(self.draft, self._row()))

    def on_wrap(self) -> None:
        self._apply(tree_edits.wrap(self.draft, self._row()))

    def on_remove(self) -> None:
        self._apply(tree_edits.remove(self.draft, self._row()))

    def on_nudge(self, direction: str) -> None:
        self._apply(tree_edits.nudge(self.draft, self._row(), direction))

    def on_drop(self, path: list[int], onto: list[int]) -> None:
        self._apply(tree_edits.drop(self.draft, self._row(path), self._row(onto)))

    def on_node(self, value: str, path: list[int], part: str) -> None:
        self._apply(tree_edits.change_node(self.draft, self._row(path), part, value))

    def on_field(self, value: str, path: list[int], part: str) -> None:
        row = self._row(path)
        assert isinstance(row.node, Place)
        renamed = {row.node.field_name: value.strip()} if part == "name" else None
        self._apply(tree_edits.change_field(self.draft, row, part, value), renamed)

    def on_arrange(self, how: str) -> None:
        arranged = ARRANGEMENTS[how].apply(self.board.tree)
        if arranged == self.board.tree:
            raise TreeError(f"{how} leaves this tree as it is")
        self._apply((arranged.root, ()))

    # Shader text

    def _struct_html(self) -> Markup:
        shader = self.board.shader
        assert shader
        text, language = self.board.unread or (shader.text, shader.language)
        line = self.error.line if isinstance(self.error, FormatError) else None
        return controls.bar(
            controls.select("Language", "language", SUFFIXES.keys(), language),
            controls.labelled(
                "show", controls.select("Type to show", "type", list(shader.types), shader.chosen)
            ),
            controls.button("Apply", "apply", "Apply (Shift-Enter)", primary=True),
        ) + controls.editor("Shader text", text, line)

    def on_mode(self, struct: bool) -> None:
        self.board.show_struct(shown=struct)

    def _read(self, text: str | None = None, language: str | None = None) -> None:
        old = self.board.shader
        assert old
        last_text, last_language = self.board.unread or (old.text, old.language)
        self.board.unread = (last_text if text is None else text, language or last_language)
        if self.board.unread != (old.text, old.language):
            self.board.show_struct(Shader.read(*self.board.unread, old.chosen, old.folder))
        self.board.unread = None

    def on_text(self, value: str) -> None:
        self._read(value)

    on_submit = on_text

    def on_apply(self) -> None:
        self._read()

    def on_language(self, value: str) -> None:
        self._read(language=value)

    def on_type(self, value: str) -> None:
        assert self.board.shader
        self.board.show_struct(self.board.shader._replace(chosen=value))


def _field_controls(place: Place, row: TreeRow) -> list[Markup]:
    path, shape = list(row.path), "x".join(map(str, place.element_shape))
    dtypes = dict.fromkeys([*SCALARS, place.dtype.name]).keys()
    elements = _ELEMENTS | {shape: _ELEMENTS.get(shape, shape)}
    parts = [
        controls.text_box("Name", "field", place.field_name, 7, path=path, part="name"),
        controls.select("Data type", "field", dtypes, place.dtype.name, path=path, part="dtype"),
        controls.select("Element", "field", elements, shape, path=path, part="element"),
    ]
    if len(row.nodes) < math.prod(place.element_shape):
        parts.append(controls.quiet(str([getattr(each, "component", 0) for each in row.nodes])))
    return parts
