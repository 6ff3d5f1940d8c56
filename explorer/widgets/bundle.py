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
_IMPORT = re.compile(r'^import (?:\* as )?([^;]+) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function\*?|class|const) (\w+))", re.MULTILINE)


def script(entry: str = "widget") -> str:
    """A module with all that it imports in front of it, since a widget can load only one file.

    Each imported module becomes a function that returns its exports, so its other names stay its
    own. Modules may use `import { a, b }` and `import * as m`, but not in a circle.
    """
    wrapped: dict[str, str] = {}

    def imported(match: re.Match[str]) -> str:
        names, module = match.groups()
        if module not in wrapped:
            text = linked(module)
            exports = ", ".join(name for _, name in _EXPORT.findall(text))
            body = _EXPORT.sub(r"\1", text)
            wrapped[module] = f"const ${module} = (() => {{\n{body}return {{ {exports} }};\n}})();"
        return f"const {names.replace(' as ', ': ')} = ${module};"

    def linked(module: str) -> str:
        return _IMPORT.sub(imported, (_STATIC / f"{module}.js").read_text(encoding="utf-8"))

    text = linked(entry)
    return "\n".join([*wrapped.values(), text])


def style(name: str = "*") -> str:
    paths = sorted(_STATIC.glob(f"{name}.css"))
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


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
        tag("script", Markup(script("offline")), type="module"),  # noqa: S704
    )
