"""A kernel's machine code with all that a call must know of it, whether compiled or loaded."""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

from explorer.backend.support import MAX_THREADS
from explorer.errors import ExplorerError, Span
from explorer.ir import Failure, Message
from explorer.kernels.arguments import word_format
from explorer.typeir import Scalar


class Report(NamedTuple):
    """A print, or a check or warning that has a `failure`. It writes a word for each of `types`."""

    types: Sequence[Scalar]
    message: Message
    failure: Failure | None = None
    span: Span | None = None

    def text(self, words: bytes) -> str:
        return self.message.format(struct.unpack_from("=" + word_format(self.types), words))

    def error(self, words: bytes) -> ExplorerError:
        assert self.failure
        return self.failure.error(self.text(words), span=self.span, help=self.failure.help)


class Executable(NamedTuple):
    """Code at `address`, which is good for as long as `library` lives.

    It takes `scalars`, then arrays up to the word `first_result`, and gives `results`, which Python
    sees as the `declared` type. If it has a way to `enter` of its own, that is given the frame and
    whatever must stay alive meanwhile. Its warnings leave `notes` after the results.
    """

    name: str
    library: Any
    address: int
    reports: Sequence[Report]
    scalars: Sequence[Scalar]
    first_result: int
    results: Sequence[Scalar]
    declared: Any
    written_arrays: frozenset[int]
    most_threads: int = MAX_THREADS
    enter: Callable[[bytes, object], bytes | None] | None = None
    notes: Sequence[Report] = ()
    compile_seconds: float = 0.0  # What the passes and LLVM took to make it.


class Source(Hashable, Protocol):
    """A kernel with every choice made, which a recording can launch again on other memory."""

    name: str
    is_ours: bool  # Whether it is one of those by which Python reaches a sparse field.

    def uses(self) -> tuple[list[str], list[str]]:
        """The names of what it reads, and of what it writes."""

    def prepare(self) -> tuple[Executable, list[Any]]:
        """Its code for wherever its fields are now, and the storages that they are in."""
