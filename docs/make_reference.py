"""Writes docs/reference.md from public.toml and the docstrings: `python -m docs.make_reference`."""

import inspect
import pkgutil
import re
import tomllib
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from traitlets import TraitType

import explorer

HERE = Path(__file__).parent
PUBLIC = tomllib.loads((HERE / "public.toml").read_text(encoding="utf-8"))
INTRODUCTION = """\
# Reference

Every public name, after `import explorer as ex`. A program written against these keeps working in
later releases; whatever is not here may change. A class lists only what it adds to its base, and
`help(name)` has the rest of a docstring. `python -m docs.make_reference` writes this page."""


class Entry(NamedTuple):
    """`signature` is empty for what is not called, and `summary` for a plain value."""

    name: str
    signature: str = ""
    summary: str | None = ""


class Section(NamedTuple):
    """A module or a class. `plain` is the word for its entries that are plain values."""

    title: str
    summary: str | None
    plain: str
    entries: list[Entry]


def _signature(thing: Any) -> str:
    try:
        parameters = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return "(...)"
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return re.sub(r"<(?:class ')?([\w.]+)[^>]*>", r"\1", str(inspect.Signature(bare)))


def _summary(thing: Any) -> str | None:
    text = inspect.getdoc(thing.func if isinstance(thing, cached_property) else thing)
    return " ".join(text.partition("\n\n")[0].split()) if text else None


def _exported(name: str, thing: Any) -> Entry:
    if inspect.isclass(thing) and issubclass(thing, Enum):
        return Entry(name, f".{{{', '.join(thing.__members__)}}}", _summary(thing))
    if name in PUBLIC["never_called"].split():
        return Entry(name, "", _summary(thing))
    if inspect.isclass(thing) and issubclass(thing, Exception):
        is_alias = name != thing.__name__
        return Entry(
            name, "", f"Another name for `{thing.__name__}`." if is_alias else _summary(thing)
        )
    if inspect.isclass(thing) or inspect.isroutine(thing):
        return Entry(name, _signature(thing), _summary(thing))
    return Entry(name, "", _summary(thing) if isinstance(thing, ModuleType) else "")


def _has_attribute(cls: type, name: str) -> bool:
    """Whether instances have it: the class declares it, or one of its methods assigns it."""
    assignment = re.compile(rf"\bself\.{name}\b(, self\.\w+)*(: [^=\n]+)? = ")
    return hasattr(cls, name) or any(
        name in inspect.get_annotations(base) or assignment.search(inspect.getsource(base))
        for base in cls.__mro__
        if base.__module__.startswith("explorer")
    )


def _member(cls: type, name: str) -> Entry:
    if not _has_attribute(cls, name):
        raise AttributeError(f"public.toml lists `{cls.__name__}.{name}`, which does not exist")
    member = inspect.getattr_static(cls, name, None)
    if isinstance(member, property | cached_property):
        inherited = (vars(base)[name] for base in cls.__mro__ if name in vars(base))
        return Entry(name, "", next(filter(None, map(_summary, inherited)), None))
    if isinstance(member, TraitType):
        return Entry(name, "", member.help)
    if isinstance(member, classmethod | staticmethod) or inspect.isfunction(member):
        return Entry(name, _signature(getattr(cls, name)), _summary(getattr(cls, name)))
    return Entry(name)


def sections() -> Iterator[Section]:
    for path, listed in PUBLIC["modules"].items():
        module = pkgutil.resolve_name(path)
        names = listed.split()
        if listed == "*":
            names = dir(module) if path == "explorer" else getattr(module, "__all__", dir(module))
        ordered = sorted((name for name in names if name[0] != "_"), key=str.lower)
        needs_no_import = listed == "*" or path.removeprefix("explorer.") in dir(explorer)
        title = path.replace("explorer", "ex") if needs_no_import else path
        yield Section(title, "", "Values", [_exported(n, getattr(module, n)) for n in ordered])
    for path in sorted(PUBLIC["classes"], key=lambda path: path.partition(":")[2].lower()):
        cls = pkgutil.resolve_name(f"explorer.{path}")
        members = [_member(cls, name) for name in sorted(PUBLIC["classes"][path].split())]
        yield Section(cls.__name__, _summary(cls), "Attributes", members)


def promises() -> list[str]:
    """A line for each public name, with its signature."""
    return [f"{each.title}.{name}{call}" for each in sections() for name, call, _ in each.entries]


def reference() -> str:
    blocks = [INTRODUCTION]
    for section in sections():
        blocks += [f"## `{section.title}`", section.summary or ""]
        if plain := [f"`{entry.name}`" for entry in section.entries if entry.summary == ""]:
            blocks.append(f"{section.plain}: {', '.join(plain)}.")
        rows = [
            "| `{}{}` | {} |".format(name, signature, (summary or "").replace("|", "\\|"))
            for name, signature, summary in section.entries
            if summary != ""
        ]
        if rows:
            blocks.append("\n".join(["| Name | What it is |", "|---|---|", *rows]))
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    (HERE / "reference.md").write_text(reference(), encoding="utf-8")
