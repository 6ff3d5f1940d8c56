"""What a step touches: all that a launch may read or write, and the fields that Python writes.

It is read off the kernels' code, so a branch that was not taken counts too. To switch cells on or
off is not to touch the fields in them.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from explorer.fields import Field, Leaf, Storage, leaves_of
from explorer.ir import ArraySymbol, FieldSymbol
from explorer.ir.queries import symbols_used
from explorer.kernels import Translated
from explorer.language import placements_of
from explorer.runtime.diversions import Chain, context_for
from explorer.runtime.memory import Array
from explorer.sandbox import Launched, Written
from explorer.trees import Place


class Touches:
    """The `places` and `arrays` that some events touch. The arrays are by `kernel: parameter`.

    If an `error` cut the step short, it is not known what else it would have touched.
    """

    def __init__(self, events: Iterable[Launched | Written], error: BaseException | None) -> None:
        self.error = error
        self.places: set[tuple[Storage, str]] = set()
        self.arrays: list[tuple[str, Array]] = []
        self.code: list[Any] = []  # The kernels, with the fields and nodes that they name.
        parameters: dict[object, set[str]] = {}
        for event in events:
            if isinstance(event, Written):
                self._add_write(event)
                continue
            if event.source not in parameters:
                parameters[event.source] = self._add_code(event)
            for symbol, array in event.call.arrays:
                if symbol.name in parameters[event.source]:
                    self.arrays.append((f"{event.kernel}: {symbol.name}", array))

    def has_any(self, places: set[tuple[Any, str]]) -> bool | None:
        if places & self.places:
            return True
        return None if self.error else False

    def _add(self, part: Any, outer: Chain) -> None:
        for storage, _, site in context_for(outer).run(placements_of, part, False):
            self.places.add((storage, site.label))

    def _add_write(self, event: Written) -> None:
        for each in event.action.args:
            for leaf in leaves_of(each) if isinstance(each, Field) else [each]:
                if isinstance(leaf, Leaf):
                    self._add(leaf, event.outer)

    def _add_code(self, event: Launched) -> set[str]:
        """Gives the names of the array parameters that it uses."""
        source = event.source
        if not isinstance(source, Translated):  # A loaded module has only names to go by.
            names = {*event.reads, *event.writes}
            for storage in context_for(event.outer).run(source.prepare)[1]:
                for label, site in storage.tree.places.items():
                    if isinstance(site.node, Place) and names & {label, site.node.field_name}:
                        self.places.add((storage, label))
            return names
        self.code += [source.kernel, *source.things]
        reads, writes = symbols_used(source.program)
        for symbol in {*reads, *writes}:
            if isinstance(symbol, FieldSymbol):
                self._add(source.things[symbol.position], event.outer)
        return {symbol.name for symbol in [*reads, *writes] if isinstance(symbol, ArraySymbol)}
