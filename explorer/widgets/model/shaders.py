"""Struct types as text that can be edited."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from explorer.errors import ExplorerError, FormatError
from explorer.formats import read_types
from explorer.typeir import Type


class Unread(NamedTuple):
    """A later text that cannot be read, and why."""

    text: str
    language: str
    error: ExplorerError


class Shader(NamedTuple):
    """A text, the types in it, and the one being shown. Its includes are found in `folder`."""

    text: str
    language: str
    types: dict[str, Type]
    chosen: str
    folder: Path | None = None
    is_picked: bool = False  # Whether the user asked for the chosen type, so that edits keep it.
    unread: Unread | None = None

    @staticmethod
    def read(text: str, language: str, chosen: str = "", folder: Path | None = None) -> Shader:
        # The newline keeps one word from being taken for a path.
        types = read_types(text + "\n", language, include_dirs=[folder] if folder else [])
        if not types:
            why = next(iter(types.skipped.values()), None)
            raise FormatError("the text declares no struct or buffer block", help=why)
        is_picked = chosen in types
        chosen = chosen if is_picked else next(iter(types.blocks or types))
        return Shader(text, language, dict(types), chosen, folder, is_picked)

    def edited(self, text: str | None = None, language: str | None = None) -> Shader:
        """With another text or language. If that cannot be read, the last types stay."""
        last = self.unread or self
        text, language = last.text if text is None else text, language or last.language
        if (text, language) == (self.text, self.language):
            return self._replace(unread=None)
        try:
            return Shader.read(text, language, self.chosen if self.is_picked else "", self.folder)
        except ExplorerError as error:
            return self._replace(unread=Unread(text, language, error))

    def showing(self, name: str) -> Shader:
        """With another of its types chosen, if it has one of that name."""
        return self._replace(chosen=name, is_picked=True) if name in self.types else self

    @property
    def type(self) -> Type:
        return self.types[self.chosen]
