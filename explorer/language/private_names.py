"""marimo keeps a `_name` private to its cell by compiling it as `_cell_ID_name`.

The text still says `_name`, and kernels are compiled from text, so the two are matched up here.
"""

from __future__ import annotations

import dis
import re
import sys
from collections.abc import Iterator
from types import CodeType

_CELL_PREFIX = re.compile(r"^_cell_[A-Za-z0-9-]+(?=_)")


def without_cell(name: str) -> str:
    """`_name` for `_cell_ID_name`. Any other name stays as it is."""
    return _CELL_PREFIX.sub("", name)


def as_written(name: str) -> str:
    """A name to show. Outside marimo, one such as `_cell_size_x` is the user's own."""
    return without_cell(name) if "marimo" in sys.modules else name


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """Some code, and that of the functions, classes and comprehensions in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def renamed_in(outer: CodeType) -> dict[str, str]:
    """For each global name that some code has had renamed, what it became."""
    codes = list(codes_in(outer))
    if not any(_CELL_PREFIX.match(name) for code in codes for name in code.co_names):
        return {}
    names = {
        step.argval
        for code in codes
        for step in dis.get_instructions(code)
        if step.opname.endswith(("_GLOBAL", "_NAME"))
    }
    return {without_cell(name): name for name in names if without_cell(name) not in names}
