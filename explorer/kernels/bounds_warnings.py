"""Tells the user of an index that was out of bounds, under `init(check_out_of_bound="warn")`.

Compiled code only leaves a note after its results. The notes are read here when it has returned.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence

from explorer.backend.interface import WORD
from explorer.errors import Source
from explorer.kernels.executables import Report
from explorer.runtime.state import runtime

# The lines that have been warned of, however many kernels they are compiled into.
_warned: set[tuple[Source, int]] = set()
runtime.on_reset.append(_warned.clear)


def note_bytes(note: Report) -> int:
    """A note is a word that says whether it was written, and then its values."""
    return WORD * (1 + len(note.types))


def warn_of_bounds(notes: Sequence[Report], words: bytes) -> None:
    """Warn of each note that was written, unless its line has been warned of."""
    start = 0
    for note in notes:
        if words[start] and note.span:
            line = note.span.user_chain()[0]
            if (line.source, line.line) not in _warned:
                _warned.add((line.source, line.line))
                text = str(note.error(words[start + WORD :]))
                warnings.warn_explicit(text, RuntimeWarning, line.source.filename, line.line)
        start += note_bytes(note)
