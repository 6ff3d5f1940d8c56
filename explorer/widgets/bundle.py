"""What the browser is sent: the scripts, the style sheet, or a page that holds all."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from explorer.views.drawing import Markup, markup, tag

_STATIC = Path(__file__).parent / "static"
_IMPORT = re.compile(r'^import .* from "\./(\w+\.js)";\n', re.MULTILINE)


def script(entry: str = "main.js") -> str:
    """A module with all that it imports in front of it. A widget can load only one file."""
    texts: dict[str, str] = {}

    def add(name: str) -> None:
        text = (_STATIC / name).read_text(encoding="utf-8")
        for imported in _IMPORT.findall(text):
            if imported not in texts:
                add(imported)
        texts[name] = _IMPORT.sub("", text)

    add(entry)
    return "\n".join(texts.values())


def style() -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(_STATIC.glob("*.css")))


def page(title: str, state: Mapping[str, Any]) -> Markup:
    """The widget with its state written in."""
    data = json.dumps(state, default=lambda buffer: {"base64": base64.b64encode(buffer).decode()})
    # A script's text is not unescaped, so JSON's own escape keeps tags out of it.
    data = Markup(data.replace("<", "\\u003c"))  # noqa: S704
    return markup.page(
        title,
        tag("style", Markup(style())),  # noqa: S704 (our own files)
        tag("div", id="board"),
        tag("script", data, type="application/json", id="state"),
        tag("script", Markup(script("offline.js")), type="module"),  # noqa: S704
    )
