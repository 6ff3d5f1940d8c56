"""Writes docs/reference.md from the docstrings: `python -m docs.make_reference`.

This file also decides what is public. Whatever it does not list may change in any release.
"""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import explorer

MODULES = ("ex", "ex.types", "ex.types.quant", "ex.math", "ex.aot", "ex.graph")
# What the public functions return. These classes are not named by users, but their members are.
RESULTS = """
    runtime.kernels:Kernel runtime.builders:SNodeTree language.compound:MatrixType
    language.compound:StructType typeir:Block layouts:TypeLayout layouts:TreeLayout layouts:Location
    layouts:Diff layouts:Repacking formats.training_logs:TrainingLog aot.loading:LoadedModule
    aot.operators:Elementwise analysis.inspection:Compilation analysis.tracing:Trace
    analysis.tracing:CacheReport analysis.comparing:Comparison analysis.tuning:Tuning
    widgets.workbench:Workbench
""".split()
# Members that the packages share with each other, but not with users.
INTERNAL = set(
    """
    annotations plan grad dual lazy_grad lazy_dual element_type filled has_dtype convert
    admits span_of_parameter value_members identify occupant placed region blocks
    assembly_lines llvm_lines sources ArrayType.dtype Matrix.of Struct.of Block.of Tree.place
    """.split()
)
ONLY = {"Workbench": {"fields", "kernel", "tree", "save_html", "to_python"}}


class Entry(NamedTuple):
    """`signature` is empty for what is not called, and `summary` for a plain value."""

    section: str
    name: str
    signature: str
    summary: str | None


def _signature(thing: Any, is_method: bool = False) -> str:
    try:
        parameters = list(inspect.signature(thing).parameters.values())
    except (TypeError, ValueError):
        return "(...)"
    parameters = parameters[is_method and bool(parameters) and parameters[0].name == "self" :]
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return re.sub(r"<(?:class ')?([\w.]+)[^>]*>", r"\1", str(bare))


def _summary(thing: Any) -> str | None:
    text = inspect.getdoc(thing.func if isinstance(thing, cached_property) else thing)
    return " ".join(text.partition("\n\n")[0].split()) if text else None


def _members(cls: type, listed_bases: list[type]) -> Iterator[Entry]:
    ours = [base for base in cls.__mro__ if base.__module__.startswith("explorer")]
    for name in sorted({name for base in ours for name in vars(base) if name[0] != "_"}):
        member, static = getattr(cls, name), inspect.getattr_static(cls, name)
        is_internal = {name, f"{cls.__name__}.{name}"} & INTERNAL
        if is_internal or name not in ONLY.get(cls.__name__, [name]):
            continue
        if any(inspect.getattr_static(base, name, None) is static for base in listed_bases):
            continue
        if isinstance(static, property | cached_property):
            inherited = (vars(base)[name] for base in ours if name in vars(base))
            yield Entry(cls.__name__, name, "", next(filter(None, map(_summary, inherited)), None))
        elif inspect.isroutine(member):
            yield Entry(cls.__name__, name, _signature(member, True), _summary(member))


def entries() -> Iterator[Entry]:
    classes = []
    for section in MODULES:
        module = explorer
        for part in section.split(".")[1:]:
            module = getattr(module, part)
        listed = dir(module) if module is explorer else getattr(module, "__all__", dir(module))
        for name in sorted((each for each in listed if each[0] != "_"), key=str.lower):
            thing = getattr(module, name)
            if inspect.isclass(thing) and issubclass(thing, Exception | Enum):
                alias = f"Another name for `{thing.__name__}`." * (name != thing.__name__)
                yield Entry(section, name, "", alias or _summary(thing))
            elif inspect.isclass(thing) or inspect.isroutine(thing):
                classes += [thing] * inspect.isclass(thing)
                yield Entry(section, name, _signature(thing), _summary(thing))
            else:
                summary = _summary(thing) if isinstance(thing, ModuleType) else ""
                yield Entry(section, name, "", summary)
    classes += [pkgutil.resolve_name(f"explorer.{name}") for name in RESULTS]
    for cls in sorted(set(classes), key=lambda each: each.__name__):
        yield from _members(cls, [base for base in cls.__mro__[1:] if base in classes])


def reference() -> str:
    lines = [
        "# Reference",
        "",
        "Every public name, after `import explorer as ex`. A program written against these, and",
        "the attributes that the other pages describe, keeps working in later releases. A class",
        "lists only what it adds to its base, and `help(name)` has the rest of a docstring.",
        "`python -m docs.make_reference` writes this page.",
    ]
    sections: dict[str, list[Entry]] = {}
    for entry in entries():
        sections.setdefault(entry.section, []).append(entry)
    for section, listed in sections.items():
        lines += ["", f"## `{section}`", ""]
        if values := [f"`{entry.name}`" for entry in listed if entry.summary == ""]:
            lines += [f"Values: {', '.join(values)}.", ""]
        lines += ["| Name | What it is |", "|---|---|"]
        for _, name, signature, summary in listed:
            if summary != "":
                cell = (summary or "").replace("|", "\\|")
                lines.append(f"| `{name}{signature}` | {cell} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), encoding="utf-8")
