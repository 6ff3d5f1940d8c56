"""Notes which instructions of a student's code are reached, as a coverage-guided fuzzer does.

A rule is a chain of tests. A program that passes one more of them than any before it is nearly one
on which the rule fires, so it is worth changing a little and trying again.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable
from functools import cache
from types import FrameType
from typing import Any, TypeVar

from explorer.errors import is_our_file

T = TypeVar("T")

_MOST_CALLS = 12


@cache
def _is_students(filename: str) -> bool:
    is_library = filename.startswith(("<frozen", "<string>", sys.prefix, sys.base_prefix))
    return not is_library and not is_our_file(filename)


def traced(work: Callable[[], T], reached: dict[Hashable, None]) -> T:
    """Run `work`, adding to `reached` each instruction that it runs, with where that was called."""
    calls: dict[Hashable, int] = {}

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if not _is_students(code.co_filename):
            return None
        caller = frame.f_back
        if caller is None or not _is_students(caller.f_code.co_filename):
            calls.clear()  # The rule is being shown another op.
        # A helper such as `matches(value, pattern)` is another test each time that it is called.
        site = id(code), caller and caller.f_lasti
        calls[site] = min(calls.get(site, 0) + 1, _MOST_CALLS)
        function = hash((site, calls[site]))

        def on_instruction(frame: FrameType, event: str, argument: Any) -> Any:
            reached[function, frame.f_lasti] = None
            return on_instruction

        frame.f_trace = on_instruction
        frame.f_trace_opcodes = True
        return on_instruction

    outer = sys.gettrace()
    sys.settrace(on_call)
    try:
        return work()
    finally:
        sys.settrace(outer)
