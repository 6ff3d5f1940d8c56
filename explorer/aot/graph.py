"""Compute graphs: a fixed sequence of kernel launches over named arguments."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from explorer.aot.choices import Choice, choose, unbound
from explorer.aot.signatures import (
    Json,
    array_parameter,
    type_from,
    type_record,
    type_text,
)
from explorer.display import Displayable
from explorer.errors import ArgumentError, counted, did_you_mean
from explorer.fields import Ndarray
from explorer.ir import ArraySymbol
from explorer.ir.queries import symbols_used
from explorer.kernels import arguments
from explorer.language import Matrix, MatrixType

__all__ = ["Arg", "ArgKind", "Graph", "GraphBuilder"]

MAX_DISPATCHES = 100_000
MAX_NDIM = 32


class ArgKind(Enum):
    """What an argument of a graph is: a number, a vector or matrix, or an array."""

    SCALAR = "scalar"
    MATRIX = "matrix"
    NDARRAY = "array"


class Arg:
    """A named argument of a graph. An array's `dtype` may be a vector or matrix type."""

    def __init__(self, tag: ArgKind, name: str, dtype: Any = None, ndim: int = 0) -> None:
        if not isinstance(tag, ArgKind) or not isinstance(name, str) or dtype is None:
            raise ArgumentError(
                "an `Arg` takes an `ArgKind`, a name and a dtype",
                help='as in `Arg(ArgKind.NDARRAY, "x", ex.f32, ndim=1)`',
            )
        type, is_array = type_record(dtype), tag is ArgKind.NDARRAY
        is_matrix = bool(type.get("element_shape"))
        if "members" in type or (not is_array and is_matrix != (tag is ArgKind.MATRIX)):
            raise ArgumentError(f"`{name}` is {tag}, so its dtype cannot be {type_text(type)}")
        if not isinstance(ndim, int | np.integer) or not 0 <= ndim <= (MAX_NDIM if is_array else 0):
            raise ArgumentError(f"`{name}` is {tag}, so its ndim cannot be {ndim!r}")
        self.tag, self.name = tag, name
        self.record: Json = {"name": name, "kind": tag.value, "ndim": int(ndim)} | type

    def __repr__(self) -> str:
        return f"{self.name}: {type_text(self.record)}"


class Dispatch(NamedTuple):
    """One launch: its arguments, and what it reads and writes, by their names in the graph.

    A field may have the name of an argument, so `written_arrays` has the arguments alone.
    """

    kernel: str
    arguments: Sequence[str]
    reads: Sequence[str]
    writes: Sequence[str]
    written_arrays: Sequence[str]
    launch: Callable[..., Any]
    choice: Choice | None = None


class _Pending(NamedTuple):
    choice: Choice
    args: Sequence[Arg]


class Sequential:
    """Dispatches in order. It may be appended to a graph any number of times."""

    def __init__(self) -> None:
        self.items: list[_Pending | Sequential] = []

    def dispatch(self, kernel_fn: Any, *args: Arg, template_args: Any = None) -> None:
        """Add a launch, with an `Arg` for each parameter that is not a template."""
        kernel, given = unbound(kernel_fn, template_args)
        parameters = [each for each in kernel.parameters if each.kind != "template"]
        if len(args) != len(parameters) or not all(isinstance(arg, Arg) for arg in args):
            raise ArgumentError(
                f"`{kernel.name}` is dispatched with {counted(len(parameters), '`Arg`')}, "
                f"for ({', '.join(each.name for each in parameters)}), but is given {args!r}"
            )
        for (name, kind, type), arg in zip(parameters, args, strict=True):
            wanted = "an array" if kind == "array" else type_text(type_record(type))
            if wanted != ("an array" if arg.tag is ArgKind.NDARRAY else type_text(arg.record)):
                raise ArgumentError(
                    f"parameter `{name}` of `{kernel.name}` takes {wanted}, not `{arg!r}`"
                )
            if kind == "array":
                given[name] = Ndarray(type_from(arg.record), (1,) * arg.record["ndim"])
        choice = choose(kernel, given)
        for (name, kind, _), arg in zip(parameters, args, strict=True):
            if kind == "array" and choice.fixed[name].element_shape != given[name].element_shape:
                raise ArgumentError(
                    f"parameter `{name}` of `{kernel.name}` has elements of shape "
                    f"{choice.fixed[name].element_shape}, unlike `{arg!r}`"
                )
        self.items.append(_Pending(choice, args))

    def append(self, node: Sequential) -> None:
        """Add the dispatches of a sequence, as it will be when the graph is compiled."""
        if not isinstance(node, Sequential):
            raise ArgumentError("`append` takes what `create_sequential` gives")
        self.items.append(node)

    def _flattened(self) -> Iterator[_Pending]:
        """Each dispatch in order. Sequences that nest or repeat past all reason are refused."""
        path, inside = [(self, iter(self.items))], {self}
        for _ in range(4 * MAX_DISPATCHES):
            if not path:
                return
            item = next(path[-1][1], None)
            if item is None:
                inside.remove(path.pop()[0])
            elif isinstance(item, _Pending):
                yield item
            elif item in inside:
                raise ArgumentError("a sequence contains itself, so the graph would never end")
            else:
                inside.add(item)
                path.append((item, iter(item.items)))
        raise _too_long()


def _too_long() -> ArgumentError:
    return ArgumentError(
        f"the graph is longer than the limit of {MAX_DISPATCHES:,} dispatches",
        help="run a shorter one in a loop",
    )


class GraphBuilder(Sequential):
    """A `Sequential` that compiles its dispatches and sequences into a `Graph`."""

    def create_sequential(self) -> Sequential:
        """An empty sequence, to fill and then `append`."""
        return Sequential()

    def compile(self) -> Graph:
        """Check every kernel and argument, and give the graph. Nothing runs."""
        args: dict[str, Arg] = {}
        compiled: dict[int, Dispatch] = {}
        dispatches = []
        for pending in self._flattened():
            if id(pending) not in compiled:
                for arg in pending.args:
                    if (first := args.setdefault(arg.name, arg)).record != arg.record:
                        raise ArgumentError(
                            f"one name has two types: `{first!r}` and `{arg!r}`",
                            help="give one of them another name",
                        )
                compiled[id(pending)] = _compiled(pending)
            dispatches.append(compiled[id(pending)])
        if len(dispatches) > MAX_DISPATCHES:
            raise _too_long()
        return Graph([arg.record for arg in args.values()], dispatches)


def _compiled(pending: _Pending) -> Dispatch:
    choice, names = pending.choice, [arg.name for arg in pending.args]
    program, _ = choice.translated()
    passed = [each.name for each in choice.kernel.parameters if each.kind != "template"]
    in_graph = dict(zip(passed, names, strict=True))

    def named(symbols: Iterable[Any]) -> list[str]:
        found = (in_graph[s.name] if isinstance(s, ArraySymbol) else s.name for s in symbols)
        return list(dict.fromkeys(found))

    reads, writes = symbols_used(program)
    arrays = named(symbol for symbol in writes if isinstance(symbol, ArraySymbol))
    launch = partial(_launch, choice)
    return Dispatch(choice.kernel.name, names, named(reads), named(writes), arrays, launch, choice)


def _launch(choice: Choice, *values: Any) -> None:
    """Call the kernel, with the templates' values put back among the others."""
    given, fixed = iter(values), choice.fixed
    parameters = choice.kernel.parameters
    choice.kernel(*(fixed[p.name] if p.kind == "template" else next(given) for p in parameters))


class Graph(Displayable):
    """A checked sequence of launches."""

    def __init__(self, args: Sequence[Json], dispatches: Sequence[Dispatch]) -> None:
        self.arguments = tuple(args)
        self.dispatches = tuple(dispatches)
        self._written = {name for dispatch in dispatches for name in dispatch.written_arrays}

    def run(self, args: Mapping[str, Any]) -> None:
        """Launch each kernel in turn. Every argument is checked before the first one runs."""
        if not isinstance(args, Mapping):
            raise ArgumentError("`run` takes a dict from the graph's argument names to values")
        if missing := [arg["name"] for arg in self.arguments if arg["name"] not in args]:
            close = did_you_mean(missing[0], map(str, args))
            raise ArgumentError(
                f"the graph is not given {', '.join(f'`{name}`' for name in missing)}",
                help=close and close.replace("did you mean", "is it misspelt as"),
            )
        values = {arg["name"]: self._checked(arg, args[arg["name"]]) for arg in self.arguments}
        for dispatch in self.dispatches:
            dispatch.launch(*(values[name] for name in dispatch.arguments))

    def _checked(self, arg: Json, value: Any) -> Any:
        what, type = f"argument `{arg['name']}` of the graph", type_from(arg)
        if arg["kind"] != "array":
            numbers = arguments.numbers_of(value, type, what)
            is_matrix = isinstance(type, MatrixType)
            return Matrix.of(numbers, type.shape, type.dtype) if is_matrix else numbers[0]
        symbol, array = arguments.array_argument(array_parameter(arg), 0, value, what)
        if list(symbol.element_shape) != arg["element_shape"]:
            raise ArgumentError(
                f"{what} takes scalars, not elements of shape {symbol.element_shape}"
            )
        if arg["name"] in self._written and not array.flags.writeable:
            raise ArgumentError(f"{what} is written to, but is read-only", help="pass a copy")
        if not symbol.element_shape:
            return array
        # A kernel that is not annotated learns from its argument which axes are an element's.
        elements = array.view(_Elements)
        elements.element_shape = symbol.element_shape
        return elements


class _Elements(np.ndarray[Any, Any]):
    """A NumPy view that, like an ndarray, knows the shape of its elements."""

    element_shape: tuple[int, ...] = ()
