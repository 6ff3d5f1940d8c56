"""What the compiler knows of a stage, written beside its lines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from explorer.errors import counted
from explorer.homework import liveness
from explorer.ir import Loop, Program, Value, ops, print_lines, value_names
from explorer.passes import integer_ranges
from explorer.views.kernels.listings import CONTEXT, ListingRow


class Overlay(NamedTuple):
    """`draw` takes a program and a row for each of its lines. The `legend` says how to read it."""

    draw: Callable[[Program, Sequence[ListingRow]], list[ListingRow]]
    legend: str


def _noted(rows: Sequence[ListingRow], notes: Mapping[int, str]) -> list[ListingRow]:
    return [
        row._replace(text=f"{row.text}  # {notes[line]}") if notes.get(line) else row
        for line, row in enumerate(rows)
    ]


def _listed(values: Iterable[Value], names: Mapping[Value, str]) -> str:
    return " ".join(sorted((names[each] for each in values), key=lambda name: (len(name), name)))


def _uses_and_definitions(program: Program, rows: Sequence[ListingRow]) -> list[ListingRow]:
    """Each line has a key of its own, and also lights up for the lines that it is linked to."""
    steps = [(step.line, step) for step in liveness(program).steps if step.line is not None]
    defined_at = {value: line for line, step in steps for value in step.defines}
    users: dict[int, set[int]] = defaultdict(set)
    linked: dict[int, set[int]] = defaultdict(set)
    for line, step in steps:
        for definition in {defined_at[value] for value in step.uses if value in defined_at}:
            users[definition].add(line)
            linked[definition].add(line)
            linked[line].add(definition)
    notes = {
        line: f"used on {counted(len(users[line]), 'line')}" if users[line] else "never used"
        for line in set(defined_at.values())
    }
    return [
        row._replace(key=f"op{line}", callers=tuple(f"op{n}" for n in sorted(linked[line])))
        for line, row in enumerate(_noted(rows, notes))
    ]


def _liveness(program: Program, rows: Sequence[ListingRow]) -> list[ListingRow]:
    """All that is live is listed only where control forks. Elsewhere it is the change."""
    live, notes = liveness(program), {}
    for step in live.steps:
        if step.line is None:
            continue
        after = live.after(step)
        parts = [f"{len(after)} live"]
        if step.op and step.op.regions and after:
            parts[0] += f": {_listed(after, live.names)}"
        if ended := step.uses - after:
            parts.append(f"last use of {_listed(ended, live.names)}")
        if dead := step.defines - after:
            parts.append(f"dead: {_listed(dead, live.names)}")
        notes[step.line] = "; ".join(parts)
    return _noted(rows, notes)


def _ranges(program: Program, rows: Sequence[ListingRow]) -> list[ListingRow]:
    ranges, names, notes = integer_ranges(program), value_names(program), {}
    for line, printed in enumerate(print_lines(program)):
        if op := printed.op:
            values = [*op.results, *(op.regions[0].params if op.regions else ())]
            known = [(names[each], *ranges[each]) for each in values if each in ranges]
            notes[line] = ", ".join(f"{low} ≤ {name} ≤ {high}" for name, low, high in known)
    return _noted(rows, notes)


def _dependences(program: Program, rows: Sequence[ListingRow]) -> list[ListingRow]:
    lines, notes, meetings = print_lines(program), {}, {}
    for line, printed in enumerate(lines):
        attr = printed.op.attr if printed.op else None
        if isinstance(attr, Loop):
            notes[line] = attr.dependence.reason if attr.dependence else attr.verdict
            accesses = attr.dependence.accesses if attr.dependence else ()
            for who, (verb, span) in zip(("one iteration", "a later one"), accesses, strict=False):
                meetings[span, verb == "reads"] = f"◀ {who} {verb} the element here"
        elif printed.op and printed.op.kind is ops.CHUNKS and printed.op.attr.serial_because:
            notes[line] = f"one thread: {printed.op.attr.serial_because}"
        elif printed.op and printed.op.kind in _ACCESSES:
            notes[line] = meetings.get((printed.span, printed.op.kind.effect == "read"), "")
    # There are few notes, and they would be lost in a long kernel.
    near = {
        line + by for line, note in notes.items() if note for by in range(-CONTEXT, CONTEXT + 1)
    }
    return [
        row._replace(role="nothing to note") if near and line not in near else row
        for line, row in enumerate(_noted(rows, notes))
    ]


_ACCESSES = ops.ON_ELEMENTS | ops.ON_VARIABLES | ops.ON_BITS | {ops.LOAD, ops.STORE, ops.MODIFY}
OVERLAYS = {
    "uses and definitions": Overlay(
        _uses_and_definitions,
        "Point at a line, or click it, to light the lines that define its operands and use it.",
    ),
    "liveness": Overlay(
        _liveness, "A value is live after a line if some later step may still use it."
    ),
    "integer ranges": Overlay(
        _ranges, "The bounds that can be proved of each integer. They let checks be removed."
    ),
    "dependences": Overlay(
        _dependences,
        "What keeps a loop in order, from `keep_order` on, and what became of it in `vectorise`.",
    ),
}
