"""What the lessons share: `check` marks an answer, and `errors_shown` lets a notebook run on."""

import contextlib
import html
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from IPython.display import display

import explorer as ex

BLUE, GREEN, RED = "#0072b2", "#009e73", "#d55e00"
HINTS = tomllib.loads(Path(__file__).with_name("hints.toml").read_text(encoding="utf-8"))
# The tour's program is beside a copy of the lessons, and among the assets of a clone.
SMOKE = Path("smoke") if Path("smoke").is_dir() else Path("../assets/smoke")


@dataclass(repr=False)
class Note:
    """A title and a remark. Text of several lines keeps its shape."""

    title: str
    text: str
    colour: str

    def __repr__(self):
        return f"{self.title} {self.text}"

    def _repr_html_(self):
        text = html.escape(self.text)
        if "\n" in text:
            text = f'<pre style="margin:4px 0;background:none">{text}</pre>'
        else:
            text = re.sub("`(.*?)`", r"<code>\1</code>", text)
        style = f"padding:4px 10px;border-left:3px solid {self.colour}"
        return f'<div style="{style}"><b>{html.escape(self.title)}</b> {text}</div>'


def check(answer, right, hint):
    """Mark an answer. `right` is the right one, or a function that says whether an answer is.

    `hint` is a name in hints.toml, or the words themselves.
    """
    if answer is ...:
        display(Note("Your turn.", "Put your answer in place of `...` and run this cell.", BLUE))
        return
    try:
        is_right = bool(right(answer)) if callable(right) else np.array_equal(answer, right)
    except Exception as error:
        is_right = False
        display(Note(f"{type(error).__name__}:", str(error), RED))
    display(Note("Right.", "", GREEN) if is_right else Note("Not yet.", HINTS.get(hint, hint), RED))


@contextlib.contextmanager
def errors_shown():
    """Show an error from IR Explorer without stopping Run All."""
    try:
        yield
    except ex.ExplorerError as error:
        display(Note(f"{type(error).__name__}:", str(error), RED))
    else:
        display(Note("No error.", "", GREEN))
