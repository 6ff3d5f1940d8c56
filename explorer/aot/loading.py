"""`load`: a saved module as fields, kernels and graphs that run in this process."""

from __future__ import annotations

import ctypes
import inspect
import math
import os
import struct
import sys
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, TypeVar

from explorer.aot import folders, sites, values
from explorer.aot.graph import Dispatch, Graph
from explorer.aot.signatures import (
    Json,
    array_parameter,
    result_scalars,
    scalars_in,
    type_from,
    type_text,
)
from explorer.backend.interface import CONTEXT_VERSION, CONTEXT_WORDS, WORD, Context, Status
from explorer.display import Displayable
from explorer.errors import ArgumentError, FormatError, TreeError, did_you_mean
from explorer.language.scope import in_kernel
from explorer.layouts import TreeLayout
from explorer.runtime import arguments
from explorer.runtime.fields import MatrixField, NumberField, ScalarField
from explorer.runtime.leaves import Leaf
from explorer.runtime.memory import Memory
from explorer.runtime.native import Pool, native
from explorer.runtime.rebinding import leaves_in
from explorer.runtime.state import runtime
from explorer.runtime.storage import Storage
from explorer.trees import Tree
from explorer.typeir import SCALARS

T = TypeVar("T")


def load(folder: str | os.PathLike[str]) -> LoadedModule:
    """Open a saved module. This runs its machine code, so load only modules that you trust.

    Every file is checked first. If the processor is not the one that the module was saved for, the
    kernels are rebuilt from their LLVM IR.
    """
    return LoadedModule(folders.read(folder))


class _NotInModule(ArgumentError, KeyError):
    """A name that a module does not have."""


class _Named(dict[str, T]):
    def __missing__(self, name: str) -> T:
        known = ", ".join(f"`{each}`" for each in self) or "none"
        raise _NotInModule(
            f"the module has no `{name}` of this kind",
            help=did_you_mean(str(name), self) or f"it has {known}",
        )


class LoadedModule(Displayable):
    """`fields`, `kernels` and `graphs` by name. `rebuilt` says whether the IR was compiled anew."""

    def __init__(self, saved: folders.Saved) -> None:
        from explorer.aot import targets

        manifest = self._manifest = saved.manifest
        here, target = targets.processor(), manifest["target"]
        _check_interface(manifest)
        self.rebuilt = any(target[key] != value for key, value in here.items())
        trees = _Trees(saved)
        self.fields: Mapping[str, NumberField] = _Named(
            {record["name"]: trees.field(record) for record in manifest["fields"]}
        )
        self.kernels: Mapping[str, LoadedKernel] = _Named(
            {
                record["name"]: LoadedKernel(record, saved, self.rebuilt, trees)
                for record in manifest["kernels"]
                if record["accessor_of"] is None
            }
        )
        self.graphs: Mapping[str, Graph] = _Named(
            {record["name"]: self._graph(record) for record in manifest["graphs"]}
        )

    def _graph(self, record: Json) -> Graph:
        dispatches = [
            Dispatch(
                d["kernel"], d["arguments"], d["reads"], d["writes"], self.kernels[d["kernel"]]
            )
            for d in record["dispatches"]
        ]
        return Graph(record["arguments"], dispatches)


def _check_interface(manifest: Json) -> None:
    context = manifest["context"]
    if (context["version"], context["words"]) != (CONTEXT_VERSION, [w.name for w in Context]):
        raise FormatError(
            "the module's kernels take a context that this release does not provide",
            help="upgrade IR Explorer",
        )
    if (order := manifest["target"]["byte_order"]) != sys.byteorder:
        raise FormatError(f"the module is for a {order}-endian machine", help="save it on this one")


def _numbers(node: Json) -> Any:
    """What generated code knows of a laid-out tree."""
    known = ("offset", "cell_size", "container_size", "table_offset", "alloc_size")
    own = node.get("layout") if isinstance(node.get("layout"), dict) else None
    return [own and own.get(key) for key in known], list(map(_numbers, node.get("children", ())))


class _Trees:
    """New storage for a module's trees. It is held through leaves, as fields hold theirs."""

    def __init__(self, saved: folders.Saved) -> None:
        self.layouts: list[TreeLayout] = []
        self.leaves: list[dict[str, Leaf]] = []
        for record in saved.manifest["trees"]:
            layout = TreeLayout(Tree.from_json(record["layout"]), record["layout"]["rules"])
            if _numbers(layout.to_json()) != _numbers(record["layout"]) or not layout.tree.places:
                raise FormatError("a tree of the module is not laid out as its rules require")
            storage = Storage(layout)
            if kept := record["values"]:
                values.restore(storage, saved.files[kept["file"]], kept["blocks"])
            self.layouts.append(layout)
            self.leaves.append(leaves_in(storage))

    def field(self, record: Json) -> NumberField:
        found = [self.leaves[each["tree"]].get(each["place"]) for each in record["components"]]
        leaves, shape = [leaf for leaf in found if leaf], tuple(record["element_shape"])
        if not len(found) == len(leaves) == math.prod(shape):
            raise FormatError(f"the module's trees do not hold the field `{record['name']}`")
        return MatrixField(leaves, shape) if shape else ScalarField(leaves[0])

    def memories(self) -> list[Memory]:
        found = []
        for layout, leaves in zip(self.layouts, self.leaves, strict=True):
            storage = next(iter(leaves.values())).placement().storage
            assert storage
            if (storage.tree, storage.layout.rules) != (layout.tree, layout.rules):
                raise TreeError(
                    "the module's fields have been rearranged, and its code is for one layout",
                    help="load it again",
                )
            found.append(storage.memory)
        return found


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
        self.listener = partial(_print, self.sites)


class LoadedKernel:
    """A kernel of a loaded module. It takes the parameters that were not templates."""

    def __init__(self, record: Json, saved: folders.Saved, rebuild: bool, trees: _Trees) -> None:
        self.name: str = record["name"]
        self._record = record
        self._trees = trees if record["uses_fields"] else None
        self._threads = saved.manifest["target"]["threads"]
        self._variants = {v["packed"]: _Variant(v, saved, rebuild) for v in record["variants"]}
        self._launches: dict[bool, tuple[int, Any, Any]] = {}
        parameters = record["parameters"]
        self._types = [
            array_parameter(p) if p["kind"] == "array" else type_from(p) for p in parameters
        ]
        results = tuple(map(type_from, record["results"]))
        self._declared = results if record["returns_list"] else next(iter(results), None)
        self._results = [SCALARS[dtype] for _, dtype in result_scalars(record)]
        scalars = [s for p in parameters if p["kind"] == "value" for s in scalars_in(p, "")]
        codes = arguments.word_format(SCALARS[dtype] for _, dtype in scalars)
        array_words = record["result_word"] - len(scalars)
        try:
            self._frame = struct.Struct(f"=Q{codes}{array_words}q{WORD * len(self._results)}x")
            self.__signature__ = inspect.Signature(
                [
                    inspect.Parameter(p["name"], inspect.Parameter.POSITIONAL_OR_KEYWORD)
                    for p in parameters
                ]
            )
        except (struct.error, ValueError, IndexError):
            raise FormatError(f"the parameters of `{self.name}` are malformed") from None

    def __repr__(self) -> str:
        parameters = ", ".join(f"{p['name']}: {type_text(p)}" for p in self._record["parameters"])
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
        words, packed = self._words(args)
        packed = packed and packed in self._variants
        memories = self._trees.memories() if self._trees else []
        launch = self._launches.get(packed)
        if not launch or launch[0] != runtime.generation:
            launch = self._launches[packed] = self._prepared(self._variants[packed], memories)
        report = native().enter(self._frame.pack(ctypes.addressof(launch[1]), *words))
        return report and self._outcome(self._variants[packed], report)

    def _words(self, args: Sequence[Any]) -> tuple[list[Any], bool]:
        """The block of arguments, and whether every array is in C order."""
        numbers: list[Any] = []
        arrays: list[Any] = []
        packed = True
        for record, type, value in zip(self._record["parameters"], self._types, args, strict=True):
            what = f"parameter `{record['name']}` of `{self.name}`"
            if record["kind"] == "value":
                numbers += arguments.numbers_of(value, type, what)
                continue
            array = arguments.array_of(value, what)
            symbol = arguments.array_symbol(type, 0, array, what)
            if record["written"] and not array.flags.writeable:
                raise ArgumentError(f"{what} is written to, but is read-only", help="pass a copy")
            if record["written"] and runtime.scratch:
                runtime.scratch.save(array)
            arrays += arguments.array_words(symbol, array)
            packed &= symbol.packed
        return numbers + arrays, packed

    def _prepared(self, variant: _Variant, memories: Sequence[Memory]) -> tuple[int, Any, Any]:
        """The record that `enter` takes, between its generation and the table it points to."""
        addresses = [a for each in memories for a in (each.address, ctypes.addressof(each.heap))]
        table = (ctypes.c_uint64 * len(addresses))(*addresses)
        record = (ctypes.c_uint64 * (Context.VALUES + 2))()
        record[Context.VALUES :] = [variant.address, len(self._results)]
        with runtime.lock:
            words = _context_words(self._threads)
        words[Context.VERSION] = CONTEXT_VERSION
        words[Context.TREES] = ctypes.addressof(table)
        words[Context.LISTENER] = id(variant.listener)
        for word, value in words.items():
            record[word] = value
        return runtime.generation, record, table

    def _outcome(self, variant: _Variant, report: bytes) -> Any:
        status, site = struct.unpack_from("=i4xi", report, Context.STATUS * WORD)
        if status != Status.OK:
            raise sites.error_of(variant.sites[site], report[Context.VALUES * WORD :])
        start = (CONTEXT_WORDS + self._record["result_word"]) * WORD
        return arguments.result_from(report[start:], self._results, self._declared)
