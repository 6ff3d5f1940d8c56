"""The logical ops: on the elements of fields and arrays, and on the cells of nodes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.errors import BoundsError, ExplorerError, UnsupportedError
from explorer.interpreter.byte_trees import ByteTree
from explorer.interpreter.places import Index, Places
from explorer.ir import ArraySymbol, Op, failures, ops
from explorer.ir.arithmetic import Number, fit
from explorer.trees import Site
from explorer.typeir import Scalar

if TYPE_CHECKING:
    from explorer.interpreter.machine import Interpreter

_MOST_WARNINGS = 10_000


def combined(combine: str, type: Scalar, old: Number, value: Number) -> Number:
    """What an update leaves, given the name of the op by which it combines."""
    evaluate = ops.TABLE[combine].evaluate
    if evaluate is None:
        raise LookupError(combine)
    return fit(evaluate(type, type, old, value), type)


def note_warning(machine: Interpreter, warning: ExplorerError) -> None:
    if len(machine.warnings) < _MOST_WARNINGS:
        machine.warnings.setdefault((warning.span, warning.message), warning)


def access(machine: Interpreter, op: Op, *operands: Any) -> Sequence[Any]:
    """Any logical op. Its index is checked, whether or not the IR has a `check` for it."""
    symbol, first = op.attr.target, 1 if op.kind in ops.ON_ELEMENTS else 0
    component = operands[0] if first else 0
    given, values = operands[first : first + symbol.ndim], operands[first + symbol.ndim :]
    if isinstance(symbol, ArraySymbol):
        index, shape = given, machine.data.arrays[symbol.position].shape[: symbol.ndim]
        reported = given + shape
    else:
        index = tuple([entry - low for entry, low in zip(given, symbol.origin, strict=True)])
        shape, reported = symbol.shape, given
    if not all(0 <= entry < size for entry, size in zip(index, shape, strict=True)):
        if machine.target.when_wild == "raise":
            raise failures.stopped_at_bounds(symbol).raised(reported)
        if machine.target.when_wild == "warn":
            note_warning(machine, failures.skipped_at_bounds(symbol).raised(reported, op.span))
        return [fit(0, value.type) for value in op.results]
    if first and not 0 <= component < math.prod(symbol.element_shape):
        raise BoundsError(f"an element of `{symbol.name}` has no component {component}")
    if machine.listener:
        machine.listener(op, list(operands))

    if isinstance(symbol, ArraySymbol):
        return _on_array(machine, op, key_in_array(symbol, index, component), values)
    places = [
        (machine.data.trees[binding.tree], machine.target.site(binding))
        for binding in machine.target.bound(symbol)[component : component + max(len(values), 1)]
    ]
    tree, site = places[0]
    if op.kind is ops.ADDRESS:
        if not isinstance(tree, ByteTree):
            raise UnsupportedError("logical storage has no addresses")
        return [sum(tree.descend(site.levels, index))]
    if op.kind is ops.READ:
        return [fit(tree.read(site, index), symbol.dtype)]
    if op.kind is ops.WRITE:
        _write(places, index, values)
        return []
    if op.kind is ops.UPDATE:
        return [_update(op, tree, site, index, values[0])]
    return _on_node(op, tree, site, index)


def key_in_array(array: ArraySymbol, index: Index, component: int) -> Index:
    """NumPy's index of one scalar."""
    if not array.element_shape:
        return index
    return index + tuple(map(int, np.unravel_index(component, array.element_shape)))


def _on_array(machine: Interpreter, op: Op, key: Index, values: Sequence[Number]) -> list[Any]:
    symbol = op.attr.target
    array = machine.data.arrays[symbol.position]
    if op.kind is ops.ADDRESS:
        return [array.ctypes.data + sum(map(int.__mul__, key, array.strides))]
    old = fit(array[key].item(), symbol.dtype)
    if op.kind is ops.WRITE:
        machine.journal.set(array, key, values[0])
        return []
    if op.kind is ops.UPDATE:
        machine.journal.set(array, key, combined(op.attr.combine, symbol.dtype, old, values[0]))
    return [old]


def _write(places: list[tuple[Places, Site]], index: Index, values: Sequence[Number]) -> None:
    given = {site: value for (_, site), value in zip(places, values, strict=True)}
    for tree, site in places:
        if not site.word:
            tree.store(site, index, given[site])
        elif site is next(each for each in site.group if each in given):  # Once for each group.
            tree.write_quantised(site, index, given)


def _update(op: Op, tree: Places, site: Site, index: Index, value: Number) -> Number:
    symbol = op.attr.target
    old = fit(tree.read(site, index), symbol.dtype)
    if site.word and op.attr.combine == "add" and not symbol.stored.exponent:
        tree.add_steps(site, index, value)
    else:
        tree.write(site, index, combined(op.attr.combine, symbol.dtype, old, value))
    return old


def _on_node(op: Op, tree: Places, site: Site, index: Index) -> list[Any]:
    if op.kind is ops.IS_ACTIVE:
        return [int(tree.is_active(site, index))]
    if op.kind is ops.LENGTH:
        return [tree.length(site, index)]
    if op.kind is ops.APPEND:
        length = tree.length(site, index)
        if length == site.node.cells:
            raise failures.list_full(op.attr.target, length).raised(())
        axis = site.axes.index(site.node.axes)
        tree.activate(site, (*index[:axis], length, *index[axis + 1 :]))
        return [length]
    if op.kind is ops.ACTIVATE:
        tree.activate(site, index)
    else:
        tree.deactivate(site, index)
    return []
