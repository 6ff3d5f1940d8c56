"""Types and kernels' signatures as the plain data that a manifest holds."""

from __future__ import annotations

import itertools
import math
from typing import Any

from explorer.backend.interface import Arguments
from explorer.frontend import result_type
from explorer.ir import Program
from explorer.ir.queries import symbols_used
from explorer.kernels import Kernel
from explorer.language import ArrayType, MatrixType, Parameter, StructType, value_type
from explorer.typeir import SCALARS

Json = dict[str, Any]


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


def scalars_in(record: Json, name: str = "") -> list[tuple[str, str]]:
    """A name and the dtype for each scalar of a value, in the order in which they are passed."""
    if "members" in record:
        members = (scalars_in(member, f"{name}_{member['name']}") for member in record["members"])
        return list(itertools.chain(*members))
    if not record["element_shape"]:
        return [(name, record["dtype"])]
    return [(f"{name}_{n}", record["dtype"]) for n in range(math.prod(record["element_shape"]))]


def result_scalars(kernel: Json) -> list[tuple[str, str]]:
    """The scalars of all of a kernel's results."""
    results = kernel["results"]
    names = [f"value{n}" if len(results) > 1 else "value" for n in range(len(results))]
    return list(itertools.chain(*map(scalars_in, results, names)))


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


def variant_kind(variant: Json) -> str:
    """Which arrays a kernel's variant is for: "overlapping", "packed" or "strided" ones."""
    if variant.get("overlapping"):
        return "overlapping"
    return "packed" if variant["packed"] else "strided"


def signature_of(kernel: Kernel, program: Program) -> Json:
    """What a caller needs to know. Each `word` is a position in the kernel's block of arguments."""
    words, (reads, writes) = Arguments(program), symbols_used(program)
    arrays = {array.name: array for array in program.arrays}
    parameters, word = [], 0
    for name, kind, type in kernel.parameters:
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
    declared = result_type(kernel)
    results = declared if isinstance(declared, tuple) else () if declared is None else (declared,)
    return {
        "parameters": parameters,
        "results": [type_record(each) for each in results],
        "returns_list": isinstance(declared, tuple),
        "result_word": words.first_result,
        "uses_fields": bool(program.symbols),
        "reads": [symbol.name for symbol in reads],
        "writes": [symbol.name for symbol in writes],
    }
