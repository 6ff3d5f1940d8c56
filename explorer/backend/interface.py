"""How a compiled kernel is called: `int32_t kernel(context *, arguments *)`.

Both are arrays of 8-byte words. Code holds no addresses and names no host symbol: all that it
needs from outside is in the context.
"""

from __future__ import annotations

from enum import IntEnum, auto

from explorer.ir import MAX_FAILURE_VALUES, ArraySymbol, Program

WORD = 8
CONTEXT_VERSION = 1


class Status(IntEnum):
    OK = 0
    FAILED = 1  # A check failed: see the context's SITE and VALUES.
    STOPPED = 2  # A hook asked to stop.


class Context(IntEnum):
    """The words of the context. Hooks that return an i32 return a status."""

    VERSION = 0
    STATUS = auto()  # Non-zero also tells every thread to stop.
    SITE = auto()  # Which check failed.
    TREES = auto()  # Address of two words for each tree: its buffer and its heap.
    RANDOM = auto()  # Address of the 64-bit random state.
    THREADS = auto()  # At most the number that the kernel was compiled for.
    POOL = auto()  # Address of the thread pool's state.
    FAIL = auto()  # ptr (context, i32 site): where to put the failure's values.
    POLL = auto()  # i32 (context, i32 thread)
    PRINT = auto()  # i32 (context, i32 site, ptr values, i32 count)
    TRACE = auto()  # For instrumented code: address of a trace's cursor and limit, or of meters.
    ALLOCATE = auto()  # ptr (heap, i32 node, i64 size, ptr slot)
    RELEASE = auto()  # void (heap, i32 node, ptr slot)
    SCRATCH = auto()  # ptr (context, i64 size)
    PARALLEL_FOR = auto()  # i32 (context, ptr body, ptr captured, begin, end, grain, threads)
    SCRATCH_BUFFER = auto()  # The caller frees this when the kernel returns.
    LAST_POLL = auto()  # The poll hook's own.
    LISTENER = auto()  # The print and trace hooks' own.
    VALUES = auto()  # The failure's values, then as many words for the threads that came second.


CONTEXT_WORDS = Context.VALUES + 2 * MAX_FAILURE_VALUES


class Heap(IntEnum):
    """The words of a tree's heap, from which pointer and dynamic nodes take their blocks."""

    LOCK = 0
    BLOCKS = auto()  # Every block ever allocated, as a linked list.
    RESERVED = auto()  # Bytes taken from the system.
    BUDGET = auto()  # Address of the number of bytes that all heaps may still take.
    FREE_LISTS = auto()  # One for each node of the tree.


class Arguments:
    """Where things are in the arguments: the scalars, then the arrays, then room for the results.

    A scalar lies at the start of its word. An array is its address, the size of each of its axes
    and the stride in bytes of each axis, an element's included. If the code has `warn` ops, zeroed
    room for their notes comes last.
    """

    def __init__(self, program: Program) -> None:
        self.array_words = []
        word = len(program.kernel.body.params)
        for array in program.arrays:
            self.array_words.append(word)
            word += 1 + array.ndim + array.rank
        self.first_result = word
        self.first_note = word + len(program.kernel.body.yields)

    def data(self, array: ArraySymbol) -> int:
        return self.array_words[array.position]

    def size(self, array: ArraySymbol, axis: int) -> int:
        return self.data(array) + 1 + axis

    def stride(self, array: ArraySymbol, axis: int) -> int:
        return self.size(array, array.ndim + axis)
