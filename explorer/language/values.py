"""What can be done to any value, however it is nested: read it, copy it, assign to it."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable
from typing import Any

from explorer.errors import KernelSyntaxError, KernelTypeError, is_our_file
from explorer.language.grid import Grid, spread
from explorer.language.matrix import Matrix
from explorer.language.references import Reference, Variable, store_all
from explorer.language.scope import tracer
from explorer.language.structs import Struct, members_for
from explorer.language.traced import NUMBERS, Traced, describe, dtype_of, not_assignable
from explorer.typeir import Float

# Python's record of the warnings given, so that a line that is compiled again warns only once.
_WARNED: dict[Any, Any] = {}


def map_scalars(function: Callable[[Any], Any], value: Any) -> Any:
    """The same structure with `function` applied to each leaf; unchanged parts are shared."""
    if isinstance(value, Grid):
        entries = list(map(function, value.entries))
        same = all(map(operator.is_, entries, value.entries))
        return value if same else Matrix.of(entries, value.shape)
    if isinstance(value, Struct):
        members = map_scalars(function, vars(value))
        return value if members is vars(value) else Struct.of(members, value._type)
    if value.__class__ in (list, tuple, dict):
        old = list(value.values()) if isinstance(value, dict) else value
        new = [map_scalars(function, item) for item in old]
        if all(map(operator.is_, new, old)):
            return value
        return dict(zip(value, new, strict=True)) if isinstance(value, dict) else type(value)(new)
    return function(value)


def scalars_of(value: Any) -> list[Any]:
    """The leaves of a value, in order."""
    found: list[Any] = []

    def collect(leaf: Any) -> Any:
        found.append(leaf)
        return leaf

    map_scalars(collect, value)
    return found


def with_scalars(model: Any, scalars: Any) -> Any:
    """A value with the structure of `model` and these leaves."""
    remaining = iter(scalars)
    return map_scalars(lambda _: next(remaining), model)


def _read_leaf(leaf: Any) -> Any:
    return Traced(leaf.load()) if isinstance(leaf, Reference) else leaf


def read(value: Any) -> Any:
    """What a value holds now, so that later assignments do not change it."""
    return map_scalars(_read_leaf, value)


def is_run_time(value: Any) -> bool:
    return any(isinstance(leaf, Traced) for leaf in scalars_of(value))


def new_variable(value: Any, name: str | None) -> Any:
    """Variables that hold a copy of the value's numbers. Other Python objects stay as they are."""
    if isinstance(value, Grid):
        variable = Variable(value.element_type(), value.shape, name)
        copy = Matrix.of(variable.references(value.shape), value.shape)
        copy.fill(value)
        return copy
    if isinstance(value, Struct):
        members = {key: new_variable(v, f"{name}.{key}") for key, v in vars(value).items()}
        return Struct.of(members, value._type)
    if isinstance(value, list | tuple) and value.__class__ in (list, tuple):
        return type(value)(new_variable(item, name) for item in value)
    if isinstance(value, dict):
        return {key: new_variable(item, name) for key, item in value.items()}
    if not isinstance(value, (Traced, *NUMBERS)):
        return value
    (reference,) = Variable(dtype_of(value), (), name).references(())
    reference.store(value)
    return reference


def pairs(target: Any, value: Any) -> list[tuple[Any, Any]]:
    """Match each scalar of `target` with the one of `value` that goes there."""
    if isinstance(target, Grid):
        return list(zip(target.entries, spread(value, target.shape), strict=True))
    if isinstance(target, Struct):
        members = members_for(vars(target), value, KernelTypeError, "this")
        return [pair for name, part in vars(target).items() for pair in pairs(part, members[name])]
    if isinstance(target, list | tuple):
        if not isinstance(value, list | tuple) or len(value) != len(target):
            raise KernelSyntaxError(f"{len(target)} values are needed here, not {describe(value)}")
        return [
            pair for part, item in zip(target, value, strict=True) for pair in pairs(part, item)
        ]
    if not isinstance(target, Traced):
        not_assignable(target)
    return [(target, spread(value, ())[0])]


def writable_pairs(target: Any, value: Any) -> list[tuple[Reference, Any]]:
    matched = pairs(target, read(value))
    for part, scalar in matched:
        if not isinstance(part, Reference):
            not_assignable(part)
        _warn_of_lost_fraction(part, scalar)
    return matched


def _warn_of_lost_fraction(target: Reference, scalar: Any) -> None:
    """Warn, as Taichi does, that after `total = 0`, `total += 0.5` adds nothing."""
    if isinstance(target.dtype, Float) or not isinstance(dtype_of(scalar), Float):
        return
    span = tracer().span
    is_whole = not isinstance(scalar, Traced) and float(scalar).is_integer()
    if is_whole or span is None or is_our_file(span.source.filename):
        return
    remedy = "convert it with `int(...)`"
    if isinstance(target.holder, Variable):
        remedy = f"give the variable a float as its first value, such as 0.0, or {remedy}"
    warnings.warn_explicit(
        f"in `{span.source.function}`, a float goes into {describe(target)} and loses its "
        f"fraction; {remedy}",
        UserWarning,
        span.source.filename,
        span.line,
        registry=_WARNED,
    )


def assign(target: Any, value: Any) -> None:
    store_all(writable_pairs(target, value))


def update(combine: str, target: Any, value: Any) -> Any:
    """An atomic update of each scalar. Returns the old value."""
    old = [reference.update(combine, scalar) for reference, scalar in writable_pairs(target, value)]
    return with_scalars(target, old)
