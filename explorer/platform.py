"""What differs between Linux, macOS and Windows: how code is linked, and what the machine has.

A `System` is data, so code can be compiled for another one. The functions ask this machine.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import mmap
import os
import struct
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


class System(NamedTuple):
    """How native code is compiled for an operating system, and loaded there."""

    threads: str  # The file of `backend/support` that wraps its threads.
    clock: str  # The symbol of C's `timespec_get`.
    has_jit_link: bool
    code_model: str
    function_attributes: str


# JITLink puts an object's sections side by side and reaches other symbols through a table, so
# 32-bit distances are always enough.
POSIX = System(
    threads="pthreads",
    clock="timespec_get",
    has_jit_link=True,
    code_model="small",
    function_attributes="",
)

# LLVM's older linker maps each section wherever there is room, and ends the process if a 32-bit
# distance does not reach. So an object must hold none: the large model makes every address 64
# bits, except in unwinding tables and jump tables, which the attributes rule out.
WINDOWS = System(
    threads="win32_threads",
    clock="_timespec64_get",
    has_jit_link=False,
    code_model="large",
    function_attributes='nounwind "no-jump-tables"="true"',
)

HOST = WINDOWS if sys.platform == "win32" else POSIX


def system_of(triple: str) -> System:
    """The system that an LLVM target triple names."""
    return WINDOWS if "windows" in triple else POSIX


# Threads


def processors() -> int:
    """How many processors this process may run on."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def is_arm() -> bool:
    """Whether this Python is built for Arm. On an Arm laptop, Windows may be emulating it."""
    if sys.platform == "win32":
        return "ARM64" in sys.version
    return os.uname().machine in ("arm64", "aarch64")


def on_fork(**hooks: Callable[[], None]) -> None:
    """`os.register_at_fork`, where there is such a thing as a fork."""
    if sys.platform != "win32":
        os.register_at_fork(**hooks)


def stack_bytes() -> int | None:
    """The size of the calling thread's stack, or None if the system does not say."""
    if sys.platform == "win32":
        low, high = ctypes.c_size_t(), ctypes.c_size_t()
        _system_library().GetCurrentThreadStackLimits(ctypes.byref(low), ctypes.byref(high))
        return high.value - low.value
    libc = _system_library()
    libc.pthread_self.restype = ctypes.c_void_p
    thread = ctypes.c_void_p(libc.pthread_self())
    if sys.platform == "darwin":
        libc.pthread_get_stacksize_np.restype = ctypes.c_size_t
        return int(libc.pthread_get_stacksize_np(thread))
    attributes, size = (ctypes.c_uint64 * 16)(), ctypes.c_size_t()
    if libc.pthread_getattr_np(thread, attributes):
        return None  # For the main thread it reads /proc, which may not be mounted.
    libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
    libc.pthread_attr_destroy(attributes)
    return size.value


# Memory

_HUGE_PAGE = 2 << 20
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_bytes() -> int:
    """The machine's physical memory, or a container's share of it."""
    if sys.platform == "win32":
        # A MEMORYSTATUSEX: its own size, then the physical memory in its second word.
        status = (ctypes.c_uint64 * 8)(64)
        _system_library().GlobalMemoryStatusEx(status)
        return int(status[1])
    if sys.platform == "darwin":
        return _sysctl("hw.memsize")
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CGROUP_LIMITS:
        with contextlib.suppress(ValueError, OSError):
            limits.append(int(Path(path).read_bytes()))
    return min(limits)


def zeroed_pages(size: int) -> mmap.mmap:
    """Memory that is this process's own, also after a fork."""
    if sys.platform == "win32":
        return mmap.mmap(-1, size)
    pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    if size >= _HUGE_PAGE and hasattr(mmap, "MADV_HUGEPAGE"):
        with contextlib.suppress(OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
    return pages


# Caches

Cache = tuple[int, int, int]  # Bytes, ways, and bytes in a line.


def data_caches() -> list[Cache]:
    """The first processor's data caches, nearest first. The system may give none, or `OSError`."""
    if sys.platform == "win32":
        return _windows_caches()
    if sys.platform == "darwin":
        return _darwin_caches()
    return _linux_caches()


def _linux_caches() -> list[Cache]:
    caches = []
    for folder in sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*")):
        if (folder / "type").read_bytes().strip() != b"Instruction":
            names = ("number_of_sets", "ways_of_associativity", "coherency_line_size")
            sets, ways, line = (int((folder / name).read_bytes()) for name in names)
            caches.append((sets * ways * line, ways, line))
    return caches


def _darwin_caches() -> list[Cache]:
    # Level 0 is the performance cores. The system does not give the ways.
    line = _sysctl("hw.cachelinesize")
    first, second = _sysctl("hw.perflevel0.l1dcachesize"), _sysctl("hw.perflevel0.l2cachesize")
    return [(first, 8, line), (second, 16, line)]


def _windows_caches() -> list[Cache]:
    # A SYSTEM_LOGICAL_PROCESSOR_INFORMATION, read as one that describes a cache.
    record = struct.Struct("<QI4xBBHII4x")
    relation_cache, unified, data = 2, 0, 2
    ask, length = _system_library().GetLogicalProcessorInformation, ctypes.c_uint32(0)
    ask(None, ctypes.byref(length))
    records = ctypes.create_string_buffer(length.value)
    ask(records, ctypes.byref(length))
    by_level = {}
    for processor_mask, relation, level, ways, line, size, kind in record.iter_unpack(records.raw):
        if relation == relation_cache and processor_mask & 1 and kind in (unified, data):
            by_level[level] = (size, ways, line)
    return [by_level[level] for level in sorted(by_level)]


# Files


def try_lock(file: BinaryIO) -> bool:
    """Lock an open file, unless someone else has. It raises `OSError` if the drive has no locks."""
    try:
        if sys.platform == "win32":
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (PermissionError, BlockingIOError):
        return False
    return True


def unlock_and_remove(file: BinaryIO) -> None:
    """Close a locked file, and remove it at a moment when nobody else can hold its lock."""
    if sys.platform == "win32":
        with contextlib.suppress(OSError):
            msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)
        file.close()
    # On Windows this fails while someone else has the file open. They will remove it.
    with contextlib.suppress(OSError):
        os.unlink(file.name)
    file.close()


def is_broken_pipe(error: OSError) -> bool:
    """Whether a write failed because its reader has gone. Windows calls that a bad argument."""
    if sys.platform == "win32" and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


# Programs


def become(command: list[str]) -> int:
    """Run a program in place of this one, so that Ctrl-C is its own business. Gives its status."""
    if sys.platform == "win32":
        import signal
        import subprocess

        # Windows cannot replace a process, and it sends Ctrl-C to every one on the console.
        usual = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            return subprocess.call(command)
        finally:
            signal.signal(signal.SIGINT, usual)
    return os.execv(command[0], command)


# Asking the system


def _system_library() -> Any:
    return ctypes.CDLL("kernel32" if sys.platform == "win32" else None)


def _sysctl(name: str) -> int:
    """One of macOS's figures. Some are 32 bits wide, and fill only the low half of the word."""
    value, size = ctypes.c_uint64(0), ctypes.c_size_t(8)
    where = ctypes.byref(value), ctypes.byref(size)
    if _system_library().sysctlbyname(name.encode(), *where, None, ctypes.c_size_t(0)):
        raise OSError(f"the system has no `{name}`")
    return value.value


def interrupt(thread: int) -> None:
    """Raise `KeyboardInterrupt` in a thread, as soon as it next runs Python."""
    error = ctypes.py_object(KeyboardInterrupt)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), error)
