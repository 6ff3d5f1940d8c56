"""What loops are written with, and the functions that act at compile time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

from explorer.errors import CompileError, KernelSyntaxError, KernelTypeError
from explorer.language.grid import Grid
from explorer.language.matrix import Vector
from explorer.language.scope import tracer
from explorer.language.traced import need_integer
from explorer.language.values import is_run_time


class ndrange:
    """Every combination of several ranges. Each argument is an end, or a pair (begin, end)."""

    def __init__(self, *ranges: Any) -> None:
        self.bounds = [tuple(r) if isinstance(r, Grid | list | tuple) else (0, r) for r in ranges]
        for pair in self.bounds:
            if len(pair) != 2:
                raise KernelSyntaxError(
                    f"a range of `ndrange` is an end or a pair (begin, end), not {len(pair)} values"
                )
            for bound in pair:
                need_integer(bound, "a bound of `ndrange`")

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        # Counting, unlike `itertools.product`, does not build the ranges first.
        ranges = [range(begin, end) for begin, end in self.bounds]
        steps = list(itertools.accumulate(map(len, ranges[:0:-1]), int.__mul__, initial=1))[::-1]
        for number in range(math.prod(map(len, ranges))):
            yield tuple(r[number // step % len(r)] for r, step in zip(ranges, steps, strict=False))

    def grouped(self) -> grouped:
        """The same as `grouped(self)`."""
        return grouped(self)


class grouped:
    """Loop over a field, an array or an `ndrange` with the whole index in one vector."""

    def __init__(self, x: Any) -> None:
        self.over = x

    def __iter__(self) -> Iterator[Vector]:
        if not isinstance(self.over, ndrange):
            raise KernelSyntaxError("only a grouped `ndrange` can be looped over at compile time")
        return (Vector(index) for index in self.over)


def static(x: Any, *more: Any) -> Any:
    """Decide at compile time: unroll a `for`, pick the arm of an `if`, or name a field."""
    for value in (x, *more):
        inner = value.over if isinstance(value, grouped) else value
        # A list may hold run-time values: it is its length that must be known.
        known = not is_run_time(inner.bounds if isinstance(inner, ndrange) else inner)
        if not known and not isinstance(inner, list | tuple):
            raise KernelTypeError(
                "`static` needs a value that is known at compile time",
                help="variables and ordinary arguments are not; annotate one as `ex.template()`",
            )
    return [x, *more] if more else x


def static_assert(cond: Any, msg: str | None = None) -> None:
    """Stop compiling unless a compile-time condition holds."""
    if not static(cond):
        raise CompileError("a static assertion failed" + (f": {msg}" if msg else ""))


def static_print(*args: Any, **kwargs: Any) -> None:
    """Print while the kernel is compiled, not when it runs."""
    print(*args, **kwargs)


def loop_config(
    *,
    block_dim: int | None = None,
    serialize: bool = False,
    parallelize: int | None = None,
    block_dim_adaptive: bool = True,
    bit_vectorize: bool = False,
) -> None:
    """Configure the next loop. `serialize` runs it in order; the GPU's hints are ignored."""
    if serialize or parallelize == 1:
        b = tracer("`loop_config`")
        b.serialize_at = b.serialize_at or (b.call_depth, b.depth)


def hint(*args: Any) -> None:
    """A hint for GPUs, which changes nothing here."""


def assume_in_range(val: Any, base: Any, low: int, high: int) -> Any:
    """A hint for GPUs, which gives `val` back."""
    return val
