"""LLVM by which a C entry point finds out whether its arrays may share memory.

It compares the spans of bytes that they cover, so arrays that only interleave count as sharing.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from explorer.aot.signatures import Json
from explorer.typeir import SCALARS

# Writes an instruction, and gives the name of its result.
Emit = Callable[[str], str]


class Described(NamedTuple):
    """An array parameter, and the names of what its descriptor says. Strides count elements."""

    record: Json
    first: str
    sizes: list[str]
    strides: list[str]

    @property
    def kind(self) -> list[object]:
        return [self.record[key] for key in ("dtype", "ndim", "element_shape")]


def need_order(emit: Emit, arrays: Sequence[Described], works_in_place: bool) -> str:
    """Whether an array that is written may share memory with itself or with another."""
    found = [_overlaps_itself(emit, array) for array in arrays if array.record["written"]]
    spans = [(array, *_span(emit, array)) for array in arrays]
    for (a, a_start, a_end), (b, b_start, b_end) in itertools.combinations(spans, 2):
        if a.record["written"] or b.record["written"]:
            tests = [f"icmp ult i64 {a_start}, {b_end}", f"icmp ult i64 {b_start}, {a_end}"]
            holds = list(map(emit, tests))
            if works_in_place and a.kind == b.kind:
                holds.append(_differ(emit, a, b))
            found.append(_joined(emit, "and", holds))
    return _joined(emit, "or", found)


def _joined(emit: Emit, instruction: str, truths: Iterable[str]) -> str:
    answer = "true" if instruction == "and" else "false"
    for truth in truths:
        answer = emit(f"{instruction} i1 {answer}, {truth}")
    return answer


def _reach(emit: Emit, size: str, stride: str) -> str:
    """How many elements on an axis's last index is from its first."""
    return emit(f"mul i64 {emit(f'sub i64 {size}, 1')}, {stride}")


def _span(emit: Emit, array: Described) -> tuple[str, str]:
    """The address of an array's lowest byte, and that just past its highest."""
    width = SCALARS[array.record["dtype"]].width
    start = emit(f"ptrtoint ptr {array.first} to i64")
    end = emit(f"add i64 {start}, {width}")
    for size, stride in zip(array.sizes, array.strides, strict=True):
        reach = emit(f"mul i64 {_reach(emit, size, stride)}, {width}")
        backwards = emit(f"call i64 @llvm.smin.i64(i64 {reach}, i64 0)")
        forwards = emit(f"call i64 @llvm.smax.i64(i64 {reach}, i64 0)")
        start, end = emit(f"add i64 {start}, {backwards}"), emit(f"add i64 {end}, {forwards}")
    return start, end


def _differ(emit: Emit, a: Described, b: Described) -> str:
    pairs = zip(a.sizes + a.strides, b.sizes + b.strides, strict=True)
    tests = [f"icmp ne ptr {a.first}, {b.first}", *(f"icmp ne i64 {m}, {n}" for m, n in pairs)]
    return _joined(emit, "or", map(emit, tests))


def _overlaps_itself(emit: Emit, array: Described) -> str:
    """Whether an axis fails to step over all that finer axes cover, as in a sliding window."""
    steps = [emit(f"call i64 @llvm.abs.i64(i64 {stride}, i1 false)") for stride in array.strides]
    reaches = [_reach(emit, size, step) for size, step in zip(array.sizes, steps, strict=True)]
    found = []
    for axis, (size, step) in enumerate(zip(array.sizes, steps, strict=True)):
        covered = "1"
        for other in range(len(steps)):
            if other != axis:
                is_finer = emit(f"icmp ule i64 {steps[other]}, {step}")
                reach = emit(f"select i1 {is_finer}, i64 {reaches[other]}, i64 0")
                covered = emit(f"add i64 {covered}, {reach}")
        tests = [f"icmp ugt i64 {size}, 1", f"icmp ult i64 {step}, {covered}"]
        found.append(_joined(emit, "and", map(emit, tests)))
    return _joined(emit, "or", found)
