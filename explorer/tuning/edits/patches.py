"""Replacements in sources, as the lines that change and as a unified diff."""

from __future__ import annotations

import ast
import difflib
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from explorer.tuning.edits.sources import CannotEdit, Replacement, Source


class Hunk(NamedTuple):
    """Some lines that go, from number `line` on, and those that take their place."""

    line: int
    removed: tuple[str, ...]
    added: tuple[str, ...]


class Patch(NamedTuple):
    """The change to one file or cell. Its `diff` is to be written in the file's `encoding`."""

    name: str
    is_file: bool
    hunks: tuple[Hunk, ...]
    diff: str
    encoding: str


def patches_of(replacements: Iterable[Replacement]) -> tuple[tuple[Patch, ...], Path | None]:
    """A patch for each source, and the folder that the names of files start from."""
    by_source: dict[Source, list[Replacement]] = {}
    for each in dict.fromkeys(replacements):
        by_source.setdefault(each.source, []).append(each)
    folder = _folder([source.path for source in by_source if source.path])
    return tuple(_patch(source, found, folder) for source, found in by_source.items()), folder


def _folder(paths: Sequence[Path]) -> Path | None:
    """The working folder if it holds them all, since `git apply` takes no path that leaves it."""
    if not paths:
        return None
    if all(path.resolve().is_relative_to(Path.cwd()) for path in paths):
        return Path.cwd()
    try:
        return Path(os.path.commonpath([path.resolve().parent for path in paths]))
    except ValueError:  # They are on different drives.
        return None


def _patch(source: Source, replacements: list[Replacement], folder: Path | None) -> Patch:
    pieces, done = [], 0
    for _, start, end, text in sorted(replacements, key=lambda each: (each.start, each.end)):
        pieces += [source.text[done:start], text]
        done = max(done, end)
    edited = "".join([*pieces, source.text[done:]])
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(edited)
    except SyntaxError:
        raise CannotEdit(f"two edits of `{source.name}` get in each other's way") from None
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (source.text, edited))
    ending = "\r\n" if source.raw[0].endswith("\r\n") else "\n"
    hunks, raw = [], []
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind == "equal":
            raw += source.raw[a:b]
        else:
            raw += [line.replace("\n", ending) for line in new[c:d]]
            removed, added = (tuple(e.rstrip("\n") for e in each) for each in (old[a:b], new[c:d]))
            hunks.append(Hunk(a + 1, removed, added))
    if source.raw[0].startswith("\ufeff"):
        raw = ["\ufeff" * (n == 0) + line.removeprefix("\ufeff") for n, line in enumerate(raw)]

    name = source.name
    if source.path:
        path = source.path.resolve()
        name = (path.relative_to(folder) if folder else path).as_posix()
    diff = "".join(_unified(name, source.raw, raw))
    return Patch(name, source.path is not None, tuple(hunks), diff, source.encoding)


def _unified(name: str, old: list[str], new: list[str]) -> Iterator[str]:
    end = "\t" if " " in name else ""  # A tab tells `patch` where such a name ends.
    for line in difflib.unified_diff(old, new, f"a/{name}{end}", f"b/{name}{end}"):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
