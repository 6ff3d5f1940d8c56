"""Calls the machine code of a saved kernel, knowing only what the manifest says of it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from explorer.aot import folders, messages, overlaps, stacks
from explorer.aot.signatures import (
    Json,
    array_parameter,
    result_scalars,
    scalars_in,
    type_from,
    type_text,
    variant_kind,
)
from explorer.errors import FormatError
from explorer.fields import Storage
from explorer.kernels import Executable, Instances, Launch, instances_here, remember
from explorer.kernels.arguments import Call, Sorter
from explorer.language import Parameter
from explorer.typeir import SCALARS


class _Variant:
    """One compiled form of a saved kernel, in this process. It is a `Source`."""

    is_ours = False

    def __init__(
        self,
        kernel: Json,
        variant: Json,
        saved: folders.Saved,
        rebuild: bool,
        storages: Callable[[], list[Storage]],
    ) -> None:
        from explorer.aot import targets
        from explorer.backend import jit

        self.name: str = kernel["name"]
        self._kernel, self._storages = kernel, storages
        code = saved.files[variant["object"]]
        if rebuild:
            code = targets.rebuilt(saved.files[variant["bitcode"]], variant["bitcode"])
        library = jit.Library(code, [variant["symbol"]])
        by_value = [each for each in kernel["parameters"] if each["kind"] == "value"]
        arrays = [each for each in kernel["parameters"] if each["kind"] == "array"]
        scalars = [SCALARS[dtype] for each in by_value for _, dtype in scalars_in(each)]
        if kernel["result_word"] < len(scalars):
            raise FormatError(f"the parameters of `{self.name}` are malformed")
        results = tuple(map(type_from, kernel["results"]))
        is_deep = stacks.needs_stack(saved.files[variant["ir"]].decode(errors="replace"))
        self._executable = Executable(
            self.name,
            library,
            library.symbols[variant["symbol"]],
            reports=list(map(messages.report_of, variant["sites"])),
            scalars=scalars,
            first_result=kernel["result_word"],
            results=[SCALARS[dtype] for _, dtype in result_scalars(kernel)],
            declared=results if kernel["returns_list"] else next(iter(results), None),
            written_arrays=frozenset(n for n, each in enumerate(arrays) if each["written"]),
            most_threads=saved.manifest["target"]["threads"],
            enter=stacks.enter_with_stack if is_deep else None,
        )

    def uses(self) -> tuple[list[str], list[str]]:
        return list(self._kernel["reads"]), list(self._kernel["writes"])

    def prepare(self) -> tuple[Executable, list[Storage]]:
        return self._executable, self._storages() if self._kernel["uses_fields"] else []


class LoadedKernel:
    """A kernel of a loaded module. It takes the parameters that were not templates."""

    def __init__(
        self,
        record: Json,
        saved: folders.Saved,
        rebuild: bool,
        storages: Callable[[], list[Storage]],
    ) -> None:
        self._kernel = record
        self.name: str = record["name"]
        self.parameters: list[Json] = record["parameters"]
        self._variants = {
            variant_kind(each): _Variant(record, each, saved, rebuild, storages)
            for each in record["variants"]
        }
        self._instances: Instances = {}
        self._sorter = Sorter(self.name, list(map(_parameter, self.parameters)))
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        try:
            self.__signature__ = inspect.Signature(
                [inspect.Parameter(each["name"], kind) for each in self.parameters]
            )
        except (ValueError, IndexError):
            raise FormatError(f"the parameters of `{self.name}` are malformed") from None

    def __repr__(self) -> str:
        parameters = ", ".join(f"{p['name']}: {type_text(p)}" for p in self.parameters)
        return f"{self.name}({parameters})"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        call = self._sorter.take(self.__signature__, args, kwargs)
        kind, instances = self._kind_for(call), instances_here(self._instances, self)
        instance = instances.get(kind)
        held = instance.hold() if instance else None
        if not instance or held is None or not instance.is_current():
            executable, storages = self._variants[kind].prepare()
            held = [storage.memory for storage in storages]
            instance = remember(instances, kind, self._variants[kind], Launch(executable, held))
        return instance.run(call)

    def _kind_for(self, call: Call) -> str:
        """Which variant suits a call's arrays."""
        if "overlapping" in self._variants and overlaps.need_order(self._kernel, call.arrays):
            return "overlapping"
        if "packed" in self._variants and all(symbol.packed for symbol, _ in call.arrays):
            return "packed"
        return "strided"


def _parameter(record: Json) -> Parameter:
    if record["kind"] == "array":
        return array_parameter(record)
    return Parameter(record["name"], "value", type_from(record))
