"""The one way to call machine code: by `python_enter`, which is in backend/support/python.ll."""

from __future__ import annotations

import ctypes
import struct
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from explorer.backend.interface import CONTEXT_VERSION, CONTEXT_WORDS, WORD, Context
from explorer.errors import ArgumentError
from explorer.kernels.arguments import Call, array_words, result_reader, word_format
from explorer.kernels.bounds_warnings import note_bytes, warn_of_bounds
from explorer.kernels.executables import Executable, Report
from explorer.runtime import loans
from explorer.runtime.diversions import entered
from explorer.runtime.memory import Memory
from explorer.runtime.native import native
from explorer.runtime.state import runtime

# It is told the number of a print that has run, and the words of its values.
Listener = Callable[[int, bytes], None]
_status_and_site = struct.Struct(f"={Context.STATUS * WORD}xi4xi").unpack_from


def _print(reports: Sequence[Report], site: int, words: bytes) -> None:
    sys.stdout.write(reports[site].text(words))


class Launch:
    """An executable tied to the memory that it runs on, and good for one `generation`.

    It does not keep that memory alive: a caller holds `memories` for the length of a call. Prints
    go to `listener`, and `words` are set in the context in place of the usual ones.
    """

    def __init__(
        self,
        executable: Executable,
        memories: Sequence[Memory],
        listener: Listener | None = None,
        words: Mapping[Context, int] | None = None,
    ) -> None:
        self.executable = executable
        self.memories = [weakref.ref(memory) for memory in memories]
        self.enter = native().enter
        chain = entered.get()
        # The context holds the addresses of these three.
        self._random_state = chain[-1].random_state if chain else runtime.random_state
        self._listener = listener or partial(_print, executable.reports)
        addresses = [a for each in memories for a in (each.address, ctypes.addressof(each.heap))]
        self._trees = (ctypes.c_uint64 * len(addresses))(*addresses)

        with runtime.lock:
            self.generation = runtime.generation
            context = native().context_words(runtime.options.threads, executable.most_threads)
        context[Context.VERSION] = CONTEXT_VERSION
        context[Context.TREES] = ctypes.addressof(self._trees)
        context[Context.RANDOM] = ctypes.addressof(self._random_state)
        context[Context.LISTENER] = id(self._listener)
        context.update(words or {})
        # A record is a context to start from, then the code's address and its bytes of output.
        output = WORD * len(executable.results) + sum(map(note_bytes, executable.notes))
        self.record = (ctypes.c_uint64 * (Context.VALUES + 2))()
        for word, value in context.items():
            self.record[word] = value
        self.record[Context.VALUES :] = [executable.address, output]

        # A frame is the record's address, the scalars, the arrays' words and room for the output.
        of_arrays = executable.first_result - len(executable.scalars)
        layout = f"=Q{word_format(executable.scalars)}{of_arrays}q{output}x"
        self.pack = partial(struct.Struct(layout).pack, ctypes.addressof(self.record))

        # A report is the context, then the frame's arguments and output.
        self._output = (CONTEXT_WORDS + executable.first_result) * WORD
        self._result = result_reader(executable.results, executable.declared, self._output)

    def frame(self, call: Call) -> bytes:
        """The bytes that `run` takes. They hold the addresses of the call's arrays."""
        return self.pack(*call.numbers, *self.words_of_arrays(call))

    def words_of_arrays(self, call: Call) -> tuple[int, ...]:
        """Their part of a frame, once it is certain that this code may be given them."""
        executable = self.executable
        words: tuple[int, ...] = ()
        for symbol, array in call.arrays:
            if symbol.position in executable.written_arrays and not array.flags.writeable:
                raise ArgumentError(
                    f"`{executable.name}` writes to `{symbol.name}`, but the array is read-only",
                    help="pass a copy",
                )
            loans.check_argument(executable.name, array, self.memories)
            words += array_words(symbol, array)
        return words

    def run(self, frame: bytes, call: Call) -> Any:
        """Call the code, and give its result."""
        if self.executable.enter:
            in_use = (self, call, [memory() for memory in self.memories])
            report = self.executable.enter(frame, in_use)
        else:
            report = self.enter(frame)
        return None if report is None else self.outcome(report)

    def outcome(self, report: bytes) -> Any:
        """The result that `enter` has reported. If a check failed, its error is raised."""
        executable = self.executable
        if executable.notes:
            notes = report[self._output + WORD * len(executable.results) :]
            warn_of_bounds(executable.notes, notes)
        status, site = _status_and_site(report)
        if status:
            raise executable.reports[site].error(report[Context.VALUES * WORD :])
        return self._result(report)
