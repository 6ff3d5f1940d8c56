"""Compiled code tied to the memory that it runs on: everything a call needs, worked out once."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Sequence
from functools import partial
from typing import Any

from explorer.backend import reported_values
from explorer.ir import ArraySymbol, Op, Program, ops, walk
from explorer.passes import Binding, Target
from explorer.runtime.arguments import result_from
from explorer.runtime.code import Code
from explorer.runtime.entering import Record, frame_format, read_report
from explorer.runtime.memory import Memory
from explorer.runtime.native import native
from explorer.runtime.state import runtime
from explorer.runtime.storage import Storage


def bind(things: Sequence[Any], freeze: bool = True) -> tuple[Target, list[Storage]]:
    """The target for a program whose symbols stand for these fields and nodes, and its storages.

    Without `freeze`, pending fields stay pending and are given the layout that they would get.
    """
    trees: dict[Any, int] = {}
    layouts, storages, bindings = [], [], []
    for thing in things:
        row = []
        for storage, layout, site in thing._placements(freeze):
            key = storage or layout.tree
            if key not in trees:
                trees[key] = len(trees)
                layouts.append(layout)
                storages += [storage] if storage else []
            row.append(Binding(trees[key], site.id))
        bindings.append(tuple(row))
    options = runtime.options
    facts = (options.check_bounds, options.fast_math, options.threads)
    return Target(tuple(layouts), tuple(bindings), *facts), storages


def _print(sites: Sequence[Op], site: int, words: bytes) -> None:
    sys.stdout.write(sites[site].attr.format(reported_values(sites[site], words)))


class Launch:
    """It holds its memory weakly. A caller takes hold of `memories` for the length of a call."""

    def __init__(
        self, program: Program, code: Code, memories: Sequence[Memory], declared_result: Any = None
    ) -> None:
        body, arguments = program.kernel.body, code.module.arguments
        self.code = code
        self.generation = runtime.generation
        self.memories = [weakref.ref(memory) for memory in memories]
        self.declared_result = declared_result
        self.result_types = [value.type for value in body.yields]
        self.written_arrays = {
            op.attr.target.position
            for op in walk(*(function.body for function in program.all_functions))
            if op.kind in (ops.WRITE, ops.UPDATE) and isinstance(op.attr.target, ArraySymbol)
        }
        self.listener = partial(_print, code.module.sites)
        self.enter = native().enter

        results, shared = len(body.yields), native().context_words(runtime.options.threads)
        self.record = Record(code.address, results, memories, shared, self.listener)
        frame = frame_format([param.type for param in body.params], arguments.first_result, results)
        # Takes the scalars, then the arrays' words, and gives the frame that `enter` takes.
        self.pack = partial(frame.pack, self.record.address)

    def outcome(self, report: bytes) -> Any:
        """The result that `enter` has reported. If a check failed, its error is raised."""
        site, words = read_report(report, self.code.module.arguments.first_result)
        if site is None:
            return result_from(words, self.result_types, self.declared_result)
        check = self.code.module.sites[site]
        raise check.attr.raised(reported_values(check, words), check.span)
