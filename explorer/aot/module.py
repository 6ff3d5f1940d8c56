"""`Module`: collects kernels, fields and graphs, and saves them as a folder."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from explorer.aot import fields, folders
from explorer.aot.c_support import support_modules
from explorer.aot.choices import Choice, choose, unbound
from explorer.aot.compiling import Compiler
from explorer.aot.graph import Graph
from explorer.aot.header import header
from explorer.aot.manifest import FORMAT, VERSION
from explorer.aot.signatures import Json
from explorer.aot.values import values_of
from explorer.backend.interface import CONTEXT_VERSION, Context
from explorer.backend.support import MAX_THREADS
from explorer.display import Displayable
from explorer.errors import ArgumentError
from explorer.fields import NumberField
from explorer.ir import ArraySymbol
from explorer.language import describe
from explorer.runtime.state import Arch, runtime
from explorer.trees import is_holder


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
        if not isinstance(threads, int | np.integer) or not 1 <= threads <= MAX_THREADS:
            raise ArgumentError(f"`threads` must be from 1 to {MAX_THREADS}, not {threads!r}")
        self.name = name
        self._portable = bool(portable)
        self._compiler = Compiler(name, int(threads))
        self._fields: dict[str, tuple[NumberField, Json]] = {}
        self.records: dict[str, Json] = {}
        self._accessors: list[Json] = []
        self._graphs: dict[str, Json] = {}
        self._compiled: dict[Hashable, str] = {}  # The first name of each piece of code.
        self._from_graphs: set[str] = set()  # Kernels that the user may still add by name.

    def add_kernel(
        self,
        kernel_fn: Any,
        template_args: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        """Add a kernel. `template_args` has its templates, and examples of unannotated arrays."""
        choice = choose(kernel_fn, template_args)
        name = choice.kernel.name if name is None else name
        with self.all_or_nothing():
            is_there = isinstance(name, str) and name in self._from_graphs
            if is_there and self._compiled.get(self._compiler.identity(choice)) == name:
                self._from_graphs.remove(name)
            else:
                self.add_choice(name, choice)

    @contextmanager
    def add_kernel_template(self, kernel_fn: Any) -> Iterator[KernelTemplate]:
        """Use this in `with`, to add an instance of a kernel for each call of `instantiate`."""
        unbound(kernel_fn, None)
        yield KernelTemplate(self, kernel_fn)

    def add_field(self, name: str, field: Any) -> None:
        """Add a scalar, vector or matrix field, and with it the whole of its tree.

        A `data_oriented` object or a `Program` adds all of its own, as "name.x" and so on.
        """
        if is_holder(field):
            _need_new(name, {}, "field")
            with self.all_or_nothing():
                for route, each in fields.members_of(field):
                    self.add_field(f"{name}.{route}", each)
            return
        _need_new(name, self._fields, "field")
        if not isinstance(field, NumberField):
            raise ArgumentError(
                f"`add_field` takes a scalar, vector or matrix field, not {describe(field)}",
                help="add a struct field member by member, and pass an ndarray as an argument",
            )
        with self.all_or_nothing():
            (bindings,) = self._compiler.bindings([field])
            record = fields.field_record(name, field, [binding.tree for binding in bindings])
            if record["strides"] is not None:
                record["c_view"] = f"{self.name}_{self._compiler.c_name(f'view_{name}')}"
            else:
                record["c_view"] = None
                for verb, choice in fields.accessors(field, record).items():
                    accessor = self._compiler.compile(f"{verb} {name}", choice)
                    self._accessors.append(accessor | {"accessor_of": name})
            self._fields[name] = field, record

    def add_graph(self, name: str, graph: Graph) -> None:
        """Add a compiled graph, and each of its kernels that the module does not yet have."""
        _need_new(name, self._graphs, "graph")
        if not isinstance(graph, Graph) or not all(each.choice for each in graph.dispatches):
            raise ArgumentError("`add_graph` takes what a `GraphBuilder`'s `compile()` gives")
        with self.all_or_nothing():
            # A sequence that is appended many times gives the same dispatch each time.
            choices = {id(each): each.choice for each in graph.dispatches if each.choice}
            kernels = {key: self._add_once(choice) for key, choice in choices.items()}
            dispatches = [
                {
                    "kernel": kernels[id(each)],
                    "arguments": list(each.arguments),
                    "reads": list(each.reads),
                    "writes": list(each.writes),
                }
                for each in graph.dispatches
            ]
            self._graphs[name] = {
                "name": name,
                "arguments": list(graph.arguments),
                "dispatches": dispatches,
            }

    def save(self, filepath: str | os.PathLike[str], *, values: bool = False) -> Path:
        """Write the module into a folder, with what its trees hold now if `values` is set."""
        return self.save_with(filepath, values, extra={})

    def save_with(self, folder: Any, values: bool, extra: Mapping[str, str]) -> Path:
        """`extra` has the text of more files, by name."""
        from explorer.aot import targets
        from explorer.backend import jit

        self._compiler.check_unmoved()
        manifest, files = self.manifest, {name: text.encode() for name, text in extra.items()}
        for number, storage in enumerate(self._compiler.storages if values else ()):
            name = f"{self.name}.tree{number}.bin"
            files[name], blocks = values_of(storage)
            manifest["trees"][number]["values"] = {"file": name, "blocks": blocks}
        support = support_modules(self.name, manifest["target"]["triple"])
        for stem, text in (self._compiler.texts | support).items():
            files[f"{stem}.ll"] = text.encode()
            files[f"{stem}.o"] = jit.object_code(text, targets.machine(self._portable))
        for variant in (each for kernel in manifest["kernels"] for each in kernel["variants"]):
            files[variant["bitcode"]] = targets.bitcode(files[variant["ir"]].decode())
        files[f"{self.name}.h"] = header(manifest).encode()
        return folders.write(folder, manifest, files)

    @property
    def manifest(self) -> Json:
        """What the manifest would say now, less the files and values."""
        from explorer.aot import targets

        storages = self._compiler.storages
        facts = {"llvm": targets.llvm_version(), "threads": self._compiler.threads}
        return {
            "format": FORMAT,
            "version": VERSION,
            "name": self.name,
            "target": targets.processor(self._portable) | facts,
            "context": {"version": CONTEXT_VERSION, "words": [word.name for word in Context]},
            "trees": [{"layout": each.layout.to_json(), "values": None} for each in storages],
            "fields": [record for _, record in self._fields.values()],
            "kernels": [*self.records.values(), *self._accessors],
            "graphs": list(self._graphs.values()),
            "files": [],
        }

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """An addition that fails leaves the module as it was."""
        before = {name: copy.copy(value) for name, value in vars(self).items()}
        try:
            with runtime.lock:
                self._compiler.check_unmoved()
                yield
        except BaseException:
            vars(self).update(before)
            raise

    def add_choice(self, name: str, choice: Choice, broadcasts: bool = False) -> None:
        _need_new(name, self.records, "kernel")
        self.records[name] = self._compiler.compile(name, choice, broadcasts)
        self._compiled.setdefault(self._compiler.identity(choice), name)

    def _add_once(self, choice: Choice) -> str:
        """The name of a graph's kernel, which is added unless the same code is there already."""
        if (name := self._compiled.get(self._compiler.identity(choice))) is None:
            name, number = choice.kernel.name, 1
            while name in self.records:
                number += 1
                name = f"{choice.kernel.name}_{number}"
            self.add_choice(name, choice)
            self._from_graphs.add(name)
        return name


class KernelTemplate:
    """What `add_kernel_template` gives. It adds instances of one kernel to a module."""

    def __init__(self, module: Module, kernel: Any) -> None:
        self._module = module
        self._kernel = kernel

    def instantiate(self, /, **template_args: Any) -> str:
        """Add an instance, and give its key among the kernels, such as "scale[x=a, n=2]"."""
        choice = choose(self._kernel, template_args)
        texts = {name: self._text(v) for name, v in choice.fixed.items() if name in template_args}
        key = f"{choice.kernel.name}[{', '.join(f'{n}={text}' for n, text in texts.items())}]"
        with self._module.all_or_nothing():
            self._module.add_choice(key, choice)
            self._module.records[key]["template"] = {"of": choice.kernel.name, "arguments": texts}
        return key

    def _text(self, value: Any) -> str:
        """How a template's value is written in a key."""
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
