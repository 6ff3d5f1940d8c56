"""A kernel with every choice made: a value for each template, and a type for each array."""

from __future__ import annotations

from collections.abc import Mapping
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from explorer.errors import ArgumentError, did_you_mean
from explorer.formats.tensors import TensorSpec
from explorer.frontend import translate
from explorer.ir import ArraySymbol, Program
from explorer.kernels import Kernel, arguments
from explorer.language import Parameter


class Choice(NamedTuple):
    """A kernel, the value of each template parameter and the symbol of each array."""

    kernel: Kernel
    fixed: Mapping[str, Any]

    def translated(self, packed: bool = False) -> tuple[Program, tuple[Any, ...]]:
        """The IR for arrays with any strides or, if `packed`, for arrays in C order.

        With it comes the field or node behind each of its symbols.
        """
        fixed = {
            name: value._replace(packed=packed) if isinstance(value, ArraySymbol) else value
            for name, value in self.fixed.items()
        }
        translation = translate(self.kernel, self.kernel.parameters, fixed)
        return translation.program, translation.targets


def unbound(kernel: Any, given: Any) -> tuple[Kernel, dict[str, Any]]:
    """A kernel and its template arguments, to which a method adds its `self`."""
    if not isinstance(given, Mapping | None):
        raise ArgumentError("`template_args` is a dict from parameter names to values")
    given = dict(given or {})
    if isinstance(kernel, MethodType) and isinstance(kernel.__func__, Kernel):
        given[kernel.__func__.parameters[0].name] = kernel.__self__
        kernel = kernel.__func__
    if not isinstance(kernel, Kernel):
        raise ArgumentError(
            f"a kernel is needed here, not a value of type `{type(kernel).__name__}`",
            help="mark the function `@ex.kernel`",
        )
    names = [parameter.name for parameter in kernel.parameters]
    for name in given:
        if name not in names:
            raise ArgumentError(
                f"`{kernel.name}` has no parameter `{name}`", help=did_you_mean(str(name), names)
            )
    return kernel, given


def choose(kernel: Any, template_args: Any) -> Choice:
    """Fix a kernel's templates and arrays. An example stands for an array that is not annotated."""
    kernel, given = unbound(kernel, template_args)
    fixed: dict[str, Any] = {}
    position = 0
    for parameter in kernel.parameters:
        name, what = parameter.name, f"parameter `{parameter.name}` of `{kernel.name}`"
        if parameter.kind == "array":
            example = _example(parameter, given.get(name), what)
            fixed[name], _ = arguments.array_argument(parameter, position, example, what)
            position += 1
        elif parameter.kind == "value":
            if name in given:
                raise ArgumentError(
                    f"{what} is passed at run time, so it cannot be fixed here",
                    help="leave it out, or annotate it `ex.template()`",
                )
        elif name not in given:
            raise ArgumentError(
                f"{what} is a template, so its value is needed now",
                help=f'pass `template_args={{"{name}": ...}}`, or `{name}=` to `instantiate`',
            )
        else:
            fixed[name] = arguments.checked_template(given[name], what)
    return Choice(kernel, fixed)


def _example(parameter: Parameter, given: Any, what: str) -> Any:
    """An array of the kind that a parameter is to be compiled for."""
    wanted = parameter.type
    if isinstance(given, TensorSpec):
        return np.broadcast_to(np.zeros((), given.dtype.numpy), given.shape)
    if given is not None:
        return given
    if wanted.dtype is None or wanted.ndim is None or None in (wanted.element_shape or ()):
        raise ArgumentError(
            f"{what} is an array whose dtype, ndim or element shape is not stated",
            help="annotate it as in `ex.types.ndarray(ex.f32, ndim=2)`, "
            "or give an example array in `template_args`",
        )
    return np.zeros((0,) * wanted.ndim + (wanted.element_shape or ()), wanted.dtype.numpy)
