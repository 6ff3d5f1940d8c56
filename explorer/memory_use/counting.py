"""`memory`: decides what a thing has, and makes a ranked row of each field and array."""

from __future__ import annotations

import contextlib
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from explorer.errors import ArgumentError, TreeError
from explorer.fields import Field, FieldsBuilder, Ndarray, SNode, SNodeTree, why_unusable
from explorer.frontend.captures import is_a
from explorer.language import need_usable
from explorer.layouts import REFUSALS
from explorer.memory_use.arrays import Extent, array_rows, described, extent_of, numpy_of
from explorer.memory_use.holdings import (
    Holdings,
    callers_routes,
    held_by_program,
    held_in,
    is_program,
    reached_by,
)
from explorer.memory_use.results import MemoryRow, MemoryUse
from explorer.memory_use.touches import Touches
from explorer.memory_use.tree_rows import TreeRows, unused_name
from explorer.runtime.loans import Loan, current_loans, loan_behind
from explorer.sandbox import Recording, recording_of
from explorer.trees import Place, Tree, is_holder
from explorer.typeir import Type


def memory(thing: Any, /, *args: Any, **keywords: Any) -> MemoryUse:
    """Where the memory goes: a row for each field and array, largest first.

    `thing` is a field, a node, `root`, an array or a tensor, anything that holds some, a `Program`,
    or a step with its arguments. A step is run once, on copies, to see what it never touches.
    """
    if is_program(thing) and not (args or keywords):
        return _of_program(thing)
    is_step = callable(thing) and not is_holder(thing) and not isinstance(thing, type | Type)
    if is_step or isinstance(thing, Recording) or (is_holder(thing) and (args or keywords)):
        return _of_step(thing, args, keywords)
    if args or keywords:
        raise ArgumentError(
            f"only a step takes arguments, and this is a value of type `{type(thing).__name__}`",
            help="to count several things, put them in a list",
        )
    if isinstance(thing, Field | SNode):
        need_usable(thing)
    holdings = held_in(thing, callers_routes())
    use = _counted(holdings, None)
    if not use.rows and not isinstance(thing, FieldsBuilder):  # A root may well be empty.
        fate = why_unusable(thing) if isinstance(thing, SNodeTree) else ""
        raise ArgumentError(
            fate or f"this `{type(thing).__name__}` holds no array, and no field that is in a tree",
            help="give fields, arrays, an object that has some, or a step: "
            "`ex.memory(step)`, not `ex.memory(step())`",
        )
    return _coloured_as(thing, use)


def memory_of_named(named: Mapping[str, Any], touched: Container[str] | None = None) -> MemoryUse:
    """The same for exactly these fields and arrays, of which a step may have `touched` some."""
    use = _counted(Holdings.of(named), None)
    if touched is None:
        return use
    return replace(use, rows=[replace(row, is_touched=row.name in touched) for row in use.rows])


def touched_names(named: Mapping[str, Any], step: Recording) -> set[str]:
    """Those of some fields and arrays that a step touches."""
    if step.error:
        raise step.error
    rows = _counted(Holdings.of(named), Touches(step.events, None)).rows
    return {row.name for row in rows if row.is_touched}


def _of_program(program: Any) -> MemoryUse:
    """Its last frame was taped as it ran, so nothing need be copied or run again."""
    holdings = held_by_program(program)
    frame = program.frame
    touches = Touches(frame.events, frame.failure) if frame.launches else None
    holdings.add(touches.code if touches else ())
    holdings.add_whole_trees()
    return _coloured_as(program, _counted(holdings, touches))


def _of_step(step: Any, args: Sequence[Any], keywords: Mapping[str, Any]) -> MemoryUse:
    recording = recording_of(step, args, keywords, "record")
    for storage in recording.storages:
        if storage.fate:
            raise TreeError(f"a tree of this step {storage.fate} since", help="record it again")
    touches = Touches(recording.events, recording.error)
    holdings = reached_by([step, *args, *keywords.values(), *touches.code], callers_routes())
    holdings.storages |= dict.fromkeys(recording.storages)
    _add_arguments(holdings, touches)
    return _counted(holdings, touches)


def _add_arguments(holdings: Holdings, touches: Touches) -> None:
    """Take in the arrays that kernels are given, as the user knows them if they can be found."""
    known = [*holdings.arrays.values(), *(each for _, each in holdings.names.values())]
    located = [(e, extent) for e in known if not is_a(e, Field) and (extent := extent_of(e))]
    for name, array in dict(touches.arrays).items():  # Temporaries count once for a parameter.
        passed = extent_of(array)
        same = [each for each, extent in located if passed and extent.meets(passed)]
        holdings.name([(name, array)])
        if not any(id(each) in holdings.arrays for each in same):
            holdings.add(same[:1] or [array])
            located += [(array, passed)] if passed and not same else []


def _counted(holdings: Holdings, touches: Touches | None) -> MemoryUse:
    loans = {number: _loan_behind(array) for number, array in holdings.arrays.items()}
    for loan in filter(None, loans.values()):
        holdings.leaves |= {leaf: None for leaf, _ in loan.parts}
    trees = TreeRows(holdings)
    rows = list(trees.rows(touches))
    if lost := sum(map(trees.lost, holdings.storages)):
        rows.append(MemoryRow("lost blocks", "", (), 0, free=lost, note="nothing leads to them"))
    rows += _of_arrays(holdings, loans, trees, touches)
    rows.sort(key=lambda row: -row.bytes)
    error = touches.error if touches else None
    return MemoryUse(rows, list(trees.nodes()), trees.others(), list(trees.trees.values()), error)


def _loan_behind(array: Any) -> Loan | None:
    with contextlib.suppress(*REFUSALS):
        return loan_behind(numpy_of(array)) if current_loans() else None
    return None


def _of_arrays(
    holdings: Holdings, loans: Mapping[int, Loan | None], trees: TreeRows, touches: Touches | None
) -> Iterator[MemoryRow]:
    arrays: dict[str, tuple[Any, Extent]] = {}
    taken = set(trees.fields)
    for number, array in holdings.arrays.items():
        name, _ = holdings.names.get(number, (array.name if is_a(array, Ndarray) else "array", 0))
        taken.add(name := unused_name(name, taken))
        if (extent := extent_of(array)) is None:
            yield MemoryRow(name, "", (), 0, note="its library does not say where it is")
        elif loan := loans[number]:
            field = trees.names[trees.parts[loan.parts[0][0]]]
            yield MemoryRow(name, *described(array, extent), 0, note=f"a view of `{field}`")
        else:
            arrays[name] = array, extent
    passed = {extent_of(array) for _, array in touches.arrays} if touches else set()
    for number, row in enumerate(array_rows(arrays)):
        if any(each and each.meets(arrays[row.name][1]) for each in passed):
            row = replace(row, is_touched=True)
        elif (
            touches and not touches.error
        ):  # Python may have written it, which a recording cannot see.
            row = replace(row, note=", ".join(filter(None, [row.note, "no launch uses it"])))
        yield replace(row, key=f"a{number}")


def _coloured_as(thing: Any, use: MemoryUse) -> MemoryUse:
    """Other views of an object show one tree of its own, in which fields may have other names."""
    if not is_holder(thing):
        return use
    try:
        tree = Tree.of(thing)
    except TreeError:  # It has only arrays.
        return use
    places = (site.node for site in tree.places.values())
    names = {p.stored_as.name: p.name for p in places if isinstance(p, Place) and p.stored_as}
    rows = [replace(row, place=names.get(row.place, row.place)) for row in use.rows]
    return replace(use, rows=rows, trees=[tree])
