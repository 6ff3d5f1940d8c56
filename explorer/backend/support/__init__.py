"""The native support code, kept as commented LLVM so that no C compiler is needed.

`hooks.ll` and `serial.ll` need only the C library, `pool.ll` the system's threads too, and
`python.ll` CPython. `copying.ll` comes after those, and `half.ll` needs nothing.
"""

from __future__ import annotations

from pathlib import Path
from string import Template

from explorer.backend.interface import CONTEXT_WORDS, WORD, Context, Heap
from explorer.ir import MAX_FAILURE_VALUES
from explorer.passes import GRAINS_WORTH_SHARING
from explorer.platform import HOST, System

MAX_THREADS = 256
POOL_BYTES = 512 + MAX_THREADS * WORD

_CONSTANTS = {
    **{word.name: word * WORD for word in (*Context, *Heap)},
    "SPARE_VALUES": (Context.VALUES + MAX_FAILURE_VALUES) * WORD,
    "CONTEXT_SIZE": CONTEXT_WORDS * WORD,
    "GRAINS_WORTH_SHARING": GRAINS_WORTH_SHARING,
    "GRAINS_IN_A_CHUNK": 16,
    "IDLE_TURNS": 400,
    "MAX_THREADS": MAX_THREADS,
    "POOL_BYTES": POOL_BYTES,
    "WORKER_STACK": 8 << 20,
}


def support_text(*parts: str, system: System = HOST) -> str:
    """One LLVM module made of the named files. Later ones call earlier ones."""
    if "pool" in parts:
        parts = (system.threads, *parts)
    texts = [(Path(__file__).parent / f"{part}.ll").read_text(encoding="utf-8") for part in parts]
    return Template("\n".join(texts)).substitute(_CONSTANTS, CLOCK=system.clock)
