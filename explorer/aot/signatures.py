"""A kernel with every choice made, and its signature as the plain data that a manifest holds."""

from __future__ import annotations

import math
from collections.abc import Mapping
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from explorer.backend.interface import Arguments
from explorer.errors import ArgumentError, did_you_mean
from explorer.formats.tensor_specs import TensorSpec
from explorer.frontend import Parameter, translate
from explorer.frontend.signatures import result_type
from explorer.ir import ArraySymbol, Program, ops, walk
from explorer.language.annotations import ArrayType
from explorer.language.compound import MatrixType, StructType, value_type
from explorer.runtime import arguments
from explorer.runtime.kernels import Kernel
from explorer.typeir import SCALARS

Json = dict[str, Any]

_READS = (ops.READ, ops.UPDATE, ops.IS_ACTIVE, ops.LENGTH, ops.APPEND)
_WRITES = (ops.WRITE, ops.UPDATE, ops.ACTIVATE, ops.DEACTIVATE, ops.APPEND)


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
            fixed[name] = arguments.array_symbol(parameter, position, example, what)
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
        elif hasattr(given[name], "_array"):
            raise ArgumentError(
                f"{what} is a template, so it cannot take an ndarray",
                help="annotate it `ex.types.ndarray()`",
            )
        else:
            fixed[name] = given[name]
    return Choice(kernel, fixed)


def _example(parameter: Parameter, given: Any, what: str) -> Any:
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


def type_record(type: Any) -> Json:
    """A scalar, vector, matrix or struct type as plain data."""
    type = value_type(type)
    if isinstance(type, StructType):
        return {"members": [{"name": k} | type_record(t) for k, t in type.members.items()]}
    if isinstance(type, MatrixType):
        return {"dtype": type.dtype.name, "element_shape": list(type.shape)}
    return {"dtype": type.name, "element_shape": []}


def type_from(record: Json) -> Any:
    """The type that `type_record` described, or the element type of an array or field."""
    if "members" in record:
        return StructType({member["name"]: type_from(member) for member in record["members"]})
    dtype, shape = SCALARS[record["dtype"]], tuple(record["element_shape"])
    return MatrixType(shape, dtype) if shape else dtype


def scalars_in(record: Json, name: str) -> list[tuple[str, str]]:
    """A name and the dtype for each scalar of a value, in the order in which they are passed."""
    if "members" in record:
        return [s for m in record["members"] for s in scalars_in(m, f"{name}_{m['name']}")]
    if not record["element_shape"]:
        return [(name, record["dtype"])]
    return [(f"{name}_{n}", record["dtype"]) for n in range(math.prod(record["element_shape"]))]


def result_scalars(kernel: Json) -> list[tuple[str, str]]:
    """The scalars of all of a kernel's results."""
    results = kernel["results"]
    names = [f"value{n}" for n in range(len(results))] if results[1:] else ["value"]
    return [s for name, each in zip(names, results, strict=False) for s in scalars_in(each, name)]


def rank_of(array: Json) -> int:
    """The number of an array's axes, counting those of one element."""
    return int(array["ndim"]) + len(array["element_shape"])


def type_text(record: Json) -> str:
    """A type as people read it, such as "f32", "f32[3]" or "2-D array of f32"."""
    if "members" in record:
        return "{" + ", ".join(f"{m['name']}: {type_text(m)}" for m in record["members"]) + "}"
    element = record["dtype"] + "".join(f"[{size}]" for size in record["element_shape"])
    return f"{record['ndim']}-D array of {element}" if record.get("kind") == "array" else element


def array_parameter(record: Json) -> Parameter:
    """A parameter that takes just the arrays that a record describes."""
    annotation = ArrayType(type_from(record), record["ndim"])
    return Parameter(record["name"], "array", annotation)


def accesses(program: Program) -> tuple[list[Any], list[Any]]:
    """The symbols of the fields, nodes and arrays that a program reads, and those it writes."""
    every = list(walk(*(function.body for function in program.all_functions)))
    reads, writes = (
        list(dict.fromkeys(op.attr.target for op in every if op.kind in kinds))
        for kinds in (_READS, _WRITES)
    )
    return reads, writes


def signature_of(choice: Choice, program: Program) -> Json:
    """What a caller needs to know. Each `word` is a position in the kernel's block of arguments."""
    words, (reads, writes) = Arguments(program), accesses(program)
    arrays = {array.name: array for array in program.arrays}
    parameters, word = [], 0
    for name, kind, type in choice.kernel.parameters:
        if kind == "value":
            parameters.append({"name": name, "kind": kind, "word": word} | type_record(type))
            word += len(scalars_in(parameters[-1], name))
        elif kind == "array":
            array = arrays[name]
            parameters.append(
                {
                    "name": name,
                    "kind": kind,
                    "word": words.data(array),
                    "dtype": array.dtype.name,
                    "element_shape": list(array.element_shape),
                    "ndim": array.ndim,
                    "written": array in writes,
                }
            )
    declared = result_type(choice.kernel)
    results = declared if isinstance(declared, tuple) else [declared] * (declared is not None)
    return {
        "parameters": parameters,
        "results": [type_record(each) for each in results],
        "returns_list": isinstance(declared, tuple),
        "result_word": words.first_result,
        "uses_fields": bool(program.symbols),
        "reads": [symbol.name for symbol in reads],
        "writes": [symbol.name for symbol in writes],
    }
