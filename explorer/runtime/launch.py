"""Compiled code tied to the memory that it runs on: everything a call needs, worked out once."""

from __future__ import annotations

import ctypes
import struct
import sys
import weakref
from collections.abc import Sequence
from functools import partial
from typing import Any

from explorer.backend.interface import CONTEXT_VERSION, CONTEXT_WORDS, WORD, Context, Status
from explorer.backend.reports import reported_values
from explorer.ir import ArraySymbol, Op, Program, ops, walk
from explorer.passes import Binding, Target
from explorer.runtime.arguments import result_from, word_format
from explorer.runtime.code import Code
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

        addresses = [a for each in memories for a in (each.address, ctypes.addressof(each.heap))]
        self._trees = (ctypes.c_uint64 * len(addresses))(*addresses)
        self._record = (ctypes.c_uint64 * (Context.VALUES + 2))()
        self._record[Context.VALUES :] = [code.address, len(body.yields)]
        words = native().context_words(runtime.options.threads) | {
            Context.VERSION: CONTEXT_VERSION,
            Context.TREES: ctypes.addressof(self._trees),
            Context.LISTENER: id(self.listener),
        }
        for word, value in words.items():
            self._record[word] = value

        scalars = word_format(param.type for param in body.params)
        array_words = arguments.first_result - len(body.params)
        layout = struct.Struct(f"=Q{scalars}{array_words}q{WORD * len(body.yields)}x")
        # Takes the scalars, then the arrays' words, and gives the frame that `enter` takes.
        self.pack = partial(layout.pack, ctypes.addressof(self._record))

    def outcome(self, report: bytes) -> Any:
        """The result that `enter` has reported. If a check failed, its error is raised."""
        status, site = struct.unpack_from("=i4xi", report, Context.STATUS * WORD)
        if status == Status.OK:
            start = (CONTEXT_WORDS + self.code.module.arguments.first_result) * WORD
            return result_from(report[start:], self.result_types, self.declared_result)
        check = self.code.module.sites[site]
        failure, numbers = check.attr, reported_values(check, report[Context.VALUES * WORD :])
        raise failure.error(failure.message.format(numbers), span=check.span, help=failure.help)
