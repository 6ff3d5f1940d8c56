"""The introduction that a pass's file opens with, as data."""

from __future__ import annotations

import inspect
import textwrap
from typing import NamedTuple


class Chapter(NamedTuple):
    """The textbook's name for a pass, its idea and why it is safe, and IR before and after it."""

    title: str
    paragraphs: tuple[str, ...]
    before: str
    after: str


def read_chapter(docstring: str) -> Chapter | None:
    """The chapter in a module's docstring: a title, paragraphs, "Before:" and "After:"."""
    prose, found, example = inspect.cleandoc(docstring).partition("\n\nBefore:\n\n")
    if not found:
        return None
    title, *paragraphs = (" ".join(each.split()) for each in prose.split("\n\n"))
    before, _, after = example.partition("\n\nAfter:\n\n")
    return Chapter(
        title.removesuffix("."), tuple(paragraphs), textwrap.dedent(before), textwrap.dedent(after)
    )
