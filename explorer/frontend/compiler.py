"""One run of the front end: the builder, the frames, and dispatch on the kind of syntax node."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from explorer.errors import (
    CompileError,
    ExplorerError,
    KernelIndexError,
    KernelNameError,
    KernelSyntaxError,
    KernelTypeError,
    Span,
)
from explorer.frontend.captures import Captures, fingerprint
from explorer.frontend.frames import Frame
from explorer.ir import FieldSymbol, Function, NodeSymbol, Op, Value, ops
from explorer.language import Traced, new_symbol, values
from explorer.language.scope import Tracer

MAX_OPS = 200_000
MAX_STEPS = 200_000
_MOST_NESTED_JUMPS = 12

# Values that hold no variable to read, and nothing that could change.
_SETTLED = (Traced, int, float, bool)

Handler = TypeVar("Handler", bound=Callable[..., Any])
_HANDLERS: dict[type, Callable[..., Any]] = {}

_NOT_IN_KERNELS: dict[type, tuple[str, str | None]] = {
    ast.Try: ("`try`", "a failed check stops the kernel; catch the error around its call"),
    ast.Raise: ("`raise`", "use `assert condition, message`"),
    ast.With: ("`with`", None),
    ast.Lambda: ("`lambda`", "define an `@ex.func` outside the kernel"),
    ast.FunctionDef: ("a nested `def`", "define it outside the kernel, as an `@ex.func`"),
    ast.ClassDef: ("`class`", "define it outside the kernel, with `@ex.dataclass`"),
    ast.Import: ("`import`", "import it outside the kernel"),
    ast.ImportFrom: ("`import`", "import it outside the kernel"),
    ast.Global: ("`global`", "keep what a kernel changes in a field"),
    ast.Nonlocal: ("`nonlocal`", "keep what a kernel changes in a field"),
    ast.Delete: ("`del`", None),
    ast.Match: ("`match`", "use `if` and `elif`"),
    ast.GeneratorExp: ("a generator expression", "use a list comprehension: `[... for ...]`"),
    ast.Set: ("a set", "use a list or a tuple"),
    ast.Yield: ("`yield`", None),
}
_PYTHON_ERRORS: tuple[tuple[type[Exception], type[CompileError]], ...] = (
    (TypeError, KernelTypeError),
    (NameError, KernelNameError),
    (LookupError, KernelIndexError),
    (Exception, CompileError),
)


def handles(*kinds: type) -> Callable[[Handler], Handler]:
    """Register how a kind of syntax node is compiled."""

    def register(handler: Handler) -> Handler:
        _HANDLERS.update(dict.fromkeys(kinds, handler))
        return handler

    return register


class Compiler(Tracer):
    """What the handlers of syntax nodes share. They all call it `c`."""

    frame: Frame

    def __init__(self, call: Callable[..., Any]) -> None:
        super().__init__()
        self._call = call
        self.captures = Captures()
        self.symbols: dict[Hashable, FieldSymbol | NodeSymbol] = {}
        self.targets: list[Any] = []  # The field or node behind each symbol.
        self._handles: dict[int, tuple[Any, FieldSymbol | NodeSymbol]] = {}  # Kept, for its `id`.
        self.function_names: dict[Hashable, str] = {}
        self.functions: list[Function] = []
        self.static_depth = 0
        self.loops_written = 0
        self._ops_left, self._steps_left = MAX_OPS, MAX_STEPS

    def call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self._call(self, function, args, kwargs)

    def symbol(self, thing: Any) -> Any:
        if id(thing) not in self._handles:
            key = fingerprint(thing, [])  # Two handles may stand for one field.
            if key not in self.symbols:
                self.symbols[key] = new_symbol(thing, len(self.targets))
                self.targets.append(thing)
            self._handles[id(thing)] = thing, self.symbols[key]
        return self._handles[id(thing)][1]

    def add(self, op: Op) -> tuple[Value, ...]:
        self._ops_left -= 1
        if self._ops_left < 0:
            raise _too_big(f"{MAX_OPS:,} operations")
        self.ops.append(op)
        return op.results

    def step(self) -> None:
        """Count work that may emit nothing, so that compiling always ends."""
        self._steps_left -= 1
        if self._steps_left < 0:
            raise _too_big(f"{MAX_STEPS:,} statements")

    # Dispatch

    def place(self, node: ast.AST) -> Any:
        """Compile a node. An expression gives its value, with variables and elements unread."""
        outer = self.span
        self.span = self.span_of(node)
        try:
            return _HANDLERS.get(type(node), _reject)(self, node)
        except ExplorerError as error:
            error.locate(self.span)
            raise
        except (RecursionError, MemoryError):
            raise
        except Exception as error:
            ours = next(new for old, new in _PYTHON_ERRORS if isinstance(error, old))
            raise ours(f"{type(error).__name__}: {error}", span=self.span) from None
        finally:
            self.span = outer

    def evaluate(self, node: ast.expr) -> Any:
        value = self.place(node)
        if type(value) in _SETTLED:
            return value
        self.captures.use(value)
        return values.read(value)

    def span_of(self, node: ast.AST) -> Span:
        return self.frame.marked.text.span(node, self.frame.caller)

    @contextmanager
    def pointing_at(self, node: ast.AST) -> Iterator[None]:
        """Blame a part of the current node for any error inside."""
        try:
            yield
        except ExplorerError as error:
            error.locate(self.span_of(node))
            raise

    def block(self, statements: Sequence[ast.stmt]) -> None:
        with self.frame:
            self.statements(statements)

    def statements(self, statements: Iterable[ast.stmt], jumps: int = 0) -> None:
        """What follows a `break`, `continue` or `return` goes under an `if`. `jumps` counts those
        `if`s: they nest, which tells the passes most, until there are too many."""
        pending = deque(statements)
        self._up_to_a_jump(pending)
        if pending and jumps < _MOST_NESTED_JUMPS:
            self.unless_skipping(lambda: self.statements(pending, jumps + 1))
            return
        while pending:
            self.unless_skipping(lambda: self._one_stretch(pending, jumps))
            self._lift_variables()

    def _up_to_a_jump(self, pending: deque[ast.stmt]) -> None:
        exits = self.frame.innermost_exits
        before = exits.jumps
        while pending and exits.jumps == before:
            self.step()
            self.place(pending.popleft())
            if self.frame.leaving:
                pending.clear()

    def _one_stretch(self, pending: deque[ast.stmt], jumps: int) -> None:
        names = self.frame.scopes[-1]
        known = len(names)
        self._up_to_a_jump(pending)
        new = list(names.values())[known:]
        if pending and any(name.read_only_as and values.is_run_time(name.value) for name in new):
            # `static` has named a value of this `if`, so whatever may use it must be inside too.
            self.unless_skipping(lambda: self.statements(pending, jumps))
            pending.clear()

    def _lift_variables(self) -> None:
        """Declare the variables of the last `if` before it, so that what follows can use them."""
        branch = self.ops.pop()
        arm, other = branch.regions
        self.ops += [op for op in arm.ops if op.kind is ops.SLOT]
        rest = tuple(op for op in arm.ops if op.kind is not ops.SLOT)
        self.ops.append(branch._replace(regions=(arm._replace(ops=rest), other)))

    def unless_skipping(self, body: Callable[[], None]) -> None:
        skipping = self.frame.innermost_exits.skipping
        assert skipping is not None
        self.when(self.op(ops.NOT, skipping.load()), body)

    @contextmanager
    def at_run_time(self) -> Iterator[None]:
        """Compile code that runs only sometimes, or many times."""
        frame = self.frame
        self.depth, frame.depth = self.depth + 1, frame.depth + 1
        try:
            yield
        finally:
            self.depth, frame.depth, frame.leaving = self.depth - 1, frame.depth - 1, None

    def set_aside(self, compile: Callable[[], Any]) -> tuple[list[Op], Any]:
        """Compile an expression that may be skipped, keeping its ops out of the current region."""
        outer, self.ops = self.ops, []
        try:
            with self.at_run_time():
                value = compile()
            return self.ops, value
        finally:
            self.ops = outer

    def each(self, iterable: Iterable[Any]) -> Iterator[Any]:
        """Iterate at compile time."""
        for item in iterable:
            self.step()
            yield item


def _reject(c: Compiler, node: ast.AST) -> None:
    what, help = _NOT_IN_KERNELS.get(type(node), ("this kind of Python", None))
    raise KernelSyntaxError(f"a kernel cannot use {what}", help=help)


def _too_big(limit: str) -> CompileError:
    return CompileError(
        f"the kernel grows past {limit} when its static loops and calls are written out",
        help="remove `ex.static` from a long loop, or use `@ex.real_func` for recursion",
    )
