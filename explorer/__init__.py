"""IR Explorer: see where data lives and what a compiler does with it.

Write `import explorer as ex`. A Taichi program runs after `import explorer as ti`.
"""

from __future__ import annotations

import importlib
from typing import Any

from explorer import math, types
from explorer.errors import (
    AllocationError,
    ArgumentError,
    BoundsError,
    CompileError,
    DivisionError,
    ExplorerError,
    FormatError,
    KernelAssertionError,
    KernelIndexError,
    KernelNameError,
    KernelSyntaxError,
    KernelTypeError,
    LayoutError,
    MemberError,
    RecursionLimitError,
    RunError,
    TreeError,
    UnsupportedError,
)
from explorer.formats import read_types
from explorer.language import (
    Matrix,
    Struct,
    Vector,
    data_oriented,
    dataclass,
    func,
    pyfunc,
    real_func,
    ref,
    template,
)
from explorer.language.functions import (
    abs,
    acos,
    asin,
    atan2,
    atomic_add,
    atomic_and,
    atomic_max,
    atomic_min,
    atomic_mul,
    atomic_or,
    atomic_sub,
    atomic_xor,
    bit_cast,
    bit_shr,
    cast,
    ceil,
    cos,
    exp,
    floor,
    frexp,
    log,
    max,
    min,
    one,
    pow,
    randn,
    random,
    raw_div,
    raw_mod,
    round,
    rsqrt,
    select,
    sin,
    sqrt,
    tan,
    tanh,
    zero,
)
from explorer.language.iteration import (
    assume_in_range,
    grouped,
    loop_config,
    ndrange,
    static,
    static_assert,
    static_print,
)
from explorer.language.iteration import hint as _hint
from explorer.language.sparse import (
    activate,
    append,
    deactivate,
    get_addr,
    is_active,
    length,
    rescale_index,
)
from explorer.layouts import layout
from explorer.math.decompositions import eig, polar_decompose, solve, svd, sym_eig
from explorer.runtime import out_of_scope as _out_of_scope
from explorer.runtime.builders import FieldsBuilder, deactivate_all_snodes, root
from explorer.runtime.declare import Layout, field
from explorer.runtime.fields import Field, MatrixField, ScalarField
from explorer.runtime.kernels import kernel
from explorer.runtime.ndarrays import MatrixNdarray, Ndarray, ScalarNdarray, VectorNdarray, ndarray
from explorer.runtime.nodes import SNode, axes
from explorer.runtime.placing import BitpackedFields
from explorer.runtime.state import Arch as _Arch
from explorer.runtime.state import init, reset, sync
from explorer.runtime.struct_fields import StructField
from explorer.trees import Tree
from explorer.types import (
    f16,
    f32,
    f64,
    float16,
    float32,
    float64,
    i8,
    i16,
    i32,
    i64,
    int8,
    int16,
    int32,
    int64,
    u1,
    u8,
    u16,
    u32,
    u64,
    uint1,
    uint8,
    uint16,
    uint32,
    uint64,
)

__version__ = "0.1.0"

i, j, k, l = axes(0), axes(1), axes(2), axes(3)  # noqa: E741
ij, ik, il, jk, jl, kl = i + j, i + k, i + l, j + k, j + l, k + l
ijk, ijl, ikl, jkl, ijkl = ij + k, ij + l, ik + l, jk + l, ij + kl

cpu, x64, arm64, gpu, cuda, vulkan, metal, opengl, gles, dx11, dx12, amdgpu = _Arch
x86_64 = x64

# Taichi's spellings.
TaichiCompilationError = CompileError
TaichiSyntaxError = KernelSyntaxError
TaichiNameError = KernelNameError
TaichiTypeError = KernelTypeError
TaichiIndexError = KernelIndexError
TaichiRuntimeError = RunError
TaichiRuntimeTypeError = ArgumentError
TaichiAssertionError = KernelAssertionError
no_activate = block_local = cache_read_only = set_logging_level = _hint
TRACE, DEBUG, INFO, WARN, ERROR, CRITICAL = "trace debug info warn error critical".split()

# Names whose modules are slow to import, and are loaded on first use.
_LAZY: dict[str, str] = {
    "diff": "explorer.layouts",
    "explore": "explorer.widgets.workbench",
    "inspect": "explorer.analysis.inspection",
    "watch": "explorer.widgets.watcher",
    "TensorSpec": "explorer.formats.tensors",
    "aot": "explorer.aot",
    "elementwise": "explorer.aot.operators",
    "graph": "explorer.aot.graph",
    "read_specs": "explorer.formats.tensors",
    "read_training_log": "explorer.formats.tensors",
    "compare": "explorer.analysis.comparing",
    "record": "explorer.sandbox",
    "trace": "explorer.analysis.tracing",
    "tune": "explorer.analysis.tuning",
}

__all__ = [
    "CRITICAL",
    "DEBUG",
    "ERROR",
    "INFO",
    "TRACE",
    "WARN",
    "AllocationError",
    "ArgumentError",
    "BitpackedFields",
    "BoundsError",
    "CompileError",
    "DivisionError",
    "ExplorerError",
    "Field",
    "FieldsBuilder",
    "FormatError",
    "KernelAssertionError",
    "KernelIndexError",
    "KernelNameError",
    "KernelSyntaxError",
    "KernelTypeError",
    "Layout",
    "LayoutError",
    "Matrix",
    "MatrixField",
    "MatrixNdarray",
    "MemberError",
    "Ndarray",
    "RecursionLimitError",
    "RunError",
    "SNode",
    "ScalarField",
    "ScalarNdarray",
    "Struct",
    "StructField",
    "TaichiAssertionError",
    "TaichiCompilationError",
    "TaichiIndexError",
    "TaichiNameError",
    "TaichiRuntimeError",
    "TaichiRuntimeTypeError",
    "TaichiSyntaxError",
    "TaichiTypeError",
    "Tree",
    "TreeError",
    "UnsupportedError",
    "Vector",
    "VectorNdarray",
    "abs",
    "acos",
    "activate",
    "amdgpu",
    "append",
    "arm64",
    "asin",
    "assume_in_range",
    "atan2",
    "atomic_add",
    "atomic_and",
    "atomic_max",
    "atomic_min",
    "atomic_mul",
    "atomic_or",
    "atomic_sub",
    "atomic_xor",
    "axes",
    "bit_cast",
    "bit_shr",
    "block_local",
    "cache_read_only",
    "cast",
    "ceil",
    "cos",
    "cpu",
    "cuda",
    "data_oriented",
    "dataclass",
    "deactivate",
    "deactivate_all_snodes",
    "dx11",
    "dx12",
    "eig",
    "exp",
    "f16",
    "f32",
    "f64",
    "field",
    "float16",
    "float32",
    "float64",
    "floor",
    "frexp",
    "func",
    "get_addr",
    "gles",
    "gpu",
    "grouped",
    "i",
    "i8",
    "i16",
    "i32",
    "i64",
    "ij",
    "ijk",
    "ijkl",
    "ijl",
    "ik",
    "ikl",
    "il",
    "init",
    "int8",
    "int16",
    "int32",
    "int64",
    "is_active",
    "j",
    "jk",
    "jkl",
    "jl",
    "k",
    "kernel",
    "kl",
    "l",
    "layout",
    "length",
    "log",
    "loop_config",
    "math",
    "max",
    "metal",
    "min",
    "ndarray",
    "ndrange",
    "no_activate",
    "one",
    "opengl",
    "polar_decompose",
    "pow",
    "pyfunc",
    "randn",
    "random",
    "raw_div",
    "raw_mod",
    "read_types",
    "real_func",
    "ref",
    "rescale_index",
    "reset",
    "root",
    "round",
    "rsqrt",
    "select",
    "set_logging_level",
    "sin",
    "solve",
    "sqrt",
    "static",
    "static_assert",
    "static_print",
    "svd",
    "sym_eig",
    "sync",
    "tan",
    "tanh",
    "template",
    "types",
    "u1",
    "u8",
    "u16",
    "u32",
    "u64",
    "uint1",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "vulkan",
    "x64",
    "x86_64",
    "zero",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        _out_of_scope.refuse(__name__, name)
    module = importlib.import_module(_LAZY[name])
    return module if name in ("aot", "graph") else getattr(module, name)


def __dir__() -> list[str]:
    return [*__all__, *_LAZY]
