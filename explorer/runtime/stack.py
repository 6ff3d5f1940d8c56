"""How much of the calling thread's stack a kernel may use. Overflowing it would kill Python."""

from __future__ import annotations

import threading

from explorer import platform
from explorer.frontend.captures import Guard, fingerprint, handle
from explorer.passes import USUAL_STACK

_known = threading.local()


def budget() -> int:
    """The usual amount, or half of a stack that is too small to give that with room to spare."""
    if not hasattr(_known, "budget"):
        size = platform.stack_bytes()
        _known.budget = USUAL_STACK if size is None or size > 1.5 * USUAL_STACK else size // 2
    return int(_known.budget)


def guard() -> Guard:
    """Holds on every thread that has this one's budget."""
    return Guard(budget, handle(budget()), "the thread's stack", fingerprint(budget(), []))
