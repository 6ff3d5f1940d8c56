"""What a program is run on: its arguments, and the contents of its fields and arrays."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np

from explorer.fields import digits_view
from explorer.homework.editing import every_op
from explorer.homework.generating import edges
from explorer.interpreter import Data
from explorer.interpreter.byte_trees import ByteTree
from explorer.ir import ArraySymbol, Const, Program, Value, ops
from explorer.ir.arithmetic import Number, fit
from explorer.ir.queries import index_of, uses
from explorer.layouts import TreeLayout
from explorer.passes import Target
from explorer.runtime.memory import Array
from explorer.trees import Place, Site
from explorer.typeir import Float, Scalar

# Data is filled with zeros, by counting, with everyday numbers, or, from here on, with any numbers.
ZEROS, COUNTING, EVERYDAY, _FILLINGS = 0, 1, 2, 7
_ON_TREES = ops.LOGICAL | {ops.EACH, ops.TREE}
_ARRAY_SIZE = 40
_MOST_SPARSE_CELLS = 40
_PATTERN_LENGTH = 61  # A prime, so that rows and fields do not repeat one another.


class Inputs(NamedTuple):
    """A number for each argument, and data that a run takes a copy of."""

    numbers: tuple[Number, ...]
    data: Data | None  # None for a program that touches none.


def inputs_for(program: Program, target: Target, rng: Random, thorough: bool) -> Iterator[Inputs]:
    """Inputs without end, for IR from the front end. If `thorough`, corners are paired in turn."""
    params, steering = program.kernel.body.params, _indices_and_bounds(program)
    constants = [value.value for value in uses(program.kernel.body) if isinstance(value, Const)]

    fillings = range(COUNTING, _FILLINGS)
    has_data = data_for(program, target, COUNTING) is not None

    def number_for(param: Value, earlier: Sequence[Number]) -> Number:
        choice = rng.random()
        if param in steering and choice < 0.95:
            return fit(rng.choice([0, 0, 0, 1, 1, 1, 2, 2, 3, -1]), param.type)
        if choice < 0.2 and constants:
            return edges.related_number(rng, rng.choice(constants), param.type)
        if choice < 0.35 and earlier:
            return edges.related_number(rng, rng.choice(earlier), param.type)
        return edges.any_number(rng, param.type)

    def inputs(fixed: dict[Value, Number]) -> Inputs:
        numbers: list[Number] = []
        for param in params:
            numbers.append(fixed[param] if param in fixed else number_for(param, numbers))
        data = _filled(target.layouts, program.arrays, rng.choice(fillings)) if has_data else None
        return Inputs(tuple(numbers), data)

    free = [param for param in params if param not in steering]
    paired = rng.sample(free, min(2, len(free))) if thorough else []
    pairs = list(itertools.product(*(edges.corners(param.type) for param in paired)))
    if len(paired) == 1:
        pairs = [(number,) for number in edges.edges(paired[0].type)]
    rng.shuffle(pairs)
    for pair in pairs:
        yield inputs(dict(zip(paired, pair, strict=True)))
        if rng.random() < 0.4:
            yield inputs({})
    while True:
        yield inputs({})


def _indices_and_bounds(program: Program) -> set[Value]:
    """The values that had better be small, or most runs would fail at once or never end."""
    found: set[Value] = set()
    for op in reversed(every_op(program)):
        if op.kind in ops.LOGICAL:
            found.update(index_of(op))
        elif op.kind is ops.FOR:
            found.update(op.operands[:2])
        elif op.kind is ops.WHILE:
            found.update(uses(op.regions[0]))
        elif op.kind in (ops.ADD, ops.SUB) and op.result in found:
            found.update(op.operands)
    return found


def data_for(program: Program, target: Target, filling: int) -> Data | None:
    """The fields and arrays of a program, filled in one of the ways."""
    has_fields = any(op.kind in _ON_TREES for op in every_op(program))
    return (
        _filled(target.layouts, program.arrays, filling) if has_fields or program.arrays else None
    )


@lru_cache(maxsize=400)
def _filled(layouts: tuple[TreeLayout, ...], arrays: tuple[ArraySymbol, ...], filling: int) -> Data:
    rng = Random(filling)
    made: list[Array] = []
    for symbol in arrays:
        shape = (_ARRAY_SIZE,) * min(symbol.ndim, 2) + (3,) * (symbol.ndim - 2)
        new = np.resize(_pattern(rng, symbol.dtype, filling), shape + symbol.element_shape)
        made.append(new if symbol.same_as is None else made[symbol.same_as])
    data = Data.zeros(layouts, made, random_state=filling)
    for tree, layout in zip(data.trees, layouts, strict=True):
        assert isinstance(tree, ByteTree)
        for site in layout.tree.places.values() if filling != ZEROS else ():
            _fill(tree, site, rng, filling)
    return data


def _fill(tree: ByteTree, site: Site, rng: Random, filling: int) -> None:
    assert isinstance(site.node, Place)
    pattern = _pattern(rng, site.node.dtype.computed, filling)
    if site.is_strided:
        view = digits_view(tree.memory.blocks[tree.root].bytes, tree.layout, site)
        view[...] = np.resize(pattern, view.shape)
        return
    # Half of each axis is left empty, so that a list has room to grow.
    corner = itertools.product(*(range(min(-(-n // 2), _MOST_SPARSE_CELLS)) for n in site.shape))
    for index, number in zip(corner, pattern[:_MOST_SPARSE_CELLS].tolist(), strict=False):
        if rng.random() < 0.5:
            tree.write(site, index, number)


def _pattern(rng: Random, type: Scalar, filling: int) -> Array:
    if filling == ZEROS:
        numbers = [fit(0, type)]
    elif filling == COUNTING:
        first = 10 * rng.randint(1, 6)
        numbers = [fit(first + step, type) for step in range(_PATTERN_LENGTH)]
    elif filling == EVERYDAY or (isinstance(type, Float) and filling % 2):
        numbers = [edges.everyday_number(rng, type) for _ in range(_PATTERN_LENGTH)]
    else:
        numbers = [edges.any_number(rng, type) for _ in range(_PATTERN_LENGTH)]
    return np.array(numbers, type.numpy)
