"""The decorators that mark Python functions as part of the kernel language."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import FunctionType, MethodType
from typing import Any, TypeVar

from explorer.errors import ArgumentError, KernelNameError, KernelSyntaxError, Span
from explorer.language import worlds
from explorer.language.annotations import ArrayType, Template, template
from explorer.language.parameters import Parameter, parameters_of
from explorer.language.private_names import as_written
from explorer.language.scope import active
from explorer.language.source import FunctionText, frames_around, function_from_text, user_frame

T = TypeVar("T")

if sys.version_info >= (3, 14):
    from annotationlib import Format

    _signature = functools.partial(inspect.signature, annotation_format=Format.FORWARDREF)
else:
    _signature = inspect.signature


def _has_postponed_annotations(function: Callable[..., Any]) -> bool:
    """Whether any is text or, from Python 3.14 on, names something that is not defined yet."""
    try:
        return any(isinstance(each, str) for each in function.__annotations__.values())
    except NameError:
        return True


def bound_arguments(
    name: str, signature: inspect.Signature, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        # Taichi calls this a syntax error, and Python a type error.
        raise KernelSyntaxError.also(ArgumentError)(
            f"`{name}` is called with the wrong arguments: {error}",
            help=f"it takes ({', '.join(signature.parameters)})",
        ) from None
    bound.apply_defaults()
    return bound.arguments


class Marked:
    """A Python function that the front end compiles, with its text and its annotations."""

    def __init__(self, function: Callable[..., Any] | str) -> None:
        if isinstance(function, str):
            function = function_from_text(function)
        if not isinstance(function, FunctionType):
            raise KernelSyntaxError(
                f"only a function can be compiled, not a {type(function).__name__}",
                help="put this decorator directly above the `def`",
            )
        functools.update_wrapper(self, function)
        with contextlib.suppress(NameError):  # Python 3.14 no longer copies these.
            self.__annotations__ = function.__annotations__
        self.function = function
        self.world = worlds.adopt(function)
        self.name = as_written(function.__name__)
        self.text = FunctionText(function)
        self.signature = _signature(function)
        self._refuse_open_parameters()
        # Postponed annotations may name what is local to the place of definition.
        self._local_names: dict[str, Any] = {}
        if _has_postponed_annotations(function):
            self._local_names.update(self.text.private_values(function.__globals__))
            for frame in reversed([user_frame(), *frames_around(function.__code__)]):
                if frame.f_locals is not frame.f_globals:
                    self._local_names.update(frame.f_locals)

    def _refuse_open_parameters(self) -> None:
        for name, declared in self.signature.parameters.items():
            if declared.kind not in (declared.POSITIONAL_ONLY, declared.POSITIONAL_OR_KEYWORD):
                raise KernelSyntaxError(
                    f"`{self.name}` cannot take `*args`, `**kwargs` or keyword-only parameters",
                    span=self.span_of_parameter(name),
                    help="name each parameter, or pass a tuple as an `ex.template()`",
                )

    def span_of_parameter(self, name: str) -> Span:
        found = (n for n in ast.walk(self.text.tree.args) if getattr(n, "arg", None) == name)
        return self.text.span(next(found, self.text.tree))

    @property
    def is_method(self) -> bool:
        """Whether the function was written in the body of a class."""
        owner = self.function.__qualname__.rpartition(".")[0]
        return bool(owner) and not owner.endswith("<locals>")

    @functools.cached_property
    def annotations(self) -> dict[str, Any]:
        found = {}
        for name, annotation in self._evaluated_annotations():
            if annotation is template or annotation is Template or annotation is ArrayType:
                annotation = annotation()
            if annotation is not None and annotation is not Any:
                found[name] = annotation
        self._local_names = {}
        return found

    def _evaluated_annotations(self) -> Iterator[tuple[str, Any]]:
        try:
            for name, annotation in self.function.__annotations__.items():
                if isinstance(annotation, str):
                    annotation = eval(annotation, self.function.__globals__, self._local_names)
                yield name, annotation
        except NameError as error:
            raise KernelNameError(f"in the annotations of `{self.name}`, {error}") from None

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """A call's arguments by name, in the order of the parameters."""
        return bound_arguments(self.name, self.signature, args, kwargs)

    def __reduce__(self) -> str:
        """Like a function, it is its own copy, and is pickled by name."""
        return self.function.__qualname__

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError


class Func(Marked):
    """A function that kernels call. It is inlined unless it `is_real`."""

    def __init__(
        self, function: Callable[..., Any] | str, is_real: bool = False, in_python: bool = False
    ) -> None:
        super().__init__(function)
        self.is_real = is_real
        self.in_python = in_python
        # Postponed annotations may name what is not defined yet, so they wait for the first call.
        if not _has_postponed_annotations(self.function):
            self.parameters  # noqa: B018 (raises if an annotation is wrong)

    @functools.cached_property
    def parameters(self) -> list[Parameter]:
        return parameters_of(self, "real_func" if self.is_real else "func")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if tracer := active.get():
            return tracer.call(self, args, kwargs)
        if not self.in_python:
            raise KernelSyntaxError(
                f"`{self.name}` is a `func`, so only a kernel can call it",
                help="call it from a kernel, or mark it `@ex.pyfunc` to use it in both",
            )
        return self.function(*args, **kwargs)


def func(function: Callable[..., Any] | str) -> Func:
    """Mark a function that kernels can call. It is inlined, so it may recurse only statically."""
    return Func(function)


def pyfunc(function: Callable[..., Any] | str) -> Func:
    """Mark a function that both kernels and Python can call."""
    return Func(function, in_python=True)


def real_func(function: Callable[..., Any] | str) -> Func:
    """Mark a function that is really called, so that it may recurse and return early."""
    return Func(function, is_real=True)


def data_oriented(cls: type[T]) -> type[T]:
    """Mark a class whose methods may be kernels. `self` is then a template argument."""
    cls._data_oriented = True  # type: ignore[attr-defined]
    return cls


def takes_places(function: T) -> T:
    """Mark a function that is given variables and elements themselves, not what they hold."""
    function.takes_places = True  # type: ignore[attr-defined]
    return function
