"""Emits deactivation: give back every block below a cell, and leave the cell all zeros."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.ir import PTR, Value, const, ops
from explorer.layouts import CHUNK_CELLS_OFFSET, LIST_HEAD_OFFSET, LIST_LENGTH_OFFSET
from explorer.passes.lowering.tree_walk import NULL, Address, TreeWalk
from explorer.trees import Site
from explorer.typeir import i32, i64


def deactivate(walk: TreeWalk, site: Site, container: Address, number: Value) -> None:
    """Switch off one cell, or, for a dynamic node, the whole list."""
    if site.kind == "pointer":
        _release_pointer(walk, site, walk.pointer_slot(site, container, number))
    elif site.kind == "dynamic":
        _release_list(walk, site, container)
    else:
        byte, bit = walk.mask_bit(site, container, number)

        def clear() -> None:
            cell = walk.cell(site, container, number)
            walk.modify(site, byte, "and", walk.b.op(ops.NOT, bit))
            _release_below(walk, site, cell)
            size = const(walk.layout[site].cell_size, i64)
            walk.b.emit(ops.ZERO, (*walk.operands(cell), size), (), walk.memory(site))

        walk.b.when(walk.is_set(site, byte, bit), clear)


def _release_below(walk: TreeWalk, site: Site, cell: Address) -> None:
    for child in (each for each in site.children if each.has_blocks):
        container = walk.container(child, cell)
        if child.kind == "dynamic":
            _release_list(walk, child, container)
        else:
            _release_cells(walk, child, container, child.node.cells)


def _release_cells(walk: TreeWalk, site: Site, container: Address, count: int) -> None:
    def release(counter: Value) -> None:
        number = walk.widen(counter)
        if site.kind == "pointer":
            _release_pointer(walk, site, walk.pointer_slot(site, container, number))
        else:
            _release_below(walk, site, walk.cell(site, container, number))

    walk.b.loop(0, count, release)


def _release_pointer(walk: TreeWalk, site: Site, slot: Address) -> None:
    def release(block: Address) -> Sequence[Value]:
        _release_below(walk, site, block)
        return walk.b.emit(ops.RELEASE, walk.operands(slot), (), walk.block(site))

    walk.unless_null(walk.load(site, slot, PTR), release, ())


def _release_list(walk: TreeWalk, site: Site, container: Address) -> None:
    b, head = walk.b, container.moved(LIST_HEAD_OFFSET)

    def release_first(chunk: Value) -> list[Value]:
        if any(child.has_blocks for child in site.children):
            cells = Address(chunk).moved(CHUNK_CELLS_OFFSET)
            _release_cells(walk, site, cells, site.node.chunk_cells)
        following = walk.load(site, Address(chunk), PTR)
        b.emit(ops.RELEASE, walk.operands(head), (), walk.block(site))
        walk.store(site, head, following)
        return [following]

    walk.store(site, container.moved(LIST_LENGTH_OFFSET), const(0, i32))
    b.repeat(lambda chunk: b.op(ops.NE, chunk, NULL), release_first, [walk.load(site, head, PTR)])
