"""Python's binary operators: on constants they are Python's, otherwise the language's."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

from explorer.errors import KernelTypeError
from explorer.frontend.text import Text
from explorer.language import values
from explorer.language.fields import FieldBase, ListView
from explorer.language.grid import SEQUENCES, Grid
from explorer.language.matrix import as_matrix, operate
from explorer.language.traced import Traced, describe

Operator = tuple[str, Callable[[Any, Any], Any]]

COMPARISONS: dict[type, Operator] = {
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
}
_OPERATORS: dict[type, Operator] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("**", operator.pow),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.MatMult: ("@", operator.matmul),
    **COMPARISONS,
}


def binary(kind: ast.AST, left: Any, right: Any) -> Any:
    symbol, in_python = _OPERATORS[type(kind)]
    if symbol == "%" and isinstance(left, str) and values.is_run_time(right):
        return Text.from_percent(left, right if isinstance(right, tuple) else (right,))
    for each in (left, right):
        if isinstance(each, ListView) or (
            isinstance(each, FieldBase) and symbol not in ("==", "!=")
        ):
            each._refuse()
    if not isinstance(left, Traced | Grid) and not isinstance(right, Traced | Grid):
        return in_python(left, right)
    if symbol != "@":
        return operate(symbol, left, right)
    for each in (left, right):
        if not isinstance(each, (Grid, *SEQUENCES)):
            raise KernelTypeError(
                f"`@` takes matrices and vectors, not {describe(each)}", help="to scale, use `*`"
            )
    return as_matrix(left) @ right
