"""How random numbers are defined: the SplitMix64 generator (Steele, Lea and Flood, 2014).

A kernel's stream starts from the context's state. Each iteration of a parallel loop starts a stream
of its own from one draw and its index, so results do not depend on threads or on the layout.
"""

from __future__ import annotations

STEP = 0x9E3779B97F4A7C15
# Each round is `x ^= x >> shift`, then `x *= factor`.
ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
MASK = (1 << 64) - 1


def scramble(state: int) -> int:
    for shift, factor in ROUNDS:
        state = (state ^ state >> shift) * factor & MASK
    return state
