"""Where a program's memory goes.

`holdings` finds what a thing has, and `touches` what a step uses of that. `shares` divides a tree's
bytes among its places, and `arrays` divides those of arrays that overlap. `counting` makes rows of
them all. Memory is only read, and nothing is compiled to read it.
"""

from explorer.memory_use.counting import memory, memory_of_named, touched_names
from explorer.memory_use.results import MemoryRow, MemoryUse, SparseNode

__all__ = ["MemoryRow", "MemoryUse", "SparseNode", "memory", "memory_of_named", "touched_names"]
