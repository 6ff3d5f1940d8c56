"""The reference interpreter: it runs unlowered IR on logical storage, one op at a time.

It knows no layout and no address, so agreeing with it is evidence about the compiler.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from explorer.errors import ExplorerError, RunError, UnsupportedError
from explorer.ir import failures, ops, streams
from explorer.ir.arithmetic import Number, fit
from explorer.ir.attributes import ArraySymbol
from explorer.ir.logical import Index, LogicalTree
from explorer.ir.nodes import Const, Op, OpDef, Program, Region, Value
from explorer.ir.queries import draws_random, index_of, values_of
from explorer.trees import Site

# For each symbol, the tree and site of each of its components.
Bindings = Sequence[Sequence[tuple[LogicalTree, Site]]]
# Told of each logical access just before it happens: the op and its operands' numbers.
Listener = Callable[[Op, list[Any]], None]


class Interpreter:
    """An interpreter of one program. `random_state` carries over from one `run` to the next.

    If it is given `warn`, an access that is out of bounds is handed to that and skipped.
    """

    def __init__(
        self,
        program: Program,
        bindings: Bindings,
        arrays: Sequence[np.ndarray[Any, Any]] = (),
        random_state: int = 0,
        listener: Listener | None = None,
        warn: Callable[[ExplorerError], None] | None = None,
    ) -> None:
        self.program = program
        self.bindings = bindings
        self.arrays = arrays
        self.random_state = random_state
        self.listener = listener
        self.warn = warn
        self.functions = program.callees
        self.values: dict[Value, Any] = {}
        self.stream = 0

    def run(self, *arguments: Number) -> list[Any]:
        body = self.program.kernel.body
        if self.draws(body):
            self.random_state = self.random_state + streams.STEP & streams.MASK
            self.stream = streams.scramble(self.random_state)
        params = zip(arguments, body.params, strict=True)
        return self.region(body, [fit(value, param.type) for value, param in params])

    def region(self, region: Region, arguments: Sequence[Any]) -> list[Any]:
        self.values.update(zip(region.params, arguments, strict=True))
        for op in region.ops:
            operands = self.look_up(op.operands)
            if op.kind.evaluate:
                source, result = op.operands[0].type, op.result.type
                self.values[op.result] = fit(op.kind.evaluate(source, result, *operands), result)
                continue
            if op.kind in ops.LOGICAL:
                results = self.access(op, operands)
            elif op.kind in _STEPS:
                results = _STEPS[op.kind](self, op, *operands)
            else:
                raise UnsupportedError(f"the interpreter has no `{op.kind}`", span=op.span)
            self.values.update(zip(op.results, results or (), strict=True))
        return self.look_up(region.yields)

    def look_up(self, values: Sequence[Value]) -> list[Any]:
        return [v.value if isinstance(v, Const) else self.values[v] for v in values]

    # Control

    def run_if(self, op: Op, condition: int) -> list[Any]:
        return self.region(op.regions[0 if condition else 1], ())

    def run_for(self, op: Op, begin: int, end: int, *carried: Any) -> Sequence[Any]:
        if op.attr.parallel:
            return self.run_parallel(op, [(index,) for index in range(begin, end)])
        for index in range(begin, end):
            carried = tuple(self.region(op.regions[0], (index, *carried)))
        return carried

    def run_each(self, op: Op) -> Sequence[Any]:
        tree, site = self.bindings[op.attr.target.position][0]
        origin = op.attr.target.origin
        cells = tree.active_cells(site)
        return self.run_parallel(op, [tuple(map(sum, zip(c, origin, strict=True))) for c in cells])

    def run_parallel(self, op: Op, indices: list[Index]) -> Sequence[Any]:
        seed = self.draw() if self.draws(*op.regions) else 0
        outer = self.stream
        for index in indices:
            self.stream = seed
            for entry in index:
                self.stream = streams.scramble(self.stream + entry & streams.MASK)
            self.region(op.regions[0], index)
        self.stream = outer
        return ()

    def run_while(self, op: Op, *carried: Any) -> Sequence[Any]:
        while True:
            again, *values = self.region(op.regions[0], carried)
            if not again:
                return values
            carried = tuple(self.region(op.regions[1], values))

    def run_call(self, op: Op, *arguments: Any) -> list[Any]:
        body = self.functions[op.attr]
        seed = self.draw() if self.draws(body) else 0
        outer = self.values, self.stream
        self.values, self.stream = {}, seed
        try:
            return self.region(body, arguments)
        except RecursionError as error:
            if isinstance(error, RunError):
                raise
            raise RunError("calls nest too deeply for the interpreter", span=op.span) from None
        finally:
            self.values, self.stream = outer

    def run_check(self, op: Op, condition: int, *values: Number) -> None:
        if not condition:
            raise op.attr.raised(values, op.span)

    def draws(self, *regions: Region) -> bool:
        return draws_random(regions, self.functions)

    def draw(self) -> int:
        self.stream = self.stream + streams.STEP & streams.MASK
        return streams.scramble(self.stream)

    def run_combine(self, op: Op, slot: list[Any], component: int, value: Number) -> list[Any]:
        old = slot[component]
        slot[component] = _combined(op, old, value)
        return [old]

    # Fields, arrays and nodes

    def access(self, op: Op, operands: list[Any]) -> Sequence[Any]:
        target = op.attr.target
        has_component = op.kind in ops.ON_ELEMENTS
        component = operands[0] if has_component else 0
        given = tuple(self.look_up(index_of(op)))
        if isinstance(target, ArraySymbol):
            array = self.arrays[target.position]
            index, shape = given, array.shape[: target.ndim]
            reported = given + shape
        else:
            index = tuple(entry - low for entry, low in zip(given, target.origin, strict=True))
            shape, reported = target.shape, given
        if not all(0 <= entry < size for entry, size in zip(index, shape, strict=True)):
            if self.warn is None:
                raise failures.stopped_at_bounds(target).raised(reported, op.span)
            self.warn(failures.skipped_at_bounds(target).raised(reported, op.span))
            return [fit(0, value.type) for value in op.results]
        if self.listener:
            self.listener(op, operands)

        if isinstance(target, ArraySymbol):
            within = index + tuple(np.unravel_index(component, target.element_shape or 1))
            key = within[: target.rank]
            return _touch(op, operands, array[key].item(), lambda v: array.__setitem__(key, v))
        tree, site = self.bindings[target.position][component]
        if site.word and op.kind in (ops.WRITE, ops.UPDATE):
            return self.change_quantised(op, component, index)
        if has_component:
            return _touch(
                op, operands, tree.read(site, index), lambda v: tree.write(site, index, v)
            )
        return _on_node(op, tree, site, index)

    def change_quantised(self, op: Op, component: int, index: Index) -> list[Any]:
        values = self.look_up(values_of(op))
        places = self.bindings[op.attr.target.position][component : component + len(values)]
        tree, site = places[0]
        if op.kind is ops.UPDATE:
            old = tree.read(site, index)
            if op.attr.combine == "add" and not op.attr.target.stored.exponent:
                tree.add_steps(site, index, values[0])
            else:
                tree.write_quantised(site, index, {site: _combined(op, old, values[0])})
            return [old]
        given = {site: value for (_, site), value in zip(places, values, strict=True)}
        for tree, site in places:
            if site is next(each for each in site.group if each in given):  # Once for each group.
                tree.write_quantised(site, index, given)
        return []


def _combined(op: Op, old: Number, value: Number) -> Number:
    evaluate, type = ops.TABLE[op.attr.combine].evaluate, op.result.type
    assert evaluate
    return fit(evaluate(type, type, old, value), type)


def _touch(op: Op, operands: list[Any], old: Number, store: Callable[[Number], None]) -> list[Any]:
    if op.kind is ops.ADDRESS:
        raise UnsupportedError("the interpreter's storage has no addresses", span=op.span)
    old = fit(old, op.attr.target.dtype)
    if op.kind is not ops.READ:
        store(operands[-1] if op.kind is ops.WRITE else _combined(op, old, operands[-1]))
    return [old] * len(op.results)


def _on_node(op: Op, tree: LogicalTree, site: Site, index: Index) -> list[Any]:
    if op.kind is ops.IS_ACTIVE:
        return [int(tree.is_active(site, index))]
    if op.kind is ops.LENGTH:
        return [tree.length(site, index)]
    if op.kind is ops.APPEND:
        length = tree.length(site, index)
        if length == site.node.cells:
            raise failures.list_full(op.attr.target, length).raised((), op.span)
        axis = site.axes.index(site.node.axes)
        tree.activate(site, (*index[:axis], length, *index[axis + 1 :]))
        return [length]
    if op.kind is ops.ACTIVATE:
        tree.activate(site, index)
    else:
        tree.deactivate(site, index)
    return []


_STEPS: dict[OpDef, Callable[..., Any]] = {
    ops.IF: Interpreter.run_if,
    ops.FOR: Interpreter.run_for,
    ops.EACH: Interpreter.run_each,
    ops.WHILE: Interpreter.run_while,
    ops.CALL: Interpreter.run_call,
    ops.CHECK: Interpreter.run_check,
    ops.COMBINE: Interpreter.run_combine,
    ops.RANDOM: lambda self, op: [self.draw()],
    ops.PRINT: lambda self, op, *values: print(op.attr.format(values), end=""),
    ops.SLOT: lambda self, op: [[fit(0, op.attr.dtype)] * op.attr.size],
    ops.GET: lambda self, op, slot, component: [slot[component]],
    ops.SET: lambda self, op, slot, component, value: slot.__setitem__(component, value),
    ops.SIZE: lambda self, op: [self.arrays[op.attr.array.position].shape[op.attr.axis]],
}
