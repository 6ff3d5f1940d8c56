"""Struct types as text that can be edited."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from explorer.errors import FormatError
from explorer.formats import read_types
from explorer.typeir import Type


class Shader(NamedTuple):
    """A text, the types in it, and the one being shown. Its includes are found in `folder`."""

    text: str
    language: str
    types: dict[str, Type]
    chosen: str
    folder: Path | None = None

    @staticmethod
    def read(text: str, language: str, chosen: str = "", folder: Path | None = None) -> Shader:
        # The newline keeps one word from being taken for a path.
        types = read_types(text + "\n", language, include_dirs=[folder] if folder else [])
        if not types:
            why = next(iter(types.skipped.values()), None)
            raise FormatError("the text declares no struct or buffer block", help=why)
        chosen = chosen if chosen in types else next(iter(types))
        return Shader(text, language, dict(types), chosen, folder)

    @property
    def type(self) -> Type:
        return self.types[self.chosen]
