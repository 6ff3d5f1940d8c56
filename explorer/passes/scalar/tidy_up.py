"""Clean-up, by dead code elimination again.

A pass is simpler if it only adds the better code and leaves the old to die. So a compiler runs its
clean-up passes more than once. This is `remove_dead_code` again, for what the vectorisers have left
behind, such as the scalar arithmetic that `pack_components` has done anew in lanes.

It is safe for the same reason: what goes has no effect, and feeds nothing that has one.
"""

from __future__ import annotations

from explorer.ir import Program
from explorer.passes.scalar.remove_dead_code import remove_dead_code
from explorer.passes.target import Target


def tidy_up(program: Program, target: Target) -> Program:
    """What reshaping the loops has left unused is removed."""
    return remove_dead_code(program, target)
