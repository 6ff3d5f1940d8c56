"""Taking turns with other threads and programs over files. A killed one gives up its turn."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

from explorer import platform
from explorer.errors import FormatError

T = TypeVar("T")

PATIENCE_SECONDS = 120
_PAUSES = (0.01, 0.05, 0.2, 0.5, 1)


def patiently(action: Callable[..., T], *paths: Path) -> T:
    """Open, rename or remove a file, and try again for a while if that is refused.

    Windows refuses while another program has the file open, as a virus scanner does for a moment.
    """
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            return action(*paths)
        time.sleep(pause)
    return action(*paths)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[bool]:
    """Hold the lock that an empty file stands for. The file is there only for that long.

    It gives False, and keeps nobody out, on a network drive that has no locks.
    """
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with patiently(_opened, path) as file:
            try:
                has_locks, is_our_turn = True, platform.try_lock(file)
            except OSError:
                has_locks, is_our_turn = False, True
            # The last holder may have removed the file since we opened it.
            if is_our_turn and _is_still_there(file):
                try:
                    yield has_locks
                finally:
                    platform.unlock_and_remove(file)
                return
        time.sleep(0.02)
    raise FormatError(f"another save there has not finished in {PATIENCE_SECONDS} seconds")


def _opened(path: Path) -> BinaryIO:
    with contextlib.suppress(FileNotFoundError):
        if path.is_symlink() or path.stat().st_size:
            raise FormatError(f"it would overwrite {path.name}, which is not part of a module")
    return path.open("ab")


def _is_still_there(file: BinaryIO) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(file.name))
    except FileNotFoundError:
        return False
