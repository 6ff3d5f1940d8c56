"""Tries to prove that no two iterations of a loop touch one cell in a way that order can change.

Two accesses meet where their subscripts are equal, which is one linear equation for each axis. Its
unknowns include the `distance` between the two iterations. With `x[2 * i]` and `x[2 * i + 1]` the
equation is `2 * distance = 1`, which has no solution. With `x[i]` twice it is `distance = 0`, so an
iteration meets only itself.

A subscript that wrapped around would be out of bounds long before, so wrapping is ignored.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.ir import Value, ops
from explorer.ir.queries import is_quantised
from explorer.passes.analyses.facts import Linear, Range, number
from explorer.passes.analyses.touches import (
    READS,
    UPDATES,
    WRITES,
    Body,
    Touch,
    linear_form,
    subscripts_of,
)

# Accesses are compared in pairs, so with more than this of one place we do not try.
_MOST_TOUCHES = 160
_ROUNDS = 3
# A value, as "first" or "second" iteration sees it, as "both" do, or its "distance" between them.
Unknown = tuple[str, Value]


class Conflict(NamedTuple):
    """Two accesses that may meet, and the `distances` of their iterations on each counter."""

    first: Touch
    second: Touch
    distances: tuple[Range, ...]


class _Equation(NamedTuple):
    """A dependence equation: `constant + sum(factor * unknown)` is zero."""

    factors: dict[Unknown, int]
    constant: int


def conflicts(body: Body, used: set[Value]) -> Iterator[Conflict]:
    """The pairs of accesses that could not be proved harmless. `used` has the values in use."""
    for touches in body.touches.values():
        if _stay_in_their_own_slice(body, touches):
            continue
        if all(_commute(body, touches[0], each, used) for each in touches):
            continue
        distinct = _without_repeats(body, touches, used)
        if len(distinct) > _MOST_TOUCHES:
            yield Conflict(touches[0], touches[1], ())
            continue
        for first, second in itertools.combinations_with_replacement(distinct, 2):
            if not _commute(body, first, second, used):
                distances = _distances(body, first, second)
                if distances and not _are_of_different_colours(body, first, second, distances):
                    yield Conflict(first, second, distances)


def _stay_in_their_own_slice(body: Body, touches: Sequence[Touch]) -> bool:
    """The usual case: each counter alone decides an axis, and alike in every access."""
    decided = set()
    for axis, form in enumerate(touches[0].forms):
        varying = body.varying.intersection(form.terms)
        if len(varying) == 1 and all(each.forms[axis] == form for each in touches):
            decided |= varying
    return decided.issuperset(body.counters)


def _action(body: Body, touch: Touch, used: set[Value]) -> object:
    """Equal for accesses whose order never matters, and None for one whose order always may."""
    op = touch.op
    if op.kind in READS:
        return "read"
    if op.kind in UPDATES and op.result not in used:
        return op.attr.combine
    is_packed = op.kind is ops.WRITE and is_quantised(op)  # It may write more than the one value.
    if op.kind in WRITES and not is_packed and op.operands[-1] not in body.varying:
        return op.operands[-1]  # Every iteration stores this same value.
    return None


def _commute(body: Body, first: Touch, second: Touch, used: set[Value]) -> bool:
    action = _action(body, first, used)
    return action is not None and action == _action(body, second, used)


def _without_repeats(body: Body, touches: Sequence[Touch], used: set[Value]) -> list[Touch]:
    """At most two of each kind of access, since two show all that any number can do."""
    alike: dict[object, list[Touch]] = defaultdict(list)
    for each in touches:
        action = _action(body, each, used)
        alike[each.op.kind, action, subscripts_of(each.op), each.guards, each.repeats].append(each)
    return [each for group in alike.values() for each in group[:2]]


def _distances(body: Body, first: Touch, second: Touch) -> tuple[Range, ...] | None:
    """How far apart two iterations that meet may be, or None if different ones never do."""
    for own, other in zip(subscripts_of(first.op), subscripts_of(second.op), strict=True):
        if not _intersection(first.ranges[own], second.ranges[other]):
            return None
    ranges: dict[Unknown, Range] = {}
    for side, touch in (("first", first), ("second", second)):
        for value, span in touch.ranges.items():
            ranges[side if value in body.varying else "both", value] = span
    for counter in body.counters:
        (low, high), (other_low, other_high) = first.ranges[counter], second.ranges[counter]
        ranges["distance", counter] = (low - other_high, high - other_low)

    equations = [_equation(body, *pair) for pair in zip(first.forms, second.forms, strict=True)]
    for equation in equations * _ROUNDS:
        if not _narrow(equation, ranges):
            return None
    distances = tuple(ranges["distance", counter] for counter in body.counters)
    return None if all(span == (0, 0) for span in distances) else distances


def _equation(body: Body, first: Linear, second: Linear) -> _Equation:
    factors: dict[Unknown, int] = {}
    for value in (*first.terms, *second.terms):
        own, other = first.terms.get(value, 0), second.terms.get(value, 0)
        if value in body.counters:
            # The first iteration's counter is the second's plus the distance.
            factors["distance", value], factors["second", value] = own, own - other
        elif value in body.varying:
            factors["first", value], factors["second", value] = own, -other
        else:
            factors["both", value] = own - other
    nonzero = {unknown: factor for unknown, factor in factors.items() if factor}
    return _Equation(nonzero, first.constant - second.constant)


def _narrow(equation: _Equation, ranges: dict[Unknown, Range]) -> bool:
    """Shrink each unknown's range to what the others leave. Gives False if nothing is left."""
    factors, constant = equation
    if not factors:
        return constant == 0
    if constant % math.gcd(*factors.values()):
        return False
    for unknown, factor in factors.items():
        low = high = -constant
        for other, weight in factors.items():
            if other != unknown:
                least, most = sorted(weight * end for end in ranges[other])
                low, high = low - most, high - least
        if factor < 0:
            low, high, factor = -high, -low, -factor
        narrowed = _intersection(ranges[unknown], (-(-low // factor), high // factor))
        if not narrowed:
            return False
        ranges[unknown] = narrowed
    return True


def _intersection(left: Range, right: Range) -> Range | None:
    low, high = max(left[0], right[0]), min(left[1], right[1])
    return (low, high) if low <= high else None


def _are_of_different_colours(
    body: Body, first: Touch, second: Touch, distances: Sequence[Range]
) -> bool:
    """Whether a guard such as a red-black sweep's `(i + j) % 2 == c` keeps one from running."""
    steps = {c: low for c, (low, high) in zip(body.counters, distances, strict=True) if low == high}
    for guard in set(first.guards) & set(second.guards):
        for form, modulus in _colourings(body, *guard):
            if body.varying.intersection(form.terms).issubset(steps):
                if sum(form.terms.get(c, 0) * step for c, step in steps.items()) % modulus:
                    return True
    return False


def _colourings(body: Body, condition: Value, holds: bool) -> Iterator[tuple[Linear, int]]:
    """The forms whose remainder a guard fixes, each with its modulus."""
    test = body.facts.definitions.get(condition)
    if test is None:
        return
    if test.kind is ops.NOT:
        yield from _colourings(body, test.operands[0], not holds)
    elif test.kind is (ops.AND if holds else ops.OR):
        for part in test.operands:
            yield from _colourings(body, part, holds)
    elif test.kind in (ops.EQ, ops.NE) and test.operands[1] not in body.varying:
        rest = body.facts.definitions.get(test.operands[0])
        if rest is None or rest.kind not in (ops.MOD, ops.AND):
            return
        divisor = number(rest.operands[1]) or 0
        if rest.kind is ops.MOD and divisor > 0:
            modulus = divisor
        elif rest.kind is ops.AND and divisor == 1:
            modulus = 2
        else:
            return
        is_equal = holds == (test.kind is ops.EQ)
        # Of two colours, not being one is being the other.
        if is_equal or (modulus == 2 and number(test.operands[1]) in (0, 1)):
            yield linear_form(body.facts, rest.operands[0]), modulus
