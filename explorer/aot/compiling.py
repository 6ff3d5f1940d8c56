"""Compiles the kernels of one module to LLVM text, against one list of trees."""

from __future__ import annotations

import copy
import re
from collections.abc import Hashable, Sequence
from typing import Any

from explorer.aot import overlaps
from explorer.aot.choices import Choice
from explorer.aot.entries import entry_module
from explorer.aot.header import OWN_NAMES
from explorer.aot.messages import site_record
from explorer.aot.signatures import Json, signature_of
from explorer.aot.stacks import needs_stack
from explorer.backend import emit_module
from explorer.errors import TreeError
from explorer.fields import Placement, Storage
from explorer.frontend import too_deep
from explorer.ir import Program, print_program
from explorer.kernels import bind, dependent_loops, warn_of_order
from explorer.language import placements_of
from explorer.passes import Binding, Target, guarded, run_pipeline

_MAX_C_NAME = 80
_SUPPORT_FILES = ("support", "pool")


class Compiler:
    """The trees of a module called `prefix`, its C names, and the LLVM `texts` made so far."""

    def __init__(self, prefix: str, threads: int) -> None:
        self.prefix = prefix
        self.threads = threads
        self.storages: list[Storage] = []
        self.texts: dict[str, str] = {}  # By the file's name, without its suffix.
        self._homes: list[tuple[Any, list[Placement]]] = []  # Each field or node, and where it was.
        self._c_names = {*OWN_NAMES, *_SUPPORT_FILES}
        self._memref_names: set[str] = set()

    def __copy__(self) -> Compiler:
        """One that stays as it is when this one compiles more."""
        twin = Compiler(self.prefix, self.threads)
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items()})
        return twin

    # Trees

    def bindings(self, things: Sequence[Any]) -> tuple[tuple[Binding, ...], ...]:
        """Where fields or nodes are, by the module's numbers, so that one context serves all."""
        rows = []
        for thing in things:
            placements = placements_of(thing)
            self._homes.append((thing, placements))
            rows.append(tuple(Binding(self._number(at.storage), at.site.id) for at in placements))
        return tuple(rows)

    def _number(self, storage: Storage) -> int:
        if storage not in self.storages:
            self.storages.append(storage)
        return self.storages.index(storage)

    def check_unmoved(self) -> None:
        """Refuse to go on if a field is no longer where the code expects it."""
        for thing, placements in self._homes:
            if placements_of(thing, freeze=False) != placements:
                raise TreeError(
                    f"`{thing.name}` has been rearranged since the module compiled code for it",
                    help="make the module again",
                )

    # Names

    def c_name(self, name: str) -> str:
        """A new identifier, to follow the prefix. Files take it too, so case tells none apart."""
        word = re.sub(r"\W+", "_", name, flags=re.ASCII)[:_MAX_C_NAME].rstrip("_") or "kernel"
        # The support code has the names that start with `rt_`.
        word = "run" if word == self.prefix else re.sub(r"^rt_", "rt", word)
        while (wanted := {word.lower(), f"{word.lower()}_result"}) & self._c_names:
            word += "_"
        self._c_names |= wanted
        return word

    def _memref_name(self, name: str, word: str) -> str:
        memref = f"_mlir_ciface_{name if name.isascii() and name.isidentifier() else word}"
        while memref in self._memref_names:
            memref += "_"
        self._memref_names.add(memref)
        return memref

    # Kernels

    def identity(self, choice: Choice) -> Hashable:
        """It is equal for two choices that compile to the same code."""
        program, things = choice.translated()
        return choice.kernel, print_program(program), program.arrays, self.bindings(things)

    def compile(self, name: str, choice: Choice, broadcasts: bool = False) -> Json:
        """A kernel's record. It has variants for any strides, for C order and for overlaps."""
        word = self.c_name(name)
        stem, (program, things) = f"{self.prefix}.{word}", choice.translated()
        target = self._target(things)
        variants = [self._variant(choice, program, target, stem)]
        if any(array.rank for array in program.arrays):
            packed, _ = choice.translated(packed=True)
            variants.append(self._variant(choice, packed, target, f"{stem}.packed"))
        works_in_place = True
        if program.arrays:
            orders = overlaps.loop_orders(choice, target)
            works_in_place = overlaps.loop_orders(overlaps.in_place(choice), target) == orders
            careful = overlaps.overlapping(choice)
            if overlaps.loop_orders(careful, target) != orders:
                # It goes first, since a reader that does not know of it keeps the last of a kind.
                in_order, _ = careful.translated()
                variants.insert(0, self._variant(choice, in_order, target, f"{stem}.overlapping"))
        record = {
            "name": name,
            "template": None,
            "accessor_of": None,
            "broadcasts": broadcasts,
            "works_in_place": works_in_place,
            "c_function": f"{self.prefix}_{word}",
            "memref_function": None if things else self._memref_name(name, word),
            **signature_of(choice.kernel, program),
            "variants": variants,
        }
        is_deep = any(needs_stack(self.texts[each["ir"].removesuffix(".ll")]) for each in variants)
        self.texts[f"{stem}.entry"] = entry_module(self.prefix, record, is_deep)
        return record

    def _target(self, things: Sequence[Any]) -> Target:
        bindings = self.bindings(things)
        layouts = tuple(storage.layout for storage in self.storages)
        target, _ = bind(())  # As `init` chose.
        if target.when_wild == "warn":
            target = target._replace(when_wild="skip")  # A C caller leaves no room for notes.
        return target._replace(layouts=layouts, bindings=bindings, threads=self.threads)

    def _variant(self, choice: Choice, program: Program, target: Target, stem: str) -> Json:
        try:
            passes = guarded(program, choice.kernel.passes)
            *_, last = run_pipeline(program, target, passes, verify_each=False)
            module = emit_module(last.program, target.fast_math, f"{stem}.kernel")
        except RecursionError:
            raise too_deep(choice.kernel) from None
        warn_of_order(choice.kernel, dependent_loops(last.program))
        self.texts[stem] = module.text
        return {
            "packed": any(array.packed for array in program.arrays),
            "overlapping": any(array.overlaps for array in program.arrays),
            "symbol": module.symbol,
            "ir": f"{stem}.ll",
            "bitcode": f"{stem}.bc",
            "object": f"{stem}.o",
            "checks_bounds": target.check_bounds,
            "sites": [site_record(op) for op in module.sites],
        }
