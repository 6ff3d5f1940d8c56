"""LLVM for the ops that touch memory: fields, variables, arguments and the heap."""

from __future__ import annotations

from explorer.backend.arithmetic import ARITHMETIC
from explorer.backend.interface import Context
from explorer.backend.writer import (
    FunctionWriter,
    Statement,
    overload,
    scalar_type,
    type_of,
    widened,
)
from explorer.ir import PTR, Const, Op, OpDef, Value, ops, streams
from explorer.typeir import Float, Int, u8


def _in_memory(value: Value) -> Value:
    """A value of the type in which this one is stored: a truth value takes a byte."""
    return Value(u8, None, value.lanes) if value.type.bits == 1 else value


def _to_memory(w: FunctionWriter, value: Value) -> Value:
    stored = _in_memory(value)
    if stored is not value:
        w.define(stored, f"zext {w.typed(value)} to {type_of(stored)}")
    return stored


def _from_memory(w: FunctionWriter, result: Value, stored: Value) -> None:
    if stored is not result:
        w.define(result, f"icmp ne {w.typed(stored)}, zeroinitializer")


def load(w: FunctionWriter, result: Value, address: str, align: int) -> None:
    stored = _in_memory(result)
    w.define(stored, f"load {type_of(stored)}, ptr {address}, align {align}")
    _from_memory(w, result, stored)


def store(w: FunctionWriter, value: Value, address: str, align: int) -> None:
    w.do(f"store {w.typed(_to_memory(w, value))}, ptr {address}, align {align}")


def _address(w: FunctionWriter, op: Op) -> str:
    base, offset = op.operands[:2]
    if isinstance(offset, Const) and offset.value == 0:
        return w.ref(base)
    return w.temp(f"getelementptr i8, {w.typed(base)}, {w.typed(offset)}", op.attr.label)


def _load(w: FunctionWriter, op: Op) -> None:
    if op.result.type is PTR:
        # Seeing a block's address must mean seeing the zeros that another thread put in it.
        w.define(op.result, f"load atomic ptr, ptr {_address(w, op)} acquire, align 8")
    else:
        load(w, op.result, _address(w, op), op.attr.align)


def _masked_load(name: str) -> Statement:
    def lower(w: FunctionWriter, op: Op) -> None:
        stored, mask = _in_memory(op.result), op.operands[-1]
        type = type_of(stored)
        pointer, suffix = _pointer_type(name == "gather", mask.lanes)
        arguments = (
            (f"{pointer} align {op.attr.align}", _address(w, op)),
            (type_of(mask), w.ref(mask)),
            (type, "zeroinitializer"),
        )
        w.define(
            stored, w.intrinsic(f"masked.{name}.{overload(stored)}.{suffix}", type, *arguments)
        )
        _from_memory(w, op.result, stored)

    return lower


def _masked_store(name: str) -> Statement:
    def lower(w: FunctionWriter, op: Op) -> None:
        stored, mask = _to_memory(w, op.operands[2]), op.operands[3]
        pointer, suffix = _pointer_type(name == "scatter", mask.lanes)
        arguments = (
            (type_of(stored), w.ref(stored)),
            (f"{pointer} align {op.attr.align}", _address(w, op)),
            (type_of(mask), w.ref(mask)),
        )
        w.do(w.intrinsic(f"masked.{name}.{overload(stored)}.{suffix}", "void", *arguments))

    return lower


def _pointer_type(one_a_lane: bool, lanes: int) -> tuple[str, str]:
    return (widened("ptr", lanes), f"v{lanes}p0") if one_a_lane else ("ptr", "p0")


def _modify(w: FunctionWriter, op: Op, address: str, align: int) -> None:
    old, value, combine = op.result, op.operands[2], op.attr.combine
    type = value.type

    def combined() -> Value:
        new = value.twin()
        kind = ops.TABLE[combine]
        w.define(new, ARITHMETIC[kind](w, Op(kind, (old, value), (new,), None, (), op.span)))
        return new

    # A loop with a misaligned update runs on one thread.
    if not op.attr.atomic or align < type.width:
        load(w, old, address, align)
        store(w, combined(), address, align)
    elif combine != "mul" and type.bits > (16 if isinstance(type, Float) else 1):
        name = f"f{combine}" if isinstance(type, Float) else combine
        if isinstance(type, Int) and not type.signed and combine in ("min", "max"):
            name = f"u{combine}"
        w.define(old, f"atomicrmw {name} ptr {address}, {w.typed(value)} monotonic")
    else:
        bits, retry, done = f"i{8 * type.width}", w.fresh("retry"), w.fresh("swapped")
        w.do(f"br label %{retry}")
        w.begin(retry)
        seen = w.temp(f"load atomic {bits}, ptr {address} monotonic, align {align}")
        w.define(old, f"{'trunc' if type.bits == 1 else 'bitcast'} {bits} {seen} to {type_of(old)}")
        new = w.temp(f"bitcast {w.typed(_to_memory(w, combined()))} to {bits}")
        swap = w.temp(f"cmpxchg ptr {address}, {bits} {seen}, {bits} {new} monotonic monotonic")
        swapped = w.temp(f"extractvalue {{{bits}, i1}} {swap}, 1")
        w.do(f"br i1 {swapped}, label %{done}, label %{retry}")
        w.begin(done)


def _swap(w: FunctionWriter, op: Op) -> None:
    address, align, found = _address(w, op), op.attr.align, op.result
    expected, new = map(w.typed, op.operands[2:])
    if op.attr.atomic and align >= found.type.width:
        pair = w.temp(f"cmpxchg ptr {address}, {expected}, {new} monotonic monotonic")
        w.define(found, f"extractvalue {{{type_of(found)}, i1}} {pair}, 0")
    else:
        load(w, found, address, align)
        kept, is_same = found.twin(), w.temp(f"icmp eq {expected}, {w.ref(found)}")
        w.define(kept, f"select i1 {is_same}, {new}, {w.typed(found)}")
        store(w, kept, address, align)


def _zero(w: FunctionWriter, address: str, size: str) -> None:
    arguments = ("ptr", address), ("i8", "0"), ("i64", size), ("i1", "false")
    w.do(w.intrinsic("memset.p0.i64", "void", *arguments))


def _slot(w: FunctionWriter, op: Op) -> None:
    element = scalar_type(_in_memory(Value(op.attr.dtype)).type)
    w.names[op.result] = w.alloca(f"[{op.attr.size} x {element}]", op.result.name)
    _zero(w, w.ref(op.result), str(op.attr.size * op.attr.dtype.width))


def _component(w: FunctionWriter, op: Op) -> tuple[str, int]:
    slot, component = op.operands[:2]
    type = _in_memory(op.operands[2] if op.kind is ops.SET else op.result).type
    text = f"getelementptr {scalar_type(type)}, {w.typed(slot)}, {w.typed(component)}"
    return w.temp(text), type.width


def _tree_word(w: FunctionWriter, tree: int, which: int) -> str:
    return f"load ptr, ptr {w.word(w.context(Context.TREES), 2 * tree + which)}"


def _heap_arguments(w: FunctionWriter, op: Op) -> str:
    tree, node = op.attr.area
    return f"ptr {w.temp(_tree_word(w, tree, 1), 'heap')}, i32 {node}"


def _allocate(w: FunctionWriter, op: Op) -> None:
    arguments = f"{_heap_arguments(w, op)}, i64 {op.attr.size}, ptr {_address(w, op)}"
    w.define(op.result, f"call ptr {w.context(Context.ALLOCATE)}({arguments})")


def _release(w: FunctionWriter, op: Op) -> None:
    arguments = f"{_heap_arguments(w, op)}, ptr {_address(w, op)}"
    w.do(f"call void {w.context(Context.RELEASE)}({arguments})")


def _scratch(w: FunctionWriter, op: Op) -> None:
    size = w.typed(op.operands[0])
    w.define(op.result, f"call ptr {w.context(Context.SCRATCH)}(ptr %context, {size})")


def _seed(w: FunctionWriter, op: Op) -> None:
    old = w.temp(f"atomicrmw add ptr {w.context(Context.RANDOM)}, i64 {streams.STEP} monotonic")
    w.define(op.result, f"add i64 {old}, {streams.STEP}")


def _array_word(w: FunctionWriter, op: Op) -> None:
    arguments = w.module.arguments
    if op.kind is ops.DATA:
        word = arguments.data(op.attr.array)
    else:
        word = (arguments.size if op.kind is ops.SIZE else arguments.stride)(*op.attr)
    load(w, op.result, w.word("%args", word), 8)


MEMORY: dict[OpDef, Statement] = {
    ops.LOAD: _load,
    ops.STORE: lambda w, op: store(w, op.operands[2], _address(w, op), op.attr.align),
    ops.MODIFY: lambda w, op: _modify(w, op, _address(w, op), op.attr.align),
    ops.SWAP: _swap,
    ops.MASKED_LOAD: _masked_load("load"),
    ops.MASKED_STORE: _masked_store("store"),
    ops.GATHER: _masked_load("gather"),
    ops.SCATTER: _masked_store("scatter"),
    ops.ZERO: lambda w, op: _zero(w, _address(w, op), w.ref(op.operands[2])),
    ops.SLOT: _slot,
    ops.GET: lambda w, op: load(w, op.result, *_component(w, op)),
    ops.SET: lambda w, op: store(w, op.operands[2], *_component(w, op)),
    ops.COMBINE: lambda w, op: _modify(w, op, *_component(w, op)),
    ops.TREE: lambda w, op: w.define(op.result, _tree_word(w, op.attr, 0)),
    ops.ALLOCATE: _allocate,
    ops.RELEASE: _release,
    ops.SCRATCH: _scratch,
    ops.SEED: _seed,
    **dict.fromkeys((ops.DATA, ops.SIZE, ops.STRIDE), _array_word),
}
