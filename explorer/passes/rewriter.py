"""The one walk that passes share: rebuild a region, replacing the ops that `visit` picks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from explorer.ir import Body, Builder, Function, Loop, Op, Region, Value, ops
from explorer.passes.log import SILENT, Log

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
        replaced.update(zip(region.params, arguments, strict=False))
        for op in region.ops:
            if not replaced.keys().isdisjoint(op.operands):
                operands = tuple([replaced.get(value, value) for value in op.operands])
                op = Op(op.kind, operands, op.results, op.attr, op.regions, op.span)
            self.span = op.span
            results = self.visit(op)
            if results is None:
                results = self.keep(op)
            if results is not op.results:
                replaced.update(zip(op.results, results, strict=True))
        return tuple([replaced.get(value, value) for value in region.yields])

    def keep(self, op: Op) -> Sequence[Value]:
        if op.regions:
            op = op._replace(regions=tuple([self.rewrite(region) for region in op.regions]))
        return self.add(op)


class Numbering(Rewriter):
    """A rewriter that reuses the result of an identical pure op or check that is in scope."""

    def __init__(self, log: Log = SILENT) -> None:
        super().__init__(log)
        self.known: dict[Any, tuple[Value, ...]] = {}

    def add(self, op: Op) -> tuple[Value, ...]:
        key = self.key(op)
        if key is None:
            return super().add(op)
        if key not in self.known:
            self.known[key] = super().add(op)
        elif op.results:
            self.log.because(op, "same_value", "It is the same as {}.", self.known[key][0])
        else:
            self.log.because(op, "same_check", "{} has been checked already.", op.operands[0])
        return self.known[key]

    def key(self, op: Op) -> Any:
        """What makes two ops the same, or None if this op must always be emitted."""
        if op.kind.effect == "pure":
            return (op.kind, op.operands, id(op.result.type), op.result.lanes, op.attr)
        if op.kind is ops.WARN:  # Each line of the source has a warning of its own.
            line = op.span.user_chain()[0] if op.span else None
            return op.kind, op.operands[0], line and (line.source, line.line)
        return op.operands[0] if op.kind is ops.CHECK else None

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
        return super().keep(op._replace(results=tuple(value.twin() for value in op.results)))


def clone(region: Region) -> Region:
    """A copy of a region that defines values of its own, so that both can be used."""
    return _Cloner().rewrite(region)
