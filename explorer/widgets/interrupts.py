"""Makes Jupyter's own stop button stop what boards are running.

The button sends SIGINT, which Jupyter's kernel ignores between cells: just when a board's job is
running in the background. During a cell it raises `KeyboardInterrupt` there, as it always has.
"""

from __future__ import annotations

import signal
import threading
import weakref
from typing import Any, Protocol

from IPython.core.getipython import get_ipython


class Interruptible(Protocol):
    def interrupt(self) -> None: ...


_listeners: weakref.WeakSet[Interruptible] = weakref.WeakSet()
_is_listening = threading.Event()


def listen(listener: Interruptible) -> None:
    """Have `listener.interrupt` called, on a thread of its own, whenever the button is pressed."""
    _listeners.add(listener)
    loop = getattr(getattr(get_ipython(), "kernel", None), "io_loop", None)
    if loop and not _is_listening.is_set():
        loop.add_callback(_take_signal)  # Only the main thread may set a handler.


def _take_signal() -> None:
    # Around each cell, the kernel swaps its own handler for whichever one it finds.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda *_: interrupt_all())
        _is_listening.set()


def interrupt_all() -> None:
    for listener in list(_listeners):
        threading.Thread(target=listener.interrupt, daemon=True).start()


def _after_cell(result: Any) -> None:
    if isinstance(getattr(result, "error_in_exec", None), KeyboardInterrupt):
        interrupt_all()


if shell := get_ipython():
    shell.events.register("post_run_cell", _after_cell)
