"""Shortcuts: what checking a call's arguments came to, kept for the next call that is like it.

Checking takes ten times as long as a small kernel runs. But it depends only on which objects the
templates are, on the classes of the numbers, and on where and how each array lies in memory. Those
make a key, and a call with a known key goes straight to the instance that served it before.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from types import CodeType
from typing import Any, cast

import numpy as np

from explorer.frontend.captures import is_a, is_constant
from explorer.kernels.arguments import Call, numbers_of
from explorer.kernels.instances import Instance
from explorer.language import NUMBERS, CompoundType, Parameter, TreePart
from explorer.runtime.memory import Array
from explorer.runtime.native import native
from explorer.typeir import f16, u1

_MAX_KEYS = 256


# An instance, the words for the arrays, and watchers that drop it when a template dies.
Shortcut = tuple[Instance, tuple[int, ...], list[Any]]


class Shortcuts:
    """Those of one kernel. A key has several if captured fields are swapped back and forth.

    `split(*args)` gives a call's key and its numbers. It may raise anything for odd arguments.
    If there are only numbers there is nothing to split, and the one key is `()`.
    """

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self._templates = [n for n, each in enumerate(parameters) if each.kind == "template"]
        self._numbers = [n for n, each in enumerate(parameters) if _is_plain_number(each)]
        self.known: dict[Hashable, list[Shortcut]] = {}
        self.split = None if all(map(_is_plain_number, parameters)) else _splitter(parameters)

    def add(
        self, args: Sequence[Any], call: Call, instance: Instance, array_words: tuple[int, ...]
    ) -> None:
        """Note the instance for a call that has passed every check, if a key can describe it."""
        for position in self._numbers:
            if not isinstance(args[position], NUMBERS):
                return  # It is an array of no axes, and its class says too little of that.
        for position in self._templates:
            if not _always_compiles_alike(args[position], call):
                return
        try:
            key = self.split(*args)[0] if self.split else ()
        except LookupError:  # An array of another library.
            return
        known = self.known
        # The key holds each template's id, which another object may get once that is gone.
        watchers = [_watcher(args[n], partial(known.pop, key)) for n in self._templates]
        others = [each for each in known.get(key, ()) if each[0] is not instance]
        if len(known) >= _MAX_KEYS:
            known.clear()
        known[key] = [(instance, array_words, watchers), *others]


def _always_compiles_alike(template: Any, call: Call) -> bool:
    """A list does not. An object that the call knows only by its id has guards to watch it."""
    is_known_by_id = id(template) in cast("tuple[Hashable]", call.key)
    return is_known_by_id or is_a(template, TreePart) or is_constant(template)


def _watcher(template: Any, on_death: Callable[[Any], object]) -> object:
    try:
        return weakref.ref(template, on_death)
    except TypeError:
        return template  # It is a constant, or its instance holds it too.


def _is_plain_number(parameter: Parameter) -> bool:
    """Whether `struct` converts and checks this argument just as we would."""
    kind, type = parameter.kind, parameter.type
    return kind == "value" and not isinstance(type, CompoundType) and type not in (u1, bool, f16)


@cache
def _layout_of() -> Callable[[Array], bytes]:
    return native().builtin("python_layout_of")


def _array_key(value: Any) -> Hashable:
    """All that is checked or passed of a NumPy array or an ndarray."""
    array = value if isinstance(value, np.ndarray) else getattr(value, "numpy_view", None)
    if not isinstance(array, np.ndarray):
        raise LookupError
    return _layout_of()(array), array.dtype, getattr(value, "element_shape", None)


def _splitter(parameters: Sequence[Parameter]) -> Callable[..., tuple[Hashable, tuple[Any, ...]]]:
    """Written out for these parameters, since a loop over them would double a launch's time.

    For `(self, x: ndarray(), k: f32)` it is
    `lambda a0, a1, a2: ((id(a0), array_key(a1), type(a2)), (a2,))`.
    """
    namespace: dict[str, Any] = {"__name__": __name__, "array_key": _array_key}
    names = key = numbers = ""
    for n, parameter in enumerate(parameters):
        names += f"a{n}, "
        if parameter.kind == "template":
            key += f"id(a{n}), "
        elif parameter.kind == "array":
            key += f"array_key(a{n}), "
        elif _is_plain_number(parameter):
            key += f"type(a{n}), "
            numbers += f"a{n}, "
        else:
            namespace[f"convert{n}"] = partial(numbers_of, type=parameter.type, what="")
            numbers += f"*convert{n}(a{n}), "
    return eval(_compiled(f"lambda {names}: (({key}), ({numbers}))"), namespace)  # type: ignore[no-any-return]


@cache
def _compiled(expression: str) -> CodeType:
    return compile(expression, __file__, "eval")
