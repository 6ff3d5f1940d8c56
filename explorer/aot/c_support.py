"""The support code that a C program links: the hooks, the launcher and the thread pool."""

from __future__ import annotations

import re
from pathlib import Path
from string import Template

from explorer import platform
from explorer.backend.interface import CONTEXT_VERSION, CONTEXT_WORDS, WORD, Context, Status
from explorer.backend.support import support_text
from explorer.passes import USUAL_STACK

# The status of a call whose arguments were refused before the kernel ran.
REFUSED = 3
MESSAGE_BYTES = 512

_DEFAULTS = {
    Context.VERSION: f"inttoptr (i64 {CONTEXT_VERSION} to ptr)",
    Context.RANDOM: "@random",
    Context.THREADS: "inttoptr (i64 1 to ptr)",
    Context.FAIL: "@explorer_fail",
    Context.POLL: "@explorer_poll",
    Context.PRINT: "@print",
    Context.ALLOCATE: "@explorer_allocate",
    Context.RELEASE: "@explorer_release",
    Context.SCRATCH: "@explorer_scratch",
    Context.PARALLEL_FOR: "@explorer_serial_for",
}


def template(*names: str) -> Template:
    """Files of this package, one after another, with names after dollar signs to fill in."""
    texts = [(Path(__file__).parent / name).read_text(encoding="utf-8") for name in names]
    return Template("\n".join(texts))


def _host_files(triple: str) -> tuple[str, ...]:
    """The files of `host/` for a target. Where stacks are small, the launcher can borrow one."""
    for system in ("windows", "darwin"):
        if system in triple:
            return "launch", system, "larger_stack"
    return "launch", "linux"


def support_modules(prefix: str, triple: str) -> dict[str, str]:
    """LLVM text by file name. Symbols take the module's name, so that two modules can be linked.

    The pool is a file of its own, which a program with one thread can leave out.
    """
    defaults = (f"ptr {_DEFAULTS.get(word, 'null')}" for word in Context if word < Context.VALUES)
    system, files = platform.system_of(triple), _host_files(triple)
    host = template(*(f"host/{name}.ll" for name in files)).substitute(
        {word.name: word * WORD for word in Context},
        CONTEXT_SIZE=CONTEXT_WORDS * WORD,
        CONTEXT_WORDS=int(Context.VALUES),
        DEFAULTS=", ".join(defaults),
        MESSAGE_BYTES=MESSAGE_BYTES,
        FAILED=int(Status.FAILED),
        REFUSED=REFUSED,
        ENOUGH_STACK=USUAL_STACK * 3 // 2,
    )
    if "larger_stack" in files:
        host += support_text(system.threads, system=system)
    serial = support_text("hooks", "serial", system=system)
    defined = re.findall(r"^define (\w+ @explorer_\w+\(.*?\))", serial, re.MULTILINE)
    pool = support_text("pool", system=system) + "".join(f"declare {each}\n" for each in defined)
    texts = {f"{prefix}.support": f"{serial}\n{host}", f"{prefix}.pool": pool}
    return {name: text.replace("@explorer_", f"@{prefix}_rt_") for name, text in texts.items()}
