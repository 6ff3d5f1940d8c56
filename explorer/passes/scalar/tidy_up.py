"""Clean-up, by dead code elimination again.

A pass is simpler if it only adds the better code and leaves the old to die. So a compiler runs its
clean-up passes more than once. This is `remove_dead_code` again, for what the vectorisers have left
behind, such as the scalar arithmetic that `pack_components` has done anew in lanes.

It is safe for the same reason: what goes has no effect, and feeds nothing that has one.

Before:

    field v[]: f32[2]
    area v: tree 0, site 2, align 4

    kernel double():
      %tree: ptr = tree 0
      %x: f32 = load v [%tree + 0]
      %new_x: f32 = mul %x, 2.0
      %both: f32x2 = load v [%tree + 0]
      %new: f32x2 = mul %both, 2.0
      store v [%tree + 0], %new

After:

    field v[]: f32[2]
    area v: tree 0, site 2, align 4

    kernel double():
      %tree: ptr = tree 0
      %both: f32x2 = load v [%tree + 0]
      %new: f32x2 = mul %both, 2.0
      store v [%tree + 0], %new
"""

from __future__ import annotations

from explorer.ir import Program
from explorer.passes.scalar.remove_dead_code import remove_dead_code
from explorer.passes.target import Target


def tidy_up(program: Program, target: Target) -> Program:
    """What reshaping the loops has left unused is removed."""
    return remove_dead_code(program, target)
