"""The two ways to put a field tree into bytes: `cpu` and `spirv`.

This is the one answer about a tree's memory. Tables, generated code and NumPy views all read it.
"""

from __future__ import annotations

from typing import NamedTuple

from explorer.trees import Node, Place, Site, Tree

# A pointer node holds a lock for each cell, then an address for each cell.
POINTER_BYTES = 8
# A dynamic node holds a lock, its length and the address of its first chunk.
LIST_LENGTH_OFFSET, LIST_HEAD_OFFSET, LIST_BYTES = 4, 8, 16
# A chunk holds the address of the next chunk, then its cells.
CHUNK_CELLS_OFFSET = 8

TREE_RULES = ("cpu", "spirv")


class NodeLayout(NamedTuple):
    """The sizes of one node, and its offset within its parent's cell.

    `table_offset` is where, in the container, a bitmasked node's mask or a pointer node's
    addresses start. `alloc_size` is the size of a pointer's block or of a dynamic node's chunk.
    A place in a packed word has no bytes of its own: it starts at the word's `first_bit`.
    """

    offset: int
    cell_size: int
    container_size: int
    align: int
    table_offset: int | None = None
    alloc_size: int | None = None
    first_bit: int | None = None


def round_up(size: int, align: int) -> int:
    """The least multiple of `align` that is at least `size`."""
    return -(-size // align) * align


def _mask_bytes(cells: int) -> int:
    return round_up(cells, 32) // 8


def lay_out_tree(tree: Tree, rules: str) -> tuple[NodeLayout, ...]:
    """The layout of every site, in the order of `tree.sites`."""
    done: dict[int, NodeLayout] = {}
    for site in reversed(tree.sites):
        node = site.node
        if isinstance(node, Place):
            width = node.dtype.width
            done[site.id] = NodeLayout(0, width, width, width if rules == "cpu" else 1)
        elif node.bits:
            _fill_word(site, done)
            done[site.id] = NodeLayout(
                0, 0, node.bits // 8, node.bits // 8 if rules == "cpu" else 1
            )
        elif rules == "cpu":
            done[site.id] = _cpu_container(node, *_fill_cell(list(site.children), done))
        else:
            children = sorted(site.children, key=lambda child: done[child.id].container_size)
            done[site.id] = _spirv_container(node, _fill_cell(children, done)[0])
    return tuple(done[site.id] for site in tree.sites)


def _fill_cell(children: list[Site], done: dict[int, NodeLayout]) -> tuple[int, int]:
    """Give each child its offset, as in a C struct, and return the cell's size and alignment."""
    end, align = 0, 1
    for child in children:
        layout = done[child.id]
        offset = round_up(end, layout.align)
        done[child.id] = layout._replace(offset=offset)
        end, align = offset + layout.container_size, max(align, layout.align)
    return round_up(end, align), align


def _fill_word(word: Site, done: dict[int, NodeLayout]) -> None:
    """Give each member of a packed word its bits, from bit 0 in order."""
    first_bit = 0
    for member in word.children:
        assert isinstance(member.node, Place)
        done[member.id] = NodeLayout(0, 0, 0, 1, first_bit=first_bit)
        first_bit += member.node.bits


def _cpu_container(node: Node, cell_size: int, align: int) -> NodeLayout:
    data = node.cells * cell_size
    if node.kind == "bitmasked":
        align = max(align, 4)
        return NodeLayout(
            0, cell_size, round_up(data + _mask_bytes(node.cells), align), align, data
        )
    if node.kind == "pointer":
        locks = node.cells * POINTER_BYTES
        return NodeLayout(0, cell_size, 2 * locks, POINTER_BYTES, locks, cell_size)
    if node.kind == "dynamic":
        chunk = CHUNK_CELLS_OFFSET + node.chunk_cells * cell_size
        return NodeLayout(0, cell_size, LIST_BYTES, POINTER_BYTES, None, chunk)
    return NodeLayout(0, cell_size, data, align)


def _spirv_container(node: Node, cell_size: int) -> NodeLayout:
    data = node.cells * cell_size
    if node.kind == "bitmasked":
        return NodeLayout(0, cell_size, data + _mask_bytes(node.cells), 1, data)
    return NodeLayout(0, cell_size, data, 1)
