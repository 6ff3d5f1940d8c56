"""What Python's built-in functions mean in a kernel."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any

from explorer.errors import KernelTypeError
from explorer.frontend.text import Text
from explorer.ir import ops
from explorer.language import NUMBERS, Grid, Traced, as_matrix, functions, values
from explorer.language.scope import tracer


def _print(*args: Any, sep: str = " ", end: str = "\n", flush: bool = False) -> None:
    text = Text()
    for number, value in enumerate(args):
        text.add(sep if number else "")
        text.add(value)
    text.add(end)
    tracer().emit(ops.PRINT, text.values, (), text.message)


def _round(*args: Any) -> Any:
    raise KernelTypeError(
        "Python's `round` cannot take a run-time value",
        help="use `ex.round(x)` or `ex.round(x, int)`",
    )


def _reduction(name: str) -> Callable[[Any], Any]:
    return lambda value: getattr(as_matrix([value] if isinstance(value, Traced) else value), name)()


def _or_python(builtin: Callable[..., Any], ours: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        is_ours = values.is_run_time(args) or any(isinstance(each, Grid) for each in args)
        # The least of 1 and 2.5 is a float, as it would be at run time.
        is_ours |= builtin in (min, max) and all(isinstance(each, NUMBERS) for each in args)
        return (ours if is_ours else builtin)(*args, **kwargs)

    return call


def _conversion(type: Any) -> Callable[..., Any]:
    return lambda value: functions.cast(value, type)


_OURS: dict[str, Any] = {
    "abs": functions.abs,
    "min": functions.min,
    "max": functions.max,
    "pow": functions.pow,
    "round": _round,
    "any": _reduction("any"),
    "all": _reduction("all"),
    **{type.__name__: _conversion(type) for type in (int, float, bool)},
}
# By id, since what is called may be unhashable.
REPLACEMENTS: dict[int, Callable[..., Any]] = {
    id(print): _print,
    **{
        id(getattr(builtins, name)): _or_python(getattr(builtins, name), ours)
        for name, ours in _OURS.items()
    },
}
