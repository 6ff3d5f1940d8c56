"""A progress bar that suits wherever it finds itself: a notebook, a terminal, or neither."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator

from markupsafe import Markup

# It is told the fraction that is done, and what is going on.
Progress = Callable[[float, str], None]
_WIDTH = 24


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar that is taken away at the end."""
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        handle = ipython.display.display({"text/plain": ""}, raw=True, display_id=True)

        def in_notebook(fraction: float, text: str) -> None:
            bar = Markup('<progress value="{:.3f}"></progress> {}').format(fraction, text)
            handle.update({"text/html": str(bar), "text/plain": text}, raw=True)

        try:
            yield in_notebook
        finally:
            handle.update({"text/plain": ""}, raw=True)
    elif sys.stderr and sys.stderr.isatty():

        def in_terminal(fraction: float, text: str) -> None:
            bar = ("#" * round(fraction * _WIDTH)).ljust(_WIDTH, ".")
            print(f"\r[{bar}] {ascii(text)[1:-1][:50]}\033[K", end="", file=sys.stderr, flush=True)

        try:
            yield in_terminal
        finally:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
    else:
        yield lambda fraction, text: None
