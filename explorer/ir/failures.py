"""The failures that both the compiled code and the interpreter report, worded once."""

from __future__ import annotations

from functools import lru_cache

from explorer.errors import AllocationError, BoundsError, RecursionLimitError
from explorer.ir.attributes import ArraySymbol, Failure, FieldSymbol, Message, NodeSymbol


def _between(before: str, count: int, after: str) -> list[str]:
    """The texts around `count` values that are set apart by commas."""
    return [before, *[", "] * (count - 1), after]


def out_of_bounds(target: FieldSymbol | NodeSymbol | ArraySymbol) -> Failure:
    """The failure of a bounds check. Its values are the index and, for an array, the sizes."""
    name = target.name
    texts = _between(f"`{name}[", target.ndim, f"]` is out of bounds: `{name}` has shape ")
    if isinstance(target, ArraySymbol):
        texts[-1:] = _between(texts[-1] + "(", target.ndim, ",)" if target.ndim == 1 else ")")
        help = "each index must be at least 0 and less than the size of its axis"
    else:
        texts[-1] += str(target.shape)
        if any(target.origin):
            texts[-1] += f" and offset {target.origin}"
        ranges = zip(target.origin, target.shape, strict=True)
        help = "valid indices are " + ", ".join(f"{low} to {low + n - 1}" for low, n in ranges)
    return Failure(BoundsError, f"bounds of {name}", Message.of(*texts), help)


@lru_cache(maxsize=64)
def stopped_at_bounds(target: FieldSymbol | NodeSymbol | ArraySymbol) -> Failure:
    """The same in a kernel, which could be told to carry on."""
    failure = out_of_bounds(target)
    remedy = 'to skip such accesses with a warning, use `ex.init(check_out_of_bound="warn")`'
    return failure._replace(help=f"{failure.help};\n      {remedy}")


def skipped_at_bounds(target: FieldSymbol | NodeSymbol | ArraySymbol) -> Failure:
    """The warning of a kernel that has carried on."""
    failure = out_of_bounds(target)
    outcome = "outside them a read gives 0 and a write is dropped. Each line warns once"
    return failure._replace(help=f"{failure.help};\n      {outcome}")


def list_full(node: NodeSymbol, capacity: int) -> Failure:
    return Failure(
        BoundsError,
        f"room in {node.name}",
        Message.of(f"cannot append to `{node.name}`: the list is full at {capacity} items"),
        "give the dynamic node a larger extent, or empty the list with `deactivate` first",
    )


def out_of_memory(what: str) -> Failure:
    return Failure(
        AllocationError,
        "memory",
        Message.of(f"there is not enough memory to {what}"),
        "deactivate cells that are no longer needed, or use smaller blocks",
    )


def too_deep(function: str, limit: int) -> Failure:
    return Failure(
        RecursionLimitError,
        "call depth",
        Message.of(f"calls of `{function}` nest more than {limit:,} deep"),
        "check that the recursion reaches its base case, or write it as a loop",
    )
