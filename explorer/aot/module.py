"""`Module`: collects kernels, fields and graphs, and saves them as a folder."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from explorer.aot import fields, folders
from explorer.aot.c_support import support_modules
from explorer.aot.entries import entry_module
from explorer.aot.graph import Graph
from explorer.aot.header import OWN_NAMES, header
from explorer.aot.manifest import FORMAT, VERSION
from explorer.aot.signatures import Choice, Json, choose, signature_of, unbound
from explorer.aot.sites import site_record
from explorer.aot.values import values_of
from explorer.backend.emit import emit_module
from explorer.backend.interface import CONTEXT_VERSION, Context
from explorer.display import Displayable
from explorer.errors import ArgumentError, TreeError, UnsupportedError
from explorer.frontend.kernels import too_deep
from explorer.ir import ArraySymbol, Program, print_program
from explorer.language.traced import describe
from explorer.passes import Binding, run_pipeline
from explorer.runtime.fields import NumberField
from explorer.runtime.launch import bind
from explorer.runtime.leaves import Placement
from explorer.runtime.state import MAX_THREADS, Arch, runtime
from explorer.runtime.storage import Storage
from explorer.typeir import Quant

_MAX_C_NAME = 80


class Module(Displayable):
    """Kernels, fields and graphs to take elsewhere. A kernel is compiled as it is when added.

    `name` starts each C name and file name. `threads` is the most that the kernels may ever run
    on; by default, as many as now. `portable` objects run on any processor of this architecture.
    """

    def __init__(
        self,
        arch: Any = None,
        *,
        name: str = "module",
        threads: int | None = None,
        portable: bool = False,
    ) -> None:
        threads = runtime.options.threads if threads is None else threads
        if not isinstance(arch, Arch | None):
            raise ArgumentError(f"{arch!r} is not an `arch`", help="for a name, write `name=`")
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w{0,63}", name, re.ASCII):
            raise ArgumentError(
                f"a module cannot be called {name!r}, since C names start with it",
                help="use a letter, then up to 63 letters, digits and underscores",
            )
        if type(threads) is not int or not 1 <= threads <= MAX_THREADS:
            raise ArgumentError(f"`threads` must be from 1 to {MAX_THREADS}, not {threads!r}")
        self.name = name
        self._threads = threads
        self._portable = bool(portable)
        self._storages: list[Storage] = []
        self._homes: list[tuple[Any, list[Placement]]] = []
        self._fields: dict[str, tuple[NumberField, Json]] = {}
        self._kernels: dict[str, Json] = {}
        self._accessors: list[Json] = []
        self._graphs: dict[str, Json] = {}
        self._texts: dict[str, str] = {}  # The LLVM of each file, by its name without the suffix.
        self._c_names = {*OWN_NAMES, "support", "pool", "ok", "failed", "refused", "h"}
        self._c_names |= {"max_threads", "no_threads"}
        self._compiled: dict[Hashable, str] = {}
        self._from_graphs: set[str] = set()

    def add_kernel(
        self,
        kernel_fn: Any,
        template_args: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        """Add a kernel. `template_args` has its templates, and examples of unannotated arrays."""
        choice = choose(kernel_fn, template_args)
        name = choice.kernel.name if name is None else name
        with self._all_or_nothing():
            is_there = isinstance(name, str) and name in self._from_graphs
            if is_there and self._compiled.get(self._identity(choice)) == name:
                self._from_graphs.remove(name)
            else:
                self._add(name, choice)

    @contextmanager
    def add_kernel_template(self, kernel_fn: Any) -> Iterator[KernelTemplate]:
        """Use this in `with`, to add an instance of a kernel for each call of `instantiate`."""
        unbound(kernel_fn, None)
        yield KernelTemplate(self, kernel_fn)

    def add_field(self, name: str, field: Any) -> None:
        """Add a scalar, vector or matrix field, and with it the whole of its tree."""
        _need_new(name, self._fields, "field")
        if not isinstance(field, NumberField):
            raise ArgumentError(
                f"`add_field` takes a scalar, vector or matrix field, not {describe(field)}",
                help="add a struct field member by member, and pass an ndarray as an argument",
            )
        if isinstance(field.dtype, Quant):
            raise UnsupportedError(f"`{field.name}` is quantised, so it cannot be used or saved")
        with self._all_or_nothing():
            (bindings,) = self._bound([field])
            record = fields.field_record(name, field, [binding.tree for binding in bindings])
            has_view = record["strides"] is not None
            record["c_view"] = f"{self.name}_{self._c_name(f'view_{name}')}" if has_view else None
            for verb, choice in ({} if has_view else fields.accessors(field, record)).items():
                accessor = self._compile(f"{verb} {name}", choice)
                self._accessors.append(accessor | {"accessor_of": name})
            self._fields[name] = field, record

    def add_graph(self, name: str, graph: Graph) -> None:
        """Add a compiled graph, and each of its kernels that the module does not yet have."""
        _need_new(name, self._graphs, "graph")
        if not isinstance(graph, Graph) or not all(each.choice for each in graph._dispatches):
            raise ArgumentError("`add_graph` takes what a `GraphBuilder`'s `compile()` gives")
        with self._all_or_nothing():
            choices = {id(each): each.choice for each in graph._dispatches if each.choice}
            kernels = {key: self._add_once(choice) for key, choice in choices.items()}
            dispatches = [
                {
                    "kernel": kernels[id(each)],
                    "arguments": list(each.arguments),
                    "reads": list(each.reads),
                    "writes": list(each.writes),
                }
                for each in graph._dispatches
            ]
            self._graphs[name] = {
                "name": name,
                "arguments": list(graph._args),
                "dispatches": dispatches,
            }

    def save(self, filepath: str | os.PathLike[str], *, values: bool = False) -> Path:
        """Write the module into a folder, with what its trees hold now if `values` is set."""
        return self._save(filepath, values, {})

    def _save(self, folder: Any, values: bool, extra: Mapping[str, str]) -> Path:
        from explorer.aot import targets
        from explorer.backend import jit

        self._check_homes()
        manifest, files = self._manifest(), {name: text.encode() for name, text in extra.items()}
        for number, storage in enumerate(self._storages if values else ()):
            name = f"{self.name}.tree{number}.bin"
            files[name], blocks = values_of(storage)
            manifest["trees"][number]["values"] = {"file": name, "blocks": blocks}
        for stem, text in (self._texts | support_modules(self.name)).items():
            files[f"{stem}.ll"] = text.encode()
            files[f"{stem}.o"] = jit.object_code(text, targets.machine(self._portable))
        for variant in (each for kernel in manifest["kernels"] for each in kernel["variants"]):
            files[variant["bitcode"]] = targets.bitcode(files[variant["ir"]].decode())
        files[f"{self.name}.h"] = header(manifest).encode()
        return folders.write(folder, manifest, files)

    def _manifest(self) -> Json:
        from explorer.aot import targets

        facts = {"llvm": targets.llvm_version(), "threads": self._threads}
        return {
            "format": FORMAT,
            "version": VERSION,
            "name": self.name,
            "target": targets.processor(self._portable) | facts,
            "context": {"version": CONTEXT_VERSION, "words": [word.name for word in Context]},
            "trees": [{"layout": each.layout.to_json(), "values": None} for each in self._storages],
            "fields": [record for _, record in self._fields.values()],
            "kernels": [*self._kernels.values(), *self._accessors],
            "graphs": list(self._graphs.values()),
            "files": [],
        }

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """An addition that fails leaves the module as it was."""
        before = {k: v.copy() for k, v in vars(self).items() if isinstance(v, list | dict | set)}
        try:
            with runtime.lock:
                self._check_homes()
                yield
        except BaseException:
            vars(self).update(before)
            raise

    def _check_homes(self) -> None:
        for thing, placements in self._homes:
            if thing._placements(False) != placements:
                raise TreeError(
                    f"`{thing.name}` has been rearranged since the module compiled code for it",
                    help="make the module again",
                )

    def _bound(self, things: Sequence[Any]) -> tuple[tuple[Binding, ...], ...]:
        """Bindings in which a tree's number is the module's, so that one context serves all."""
        rows = []
        for thing in things:
            placements = thing._placements(True)
            self._homes.append((thing, placements))
            for storage, _, _ in placements:
                self._storages += [storage] * (storage not in self._storages)
            rows.append(tuple(Binding(self._storages.index(s), at.id) for s, _, at in placements))
        return tuple(rows)

    def _c_name(self, name: str) -> str:
        """A new identifier. Files are named after it, so case does not tell two apart."""
        word = re.sub(r"\W+", "_", name, flags=re.ASCII)[:_MAX_C_NAME].rstrip("_") or "kernel"
        word = "run" if word == self.name else re.sub(r"^rt_", "rt", word)
        while {word.lower(), f"{word.lower()}_result"} & self._c_names:
            word += "_"
        self._c_names |= {word.lower(), f"{word.lower()}_result"}
        return word

    def _identity(self, choice: Choice) -> Hashable:
        program, things = choice.translated()
        return choice.kernel, print_program(program), program.arrays, self._bound(things)

    def _add(self, name: str, choice: Choice, **facts: Any) -> None:
        _need_new(name, self._kernels, "kernel")
        self._kernels[name] = self._compile(name, choice, **facts)
        self._compiled.setdefault(self._identity(choice), name)

    def _add_once(self, choice: Choice) -> str:
        if (name := self._compiled.get(self._identity(choice))) is None:
            name, number = choice.kernel.name, 1
            while name in self._kernels:
                name = f"{choice.kernel.name}_{(number := number + 1)}"
            self._add(name, choice)
            self._from_graphs.add(name)
        return name

    def _compile(self, name: str, choice: Choice, **facts: Any) -> Json:
        """A kernel with arrays is compiled for any strides, and again for C order, for speed."""
        word = self._c_name(name)
        program, things = choice.translated()
        variants = [self._variant(choice, program, things, f"{self.name}.{word}", False)]
        if any(array.rank for array in program.arrays):
            stem = f"{self.name}.{word}.packed"
            variants.append(self._variant(choice, *choice.translated(packed=True), stem, True))
        taken = {kernel["memref_function"] for kernel in self._kernels.values()}
        memref = f"_mlir_ciface_{name if name.isascii() and name.isidentifier() else word}"
        while memref in taken:
            memref += "_"
        record = {
            "name": name,
            "template": None,
            "accessor_of": None,
            "broadcasts": False,
            "c_function": f"{self.name}_{word}",
            "memref_function": None if things else memref,
            **signature_of(choice, program),
            **facts,
            "variants": variants,
        }
        self._texts[f"{self.name}.{word}.entry"] = entry_module(self.name, record)
        return record

    def _variant(
        self, choice: Choice, program: Program, things: Sequence[Any], stem: str, packed: bool
    ) -> Json:
        bindings = self._bound(things)
        layouts = tuple(storage.layout for storage in self._storages)
        target = bind(())[0]._replace(layouts=layouts, bindings=bindings, threads=self._threads)
        try:
            *_, last = run_pipeline(program, target, choice.kernel.passes, verify_each=False)
            module = emit_module(last.program, target.fast_math, f"{stem}.kernel")
        except RecursionError:
            raise too_deep(choice.kernel) from None
        self._texts[stem] = module.text
        return {
            "packed": packed,
            "symbol": module.symbol,
            "ir": f"{stem}.ll",
            "bitcode": f"{stem}.bc",
            "object": f"{stem}.o",
            "checks_bounds": target.check_bounds,
            "sites": [site_record(op) for op in module.sites],
        }


class KernelTemplate:
    """Adds instances of one kernel to a module."""

    def __init__(self, module: Module, kernel: Any) -> None:
        self._module = module
        self._kernel = kernel

    def instantiate(self, /, **template_args: Any) -> str:
        """Add an instance, and give its key among the kernels, such as "scale[x=a, n=2]"."""
        choice = choose(self._kernel, template_args)
        texts = {name: self._text(v) for name, v in choice.fixed.items() if name in template_args}
        key = f"{choice.kernel.name}[{', '.join(f'{n}={text}' for n, text in texts.items())}]"
        with self._module._all_or_nothing():
            self._module._add(key, choice, template={"of": choice.kernel.name, "arguments": texts})
        return key

    def _text(self, value: Any) -> str:
        if isinstance(value, ArraySymbol):
            return "x".join([f"{value.ndim}d {value.dtype}", *map(str, value.element_shape)])
        if isinstance(value, tuple | list):
            return f"({', '.join(map(self._text, value))})"
        added = (name for name, (field, _) in self._module._fields.items() if field is value)
        text = (
            next(added, None) or getattr(value, "name", None) or getattr(value, "__name__", value)
        )
        # An object's address would make the key differ from run to run.
        return re.sub(r"<(?:\S*\.)?(\w+) object at \w+>", r"\1", str(text))


def _need_new(name: Any, taken: Mapping[str, Any], kind: str) -> None:
    if not isinstance(name, str) or not name:
        raise ArgumentError(f"a {kind}'s name is text that is not empty, not {describe(name)}")
    if name in taken:
        raise ArgumentError(
            f"the module already has a {kind} called `{name}`", help="give each its own name"
        )
