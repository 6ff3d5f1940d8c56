"""Finds the variable that a new field or type is about to be assigned to."""

from __future__ import annotations

import bisect
import dis
import weakref
from types import CodeType, FrameType

from explorer.language import as_written, user_frame

_LOOKAHEAD = 200
_MOST_RETURNS = 4
_instructions: weakref.WeakKeyDictionary[CodeType, list[dis.Instruction]] = (
    weakref.WeakKeyDictionary()
)


def assigned_name() -> str | None:
    """The name in `name = ...` or `self.name = ...` at the user's call, through any `return`."""
    frame: FrameType | None = user_frame()
    for _ in range(_MOST_RETURNS):
        name = _follow(frame) if frame else None
        if name != "return" or frame is None:
            return as_written(name) if name else None
        frame = frame.f_back
    return None


def _follow(frame: FrameType) -> str | None:
    """Track the call's result down the frame's bytecode. Source text is not always there."""
    code = frame.f_code
    if code not in _instructions:
        _instructions[code] = list(dis.get_instructions(code))
    instructions = _instructions[code]
    start = bisect.bisect_right(instructions, frame.f_lasti, key=lambda each: each.offset)
    ahead = instructions[start : start + _LOOKAHEAD]
    if start and instructions[start - 1].opname == "PRECALL":
        ahead = ahead[1:]
    return _follow_steps(ahead, 0)


def _follow_steps(ahead: list[dis.Instruction], above: int) -> str | None:
    """`above` is how many values lie on top of ours on the stack."""
    steps = iter(ahead)
    for step in steps:
        name, argument = step.opname, step.arg or 0
        if name.startswith("STORE_FAST_"):
            # Two instructions in one: the first is a store.
            if above == 0 or (above == 1 and name.endswith("STORE_FAST")):
                return str(step.argval[above])
        elif name in ("STORE_NAME", "STORE_FAST", "STORE_GLOBAL", "STORE_DEREF") and above == 0:
            return str(step.argval)
        elif name == "STORE_ATTR" and above == 1:
            return str(step.argval)
        elif name == "RETURN_VALUE":
            return "return" if above == 0 else None
        elif name == "SWAP":
            above = {0: argument - 1, argument - 1: 0}.get(above, above)
            continue
        elif name == "COPY" and argument == above + 1:
            above = 0
            continue
        elif name == "BUILD_TUPLE" and above < argument:
            if next(steps, step).opname != "UNPACK_SEQUENCE":
                return None
            above = argument - 1 - above
            continue
        elif name == "JUMP_FORWARD":
            return _follow_steps([each for each in ahead if each.offset >= step.argval], above)
        elif step.opcode in dis.hasjrel:
            return None
        effect = dis.stack_effect(
            step.opcode, step.arg if step.opcode >= dis.HAVE_ARGUMENT else None
        )
        above += effect
        pushes = not name.startswith(("STORE", "POP", "NOP", "KW_NAMES", "EXTENDED_ARG"))
        if above < pushes:
            return None  # Something other than an assignment has used it.
    return None
