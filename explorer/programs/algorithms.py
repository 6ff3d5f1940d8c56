"""`ex.algorithms`: sorting and prefix sums, as ordinary kernels that can be traced and compared."""

# Inside a kernel, a parameter is not an instance of its annotation.
# mypy: disable-error-code="attr-defined, index, valid-type, operator"

from __future__ import annotations

from numbers import Integral
from typing import Any

from explorer.errors import ArgumentError
from explorer.fields import Field, ScalarField
from explorer.kernels import Kernel
from explorer.language import Template, describe
from explorer.language.iteration import loop_config, static
from explorer.typeir import i32

__all__ = ["PrefixSumExecutor", "parallel_sort"]


class _Algorithm(Kernel):
    """A kernel of ours whose launches are part of the user's step."""

    is_users_work = True


@_Algorithm
def sort_stage(keys: Template, carried: Template, run: i32, gap: i32) -> None:
    """Order pairs that lie `gap` apart, within two neighbouring runs that are being merged."""
    count = keys.shape[0]
    for pair in range(count // 2):
        low = gap % run + 2 * pair - (pair & (gap - 1))
        high = low + gap
        if high < count and (low ^ high) >> 1 < run:
            a, b = keys.origin[0] + low, keys.origin[0] + high
            if keys[a] > keys[b]:
                keys[a], keys[b] = keys[b], keys[a]
                for values in static(carried):
                    c, d = values.origin[0] + low, values.origin[0] + high
                    values[c], values[d] = values[d], values[c]


@_Algorithm
def prefix_sum(numbers: Template, length: i32) -> None:
    """One pass in order: it is bound by memory, and a parallel scan would need two."""
    first = numbers.origin[0]
    loop_config(serialize=True)
    for i in range(first + 1, first + length):
        numbers[i] = numbers[i - 1] + numbers[i]


def _length(thing: Any, kind: type[Field], what: str) -> int:
    if not isinstance(thing, kind):
        wanted = "a field of numbers" if kind is ScalarField else "a field"
        raise ArgumentError(f"{what} must be {wanted}, not {describe(thing)}")
    if len(thing.shape) != 1:
        raise ArgumentError(f"{what} must have one axis, but `{thing.name}` is {thing.shape}")
    return thing.shape[0]


def parallel_sort(keys: Any, values: Any = None) -> None:
    """Sort a field in place, the least first, and move each of `values` with its key.

    It is Batcher's odd-even merge sort, so equal keys may change places.
    """
    count = _length(keys, ScalarField, "the keys of a sort")
    if values is not None and _length(values, Field, "the values of a sort") < count:
        raise ArgumentError(f"there are {count} keys to sort, but only {values.shape[0]} values")
    carried = () if values is None or values is keys else (values,)
    for merge in range((count - 1).bit_length()):
        for stage in range(merge, -1, -1):
            sort_stage(keys, carried, 1 << merge, 1 << stage)


class PrefixSumExecutor:
    """Makes running totals of the first `length` elements of a field."""

    def __init__(self, length: int) -> None:
        if not isinstance(length, Integral) or length < 0:
            raise ArgumentError(f"`length` is a whole number from 0, not {length!r}")
        self.sorting_length: int = int(length)

    def run(self, input_arr: Any) -> None:
        """Replace each element by the sum of itself and all before it."""
        count = _length(input_arr, ScalarField, "the input of a prefix sum")
        if count < self.sorting_length:
            raise ArgumentError(
                f"this prefix sum is for {self.sorting_length} elements, "
                f"but `{input_arr.name}` has only {count}"
            )
        prefix_sum(input_arr, self.sorting_length)
