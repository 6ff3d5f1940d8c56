"""The one way from a kernel's IR to its machine code: bind it to its fields, and compile it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from explorer.errors import is_our_file
from explorer.frontend import result_type, too_deep
from explorer.frontend.captures import Guard
from explorer.ir import Program
from explorer.ir.queries import symbols_used
from explorer.kernels.code import compile_program
from explorer.kernels.executables import Executable
from explorer.kernels.order_warnings import warn_of_order
from explorer.language import Marked, placements_of, worlds
from explorer.passes import Binding, Pass, Target, depends_on_stack, guarded, processor_with
from explorer.runtime import stack
from explorer.runtime.diversions import entered, unwatched
from explorer.runtime.state import runtime


class Plan(NamedTuple):
    """A kernel's unlowered IR, and what it is to be compiled for."""

    program: Program
    target: Target


def bind(things: Sequence[Any], freeze: bool = True) -> tuple[Target, list[Any]]:
    """The target for a program whose symbols stand for these fields and nodes, and its storages.

    Without `freeze`, pending fields stay pending and are given the layout that they would get.
    """
    from explorer.backend import jit

    trees: dict[Any, int] = {}
    layouts, storages, bindings = [], [], []
    for thing in things:
        row = []
        for storage, layout, site in placements_of(thing, freeze):
            key = storage or layout.tree
            if key not in trees:
                trees[key] = len(trees)
                layouts.append(layout)
                storages += [storage] if storage else []
            row.append(Binding(trees[key], site.id))
        bindings.append(tuple(row))
    options = runtime.options
    checks = options.check_bounds or any(
        each.checks_bounds or each.skips_wild for each in entered.get()
    )
    facts = (checks, options.fast_math, options.threads)
    when_wild = "skip" if any(each.skips_wild for each in entered.get()) else options.when_wild
    target = Target(tuple(layouts), tuple(bindings), *facts, when_wild=when_wild)
    return target._replace(processor=processor_with(jit.host_features())), storages


class Translated:
    """A kernel's IR, with the field or node behind each of its symbols. It suits any layout."""

    def __init__(
        self, kernel: Marked, program: Program, things: Sequence[Any], passes: Sequence[Pass]
    ) -> None:
        self.kernel = kernel
        self.name = kernel.name
        is_users_work = getattr(kernel, "is_users_work", False)  # As is a sort that they call.
        self.is_ours = is_our_file(kernel.function.__code__.co_filename) and not is_users_work
        self.program = program
        self.things = things
        self.passes = guarded(program, passes)
        # If it came from the front end: what that took, and the guards on what it captured.
        self.seconds = 0.0
        self.guards: Sequence[Guard] = ()

    def uses(self) -> tuple[list[str], list[str]]:
        reads, writes = symbols_used(self.program)
        return [symbol.name for symbol in reads], [symbol.name for symbol in writes]

    def plan(self, freeze: bool = True) -> tuple[Plan, list[Any]]:
        """What to compile for wherever the fields are now, and the storages that they are in."""
        target, storages = worlds.call_in(self.kernel.world, bind, self.things, freeze)
        if depends_on_stack(self.program, target):
            target = target._replace(stack_bytes=stack.budget())
        return Plan(self.program, target), storages

    def compile(self, plan: Plan, passes: Sequence[Pass] | None = None) -> Executable:
        """Code for a plan, which may be an instrumented one with passes of its own."""
        try:
            with runtime.lock, unwatched():
                executable, dependent_loops = compile_program(*plan, passes or self.passes)
        except RecursionError:
            raise too_deep(self.kernel) from None
        if passes is None:
            warn_of_order(self.kernel, dependent_loops)
        declared = worlds.call_in(self.kernel.world, result_type, self.kernel)
        return executable._replace(declared=declared, most_threads=plan.target.threads)

    def prepare(self) -> tuple[Executable, list[Any]]:
        plan, storages = self.plan()
        return self.compile(plan), storages
