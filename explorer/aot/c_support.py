"""The support code that a C program links: the hooks, the launcher and the thread pool."""

from __future__ import annotations

import re
from pathlib import Path
from string import Template

from explorer.backend.interface import CONTEXT_VERSION, CONTEXT_WORDS, WORD, Context, Status
from explorer.backend.support import support_text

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


def template(name: str) -> Template:
    """A file of this package, with names after dollar signs to fill in."""
    return Template((Path(__file__).parent / name).read_text(encoding="utf-8"))


def support_modules(prefix: str) -> dict[str, str]:
    """LLVM text by file name. Symbols take the module's name, so that two modules can be linked.

    The pool is a file of its own, which a program with one thread can leave out.
    """
    defaults = (f"ptr {_DEFAULTS.get(word, 'null')}" for word in Context if word < Context.VALUES)
    host = template("host.ll").substitute(
        {word.name: word * WORD for word in Context},
        CONTEXT_SIZE=CONTEXT_WORDS * WORD,
        CONTEXT_WORDS=int(Context.VALUES),
        DEFAULTS=", ".join(defaults),
        MESSAGE_BYTES=MESSAGE_BYTES,
        FAILED=int(Status.FAILED),
        REFUSED=REFUSED,
    )
    serial = support_text("hooks", "serial")
    defined = re.findall(r"^define (\w+ @explorer_\w+\(.*?\))", serial, re.MULTILINE)
    pool = support_text("pool") + "".join(f"declare {each}\n" for each in defined)
    texts = {f"{prefix}.support": f"{serial}\n{host}", f"{prefix}.pool": pool}
    return {name: text.replace("@explorer_", f"@{prefix}_rt_") for name, text in texts.items()}
