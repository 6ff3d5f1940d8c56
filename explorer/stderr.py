"""Catches what a native library writes to standard error, which a notebook shows as a red box."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from explorer import locks


@contextmanager
def captured_stderr() -> Iterator[list[str]]:
    """A list that, once the block has ended, holds the text written to file descriptor 2."""
    captured: list[str] = []
    with locks.STREAMS, tempfile.TemporaryFile() as file:
        saved = os.dup(2)
        os.dup2(file.fileno(), 2)
        try:
            yield captured
        finally:
            os.dup2(saved, 2)
            os.close(saved)
        file.seek(0)
        captured.append(file.read().decode(errors="replace"))
