"""The user's own expressions for fields and for their sizes, to be used again in new lines."""

from __future__ import annotations

import ast
import math
from collections.abc import Sequence
from typing import NamedTuple

from explorer.fields.origins import Declared
from explorer.trees import python_form
from explorer.tuning.edits.scalars import Scalar, comprehension_around
from explorer.tuning.edits.sources import CannotEdit, Source, Sources

_PURE_FUNCTIONS = ("len", "int", "tuple", "list", "min", "max", "get_scalar_field", "axes")
_ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant, ast.Tuple, ast.List)


def can_repeat(node: ast.expr) -> bool:
    """Whether evaluating it again gives the same, and does nothing else."""
    for each in ast.walk(node):
        if isinstance(each, ast.Call):
            if getattr(each.func, "attr", getattr(each.func, "id", "")) not in _PURE_FUNCTIONS:
                return False
        elif isinstance(each, ast.NamedExpr | ast.Await | ast.Yield):
            return False
    return True


# Sizes


class Size(NamedTuple):
    """The extent of an axis, as a number and as `text` that can stand before `*` or `//`.

    If it was written as a quotient, `dividend` is the text before `// divisor`.
    """

    value: int
    text: str
    dividend: str = ""
    divisor: str = ""

    def over(self, parts: int) -> str:
        if self.text.isdigit():
            return str(self.value // parts)
        return self.text if parts == 1 else f"{self.text} // {parts}"


def _operand(source: Source, node: ast.expr) -> str:
    return source.written(node) if isinstance(node, _ATOMS) else f"({source.written(node)})"


def sizes_in(
    source: Source, node: ast.expr, count: int | None, values: Sequence[int]
) -> list[Size]:
    """A size for each axis, from a shape that listed `count` of them or was one number."""
    if not can_repeat(node):
        return [Size(value, str(value)) for value in values]
    if count is None:
        items = [node]
    elif isinstance(node, ast.Tuple | ast.List) and len(node.elts) == count:
        items = node.elts
    else:
        items = []
    if not items or any(isinstance(item, ast.Starred) for item in items):
        whole = _operand(source, node)
        return [Size(value, f"{whole}[{n % (count or 1)}]") for n, value in enumerate(values)]
    sizes = []
    for number, value in enumerate(values):
        item = items[number % len(items)]
        size = Size(value, _operand(source, item))
        if isinstance(item, ast.BinOp) and isinstance(item.op, ast.FloorDiv):
            left, right = _operand(source, item.left), _operand(source, item.right)
            size = Size(value, source.written(item), left, right)
        sizes.append(size)
    return sizes


def product(sizes: Sequence[Size]) -> Size:
    """The extent of an axis that several nodes split. `n // 8` blocks of 8 make `n`."""
    value = math.prod(size.value for size in sizes)
    first, *others = [size for size in sizes if size.text != "1"] or [Size(1, "1")]
    if [first.divisor] == [size.text for size in others]:
        return Size(value, first.dividend)
    if all(size.text.isdigit() for size in sizes):
        return Size(value, str(value))
    later = (f"({size.text})" if size.divisor else size.text for size in others)
    return Size(value, " * ".join([first.text, *later]))


# Fields


class Handle(NamedTuple):
    """An expression for a field or a part of one, and the `scalars` that it stands for.

    If it is a struct field, `depth` is how many structs it is a member of.
    """

    text: str
    depth: int | None
    scalars: tuple[Scalar, ...]

    def parts(self) -> list[Handle]:
        """A struct's members, or a matrix's components."""
        if len(self.scalars) == 1:
            return []
        if self.depth is None:
            write = python_form.written_component
            return [Handle(write(self.text, each.place), None, (each,)) for each in self.scalars]
        members: dict[str, list[Scalar]] = {}
        for each in self.scalars:
            members.setdefault(each.member.split(".")[self.depth + 1], []).append(each)
        return [
            Handle(
                python_form.written_member(self.text, name),
                self.depth + 1 if scalars[0].member.count(".") > self.depth + 1 else None,
                tuple(scalars),
            )
            for name, scalars in members.items()
        ]


def variable_of(sources: Sources, field: Sequence[Scalar], scope: ast.AST) -> Handle:
    """What the declaration of a whole field assigned it to, which must be in this scope."""
    first, declared = field[0], field[0].declared
    name = first.label.partition(".")[0]
    if declared is None or declared.scalars != len(field):
        raise CannotEdit(f"not all of `{name}` is placed by the same line")
    source, call = sources.find(declared.call.site, "field")
    text = assigned_to(source, call, declared)
    if not text or source.scope(call) is not scope:
        raise CannotEdit(f"{source.where(call)} gives `{name}` no name to be placed by")
    return Handle(text, 0 if first.member else None, tuple(field))


def assigned_to(source: Source, call: ast.Call, declared: Declared) -> str:
    """An expression for a field just after the statement that declares it, if there is one."""
    around = comprehension_around(source, call, declared.call.site)
    value, turn = (around.node, declared.call.run % around.size) if around else (call, 0)
    statement, text = source.statement(call), ""
    match statement:
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=given) if (
            around and given is value
        ):
            text = source.written(targets[turn])
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            if call in values and len(values) == len(targets):
                text = source.written(targets[values.index(call)])
        case ast.Assign(targets=[target, *_], value=given) | ast.AnnAssign(target, _, given):
            if given is value and can_repeat(target) and not isinstance(value, ast.GeneratorExp):
                text = source.written(target) + (f"[{turn}]" if around else "")
            elif isinstance(given, ast.List | ast.Tuple) and call in given.elts:
                text = f"{source.written(target)}[{given.elts.index(call)}]"
        case ast.Expr(value=ast.Call(func=ast.Attribute(items, "append"), args=[given])):
            if given is call and can_repeat(items):
                text = f"{source.written(items)}[-1]"
    return text
