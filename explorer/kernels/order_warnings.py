"""Tells the user of a loop that was written as parallel, but has to run in order."""

from __future__ import annotations

import warnings
import weakref

from explorer.errors import Span
from explorer.ir import Dependence, Program, ops, walk
from explorer.language import Marked

# For each kernel, the loops that have been warned of, so that compiling it again says nothing.
_warned: weakref.WeakKeyDictionary[Marked, set[Span]] = weakref.WeakKeyDictionary()


def dependent_loops(program: Program) -> dict[Span, Dependence]:
    """The loops in which `keep_order` found two iterations that meet."""
    loops = (op for op in walk(program.kernel.body) if op.kind in ops.LOOPS)
    marked = ((op.span, op.attr.dependence) for op in loops)
    return {span: found for span, found in marked if span and found and found.accesses}


def warn_of_order(kernel: Marked, loops: dict[Span, Dependence]) -> None:
    warned = _warned.setdefault(kernel, set())
    for span, dependence in loops.items():
        if span in warned:
            continue
        warned.add(span)
        loop = span.user_chain()[0]
        lines = [f"the loop in `{loop.source.function}` runs in order: {dependence.reason}"]
        roles = ("one iteration {} an element", "and a later one {} it")
        for role, (verb, access) in zip(roles, dependence.accesses, strict=True):
            if access:
                place, *text = access.user_chain()[0].underlined()
                lines += [f"  {role.format(verb)} {place.strip()}", *text]
        lines.append(
            "help: if the order is meant, put `ex.loop_config(serialize=True)` before the loop;\n"
            "      to run in parallel, write to a field that it does not read, or add up with `+=`"
        )
        warnings.warn_explicit("\n".join(lines), UserWarning, loop.source.filename, loop.line)
