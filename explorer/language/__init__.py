"""What kernels are written with: markers, annotations, the field protocol, `Matrix` and `Struct`.

The same objects serve Python, where they hold numbers, and a kernel being compiled, where they hold
IR values and using them emits IR.
"""

from explorer.language.annotations import ArrayType, Template, ref, template
from explorer.language.compound import (
    CompoundType,
    MatrixType,
    StructType,
    class_of,
    convert,
    filled,
    value_type,
)
from explorer.language.fields import (
    ArrayView,
    FieldBase,
    ListView,
    NodeBase,
    TreePart,
    identity_of,
    looped_over,
    need_rank,
    need_usable,
    new_symbol,
    placements_of,
    refuse_container,
    subscript,
)
from explorer.language.grid import SEQUENCES, Grid, Shape, checked_shape, shape_text, spread, unnest
from explorer.language.markers import (
    Func,
    Marked,
    bound_arguments,
    data_oriented,
    func,
    pyfunc,
    real_func,
)
from explorer.language.matrix import Matrix, Vector, as_matrix, operate
from explorer.language.parameters import Parameter, is_type, parameters_of
from explorer.language.private_names import as_written, codes_in
from explorer.language.references import Reference, widened
from explorer.language.source import FunctionText, run_text, user_frame
from explorer.language.struct_classes import dataclass
from explorer.language.structs import Struct, members_for, struct_type_of
from explorer.language.traced import (
    NUMBERS,
    Traced,
    as_value,
    describe,
    dtype_of,
    emit,
    need_integer,
    promoted,
    truth,
    typed_literal,
)

__all__ = [
    "NUMBERS", "SEQUENCES", "ArrayType", "ArrayView", "CompoundType", "FieldBase", "Func",
    "FunctionText", "Grid", "ListView", "Marked", "Matrix", "MatrixType", "NodeBase", "Parameter",
    "Reference", "Shape", "Struct", "StructType", "Template", "Traced", "TreePart", "Vector",
    "as_matrix", "as_value", "as_written", "bound_arguments", "checked_shape", "class_of",
    "codes_in", "convert", "data_oriented", "dataclass", "describe", "dtype_of", "emit", "filled",
    "func", "functions", "identity_of", "is_type", "iteration", "looped_over", "members_for",
    "need_integer", "need_rank", "need_usable", "new_symbol", "operate",
    "parameters_of", "placements_of", "promoted", "pyfunc", "real_func", "ref", "refuse_container",
    "run_text", "scope", "shape_text", "sparse", "spread", "struct_type_of", "subscript",
    "template", "truth", "typed_literal", "unnest", "user_frame", "value_type", "values", "widened",
    "worlds",
]  # fmt: skip
