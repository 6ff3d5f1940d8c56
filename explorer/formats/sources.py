"""Files as text, and the limits that every reader shares."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from explorer.errors import FormatError

MAX_SOURCE_BYTES = 2_000_000
MAX_NESTING = 64


class Source(NamedTuple):
    """Text to read. `name` is for messages, and `path` is None if it came from no file."""

    text: str
    name: str
    path: Path | None = None


class Options(NamedTuple):
    """What a compiler would be told with -D and -I."""

    defines: Mapping[str, str]
    include_dirs: tuple[Path, ...]


def from_text(text: str) -> Source:
    """Text with its byte-order mark gone and plain newlines."""
    _check_size(len(text), "the text")
    return Source(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")), "<text>")


def from_file(path: Path, most: int = MAX_SOURCE_BYTES) -> Source:
    """The text of a file in UTF-8, UTF-16 or UTF-32."""
    try:
        # A pipe or a device could keep us waiting for ever.
        if not path.is_file():
            problem = "is not a regular file" if path.exists() else "does not exist"
            raise FormatError(f"{path} {problem}")
        with path.open("rb") as file:
            data = file.read(most + 1)
    except (OSError, ValueError) as error:
        raise FormatError(f"{str(path)[:200]} cannot be read: {_cause(error)}") from None
    _check_size(len(data), str(path), most)
    # Bytes of an older code page are harmless in a comment, and are reported anywhere else.
    text = data.decode(json.detect_encoding(data), errors="replace")
    return Source(re.sub(r"\r\n?", "\n", text), str(path), path)


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _check_size(size: int, name: str, most: int = MAX_SOURCE_BYTES) -> None:
    if size > most:
        raise FormatError(f"{name} is larger than the limit of {most:,} bytes")
