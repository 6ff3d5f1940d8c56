"""What a saved kernel does about arrays that share memory.

A live kernel is compiled anew for them. A saved one comes with a variant whose loops run in order.
"""

from __future__ import annotations

from collections.abc import Sequence

from explorer.aot.choices import Choice
from explorer.aot.signatures import Json
from explorer.ir import ArraySymbol, ops, walk
from explorer.passes import Target, keep_order
from explorer.runtime.memory import Array


def overlapping(choice: Choice) -> Choice:
    """The same kernel, for arrays that may overlap in any way."""
    arrays = {name: array._replace(overlaps=True) for name, array in _arrays(choice).items()}
    return choice._replace(fixed={**choice.fixed, **arrays})


def in_place(choice: Choice) -> Choice:
    """The same kernel, given one array for all the parameters that could take it."""
    firsts: dict[object, int] = {}
    arrays = {}
    for name, array in _arrays(choice).items():
        first = firsts.setdefault((array.dtype, array.ndim, array.element_shape), array.position)
        arrays[name] = array if first == array.position else array._replace(same_as=first)
    return choice._replace(fixed={**choice.fixed, **arrays})


def _arrays(choice: Choice) -> dict[str, ArraySymbol]:
    return {name: each for name, each in choice.fixed.items() if isinstance(each, ArraySymbol)}


def loop_orders(choice: Choice, target: Target) -> list[object]:
    """What each loop must keep in order. Two choices that agree in this can share their code."""
    program = keep_order(choice.translated()[0], target)
    found = (op.attr.dependence for op in walk(program.kernel.body) if op.kind in ops.LOOPS)
    return [each and (each.is_serial, each.allows_lanes) for each in found]


def need_order(kernel: Json, arrays: Sequence[tuple[ArraySymbol, Array]]) -> bool:
    """Whether a call writes to memory that its arrays share. `entries` does the same for C."""
    records = [each for each in kernel["parameters"] if each["kind"] == "array"]
    written = {position for position, record in enumerate(records) if record["written"]}
    for symbol, _ in arrays:
        if symbol.overlaps and symbol.position in written:
            return True
        if symbol.same_as is not None and not kernel.get("works_in_place"):
            if not written.isdisjoint((symbol.position, symbol.same_as)):
                return True
    return False
