"""Calls the machine code of a saved kernel, knowing only what the manifest says of it."""

from __future__ import annotations

import ctypes
import inspect
import os
import struct
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from explorer.aot import folders, overlaps, sites, stacks
from explorer.aot.signatures import (
    Json,
    array_parameter,
    need_writeable,
    result_scalars,
    scalars_in,
    type_from,
    type_text,
    variant_kind,
)
from explorer.backend.interface import Context
from explorer.errors import ArgumentError, FormatError
from explorer.ir import ArraySymbol
from explorer.language.scope import in_kernel
from explorer.runtime import arguments
from explorer.runtime.entering import Record, frame_format, read_report
from explorer.runtime.memory import Memory
from explorer.runtime.native import Pool, native
from explorer.runtime.sharing import Array
from explorer.runtime.state import runtime
from explorer.typeir import SCALARS

_Arrays = list[tuple[ArraySymbol, Array]]


@cache
def _own_pool(threads: int, process: int) -> Pool:
    """A forked child has none of its parent's workers, hence the `process`."""
    return Pool(native(), threads)


def _context_words(most_threads: int) -> dict[Context, int]:
    """Code keeps room for only so many threads, so a larger shared pool will not do."""
    words = native().context_words(runtime.options.threads)
    if words[Context.THREADS] > most_threads:
        pool = _own_pool(most_threads, os.getpid())
        words[Context.THREADS] = 1 + len(pool.workers)
        words[Context.POOL] = ctypes.addressof(pool.state)
    return words


def _print(records: Sequence[Json], site: int, words: bytes) -> None:
    sys.stdout.write(sites.message_of(records[site], words))


class _Variant:
    """One compiled form of a kernel, in this process."""

    def __init__(self, record: Json, saved: folders.Saved, rebuild: bool) -> None:
        from explorer.aot import targets
        from explorer.backend import jit

        code = saved.files[record["object"]]
        if rebuild:
            code = targets.rebuilt(saved.files[record["bitcode"]], record["bitcode"])
        self.library = jit.Library(code, [record["symbol"]])
        self.address = self.library.symbols[record["symbol"]]
        self.sites = record["sites"]
        self.needs_stack = stacks.needs_stack(saved.files[record["ir"]].decode(errors="replace"))
        self.listener = partial(_print, self.sites)


class LoadedKernel:
    """A kernel of a loaded module. It takes the parameters that were not templates."""

    def __init__(
        self,
        record: Json,
        saved: folders.Saved,
        rebuild: bool,
        memories: Callable[[], list[Memory]],
    ) -> None:
        self._kernel = record
        self.name: str = record["name"]
        self.parameters: list[Json] = record["parameters"]
        self._result_word = record["result_word"]
        self._memories = memories if record["uses_fields"] else None
        self._threads = saved.manifest["target"]["threads"]
        self._variants = {variant_kind(v): _Variant(v, saved, rebuild) for v in record["variants"]}
        self._records: dict[str, Record] = {}
        parameters = self.parameters
        self._types = [
            array_parameter(p) if p["kind"] == "array" else type_from(p) for p in parameters
        ]
        results = tuple(map(type_from, record["results"]))
        self._declared = results if record["returns_list"] else next(iter(results), None)
        self._results = [SCALARS[dtype] for _, dtype in result_scalars(record)]
        scalars = [s for p in parameters if p["kind"] == "value" for s in scalars_in(p)]
        types = [SCALARS[dtype] for _, dtype in scalars]
        try:
            self._frame = frame_format(types, self._result_word, len(self._results))
            self.__signature__ = inspect.Signature(
                [
                    inspect.Parameter(p["name"], inspect.Parameter.POSITIONAL_OR_KEYWORD)
                    for p in parameters
                ]
            )
        except (struct.error, ValueError, IndexError):
            raise FormatError(f"the parameters of `{self.name}` are malformed") from None

    def __repr__(self) -> str:
        parameters = ", ".join(f"{p['name']}: {type_text(p)}" for p in self.parameters)
        return f"{self.name}({parameters})"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if in_kernel():
            raise ArgumentError(f"`{self.name}` is a kernel, and a kernel cannot call another")
        if kwargs or len(args) != len(self._types):
            try:
                args = tuple(self.__signature__.bind(*args, **kwargs).arguments.values())
            except TypeError as error:
                raise ArgumentError(
                    f"`{self.name}` is called with the wrong arguments: {error}",
                    help=f"it is `{self!r}`",
                ) from None
        words, arrays = self._words(args)
        kind = self._kind_for(arrays)
        memories = self._memories() if self._memories else []  # Held until the call is over.
        variant, record = self._variants[kind], self._records.get(kind)
        if not record or record.generation != runtime.generation:
            with runtime.lock:
                shared = _context_words(self._threads)
            record = Record(variant.address, len(self._results), memories, shared, variant.listener)
            self._records[kind] = record
        frame = self._frame.pack(record.address, *words)
        if variant.needs_stack:
            report = stacks.enter_with_stack(frame, in_use=(record, variant, memories, args))
        else:
            report = native().enter(frame)
        return report and self._outcome(variant, report)

    def _words(self, args: Sequence[Any]) -> tuple[list[Any], _Arrays]:
        """The block of arguments, and the arrays among them."""
        numbers: list[Any] = []
        array_words: list[Any] = []
        arrays: _Arrays = []
        for record, type, value in zip(self.parameters, self._types, args, strict=True):
            what = f"parameter `{record['name']}` of `{self.name}`"
            if record["kind"] == "value":
                numbers += arguments.numbers_of(value, type, what)
                continue
            array = arguments.array_of(value, what)
            symbol = arguments.array_symbol(type, len(arrays), array, what)
            if record["written"]:
                need_writeable(array, what)
                if runtime.scratch:
                    runtime.scratch.save(array)
            array_words += arguments.array_words(symbol, array)
            arrays.append((symbol, array))
        return numbers + array_words, arrays

    def _kind_for(self, arrays: _Arrays) -> str:
        """Which variant suits these arrays."""
        if "overlapping" in self._variants and overlaps.need_order(self._kernel, arrays):
            return "overlapping"
        if "packed" in self._variants and all(symbol.packed for symbol, _ in arrays):
            return "packed"
        return "strided"

    def _outcome(self, variant: _Variant, report: bytes) -> Any:
        site, words = read_report(report, self._result_word)
        if site is not None:
            raise sites.error_of(variant.sites[site], words)
        return arguments.result_from(words, self._results, self._declared)
