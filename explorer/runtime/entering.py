"""The bytes that `python_enter` (in backend/support/python.ll) takes, and those that it gives."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Mapping, Sequence

from explorer.backend.interface import CONTEXT_VERSION, CONTEXT_WORDS, WORD, Context, Status
from explorer.runtime.arguments import word_format
from explorer.runtime.memory import Memory
from explorer.runtime.state import runtime
from explorer.typeir import Scalar


class Record:
    """A context to start from, then a kernel's address and its number of results.

    It holds addresses without keeping them alive, and is good for one generation.
    """

    def __init__(
        self,
        kernel: int,
        results: int,
        memories: Sequence[Memory],
        shared_words: Mapping[Context, int],
        listener: Callable[[int, bytes], None],
    ) -> None:
        addresses = [a for each in memories for a in (each.address, ctypes.addressof(each.heap))]
        self._trees = (ctypes.c_uint64 * len(addresses))(*addresses)
        self.words = (ctypes.c_uint64 * (Context.VALUES + 2))()
        for word, value in shared_words.items():
            self.words[word] = value
        self.words[Context.VERSION] = CONTEXT_VERSION
        self.words[Context.TREES] = ctypes.addressof(self._trees)
        self.words[Context.LISTENER] = id(listener)
        self.words[Context.VALUES :] = [kernel, results]
        self.address = ctypes.addressof(self.words)
        self.generation = runtime.generation


def frame_format(scalars: Sequence[Scalar], first_result: int, results: int) -> struct.Struct:
    """A frame is a record's address, the scalars, the arrays' words and room for the results."""
    array_words = first_result - len(scalars)
    return struct.Struct(f"=Q{word_format(scalars)}{array_words}q{WORD * results}x")


def read_report(report: bytes, first_result: int) -> tuple[int | None, bytes]:
    """The site of the check that failed and its values, or None and the results."""
    status, site = struct.unpack_from("=i4xi", report, Context.STATUS * WORD)
    if status == Status.OK:
        return None, report[(CONTEXT_WORDS + first_result) * WORD :]
    return site, report[Context.VALUES * WORD :]
