"""Python's binary operators: on constants they are Python's, otherwise the language's."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

from explorer.errors import KernelTypeError
from explorer.frontend.text import Text
from explorer.language import (
    SEQUENCES,
    FieldBase,
    Grid,
    Traced,
    as_matrix,
    describe,
    operate,
    refuse_container,
    values,
)

Operator = tuple[str, Callable[[Any, Any], Any]]
_LARGEST_CONSTANT = 100_000  # In bits or items.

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


def _check_size(symbol: str, left: Any, right: Any) -> None:
    """Refuse a huge number or list, since Python cannot be interrupted while it builds one."""
    if symbol == "*" and isinstance(right, list | tuple | str):
        left, right = right, left
    if not isinstance(right, int):
        return
    if isinstance(left, int):
        size = {"**": (abs(left).bit_length() - 1) * right, "<<": right}.get(symbol, 0)
    else:
        size = len(left) * right if symbol == "*" and isinstance(left, list | tuple | str) else 0
    if size > _LARGEST_CONSTANT:
        raise KernelTypeError(f"the result of this `{symbol}` is too large for a kernel to use")


def binary(kind: ast.AST, left: Any, right: Any) -> Any:
    symbol, in_python = _OPERATORS[type(kind)]
    if symbol == "%" and isinstance(left, str) and values.is_run_time(right):
        return Text.from_percent(left, right if isinstance(right, tuple) else (right,))
    for each in (left, right):
        compares_fields = isinstance(each, FieldBase) and symbol in ("==", "!=")
        if not compares_fields:
            refuse_container(each)
    if not isinstance(left, (Traced, Grid)) and not isinstance(right, (Traced, Grid)):
        _check_size(symbol, left, right)
        return in_python(left, right)
    if symbol != "@":
        return operate(symbol, left, right)
    for each in (left, right):
        if not isinstance(each, (Grid, *SEQUENCES)):
            raise KernelTypeError(
                f"`@` takes matrices and vectors, not {describe(each)}", help="to scale, use `*`"
            )
    return as_matrix(left) @ right
