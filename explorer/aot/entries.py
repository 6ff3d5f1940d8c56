"""LLVM for the functions by which C and MLIR call a kernel.

Each takes scalars by value and arrays as memref descriptors, checks the descriptors, and fills
the kernel's block of arguments. The `_mlir_ciface_` one is the same without a context or a status.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from explorer.aot.entry_overlaps import Described, need_order
from explorer.aot.messages import printf_pieces
from explorer.aot.signatures import Json, rank_of, result_scalars, scalars_in, variant_kind
from explorer.backend import scalar_type
from explorer.typeir import SCALARS, Int

# The words of a descriptor, after `allocated`. The sizes are followed by the strides.
_ALIGNED, _OFFSET, _SIZES = 1, 2, 3
# How `host/launch.ll` knows what a piece of a message takes.
_KINDS = {None: 0, "i64": 1, "u64": 1, "f64": 2}


class _Slot(NamedTuple):
    """One C parameter: a scalar, or a pointer to the descriptor of `array`."""

    name: str
    type: str
    word: int
    array: Json | None = None


def entry_module(prefix: str, kernel: Json, needs_stack: bool) -> str:
    """The text of a module that holds a kernel's entry points and its messages."""
    return _Writer(prefix, kernel, needs_stack).text()


def _slots(kernel: Json) -> Iterator[_Slot]:
    numbers = itertools.count()
    for parameter in kernel["parameters"]:
        if parameter["kind"] == "array":
            yield _Slot(f"%p{next(numbers)}", "ptr", parameter["word"], parameter)
        else:
            for word, (_, dtype) in enumerate(scalars_in(parameter), parameter["word"]):
                yield _Slot(f"%p{next(numbers)}", scalar_type(SCALARS[dtype]), word)


def _stored(type: str) -> str:
    """The type that a value has in memory."""
    return "i8" if type == "i1" else type


class _Writer:
    """Writes the functions of one kernel, an instruction at a time."""

    def __init__(self, prefix: str, kernel: Json, needs_stack: bool) -> None:
        self.runtime = f"@{prefix}_rt_"
        self.kernel = kernel
        self.needs_stack = needs_stack
        self.slots = list(_slots(kernel))
        self.results = [SCALARS[dtype] for _, dtype in result_scalars(kernel)]
        self.record = "{" + ", ".join(_stored(scalar_type(each)) for each in self.results) + "}"
        self.constants: list[str] = []
        self.lines: list[str] = []
        self.numbers = itertools.count()

    def text(self) -> str:
        self.c_function()
        if self.kernel["memref_function"]:
            self.memref_function()
        declarations = [
            f"declare i32 {self.runtime}launch(ptr, i1, i1, ptr, ptr, ptr)",
            f"declare i32 {self.runtime}refuse(ptr)",
            f"declare ptr {self.runtime}in_use()",
            *(f"declare i32 @{each['symbol']}(ptr, ptr)" for each in self.kernel["variants"]),
        ]
        return "\n".join([*self.lines, *self.constants, *declarations]) + "\n"

    def do(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def value(self, instruction: str) -> str:
        name = f"%v{next(self.numbers)}"
        self.do(f"{name} = {instruction}")
        return name

    def word(self, block: str, number: int) -> str:
        return self.value(f"getelementptr i64, ptr {block}, i64 {number}")

    def constant(self, typed: str) -> str:
        self.constants.append(f"@constant{len(self.constants)} = private constant {typed}")
        return f"@constant{len(self.constants) - 1}"

    def string(self, text: str) -> str:
        data = text.encode(errors="replace") + b"\0"
        spelt = "".join(
            chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}"
            for byte in data
        )
        return self.constant(f'[{len(data)} x i8] c"{spelt}"')

    def refuse_if(self, condition: str, message: str) -> None:
        number = next(self.numbers)
        self.do(f"br i1 {condition}, label %refuse{number}, label %accept{number}")
        self.lines.append(f"refuse{number}:")
        text = self.string(message)
        self.do(f"ret i32 {self.value(f'call i32 {self.runtime}refuse(ptr {text})')}")
        self.lines.append(f"accept{number}:")

    def messages(self, variant: Json) -> str:
        """A constant table with the pieces of each site's message."""
        rows = []
        for site in variant["sites"]:
            pieces = [
                f"{{ptr, i64}} {{ptr {self.string(form)}, i64 {_KINDS[type]}}}"
                for form, type in printf_pieces(site)
            ]
            rows.append(
                "ptr " + self.constant(f"[{len(pieces)} x {{ptr, i64}}] [{', '.join(pieces)}]")
            )
        return self.constant(f"[{len(rows)} x ptr] [{', '.join(rows)}]")

    def store(self, type: str, value: str, word: int) -> None:
        """Put a value in the kernel's block of arguments."""
        self.do(f"store {type} {value}, ptr {self.word('%args', word)}")

    def c_function(self) -> None:
        """It takes a context, then the parameters, then where to put any results."""
        kernel = self.kernel
        params = ["ptr %context", *(f"{slot.type} {slot.name}" for slot in self.slots)]
        params += ["ptr %result"] * bool(self.results)
        self.lines += [f"define i32 @{kernel['c_function']}({', '.join(params)}) {{", "entry:"]
        self.do(f"%args = alloca [{kernel['result_word'] + len(self.results)} x i64], align 8")
        if self.results:
            self.refuse_if(self.value("icmp eq ptr %result, null"), "the result's address is null")
        self.launch(*self.fill_arguments())
        self.do(f"br i1 {self.value('icmp eq i32 %status, 0')}, label %answer, label %done")
        self.lines.append("answer:")
        self.copy_results()
        self.lines += ["  br label %done", "done:", "  ret i32 %status", "}", ""]

    def fill_arguments(self) -> tuple[str, list[Described]]:
        """Check and store each parameter. Gives whether every array is packed, and the arrays."""
        packed, output, arrays = "true", None, []
        # The last array comes first, since the others may be broadcast to its sizes.
        for slot in reversed(self.slots):
            if slot.array:
                is_packed, described = self.unpack(slot, slot.array, output)
                arrays.append(described)
                packed = self.value(f"and i1 {packed}, {is_packed}")
                output = (output or described.sizes) if self.kernel["broadcasts"] else None
            else:
                is_truth = slot.type == "i1"
                scalar = self.value(f"zext i1 {slot.name} to i8") if is_truth else slot.name
                self.store(_stored(slot.type), scalar, slot.word)
        return packed, arrays

    def launch(self, packed: str, arrays: list[Described]) -> None:
        """Run the variant that suits the arrays, and call how it ended `%status`."""
        variants = {variant_kind(each): each for each in self.kernel["variants"]}
        code, table = f"@{variants['strided']['symbol']}", self.messages(variants["strided"])
        # The last of these that holds is chosen.
        conditions = {"packed": packed} if "packed" in variants else {}
        if "overlapping" in variants:
            works_in_place = self.kernel["works_in_place"]
            conditions["overlapping"] = need_order(self.value, arrays, works_in_place)
        for kind, holds in conditions.items():
            variant = variants[kind]
            code = self.value(f"select i1 {holds}, ptr @{variant['symbol']}, ptr {code}")
            table = self.value(f"select i1 {holds}, ptr {self.messages(variant)}, ptr {table}")
        needs_trees = str(self.kernel["uses_fields"]).lower()
        self.do(
            f"%status = call i32 {self.runtime}launch(ptr %context, i1 {needs_trees}, "
            f"i1 {str(self.needs_stack).lower()}, ptr {code}, ptr %args, ptr {table})"
        )

    def copy_results(self) -> None:
        for number, result in enumerate(self.results):
            type = _stored(scalar_type(result))
            word = self.word("%args", self.kernel["result_word"] + number)
            member = self.value(f"getelementptr {self.record}, ptr %result, i32 0, i32 {number}")
            self.do(f"store {type} {self.value(f'load {type}, ptr {word}')}, ptr {member}")

    def unpack(self, slot: _Slot, array: Json, output: list[str] | None) -> tuple[str, Described]:
        """Turn a descriptor into an array's words. Gives whether it is packed, and what it says."""
        name, ndim, rank = f"`{array['name']}`", array["ndim"], rank_of(array)
        width = SCALARS[array["dtype"]].width
        self.refuse_if(self.value(f"icmp eq ptr {slot.name}, null"), f"{name} has no descriptor")
        aligned = self.value(f"load ptr, ptr {self.word(slot.name, _ALIGNED)}")
        offset, *numbers = (
            self.value(f"load i64, ptr {self.word(slot.name, word)}")
            for word in range(_OFFSET, _SIZES + 2 * rank)
        )
        sizes, strides = numbers[:rank], numbers[rank:]
        for axis, wanted in enumerate(output or ()):  # An axis of size 1 is stretched.
            is_one = self.value(f"icmp eq i64 {sizes[axis]}, 1")
            sizes[axis] = self.value(f"select i1 {is_one}, i64 {wanted}, i64 {sizes[axis]}")
            strides[axis] = self.value(f"select i1 {is_one}, i64 0, i64 {strides[axis]}")

        packed, count, is_null = "true", "1", self.value(f"icmp eq ptr {aligned}, null")
        for axis in reversed(range(rank)):
            size, stride = sizes[axis], strides[axis]
            if axis < ndim:
                wrong = self.value(f"icmp ugt i64 {size}, {2**31 - 1}")
                self.refuse_if(wrong, f"axis {axis} of {name} needs a size from 0 to 2^31 - 1")
                self.store("i64", size, slot.word + 1 + axis)
            else:
                fixed = array["element_shape"][axis - ndim]
                wrong = self.value(f"icmp ne i64 {size}, {fixed}")
                self.refuse_if(wrong, f"axis {axis} of {name} needs the size {fixed}")
            in_bytes = self.value(f"mul i64 {stride}, {width}")
            self.store("i64", in_bytes, slot.word + 1 + ndim + axis)
            in_order = self.value(f"icmp eq i64 {stride}, {count}")
            never_steps = self.value(f"icmp eq i64 {size}, 1")
            packed = self.value(
                f"and i1 {packed}, {self.value(f'or i1 {in_order}, {never_steps}')}"
            )
            count = self.value(f"mul i64 {count}, {size}")
            is_null = self.value(f"and i1 {is_null}, {self.value(f'icmp ne i64 {size}, 0')}")
        self.refuse_if(is_null, f"{name} has elements, but its `aligned` is null")
        skipped = self.value(f"mul i64 {offset}, {width}")
        first = self.value(f"getelementptr i8, ptr {aligned}, i64 {skipped}")
        self.store("ptr", first, slot.word)
        return packed, Described(array, first, sizes, strides)

    def memref_function(self) -> None:
        """As in MLIR, one result is returned, and several go through an extra first pointer."""
        params = [f"{slot.type} {slot.name}" for slot in self.slots]
        only = self.results[0] if len(self.results) == 1 else None
        returned = scalar_type(only) if only else "void"
        widening = ""
        if isinstance(only, Int) and only.bits < 32:
            widening = "signext " if only.signed else "zeroext "
        own = ", ".join(["ptr %result"] * (len(self.results) > 1) + params)
        self.lines.append(
            f"define {widening}{returned} @{self.kernel['memref_function']}({own}) {{"
        )
        if only:
            self.do("%result = alloca i64")
            self.do("store i64 0, ptr %result")
        self.do(f"%context = call ptr {self.runtime}in_use()")
        passed = ", ".join(["ptr %context", *params, *["ptr %result"] * bool(self.results)])
        self.value(f"call i32 @{self.kernel['c_function']}({passed})")
        answer = self.value(f"load {_stored(returned)}, ptr %result") if only else ""
        if returned == "i1":
            answer = self.value(f"icmp ne i8 {answer}, 0")
        self.lines += [f"  ret {returned} {answer}".rstrip(), "}", ""]
