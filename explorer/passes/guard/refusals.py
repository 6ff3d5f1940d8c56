"""What is refused outright, because no test at run time could make it safe.

The compiler itself makes none of this.
"""

from __future__ import annotations

from explorer.errors import CompileError
from explorer.ir import PTR, Const, Function, Op, Program, Region, Value, ops, walk
from explorer.ir.queries import defined_values, uses
from explorer.passes.guard.origins import NULL, Origins
from explorer.passes.target import Target

_MAKES_ADDRESSES = frozenset(
    {ops.TREE, ops.DATA, ops.SCRATCH, ops.SLOT, ops.LOAD, ops.ALLOCATE, ops.SELECT}
    | {ops.IF, ops.FOR, ops.WHILE}
)
_NOT_LOWERED = ops.LOGICAL | ops.ON_BITS | {ops.EACH, ops.RANDOM}
# Which operand is put in memory.
_STORED = dict.fromkeys((ops.SET, ops.MASKED_STORE, ops.SCATTER), 2)


def refuse_unsafe(function: Function, origins: Origins, program: Program, target: Target) -> None:
    body = function.body
    if any(each.type is PTR or each.lanes > 1 for each in (*body.params, *body.yields)):
        problem = f"`{function.name}` takes or returns an address or a vector"
        raise CompileError(problem, span=function.span, help="pass numbers, one at a time")
    if _stack_bytes(body) > target.stack_bytes // 2:
        problem = f"`{function.name}` has more values than are sure to fit on the stack"
        raise CompileError(problem, span=function.span)
    slots = {op.result: op.attr for op in walk(body) if op.kind is ops.SLOT}
    for op in walk(body):
        _need_known_addresses(op, program, target)
        if op.kind in _NOT_LOWERED:
            raise _refusal(op, "comes after the pass that lowers it", "put it in an earlier stage")
        if op.kind in ops.ON_VARIABLES:
            value = op.operands[2] if op.kind is ops.SET else op.result
            if op.operands[0] not in slots or slots[op.operands[0]].dtype is not value.type:
                raise _refusal(op, f"needs the result of a `slot {value.type}`")
        elif hasattr(op.attr, "area"):
            _need_known_base(op, origins)
        if op.kind is ops.CHUNKS:
            _need_plain_chunks(op)
        if op.kind in (ops.CHUNKS, ops.SCRATCH) and function is not program.kernel:
            raise _refusal(op, "is in a func", "move it to the kernel")


def _refusal(op: Op, problem: str, help: str | None = None) -> CompileError:
    return CompileError(f"this `{op.kind}` {problem}", span=op.span, help=help)


def _stack_bytes(body: Region) -> int:
    """The most that a function's values could take, if every one were spilled."""
    passed = sum(len(op.operands) for op in walk(body) if op.kind in (ops.CALL, ops.PRINT))
    return 8 * passed + sum(max(8, each.lanes * each.type.width) for each in defined_values(body))


def _need_known_addresses(op: Op, program: Program, target: Target) -> None:
    """An address is only ever that of something which exists."""
    addresses = [each for each in op.results if each.type is PTR]
    is_stored = op.kind in _STORED and op.operands[_STORED[op.kind]].type is PTR
    if is_stored or any(each.lanes > 1 or op.kind not in _MAKES_ADDRESSES for each in addresses):
        raise _refusal(op, "cannot work on addresses", "keep an address in a value of its own")
    if any(_is_forged(each) for each in (*op.operands, *(v for r in op.regions for v in r.yields))):
        raise _refusal(op, "uses a constant address that is not null")
    if op.kind is ops.TREE and not 0 <= op.attr < len(target.layouts):
        help = "trees are numbered from 0, in the order in which their fields are declared"
        raise _refusal(op, "names a tree that none of the declared fields is in", help)
    if op.kind in (ops.DATA, ops.SIZE, ops.STRIDE) and op.attr.array not in program.arrays:
        raise _refusal(op, "names an array that the kernel does not take")
    if op.kind is ops.ZERO and not (
        isinstance(count := op.operands[2], Const) and count.value >= 0
    ):
        raise _refusal(op, "needs a constant number of bytes", "use a loop of stores")
    if is_on_block_address(op):
        tree, site = op.attr.area
        nodes = target.layouts[tree].nodes if 0 <= tree < len(target.layouts) else ()
        size = nodes[site].alloc_size if 0 <= site < len(nodes) else None
        if size is None:
            raise _refusal(op, "works on an address, so its area must be a pointer or dynamic node")
        if getattr(op.attr, "size", size) != size:
            raise _refusal(op, f"has the wrong size: this node's blocks take {size} bytes")


def _is_forged(value: Value) -> bool:
    return isinstance(value, Const) and value.type is PTR and value.value != 0


def is_on_block_address(op: Op) -> bool:
    """Whether an op reads or changes the address of a block, where a tree keeps it."""
    if op.kind is ops.LOAD:
        return op.result.type is PTR
    if op.kind is ops.STORE:
        return op.operands[2].type is PTR
    return op.kind is ops.ALLOCATE or op.kind is ops.RELEASE


def _need_known_base(op: Op, origins: Origins) -> None:
    kinds = [origin.kind for origin in origins.of(op.operands[0]) - {NULL}]
    if "slot" in kinds:
        raise _refusal(op, "is given a slot", "use `get` and `set` on a slot")
    if "block" in kinds and len(kinds) > 1:
        help = "give the blocks of each node an access of their own"
        raise _refusal(op, "has a base that may be one node's block, or something else", help)


def _need_plain_chunks(op: Op) -> None:
    (body,) = op.regions
    for inner in walk(body):
        if inner.kind in (ops.CHUNKS, ops.SCRATCH):
            raise _refusal(inner, "is inside `chunks`", "move it outside")
    inside = defined_values(body)
    if any(v.lanes > 1 and v not in inside and not isinstance(v, Const) for v in uses(body)):
        raise _refusal(op, "uses a vector from outside it", "make the vector inside")
