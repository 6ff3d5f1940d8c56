"""Spills and reloads: where the register allocator ran out of registers, and used the stack.

LLVM knows which stack slots are the allocator's, and says so in a comment: `# 32-byte Spill`. It
says the same when a function keeps one of its caller's registers safe. That is paid once a call,
and x86-64 does it with `push`, so it is marked differently here and is not counted.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from explorer.backend import Line
from explorer.errors import counted

# "Folded" means that the access is part of an instruction that does something else too.
MARK = re.compile(r"(?P<sign>#|//|;) [\w -]+? (?:Folded )?(?P<kind>Spill|Reload)$")
# The registers that a function must leave as it found them, by what its target's triple matches.
_CALLERS_REGISTERS = {
    "x86_64.*windows": r"%xmm([6-9]|1[0-5])\b",
    "aarch64|arm64": r"\b(x(19|2\d|30)|d([89]|1[0-5]))\b",
    "riscv": r"^(ra|f?s\d+),",
}


class Spills(NamedTuple):
    """How many instructions store a value for want of a register, and how many fetch one back."""

    spills: int
    reloads: int

    def __str__(self) -> str:
        return f"{counted(self.spills, 'spill')}, {counted(self.reloads, 'reload')}"


def spill_kind(text: str) -> str | None:
    """Whether a line of assembly is a "spill", a "reload" or neither."""
    mark = MARK.search(text) if text.endswith(("Spill", "Reload")) else None
    return mark["kind"].lower() if mark else None


def count_spills(lines: Iterable[Line]) -> Spills:
    """The spills and reloads in a listing. One in a loop counts once, however often it runs."""
    kinds = Counter(spill_kind(line.text) for line in lines)
    return Spills(kinds["spill"], kinds["reload"])


def with_saves_told_apart(function: Iterable[Line], triple: str) -> Iterator[Line]:
    """A function's lines, in which saving and restoring the caller's registers is marked as that.

    A register must be saved before it is used, so its save is the first time that it is stored.
    """
    pattern = next((p for key, p in _CALLERS_REGISTERS.items() if re.match(key, triple)), None)
    saved: set[str] = set()
    saves: set[frozenset[str]] = set()
    for line in function:
        if pattern and spill_kind(line.text) and (mark := MARK.search(line.text)):
            code = line.text[: mark.start()]
            operands = code.split(maxsplit=1)[1].strip()
            registers = {found[0] for found in re.finditer(pattern, operands)}
            if mark["kind"] == "Spill" and registers - saved:
                saved |= registers
                saves.add(_registers_and_slot(operands))
                line = line._replace(text=f"{code}{mark['sign']} saved for the caller")
            elif mark["kind"] == "Reload" and _registers_and_slot(operands) in saves:
                line = line._replace(text=f"{code}{mark['sign']} restored for the caller")
        yield line


def _registers_and_slot(operands: str) -> frozenset[str]:
    """What a save has in common with its restore."""
    # On Arm the first save also moves the stack pointer, and the last restore moves it back.
    operands = re.sub(r"\[sp, #-\d+\]!|\[sp\], #\d+", "[sp]", operands)
    return frozenset(operands.split(", "))
