"""`parse_ir`: a kernel that starts from IR. From there on it is compiled and launched as any is."""

from __future__ import annotations

import keyword
from collections.abc import Iterable, Sequence
from types import FunctionType
from typing import Any

from explorer.errors import ArgumentError, UnsupportedError
from explorer.frontend import Translation
from explorer.handwritten import matching, remaining
from explorer.ir import ArraySymbol, Memory, Op, Program, Region, ops, parse_program, print_program
from explorer.kernels import Executable, Kernel, Plan, Translated, arguments
from explorer.language import ArrayType, Grid, MatrixType, Struct, run_text, values
from explorer.passes import Pass, guarded


def parse_ir(text: str, fields: Any = None, /, **named: Any) -> IrKernel:
    """A kernel from the text of any stage of the IR, and the fields that the text declares.

    Give them by name, or in `fields`: a dict, a `data_oriented` object or a `Program`.
    """
    program = parse_program(text)
    given = ({} if fields is None else matching.by_name(fields)) | named
    return IrKernel(program, matching.things_for(program, given))


class IrKernel(Kernel):
    """A kernel that was written as IR. It is called like any other, and its `text` prints it."""

    def __init__(self, program: Program, things: Sequence[Any]) -> None:
        super().__init__(_stand_in(program))
        self.name = program.kernel.name
        self.text: str = print_program(program)  # type: ignore[assignment]
        self._program = program
        self._things = tuple(things)
        self._passes = remaining.passes_left(program)
        remaining.try_passes(*self.plan(), self._passes)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # The IR knows only scalars, so a vector or a struct stands for several of them.
        parts = (values.scalars_of(e) if isinstance(e, Grid | Struct) else [e] for e in args)
        return super().__call__(*(each for part in parts for each in part), **kwargs)

    def _checked(self, passes: Iterable[Pass]) -> tuple[Pass, ...]:
        """No pass is required, since the guard is always added and refuses what is not lowered."""
        given = tuple(passes) if isinstance(passes, Iterable) else (passes,)
        if not all(isinstance(step, Pass) for step in given):
            return super()._checked(given)  # This says what is wrong.
        return tuple(guarded(self._program, given))

    def plan(self, *args: Any, **kwargs: Any) -> Plan:
        """What would be compiled for these arguments or, given none, for the declared arrays."""
        if args or kwargs:
            return super().plan(*args, **kwargs)
        return _Written(self, self._program, self._things, self.passes).plan(freeze=False)[0]

    def _translate(self, call: arguments.Call) -> tuple[Translated, Translation]:
        program = _for_arrays(self._program, list(call.fixed.values()))
        source = _Written(self, program, self._things, self.passes)
        return source, Translation(program, self._things, (), ())


class _Written(Translated):
    """Hand-written IR with its fields. Once lowered, it no longer suits any layout."""

    def uses(self) -> tuple[list[str], list[str]]:
        reads, writes = super().uses()
        for op in remaining.ops_of(self.program):
            if isinstance(memory := getattr(op.attr, "memory", op.attr), Memory):
                (reads if op.kind.effect == "read" else writes).append(memory.label)
        return list(dict.fromkeys(reads)), list(dict.fromkeys(writes))

    def plan(self, freeze: bool = True) -> tuple[Plan, list[Any]]:
        (program, target), storages = super().plan(freeze)
        matching.need_same_layout(program, target)
        threads = min(target.threads, program.threads or target.threads)
        return Plan(program, target._replace(threads=threads)), storages

    def compile(self, plan: Plan, passes: Sequence[Pass] | None = None) -> Executable:
        if passes and plan.program.is_handwritten and remaining.last_pass_in(self.program):
            raise UnsupportedError(
                f"`{self.name}` is lowered already, so its accesses have no indices to follow",
                span=self.program.kernel.span,
                help="take the text of a stage before `lower_access`, or use `ex.debug`",
            )
        with remaining.own_errors(self.program.kernel.span):
            return super().compile(plan, passes)


def _stand_in(program: Program) -> FunctionType:
    """An empty Python function whose parameters and annotations are those of the program."""
    annotations: dict[str, Any] = {}
    for number, each in enumerate(program.parameters):
        name = each.name or ""
        if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
            name = f"argument{number}"
        while name in annotations or name == "__debug__":
            name += "_"
        if isinstance(each, ArraySymbol):
            element = MatrixType(each.element_shape, each.dtype) if each.element_shape else None
            annotations[name] = ArrayType(element or each.dtype, each.ndim)
        else:
            annotations[name] = each.type
    namespace: dict[str, Any] = {"__name__": __name__}
    run_text(f"def written({', '.join(annotations)}):\n    pass\n", namespace)
    function: FunctionType = namespace["written"]
    if results := tuple(value.type for value in program.kernel.body.yields):
        annotations["return"] = results if len(results) > 1 else results[0]
    function.__annotations__ = annotations
    function.__name__ = program.kernel.name
    return function


def _for_arrays(program: Program, given: Sequence[ArraySymbol]) -> Program:
    """The program for a call's arrays, which may have gaps or overlap as the declared do not."""
    has_relied = remaining.last_pass_in(program) is not None or any(
        getattr(op.attr, "exclusive", False) and isinstance(op.attr.target, ArraySymbol)
        for op in remaining.ops_of(program)
    )
    actual: dict[Any, ArraySymbol] = {}
    for declared, array in zip(program.arrays, given, strict=True):
        if array.element_shape != declared.element_shape:
            raise ArgumentError(
                f"`{declared.name}` is declared with elements of shape {declared.element_shape}, "
                f"not {array.element_shape}"
            )
        has_gaps = declared.packed and not array.packed
        shares = not declared.overlaps and (array.overlaps or array.same_as != declared.same_as)
        if has_relied and (has_gaps or shares):
            how = "is contiguous" if has_gaps else "shares its memory in another way"
            raise ArgumentError(
                f"this text was compiled for an array `{declared.name}` that {how}",
                help="pass arrays like those that it was compiled for, or take the text of the "
                "front end, which suits any",
            )
        actual[declared] = array._replace(name=declared.name)
    if has_relied or tuple(actual.values()) == program.arrays:
        return program

    def changed(op: Op) -> Op:
        attr = op.attr
        if op.kind in ops.LOGICAL:
            attr = attr._replace(target=actual.get(attr.target, attr.target))
        elif op.kind in (ops.SIZE, ops.STRIDE, ops.DATA):
            attr = attr._replace(array=actual[attr.array])
        return op._replace(attr=attr, regions=tuple(map(in_region, op.regions)))

    def in_region(region: Region) -> Region:
        return region._replace(ops=tuple(map(changed, region.ops)))

    program = program.rewritten(lambda function: in_region(function.body))
    return program._replace(arrays=tuple(actual.values()))
