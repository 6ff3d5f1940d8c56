"""The one walk that passes share: rebuild a region, replacing the ops that `visit` picks."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from explorer.ir import Body, Builder, Function, Loop, Op, Region, Value, ops
from explorer.passes.log import SILENT, Log

T = TypeVar("T")
Results = Sequence[Value] | None


class Rewriter(Builder):
    """A builder that copies existing IR. Subclasses override `visit`."""

    def __init__(self, log: Log = SILENT) -> None:
        super().__init__()
        self.log = log
        self.replaced: dict[Value, Value] = {}

    def because(self, subject: Op | Function, rule: str, reason: str, *particulars: object) -> None:
        """Say why an op changes. The same reason stands for the ops that are emitted next."""
        if self.log.listens:
            self.span = self.log.because(subject, rule, reason, *particulars)

    def visit(self, op: Op) -> Results:
        """Emit something else and return its results, or return None to keep the op.

        The op's operands are already replaced; the ops in its regions are not.
        """
        return None

    def function(self, function: Function) -> Region:
        self.span = function.span
        return self.rewrite(function.body)

    def rewrite(self, region: Region) -> Region:
        return self.region(region.params, lambda *_: self.inline(region))

    def inline(self, region: Region, arguments: Sequence[Value] = ()) -> tuple[Value, ...]:
        """Rewrite a region's ops into the current one, and return what it yields."""
        replaced = self.replaced
        if arguments:
            replaced.update(zip(region.params, arguments, strict=False))
        none_replaced = replaced.keys().isdisjoint
        for op in region.ops:
            kind, operands, old, attr, regions, self.span = op
            if not none_replaced(operands):
                operands = tuple(map(replaced.get, operands, operands))
                op = Op(kind, operands, old, attr, regions, self.span)
            new = self.visit(op)
            if new is None:
                new = self.keep(op)
            if new is old:
                continue
            if len(old) == len(new) == 1:
                replaced[old[0]] = new[0]
            else:
                replaced.update(zip(old, new, strict=True))
        return tuple([replaced.get(value, value) for value in region.yields])

    def keep(self, op: Op) -> Sequence[Value]:
        if op.regions:
            regions = tuple([self.rewrite(region) for region in op.regions])
            op = Op(op.kind, op.operands, op.results, op.attr, regions, op.span)
        return self.add(op)


class Numbering(Rewriter):
    """A rewriter that reuses the result of an identical pure op or check that is in scope."""

    def __init__(self, log: Log = SILENT) -> None:
        super().__init__(log)
        self.known: dict[Any, Any] = {}  # By an op's key, its results; and what `once` has made.

    def add(self, op: Op) -> tuple[Value, ...]:
        key = self.key(op)
        earlier: tuple[Value, ...] | None = self.known.get(key)
        if earlier is None:
            self.ops.append(op)
            if key is not None:
                self.known[key] = op.results
            return op.results
        if self.log.listens and op.results:
            self.log.because(op, "same_value", "It is the same as {}.", earlier[0])
        elif self.log.listens:
            self.log.because(op, "same_check", "{} has been checked already.", op.operands[0])
        return earlier

    def once(self, key: Hashable, emit: Callable[[], T]) -> T:
        """What `emit` gave for this key, if that is in scope. It may emit only what is reused.

        The code is the same as without this, but it is not built only to be found again op by op.
        """
        if key not in self.known:
            self.known[key] = emit()
        made: T = self.known[key]
        return made

    def key(self, op: Op) -> Any:
        """What makes two ops the same, or None if this op must always be emitted."""
        kind = op.kind
        if kind.effect == "pure":
            result = op.results[0]
            return (kind, op.operands, id(result.type), result.lanes, op.attr)
        if kind is ops.WARN:  # Each line of the source has a warning of its own.
            line = op.span.user_chain()[0] if op.span else None
            return kind, op.operands[0], line and (line.source, line.line)
        return op.operands[0] if kind is ops.CHECK else None

    def region(self, params: Sequence[Value], body: Body | None) -> Region:
        count = len(self.known)
        region = super().region(params, body)
        while len(self.known) > count:
            self.known.popitem()
        return region


def with_loop_attrs(region: Region, attr_for: Callable[[Op], Loop]) -> Region:
    """The same code, in which each loop has the attributes that `attr_for` gives it."""
    done = []
    for op in region.ops:
        if op.regions:
            regions = tuple(with_loop_attrs(inner, attr_for) for inner in op.regions)
            op = op._replace(
                attr=attr_for(op) if op.kind in ops.LOOPS else op.attr, regions=regions
            )
        done.append(op)
    return region._replace(ops=tuple(done))


class _Cloner(Rewriter):
    def rewrite(self, region: Region) -> Region:
        params = [value.twin() for value in region.params]
        return self.region(params, lambda *_: self.inline(region, params))

    def keep(self, op: Op) -> Sequence[Value]:
        results = tuple([value.twin() for value in op.results])
        return super().keep(Op(op.kind, op.operands, results, op.attr, op.regions, op.span))


def clone(region: Region) -> Region:
    """A copy of a region that defines values of its own, so that both can be used."""
    return _Cloner().rewrite(region)
