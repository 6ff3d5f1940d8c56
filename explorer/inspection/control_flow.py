"""The functions of an LLVM module as control-flow graphs, and the reason for each of their phis.

Blocks that lead only to an error's return are left out. No path to any other block goes through
them, so that changes nothing about what dominates what.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from explorer.backend import Line
from explorer.errors import Span
from explorer.inspection.dominators import FlowGraph, reverse_postorder


class Phi(NamedTuple):
    """An instruction at the top of a `block` that picks a value by the way that control came.

    `incoming` has the value for each predecessor. `because_of` is a block that assigns one of them
    and has `block` in its frontier. It is None if the phi has nothing to choose between.
    """

    name: str
    block: str
    incoming: dict[str, str]
    because_of: str | None
    why: str
    span: Span | None


class FunctionGraph(FlowGraph):
    """The graph of one LLVM function. `code` has the instructions of each block."""

    def __init__(self, name: str, code: Mapping[str, list[Line]]) -> None:
        targets = {block: branch_targets(lines) for block, lines in code.items()}
        kept = _useful_blocks(code, targets)
        self.code = {block: lines for block, lines in code.items() if block in kept}
        successors = {
            block: [each for each in targets[block] if each in kept] for block in self.code
        }
        super().__init__(successors, name)

    @cached_property
    def phis(self) -> list[Phi]:
        """Every phi, in the order of the text."""
        made_in = {line.text.split()[0]: block for block, line in self._instructions()}
        found = []
        for block, line in self._instructions():
            name, is_phi, rest = line.text.strip().partition(" = phi ")
            if is_phi:
                pairs = re.findall(r"\[(.*?), %([\w.]+)\]", rest)
                incoming = {predecessor: _plain(value) for value, predecessor in pairs}
                reason = self._reason(block, incoming, made_in)
                found.append(Phi(name, block, incoming, *reason, line.span))
        return found

    def _instructions(self) -> Iterator[tuple[str, Line]]:
        return ((block, line) for block, lines in self.code.items() for line in lines)

    def _reason(
        self, block: str, incoming: Mapping[str, str], made_in: Mapping[str, str]
    ) -> tuple[str | None, str]:
        if len(incoming) == 1:
            return None, f"There is one way into `{block}`, so this is a copy, which LLVM removes."
        if len(set(incoming.values())) == 1:
            return (
                None,
                "Every way in brings the same value, so this is a copy, which LLVM removes.",
            )
        ending = f"`{block}` is in that block's frontier, so there it meets another value."
        for value in incoming.values():
            if value in made_in and block in self.frontier(made_in[value]):
                return made_in[value], f"`{value}` is computed in `{made_in[value]}`, and {ending}"
        # The values are constants, or were ready earlier: they are assigned on the way here.
        way = next(each for each in incoming if block in self.frontier(each))
        return way, f"The variable is `{incoming[way]}` at the end of `{way}`, and {ending}"


def control_flow(lines: Iterable[Line]) -> dict[str, FunctionGraph]:
    """The graph of each function of a module, by the function's name."""
    functions: dict[str, dict[str, list[Line]]] = {}
    blocks: dict[str, list[Line]] = {}
    block: list[Line] = []
    for line in lines:
        if line.text.startswith("define"):
            blocks = functions[line.text.partition("@")[2].partition("(")[0]] = {}
        elif re.fullmatch(r"[\w.]+:", line.text):
            block = blocks[line.text[:-1]] = []
        elif line.text.startswith("  "):
            block.append(line)
    return {name: FunctionGraph(name, code) for name, code in functions.items()}


def branch_targets(block: list[Line]) -> list[str]:
    """Where a block may go. If it chooses, the first is for "yes"."""
    return re.findall(r"label %([\w.]+)", block[-1].text)


def _useful_blocks(code: Mapping[str, list[Line]], targets: Mapping[str, list[str]]) -> set[str]:
    """The blocks on some path from the entry to code that is the user's own."""
    # Walk the edges backwards, from a made-up block that follows all of the user's.
    own = [block for block, lines in code.items() if any(line.role == "code" for line in lines)]
    backwards: dict[str, list[str]] = {"": own} | {block: [] for block in code}
    for block, following in targets.items():
        for target in following:
            backwards[target].append(block)
    reached = reverse_postorder(targets, next(iter(code)))
    return set(reached) & set(reverse_postorder(backwards, ""))


def _plain(value: str) -> str:
    """A value as people write it. LLVM has a float as the bits of a double."""

    def number(bits: re.Match[str]) -> str:
        return repr(struct.unpack(">d", bytes.fromhex(bits[1]))[0])

    return re.sub(r"\b0x([0-9A-F]{16})\b", number, value)
