"""What the browser is sent: the scripts, the style sheet, pictures, or a page that holds all."""

from __future__ import annotations

import base64
import json
import re
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from explorer.views.drawing import markup

_STATIC = Path(__file__).parent / "static"
_IMPORT = re.compile(r'^import .* from "\./(\w+\.js)";\n', re.MULTILINE)
_IMAGE = re.compile(r'<image ([^>]*?) href="data:image/png;base64,([^"]{1000,})"([^>]*)/>')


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


def with_canvases(html: str) -> tuple[str, list[bytes]]:
    """HTML with a canvas for each sizeable image, and their PNGs to send as binary buffers.

    A browser loads a data URI as it would a file, which is too slow for play.
    """
    pictures: list[bytes] = []

    def canvas(image: re.Match[str]) -> str:
        pictures.append(base64.b64decode(image[2]))
        width, height = struct.unpack_from(">II", pictures[-1], 16)
        return (
            f'<foreignObject {image[1]}{image[3]}><canvas data-picture="{len(pictures) - 1}" '
            f'width="{width}" height="{height}"></canvas></foreignObject>'
        )

    return _IMAGE.sub(canvas, html), pictures


def page(title: str, state: Mapping[str, Any]) -> str:
    """The widget with its state written in."""
    data = json.dumps(state, default=lambda buffer: {"base64": base64.b64encode(buffer).decode()})
    data = data.replace("<", "\\u003c")
    return markup.page(
        title,
        f'<style>{style()}</style><div id="board"></div>'
        f'<script type="application/json" id="state">{data}</script>'
        f'<script type="module">{script("offline.js")}</script>',
    )
