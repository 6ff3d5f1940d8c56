"""One line that says how far a program has come, in a notebook or at a terminal."""

from __future__ import annotations

import sys
from typing import Any


class Progress:
    """Where there is nobody to watch, as in a log, it shows nothing."""

    def __init__(self) -> None:
        self._output: Any = None
        self._terminal = sys.stderr if sys.stderr and sys.stderr.isatty() else None
        self._width = 0
        if "ipykernel" in sys.modules:
            from IPython.core.getipython import get_ipython
            from IPython.display import display

            show: Any = display
            if hasattr(get_ipython(), "kernel"):
                self._output = show({"text/plain": ""}, raw=True, display_id=True)

    def show(self, text: str) -> None:
        if self._output:
            self._output.update({"text/plain": text}, raw=True)
        elif self._terminal:
            # The cursor goes back to the start, so that what the program prints replaces the line.
            self._terminal.write(f"{text.ljust(self._width)}\r")
            self._terminal.flush()
            self._width = len(text)

    def clear(self) -> None:
        self.show("")
