"""Scalars that can be assigned to: the parts of variables, and of field and array elements."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from explorer.errors import BoundsError, KernelIndexError, KernelSyntaxError
from explorer.ir import Access, Const, Failure, Local, Message, Op, OpDef, Value, const, ops
from explorer.language.scope import host, tracer
from explorer.language.traced import Traced, as_value, dtype_of, emit, need_integer, promoted
from explorer.typeir import Int, Scalar, i32, i64, u64


class Holder:
    """Somewhere that keeps numbered scalars of one type."""

    dtype: Scalar

    def load(self, component: Value) -> Value:
        raise NotImplementedError

    def store(self, component: Value, value: Value) -> None:
        raise NotImplementedError

    def update(self, combine: str, component: Value, value: Value) -> Value:
        """Combine a value in, losing no other iteration's update, and return the old one."""
        raise NotImplementedError

    def references(self, shape: tuple[int, ...]) -> list[Reference]:
        return [Reference(self, const(number, i32)) for number in range(math.prod(shape))]


class Variable(Holder):
    """A local variable. Making one declares it."""

    def __init__(self, dtype: Scalar, shape: tuple[int, ...] = (), name: str | None = None) -> None:
        b = tracer()
        self.dtype = dtype
        self.is_scalar = not shape
        self.parallel_depth = b.parallel_depth
        self.slot = b.variable(name, Local(dtype, shape))

    def load(self, component: Value) -> Value:
        return tracer().value(ops.GET, (self.slot, component), self.dtype)

    def store(self, component: Value, value: Value) -> None:
        name = self.slot.name
        if name and value.name is None and not isinstance(value, Const):
            # The value will stand for the variable once it is promoted.
            is_known = isinstance(component, Const) and not self.is_scalar
            value.name = f"{name}.{getattr(component, 'value', '')}" if is_known else name
        tracer().emit(ops.SET, (self.slot, component, value))

    def update(self, combine: str, component: Value, value: Value) -> Value:
        b = tracer()
        if b.parallel_depth > self.parallel_depth:
            access = Access(None, combine, atomic=True)
            return b.value(ops.COMBINE, (self.slot, component, value), self.dtype, access)
        old = self.load(component)
        self.store(component, b.op(ops.TABLE[combine], old, value))
        return old


class Element(Holder):
    """One element of a field or an array."""

    def __init__(self, symbol: Any, index: Sequence[Value]) -> None:
        self.symbol = symbol
        self.dtype = symbol.dtype
        self.is_quantised = getattr(symbol, "stored", None) is not None
        self.index = index
        self.span = tracer().span  # An error should underline the access, not its statement.

    def _access(self, kind: OpDef, component: Value, access: Access, *value: Value) -> Value:
        """Emit an access, and return what it read. A write reads nothing."""
        b, result = tracer(), Value(self.dtype)
        results = () if kind is ops.WRITE else (result,)
        b.add(Op(kind, (component, *self.index, *value), results, access, (), self.span))
        return result

    def load(self, component: Value) -> Value:
        return self._access(ops.READ, component, Access(self.symbol))

    def store(self, component: Value, *values: Value) -> None:
        # To write part of a word is to update the word.
        access = Access(self.symbol, atomic=self.is_quantised)
        self._access(ops.WRITE, component, access, *values)

    def update(self, combine: str, component: Value, value: Value) -> Value:
        return self._access(ops.UPDATE, component, Access(self.symbol, combine, True), value)


class Reference(Traced):
    """One scalar of a holder. Using it reads it."""

    __slots__ = ("component", "holder")

    def __init__(self, holder: Holder, component: Value) -> None:
        self.holder = holder
        self.component = component

    @property
    def dtype(self) -> Scalar:
        return self.holder.dtype

    def load(self) -> Value:
        return self.holder.load(self.component)

    def store(self, scalar: Any) -> None:
        self.holder.store(self.component, as_value(scalar, self.dtype))

    def update(self, combine: str, scalar: Any) -> Traced:
        value = as_value(scalar, self.dtype)
        if combine in ("and", "or", "xor"):
            for each in (self, scalar):
                need_integer(each, f"the operand of an atomic `{combine}`")
        elif self.dtype.bits == 1:
            combine = {"add": "or", "sub": "xor", "mul": "and"}.get(combine, combine)
        elif combine == "sub":
            combine, value = "add", emit(ops.NEG, value)
        return Traced(self.holder.update(combine, self.component, value))


def store_all(pairs: Sequence[tuple[Reference, Any]]) -> None:
    """Store each scalar. A whole quantised element is one write, as it may share an exponent."""
    for holder, run in itertools.groupby(pairs, lambda pair: pair[0].holder):
        together = list(run)
        if isinstance(holder, Element) and holder.is_quantised:
            given = {getattr(part.component, "value", -1): scalar for part, scalar in together}
            every = range(math.prod(holder.symbol.element_shape))
            if given.keys() == set(every):
                holder.store(const(0, i32), *(as_value(given[n], holder.dtype) for n in every))
                continue
        for reference, scalar in together:
            reference.store(scalar)


def widened(index: Value) -> Value:
    """A loop's index in the default integer, if that is wider. Accesses still use the i32."""
    b = tracer()
    wide = b.cast(index, i64 if host.default_ip.bits == 64 else i32)
    b.narrow_indices[wide] = index
    return wide


def index_value(entry: Any) -> Value:
    """An index as an i32, or as an i64 where narrowing could hide that it is out of bounds."""
    need_integer(entry, "an index")
    value = as_value(entry)
    value = tracer().narrow_indices.get(value, value)
    if value.type is i32:
        return value
    if value.type is u64:
        value = emit(ops.MIN, value, const(i64.max, u64))
    assert isinstance(value.type, Int)
    return tracer().cast(value, i32 if value.type.max <= i32.max else i64)


def checked_position(entry: Any, size: int, what: str) -> Any:
    """An index into one axis of a vector or matrix, checked now or when the kernel runs."""
    value = index_value(entry)
    if isinstance(value, Const):
        if value.value < 0:
            raise KernelSyntaxError(
                "a kernel cannot use a negative index", help=f"the last one here is {size - 1}"
            )
        if value.value >= size:
            raise KernelIndexError(f"index {value.value} is outside {what}")
        return value.value
    b = tracer()
    message = Message.of("index ", f" is outside {what}")
    failure = Failure(BoundsError, "component", message, f"valid indices are 0 to {size - 1}")
    b.check(b.op(ops.WITHIN, value, 0, size), failure, value)
    return Traced(b.cast(value, i32))


def pick(entries: Sequence[Any], position: Any) -> Any:
    """The entry at a checked position, which may be known only at run time."""
    if not isinstance(position, Traced):
        return entries[position]
    first = entries[0]
    if all(
        isinstance(entry, Reference)
        and entry.holder is first.holder
        and getattr(entry.component, "value", None) == number
        for number, entry in enumerate(entries)
    ):
        return Reference(first.holder, as_value(position, i32))
    return Reference(_Scattered(entries), as_value(position, i32))


class _Scattered(Holder):
    """Scalars that do not lie in order in one holder, such as a swizzle or a computed vector."""

    def __init__(self, entries: Sequence[Any]) -> None:
        self.entries = entries
        self.dtype = promoted(*map(dtype_of, entries))

    def load(self, component: Value) -> Value:
        copy = Variable(self.dtype, (len(self.entries),))
        for target, entry in zip(copy.references((len(self.entries),)), self.entries, strict=True):
            target.store(entry)
        return copy.load(component)

    def _at(self, component: Value, change: Any) -> None:
        b = tracer()
        for number, entry in enumerate(self.entries):
            if not isinstance(entry, Reference):
                raise KernelSyntaxError("this is a computed value, so it cannot be changed")
            b.when(b.op(ops.EQ, component, number), partial(change, entry))

    def store(self, component: Value, value: Value) -> None:
        self._at(component, lambda entry: entry.store(Traced(value)))

    def update(self, combine: str, component: Value, value: Value) -> Value:
        (old,) = Variable(self.dtype).references(())
        self._at(component, lambda entry: old.store(entry.update(combine, Traced(value))))
        return old.load()
