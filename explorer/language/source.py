"""Finds the text of a function, wherever it was typed."""

from __future__ import annotations

import ast
import contextlib
import inspect
import itertools
import linecache
import sys
import tokenize
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from types import CellType, CodeType, FrameType, FunctionType
from typing import Any

from explorer.errors import KernelSyntaxError, Source, Span, is_our_file
from explorer.language.private_names import codes_in, renamed_in, without_cell

_text_numbers = itertools.count(1)


def user_frame() -> FrameType:
    """The innermost frame that is not ours."""
    frame = sys._getframe(1)
    while frame.f_back and is_our_file(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def run_text(text: str, namespace: dict[str, Any]) -> str:
    """Execute Python so that the kernels in it can find their source. Returns its file name."""
    name = f"<kernel-{next(_text_numbers)}>"
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    exec(compile(text, name, "exec", dont_inherit=True), namespace)
    return name


def function_from_text(text: str) -> FunctionType:
    """The one function that `text` defines, seeing the caller's global names."""
    text = inspect.cleandoc("\n" + text) + "\n"
    try:
        statements = ast.parse(text).body
    except SyntaxError as error:
        raise KernelSyntaxError(
            f"line {error.lineno} of the text is not Python: {error.msg}"
        ) from None
    if len(statements) != 1 or not isinstance(statements[0], ast.FunctionDef):
        raise KernelSyntaxError("the text of a kernel or func must be one `def`")
    if statements[0].decorator_list:
        raise KernelSyntaxError(
            "the text of a kernel or func cannot have a decorator", help="start it at the `def`"
        )
    names = user_frame().f_globals
    namespace = dict(names)
    run_text(text, namespace)
    made = namespace[statements[0].name]
    function = FunctionType(made.__code__, names, made.__name__, made.__defaults__)
    function.__annotations__ = made.__annotations__
    return function


def _cell_under_magic() -> list[str]:
    """The text that a cell magic such as `%%time` is running, which it compiles without keeping."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_name != "run_cell_magic":
        frame = frame.f_back
    if frame is None:
        return []
    text: str = frame.f_locals["self"].transform_cell(frame.f_locals["cell"])
    return text.splitlines(keepends=True)


def frames_around(code: CodeType) -> Iterator[FrameType]:
    """The running functions, classes and cell in which some code was written, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if any(constant is code for constant in frame.f_code.co_consts):
            code = frame.f_code
            yield frame
        frame = frame.f_back


def _annotated_names(function: ast.FunctionDef) -> Iterator[str]:
    """The names in the annotations of a function's variables."""
    for node in ast.walk(function):
        if isinstance(node, ast.AnnAssign):
            yield from (each.id for each in ast.walk(node.annotation) if isinstance(each, ast.Name))


class _EvaluateAnnotations(ast.NodeTransformer):
    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        return [ast.copy_location(ast.Expr(node.annotation), node), node]


@lru_cache(maxsize=8)
def _closures(file_text: str) -> dict[int, set[str]]:
    """By first line, what each function would close over if variables' annotations were run."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Python has given them once already.
            tree = _EvaluateAnnotations().visit(ast.parse(file_text))
            module = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError:
        return {}
    closures: dict[int, set[str]] = {}
    for code in codes_in(module):
        closures.setdefault(code.co_firstlineno, set()).update(code.co_freevars)
    return closures


class FunctionText:
    """A function's source. The lines are kept at once, as files change, and parsed when needed."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.code = function.__code__
        filename = self.code.co_filename
        self._lines = []
        self._surroundings = self.code
        self.annotation_cells: dict[str, CellType] = {}
        self.lost_names: set[str] = set()
        if not is_our_file(filename):
            linecache.checkcache(filename)
            self._lines = linecache.getlines(filename, function.__globals__) or _cell_under_magic()
            frames = list(frames_around(self.code))
            # Python compiles no code for a local's annotation, so only the cell has that name.
            if frames:
                self._surroundings = frames[-1].f_code
            if "<locals>" in self.code.co_qualname:
                with contextlib.suppress(KernelSyntaxError):  # It is raised again on compiling.
                    self._keep_annotated_names(frames, self._lines)

    def _keep_annotated_names(self, frames: list[FrameType], file_lines: list[str]) -> None:
        """Keep the `real` of `x: real = 0` if it is a variable of an enclosing function.

        The closure lacks it from Python 3.14 on, and wherever annotations are postponed. If that
        function has returned, or has not assigned it yet, the name is one of the `lost_names`.
        """
        wanted = set(_annotated_names(self.tree)) - set(self.code.co_freevars)
        if not wanted:
            return
        enclosing = wanted & _closures("".join(file_lines)).get(self.code.co_firstlineno, set())
        for frame in frames:
            outer = frame.f_code
            if outer.co_flags & inspect.CO_OPTIMIZED:  # It is neither a class nor a module.
                variables = {*outer.co_varnames, *outer.co_cellvars, *outer.co_freevars}
                for name in wanted & variables & set(frame.f_locals):
                    self.annotation_cells[name] = CellType(frame.f_locals[name])
                wanted -= variables
        self.lost_names = enclosing - set(self.annotation_cells)

    @cached_property
    def _parsed(self) -> tuple[Source, ast.FunctionDef, int]:
        code = self.code
        lines = (self._lines or linecache.getlines(code.co_filename))[code.co_firstlineno - 1 :]
        self._lines = []
        try:
            block = inspect.getblock(lines)
            # An indented function parses as the body of something, with its columns intact.
            wrapper = ["if 1:\n"] if block[0][0] in " \t" else []
            node = ast.parse("".join([*wrapper, *block])).body[0]
            node = node.body[0] if isinstance(node, ast.If) else node
        except (SyntaxError, IndexError, tokenize.TokenError):
            node = None
        if code.co_name == "<lambda>" or isinstance(node, ast.AsyncFunctionDef):
            raise KernelSyntaxError("a kernel or func must be written with a plain `def`")
        names = (code.co_name, without_cell(code.co_name))
        if not isinstance(node, ast.FunctionDef) or node.name not in names:
            raise KernelSyntaxError(
                f"the source of `{code.co_name}` cannot be found: Python does not keep the text "
                "of code that comes from `exec`, `-c`, standard input or its older prompts",
                help='define it in a file or a notebook cell, or pass text: `ex.kernel("def ...")`',
            )
        text = tuple(line.rstrip("\r\n") for line in block)
        source = Source(node.name, code.co_filename, code.co_firstlineno, text)
        return source, node, code.co_firstlineno - 1 - len(wrapper)

    @cached_property
    def _renamed(self) -> dict[str, str]:
        return renamed_in(self._surroundings)

    def global_key(self, name: str) -> str:
        """Under what a global name of the text is found in the function's globals."""
        return self._renamed.get(name, name) if name.startswith("_") else name

    def private_values(self, namespace: Mapping[str, Any]) -> dict[str, Any]:
        """The renamed globals that exist by now, under the names that the text uses."""
        return {name: namespace[key] for name, key in self._renamed.items() if key in namespace}

    @property
    def source(self) -> Source:
        return self._parsed[0]

    @property
    def tree(self) -> ast.FunctionDef:
        return self._parsed[1]

    def span(self, node: Any, caller: Span | None = None) -> Span:
        source, _, shift = self._parsed
        first, last = node.lineno + shift, node.end_lineno + shift
        return Span(source, first, node.col_offset, last, node.end_col_offset, caller)
