"""Bit-field lowering.

A processor cannot address anything smaller than a byte, so a number of five bits has no address. It
has a word, which `lower_access` has found, and a position in that word. To read it, load the word,
shift the number down to bit 0 and mask off what lay above it. To write it, load the word, clear its
bits, shift the new ones into the hole and store the word back. What the bits mean is the business
of `quantised_numbers.py`.

A write is thus a read, a change and a write of the whole word, neighbours included. If two threads
write two numbers of one word at once, each may put back the other's old value, though the program
has no race.

So a plain store is safe only where `relax_atomics` has shown that one iteration has the word to
itself. Elsewhere the store is a compare-and-swap, which succeeds only if the word is still what was
loaded. If it is not, the change is worked out again from what is there now. That loop makes any
update atomic, whatever its arithmetic.

Before:

    field a[]: qu5
    field b[]: qu9
    area word: tree 0, site 1, align 2

    kernel get_b() -> u32:
      %tree: ptr = tree 0
      %b: u32 = read_bits b (qu9 at bit 5) of u16 word [%tree + 0]
      return %b

After:

    field a[]: qu5
    field b[]: qu9
    area word: tree 0, site 1, align 2

    kernel get_b() -> u32:
      %tree: ptr = tree 0
      %0: u16 = load word [%tree + 0]
      %1: u16 = shr %0, 5
      %2: u32 = cast %1
      %3: u32 = and %2, 511
      %4: i32 = cast %3
      %5: u32 = cast %4
      return %5
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from explorer.ir import BitField, Op, Program, Value, const, ops, walk
from explorer.passes.lowering.quantised_numbers import decode, encode, low_bits, unsigned_for
from explorer.passes.rewriter import Numbering, Results
from explorer.passes.target import Target
from explorer.typeir import packing, u1


def lower_quantised(program: Program, target: Target) -> Program:
    """A quantised number is read by shifting and masking its word, and written by putting the word
    back with new bits in it: in a compare-and-swap loop, if other iterations may share the word."""
    bodies = (function.body for function in program.all_functions)
    if not any(op.kind in ops.ON_BITS for op in walk(*bodies)):
        return program
    return program.rewritten(lambda function: _Lowering(target.log).function(function))


class _Lowering(Numbering):
    def visit(self, op: Op) -> Results:
        if op.kind not in ops.ON_BITS:
            return None
        self.explain(op)
        word = self.value(ops.LOAD, op.operands[:2], op.attr.word, op.attr.memory)
        if op.kind is ops.WRITE_BITS:
            self.change(op, word, lambda old: self.written(op, old))
            return ()
        if op.kind is ops.UPDATE_BITS:
            word = self.change(op, word, lambda old: self.updated(op, old))
        (field,) = op.attr.fields
        return [decode(self, field.types, self.extract(op, word, field), field.member)]

    def explain(self, op: Op) -> None:
        if op.kind is ops.READ_BITS:
            rule, reason = "extract_bits", "The word is loaded, and `{}` is shifted and masked out."
        elif op.attr.exclusive:
            rule = "insert_bits"
            reason = (
                "No other iteration has this word, so it is stored back with new bits for `{}`."
            )
        else:
            rule = "compare_and_swap"
            reason = (
                "Others may share the word of `{}`, so the change is tried until it is swapped in."
            )
        self.because(op, rule, reason, op.attr.fields[0].name)

    # Shifts and masks

    def position(self, op: Op, field: BitField) -> Value:
        """Where a field's group starts. In a `quant_array` that depends on the index."""
        return self.cast(self.plus(op.operands[2], field.first_bit), op.attr.word)

    def extract(self, op: Op, word: Value, field: BitField) -> Value:
        size = packing.group_bits(field.types)
        low = self.op(ops.SHR, word, self.position(op, field))
        return low_bits(self, self.cast(low, unsigned_for(size)), size)

    def insert(self, op: Op, word: Value, field: BitField, bits: Value) -> Value:
        size, position = packing.group_bits(field.types), self.position(op, field)
        mask = self.op(ops.SHL, (1 << size) - 1, position)
        hole = self.op(ops.AND, word, self.op(ops.NOT, mask))
        new = low_bits(self, self.cast(bits, word.type), size)
        return self.op(ops.OR, hole, self.op(ops.SHL, new, position))

    # New words

    def with_values(self, op: Op, word: Value, field: BitField, given: dict[int, Value]) -> Value:
        """Give new values to some members of a group. The rest are rounded to the new exponent."""
        values = [
            given.get(member) or decode(self, field.types, self.extract(op, word, field), member)
            for member in range(len(field.types))
        ]
        return self.insert(op, word, field, encode(self, field.types, values))

    def written(self, op: Op, word: Value) -> Value:
        groups: dict[int, tuple[BitField, dict[int, Value]]] = {}
        for field, value in zip(op.attr.fields, op.operands[3:], strict=True):
            _, given = groups.setdefault(field.first_bit, (field, {}))
            given[field.member] = value
        for field, given in groups.values():
            word = self.with_values(op, word, field, given)
        return word

    def updated(self, op: Op, word: Value) -> Value:
        (field,), value = op.attr.fields, op.operands[3]
        bits = self.extract(op, word, field)
        if op.attr.combine == "add" and not field.types[0].exponent:
            # Whole steps add exactly, so the order of the updates cannot change their sum.
            total = self.op(ops.ADD, bits, encode(self, field.types, [value]))
            return self.insert(op, word, field, total)
        old = decode(self, field.types, bits, field.member)
        new = self.op(ops.TABLE[op.attr.combine], old, value)
        return self.with_values(op, word, field, {field.member: new})

    # Putting them back

    def change(self, op: Op, loaded: Value, changed: Callable[[Value], Value]) -> Value:
        """Replace the word by `changed(word)`, and return the word that was replaced."""
        address, memory = op.operands[:2], op.attr.memory
        if op.attr.exclusive:
            self.emit(ops.STORE, (*address, changed(loaded)), (), memory)
            return loaded

        def attempt(expected: Value, _: Value) -> Sequence[Value]:
            operands = (*address, expected, changed(expected))
            found = self.value(ops.SWAP, operands, expected.type, swapped)
            return found, self.op(ops.NE, found, expected)

        swapped = memory._replace(atomic=op.attr.atomic)
        return self.repeat(lambda _, again: again, attempt, [loaded, const(1, u1)])[0]
