"""All that a program can change: its trees, its arrays and the random state."""

from __future__ import annotations

import ctypes
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.lib.array_utils import byte_bounds

from explorer.errors import AllocationError, ArgumentError, did_you_mean
from explorer.fields import Storage, digits_view, heap_blocks
from explorer.interpreter.byte_trees import ByteTree, block_name
from explorer.interpreter.logical import LogicalTree
from explorer.interpreter.memory import Array, Block, Memory, bytes_at, new_block
from explorer.interpreter.places import Places
from explorer.layouts import POINTER_BYTES, TreeLayout
from explorer.runtime import memory as system
from explorer.trees import Place, Site

_slots_in_blocks = lru_cache(maxsize=32)(heap_blocks.slots_in_blocks)
_ALIGNMENT = 64  # A copy of an array is as well, or as badly, aligned as the array.


class Data:
    """A tree for each of a target's `layouts`, in order, and an array for each of a program's.

    Make one with `zeros`, `over` or `logical`. The arrays are the ones given, and not copies.
    """

    def __init__(
        self, layouts: Sequence[TreeLayout], arrays: Sequence[Array], random_state: int
    ) -> None:
        self.layouts = tuple(layouts)
        self.arrays = list(arrays)
        self.random_state = random_state
        self.memory = Memory()
        self.trees: list[Places] = []
        for array in arrays:
            self.add_array(array)

    @classmethod
    def zeros(
        cls, layouts: Sequence[TreeLayout], arrays: Sequence[Array] = (), random_state: int = 0
    ) -> Data:
        """Bytes as new fields have them. Any stage can run on these."""
        data = cls(layouts, arrays, random_state)
        for layout in layouts:
            system.need(layout.size, "a tree for the interpreter", "make the fields smaller")
            data._add_tree(new_block("", layout.size))
        return data

    @classmethod
    def over(
        cls, storages: Sequence[Storage], arrays: Sequence[Array] = (), random_state: int = 0
    ) -> Data:
        """The very bytes of live trees. Run only on a `copy` of those that the user has."""
        data = cls([storage.layout for storage in storages], arrays, random_state)
        for storage in storages:
            memory = storage.memory
            whole = bytes_at(memory.address, storage.layout.size, memory)
            data._find_blocks(data._add_tree(Block("", memory.address, whole)), memory)
        return data

    @classmethod
    def logical(
        cls, layouts: Sequence[TreeLayout], arrays: Sequence[Array] = (), random_state: int = 0
    ) -> Data:
        """Empty trees that have no bytes, for IR that has not been lowered."""
        data = cls(layouts, arrays, random_state)
        data.trees = [LogicalTree() for _ in layouts]
        return data

    def add_array(self, array: Array) -> None:
        """Let a program reach the bytes of an array."""
        base = array.ctypes.data
        low, high = byte_bounds(array) if array.size else (base, base)
        if other := self.memory.blocks.get(base):  # Two views may start at one address.
            start = base - other.lead
            low, high = min(low, start), max(high, start + len(other.data))
        data = bytes_at(low, high - low, (array, other))
        self.memory.add(Block("an array", base, data, base - low))

    def _add_tree(self, buffer: Block) -> Block:
        position = len(self.trees)
        layout = self.layouts[position]
        root = buffer._replace(name="a tree's buffer", tree=position, site=layout.tree.sites[0])
        self.trees.append(ByteTree(self.memory, position, layout, self.memory.add(root)))
        return root

    def _links(self, block: Block) -> Iterator[tuple[Site, int, int]]:
        """For each address that a block holds: the node that it leads to, its slot, and itself."""
        assert block.tree is not None and block.site
        layout = self.layouts[block.tree]
        for node, slots in _slots_in_blocks(layout)[block.site.id].items():
            words = np.frombuffer(block.data, np.uint64, len(block.data) // POINTER_BYTES)
            addresses = words[slots // POINTER_BYTES]
            for number in np.flatnonzero(addresses):
                yield layout.tree.sites[node], int(slots[number]), int(addresses[number])

    def _find_blocks(self, root: Block, owner: object) -> None:
        waiting = [root]
        while waiting:
            parent = waiting.pop()
            for site, slot, address in self._links(parent):
                size = self.layouts[root.tree or 0][site].alloc_size or 0
                data = bytes_at(address, size, owner)
                waiting.append(
                    Block(block_name(site), address, data, 0, root.tree, site, parent, slot)
                )
                self.memory.add(waiting[-1])

    def copy(self) -> Data:
        """The same values in other bytes. Arrays keep their strides, and overlap as they did."""
        copy = Data.zeros(self.layouts, copies_of(self.arrays), self.random_state)
        for old, new in zip(self.trees, copy.trees, strict=True):
            assert isinstance(old, ByteTree) and isinstance(new, ByteTree)
            waiting, seen = [(old.root, new.root)], set()
            while waiting:
                source, target = waiting.pop()
                block = self.memory.blocks[source]
                copy.memory.blocks[target].bytes[:] = block.bytes
                for site, slot, address in self._links(block):
                    # What wrong IR has left in a slot is copied as it is, and stays wild.
                    found = self.memory.blocks.get(address)
                    if found and found.site is site and address not in seen:
                        seen.add(address)
                        if not (made := new.allocate(site, (target, slot))):
                            raise AllocationError("these trees have too many blocks to interpret")
                        waiting.append((address, made))
        copy.memory.journal.changes.clear()
        return copy

    # Whole fields

    def places(self) -> dict[str, list[tuple[Places, Site]]]:
        """For the name of each field in the trees, the tree and site of each component."""
        found: dict[str, dict[int, tuple[Places, Site]]] = defaultdict(dict)
        for tree, layout in zip(self.trees, self.layouts, strict=True):
            for site in layout.tree.places.values():
                assert isinstance(site.node, Place)
                name, component = site.node.field_name, site.node.component or 0
                while component in found[name]:  # Fields of two trees may have one name.
                    name += "'"
                found[name][component] = tree, site
        return {name: [parts[n] for n in sorted(parts)] for name, parts in found.items()}

    def _components(self, field: str) -> list[tuple[Places, Site]]:
        places = self.places()
        if field not in places:
            help = did_you_mean(str(field), places) or f"the fields are {', '.join(places)}"
            raise ArgumentError(f"there is no field `{field}` in these trees", help=help)
        return places[field]

    def to_numpy(self, field: str) -> Array:
        """A field's values, as its own `to_numpy` gives them."""
        components = self._components(field)
        site = components[0][1]
        assert isinstance(site.node, Place)
        whole = np.stack([values_of(*each) for each in components], axis=-1)
        is_whole = len(components) == np.prod(site.node.element_shape)
        return whole.reshape(site.shape + site.node.element_shape) if is_whole else whole

    def active(self, field: str) -> list[tuple[int, ...]]:
        """The indices of a field's active cells, counted from zero and sorted."""
        tree, site = self._components(field)[0]
        return sorted(tree.active_cells(site))


def values_of(tree: Places, site: Site) -> Array:
    """A copy of all that one place holds."""
    assert isinstance(site.node, Place)
    dtype = site.node.dtype.numpy
    system.need(site.total_cells * dtype.itemsize, f"an array of `{site.label}`", "read one cell")
    if isinstance(tree, ByteTree) and site.is_strided:
        buffer = tree.memory.blocks[tree.root].bytes
        return digits_view(buffer, tree.layout, site).copy().reshape(site.shape)
    values = np.zeros(site.shape, dtype)
    for index in tree.active_cells(site):
        values[index] = tree.read(site, index)
    return values


def copies_of(arrays: Sequence[Array]) -> list[Array]:
    """Copies with the same strides, which share memory exactly as the arrays do."""
    stretches: list[list[int]] = []
    for low, high in sorted(byte_bounds(array) for array in arrays if array.size):
        if stretches and low < stretches[-1][1]:
            stretches[-1][1] = max(stretches[-1][1], high)
        else:
            stretches.append([low, high])
    copies = [array if array.size else array.copy() for array in arrays]
    for low, high in stretches:
        system.need(high - low, "a copy of the arrays", "pass smaller arrays")
        buffer = np.empty(high - low + _ALIGNMENT, np.uint8)
        lead = (low - buffer.ctypes.data) % _ALIGNMENT
        ctypes.memmove(buffer.ctypes.data + lead, low, high - low)
        for number, array in enumerate(arrays):
            if array.size and low <= array.ctypes.data < high:
                start = lead + array.ctypes.data - low
                copies[number] = np.ndarray(array.shape, array.dtype, buffer, start, array.strides)
    return copies
