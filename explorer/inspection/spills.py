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
    "x86_64.*windows": r"%xmm([6-9]|1[0-5])",
    "aarch64|arm64": r"x(19|2\d|30)|d([89]|1[0-5])",
    "riscv": r"ra|f?s\d+",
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
    saved_at: dict[str, int] = {}
    for line in function:
        if pattern and spill_kind(line.text) and (mark := MARK.search(line.text)):
            code = line.text[: mark.start()]
            slots = _slots(code, pattern)
            first_stores = {each: slots[each] for each in slots.keys() - saved_at.keys()}
            if mark["kind"] == "Spill" and first_stores:
                saved_at |= first_stores
                line = line._replace(text=f"{code}{mark['sign']} saved for the caller")
            elif mark["kind"] == "Reload" and slots.items() & saved_at.items():
                line = line._replace(text=f"{code}{mark['sign']} restored for the caller")
        yield line


def _slots(instruction: str, callers_registers: str) -> dict[str, int]:
    """Where on the stack an instruction has each of the caller's registers that it names."""
    operands = instruction.split(maxsplit=1)[1].strip()
    # Arm's `[sp, #-32]!` and `[sp], #32` move the stack pointer, and use offset 0.
    offset = re.search(r"(\d+)(?:\(|\]$)", operands)
    first = int(offset[1]) if offset else 0
    registers = [each for each in operands.split(", ") if "(" not in each]
    # Arm stores and loads two registers at once.
    placed = ((register, first + 8 * position) for position, register in enumerate(registers))
    return {register: at for register, at in placed if re.fullmatch(callers_registers, register)}
