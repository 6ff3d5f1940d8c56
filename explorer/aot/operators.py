"""`elementwise`: an operator on tensors, as an ordinary kernel with a C wrapper."""

from __future__ import annotations

import contextlib
import math
import os
from functools import cache, cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from explorer import types
from explorer.aot.c_support import template
from explorer.aot.choices import choose
from explorer.aot.formulas import MODES, kernel_source
from explorer.aot.header import c_type, memref_name, memref_struct
from explorer.aot.module import Module
from explorer.display import Displayable
from explorer.errors import ArgumentError, ExplorerError, counted
from explorer.kernels import Kernel
from explorer.kernels.arguments import array_of
from explorer.language import Template, func, functions, run_text
from explorer.language.iteration import static
from explorer.language.scope import scalar_type
from explorer.runtime import memory
from explorer.runtime.memory import Array
from explorer.runtime.numbers import checked_number
from explorer.typeir import SCALARS, Float, Scalar

MAX_RANK = 7

# As much of `ex` as the kernels' source uses. This package cannot import the one above it.
_EX = SimpleNamespace(
    **{name: value for name, value in vars(functions).items() if name[0] != "_"} | SCALARS,
    types=types,
    kernel=Kernel,
    func=func,
    static=static,
    template=Template,
)


def elementwise(mode: str, dtype: Any, ndim: int = 1) -> Elementwise:
    """The operator for a mode such as "RELU" or "ADD", on tensors of up to `ndim` axes."""
    if not isinstance(mode, str) or mode.upper() not in MODES:
        raise ArgumentError(
            f"there is no elementwise mode {mode!r}", help=f"the modes are {', '.join(MODES)}"
        )
    mode = mode.upper()
    supported = [
        each
        for each in SCALARS.values()
        if isinstance(each, Float) or (MODES[mode].on_integers and each.bits > 1)
    ]
    with contextlib.suppress(ExplorerError):  # The message below is more to the point.
        dtype = scalar_type(dtype)
    if not any(dtype is each for each in supported):
        raise ArgumentError(
            f"{mode} does not take {dtype!r}", help=f"it takes {', '.join(map(str, supported))}"
        )
    if not isinstance(ndim, int | np.integer) or not 0 <= ndim <= MAX_RANK:
        raise ArgumentError(f"`ndim` must be from 0 to {MAX_RANK}, not {ndim!r}")
    return _operator(mode, dtype, int(ndim))


class Elementwise(Displayable):
    """An operator to call on arrays. `kernel` is an ordinary kernel, whose text is `source`."""

    def __init__(self, mode: str, dtype: Scalar, ndim: int) -> None:
        self.mode, self.dtype, self.ndim = mode, dtype, ndim
        self.symbol = f"elementwise_{mode}_{dtype}_{ndim}d"
        self._inputs = MODES[mode].operands
        real = SCALARS["f32"] if dtype is SCALARS["f16"] else dtype
        self.source = kernel_source(self.symbol, MODES[mode], dtype, real, ndim)
        names: dict[str, Any] = {"ex": _EX}
        run_text(self.source, names)
        self.kernel: Kernel = names[self.symbol]

    def __call__(self, *inputs: Any, out: Any = None) -> Array:
        """The result, for inputs that are broadcast as NumPy would. `out` may be one of them."""
        if len(inputs) != self._inputs:
            raise ArgumentError(
                f"{self.mode} takes {counted(self._inputs, 'input')}, not {len(inputs)}",
                help="to give the output, write `out=`" if len(inputs) > self._inputs else None,
            )
        arrays = [self._array(each, f"input {n} of {self.mode}") for n, each in enumerate(inputs)]
        result = None if out is None else self._array(array_of(out, "`out`"), "`out`")
        shapes = [array.shape for array in (*arrays, result) if array is not None]
        try:
            shape = np.broadcast_shapes(*shapes)
        except ValueError:
            listed = " and ".join(map(str, shapes))
            raise ArgumentError(f"the shapes {listed} cannot be broadcast together") from None
        if len(shape) > self.ndim:
            raise ArgumentError(
                f"`{self.symbol}` takes at most {counted(self.ndim, 'axis', 'axes')}, "
                f"but the shape is {shape}",
                help=f"make the operator with `ndim={len(shape)}`",
            )
        if result is None:
            memory.need(math.prod(shape) * self.dtype.width, "the result", "use smaller arrays")
            result = np.empty(shape, self.dtype.numpy)
        elif result.shape != shape:
            raise ArgumentError(f"`out` has shape {result.shape}, but the result has shape {shape}")
        whole = result[(None,) * (self.ndim - len(shape)) + (...,)]
        self.kernel(*(_read_into(array, whole) for array in arrays), whole)
        return result

    def _array(self, value: Any, what: str) -> Array:
        if type(value) in (int, float):
            return np.array(checked_number(value, self.dtype, what), self.dtype.numpy)
        array = np.asarray(value) if isinstance(value, np.generic) else array_of(value, what)
        if array.dtype != self.dtype.numpy:
            raise ArgumentError(
                f"{what} must hold {self.dtype}, not {array.dtype}",
                help=f"convert it with `.astype(np.{self.dtype.numpy})`",
            )
        return array

    @cached_property
    def c_source(self) -> str:
        """The C function that checks tensors, describes them and calls the kernel."""
        return self._filled("wrapper.h.in") + self._filled("wrapper.c.in")

    def _filled(self, name: str) -> str:
        memref = memref_name(self.dtype.name, self.ndim)
        return template(name).substitute(
            SYMBOL=self.symbol,
            MODE=self.mode,
            TYPE=c_type(self.dtype.name),
            RANK=self.ndim,
            MAX_RANK=MAX_RANK,
            INPUTS=self._inputs,
            INPUTS_TEXT=counted(self._inputs, "input"),
            MEMREF=memref,
            MEMREF_STRUCT=memref_struct(self.dtype.name, self.ndim),
            PARAMETERS=", ".join([f"const {memref} *"] * (self._inputs + 1)),
            ARGUMENTS=", ".join(f"&in[{number}]" for number in range(self._inputs)),
        )

    def save(self, folder: str | os.PathLike[str], *, portable: bool = False) -> Path:
        """Save a module named after `symbol`, with the wrapper as `<symbol>_wrapper.c` and `.h`."""
        module = Module(name=self.symbol, portable=portable)
        module.add_choice(self.symbol, choose(self.kernel, None), broadcasts=True)
        stem = f"{self.symbol}_wrapper"
        wrapper = {f"{stem}.c": self.c_source, f"{stem}.h": self._filled("wrapper.h.in")}
        return module.save_with(folder, values=False, extra=wrapper)


_operator = cache(Elementwise)


def _read_into(array: Array, out: Array) -> Array:
    """An input in the output's shape. It is copied if writing the output would change it early."""
    view = np.broadcast_to(array, out.shape)
    is_in_place = (view.ctypes.data, view.strides) == (out.ctypes.data, out.strides)
    if not is_in_place and np.may_share_memory(array, out):
        return np.broadcast_to(array.copy(), out.shape)
    return view
