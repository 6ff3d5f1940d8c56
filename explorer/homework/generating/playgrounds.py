"""The data that generated programs work on: a few fields and two arrays, all of one type."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from explorer.ir import (
    Access,
    ArraySymbol,
    Builder,
    FieldSymbol,
    Function,
    NodeSymbol,
    Program,
    Region,
    Value,
    ops,
    walk,
)
from explorer.layouts import TreeLayout
from explorer.passes import Binding, Target
from explorer.passes.rewriter import with_loop_attrs
from explorer.trees import Node, Place, Tree
from explorer.typeir import Scalar, i32

# A long field is worth splitting into edges and vectors.
SHORT, LONG = 8, 40


class Playground(NamedTuple):
    """Fields with `size` elements: `y` is in blocks, and `sparse` is under the node `cells`.

    The arrays `a` and `b` may be one and the same. Each field has a function, such as `swap_x`,
    that stores a value in an element and returns what was there.
    """

    type: Scalar
    size: int
    is_aliased: bool
    kind: str  # That of `cells`: "bitmasked", "dynamic" or "pointer".
    x: FieldSymbol
    y: FieldSymbol
    total: FieldSymbol
    grid: FieldSymbol
    vector: FieldSymbol
    sparse: FieldSymbol
    cells: NodeSymbol
    a: ArraySymbol
    b: ArraySymbol
    target: Target

    @property
    def symbols(self) -> tuple[FieldSymbol | NodeSymbol, ...]:
        return self.x, self.y, self.total, self.grid, self.vector, self.sparse, self.cells

    def program(self, body: Region) -> Program:
        """A kernel with this body. It has functions and arrays only if it uses them."""
        inside = list(walk(body))
        loops = [op for op in inside if op.kind in ops.LOOPS]
        if numbers := {id(op): number for number, op in enumerate(loops, 1)}:
            body = with_loop_attrs(body, lambda op: op.attr._replace(number=numbers[id(op)]))
        called = {op.attr for op in inside if op.kind is ops.CALL}
        swaps = [self._swap(each) for each in self.symbols if f"swap_{each.name}" in called]
        targets = {getattr(op.attr, "target", None) for op in inside}
        arrays = (self.a, self.b) if self.a in targets or self.b in targets else ()
        return Program(Function("example", body), tuple(swaps), self.symbols, arrays)

    def _swap(self, field: FieldSymbol | NodeSymbol) -> Function:
        builder = Builder()

        def body(*given: Value) -> list[Value]:
            old = builder.value(ops.READ, given[:-1], self.type, Access(field))
            builder.emit(ops.WRITE, given, (), Access(field))
            return [old]

        place = [Value(i32, name) for name in ("component", "i", "j")[: 1 + field.ndim]]
        return Function(
            f"swap_{field.name}", builder.region([*place, Value(self.type, "new")], body)
        )


def _sparse_branch(place: Place, size: int, kind: str) -> Node:
    if kind == "pointer":
        block = 4 if size == SHORT else 8
        return Node(kind, "i", (size // block,), (Node("dense", "i", (block,), (place,)),))
    return Node(kind, "i", (size,), (place,), chunk_size=2 if kind == "dynamic" else None)


@cache
def playground(type: Scalar, size: int, is_aliased: bool, kind: str) -> Playground:
    components = tuple(Place(f"v_{n}", type, (), "v", n, (3,)) for n in range(3))
    branches = (
        Node("dense", "i", (size,), (Place("x", type),)),
        Node("dense", "i", (size // 4,), (Node("dense", "i", (4,), (Place("y", type),)),)),
        Node("dense", children=(Place("total", type),), implicit=True),
        Node("dense", "ij", (SHORT, SHORT), (Place("grid", type),)),
        Node("dense", "i", (size,), components),
        _sparse_branch(Place("sparse", type), size, kind),
    )
    tree = Tree(Node("root", children=branches))
    fields = [
        FieldSymbol(0, "x", type, (size,), (0,), ()),
        FieldSymbol(1, "y", type, (size,), (0,), ()),
        FieldSymbol(2, "total", type, (), (), ()),
        FieldSymbol(3, "grid", type, (SHORT, SHORT), (0, 0), ()),
        FieldSymbol(4, "v", type, (size,), (0,), (3,)),
        FieldSymbol(5, "sparse", type, (size,), (0,), ()),
    ]
    places = [["x"], ["y"], ["total"], ["grid"], ["v_0", "v_1", "v_2"], ["sparse"]]
    sites = [[tree.place(name) for name in names] for names in places]
    sites.append([tree.place("sparse").path[0]])
    bindings = tuple(tuple(Binding(0, site.id) for site in row) for row in sites)
    a = ArraySymbol(0, "a", type, 1, (), packed=True)
    b = ArraySymbol(1, "b", type, 1, (), packed=True, same_as=0 if is_aliased else None)
    x, y, total, grid, vector, sparse = fields
    cells = NodeSymbol(6, "cells", branches[-1].shape)
    target = Target((TreeLayout(tree),), bindings, threads=2)
    return Playground(
        type, size, is_aliased, kind, x, y, total, grid, vector, sparse, cells, a, b, target
    )
