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
from typing import Any

import numpy as np

from explorer.frontend.captures import handle, has_lasting_fingerprint
from explorer.kernels.arguments import Call, array_words, numbers_of
from explorer.kernels.instances import Instance
from explorer.language import NUMBERS, CompoundType, Parameter
from explorer.runtime.memory import Array
from explorer.runtime.native import native
from explorer.typeir import f16, u1

_MAX_KEYS = 1024


# An instance, the words for the arrays, and watchers that drop it when a template dies.
Shortcut = tuple[Instance, tuple[int, ...], list[Any]]


class Shortcuts:
    """Those of one kernel. A key has several if captured fields are swapped back and forth.

    `split(*args)` gives a call's key and its numbers. It may raise anything for odd arguments.
    If there are only numbers there is nothing to split, and the one key is `()`.
    """

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.parameters = parameters
        self.known: dict[Hashable, list[Shortcut]] = {}
        self.split = None if all(map(_is_plain_number, parameters)) else _splitter(parameters)

    def add(self, args: Sequence[Any], call: Call, instance: Instance) -> None:
        """Note the instance for a call that has passed every check, if a key can describe it."""
        if not all(map(_has_key, self.parameters, args)):
            return
        key = self.split(*args)[0] if self.split else ()
        known = self.known
        watchers = []
        for parameter, value in zip(self.parameters, args, strict=True):
            if parameter.kind == "template":
                # The key holds its id, which another object may get once it is gone.
                held = handle(value)
                is_weak = isinstance(held, weakref.ref)
                watchers.append(weakref.ref(value, partial(known.pop, key)) if is_weak else held)
        words = tuple([word for each in call.arrays for word in array_words(*each)])
        others = [each for each in known.get(key, ()) if each[0] is not instance]
        if len(known) >= _MAX_KEYS:
            known.clear()
        known[key] = [(instance, words, watchers), *others]


def _is_plain_number(parameter: Parameter) -> bool:
    """Whether `struct` converts and checks this argument just as we would."""
    kind, type = parameter.kind, parameter.type
    return kind == "value" and not isinstance(type, CompoundType) and type not in (u1, bool, f16)


def _has_key(parameter: Parameter, value: Any) -> bool:
    if parameter.kind == "template":
        return has_lasting_fingerprint(value)
    if parameter.kind == "array":
        return _array_key(value) is not None
    return isinstance(value, NUMBERS) or not _is_plain_number(parameter)


@cache
def _layout_of() -> Callable[[Array], bytes]:
    return native().builtin("python_layout_of")


def _array_key(value: Any) -> Hashable:
    """All that is checked or passed of a NumPy array or an ndarray, and None for anything else."""
    array = value if isinstance(value, np.ndarray) else getattr(value, "numpy_view", None)
    if not isinstance(array, np.ndarray):
        return None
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
