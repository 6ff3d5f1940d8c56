"""Where code is running: in Python, or inside a kernel that is being compiled."""

from __future__ import annotations

from contextvars import ContextVar
from functools import cached_property
from typing import Any

import numpy as np

from explorer.errors import KernelSyntaxError, KernelTypeError
from explorer.ir import Builder, Value
from explorer.language import worlds
from explorer.typeir import SCALARS, Quant, Scalar, scalar_of_numpy, u1


class Tracer(Builder):
    """The builder of the kernel being compiled. The front end supplies these methods."""

    # How many parallel loops enclose the code being compiled.
    parallel_depth = 0
    # Run-time branches and loops around this point, in any frame, and the calls around it.
    depth = 0
    call_depth = 0
    # The call depth and depth of a `loop_config(serialize=True)` that awaits its loop.
    serialize_at: tuple[int, int] | None = None

    @cached_property
    def narrow_indices(self) -> dict[Value, Value]:
        """For each loop index that was widened to the default integer, the i32 that it was."""
        return {}

    def symbol(self, thing: Any) -> Any:
        """The IR's name for a field or a node."""
        raise NotImplementedError

    def call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Compile a call of a `func`."""
        raise NotImplementedError


class Host:
    """What the language needs from the runtime, which lies above it and fills this in."""

    make_field: Any = None
    make_struct_field: Any = None
    make_field_of_type: Any = None
    make_ndarray: Any = None

    @property
    def default_fp(self) -> Scalar:
        return worlds.current().options.default_fp

    @property
    def default_ip(self) -> Scalar:
        return worlds.current().options.default_ip


host = Host()
active: ContextVar[Tracer | None] = ContextVar("tracer", default=None)
# Whether code is in a kernel or a sandbox, so that the quickest paths need to ask only once.
diverted = ContextVar("diverted", default=False)


def in_kernel() -> bool:
    return active.get() is not None


def tracer(what: str = "this") -> Tracer:
    """The kernel being compiled; `what` names the thing that needs one."""
    current = active.get()
    if current is None:
        raise KernelSyntaxError(
            f"{what} can only be used inside a kernel", help="move it into an `@ex.kernel` function"
        )
    return current


def need_python(what: str) -> None:
    """Refuse what would happen once, while a kernel is compiled, and not each time it runs."""
    if in_kernel():
        raise KernelSyntaxError(
            f"{what} cannot be used inside a kernel", help="do this in Python, before the call"
        )


class DefaultUnsigned:
    """Names the unsigned type that is as wide as the default integer, as `int` names that."""


def scalar_type(dtype: Any) -> Scalar:
    """The scalar that `dtype` names. `int` and `float` name the default types."""
    if dtype is DefaultUnsigned:
        return SCALARS[f"u{host.default_ip.bits}"]
    if dtype is int or dtype is float or dtype is bool:
        return {int: host.default_ip, float: host.default_fp, bool: u1}[dtype]
    if isinstance(dtype, Quant):  # Only a field can be quantised, and no kernel declares one.
        return dtype.computed if in_kernel() else dtype
    if isinstance(dtype, Scalar):
        return SCALARS.get(dtype.name, dtype)
    if isinstance(dtype, np.dtype) or (isinstance(dtype, type) and issubclass(dtype, np.number)):
        if found := scalar_of_numpy(np.dtype(dtype)):
            return found
    shown = dtype.__name__ if isinstance(dtype, type) else f"a {type(dtype).__name__}"
    raise KernelTypeError.also(ValueError)(
        f"{shown} is not a scalar type", help=f"use `int`, `float` or one of {', '.join(SCALARS)}"
    )
