"""How the user would reach each field from some variables. None of the user's code is run."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

from explorer.fields.handles import Field
from explorer.fields.ndarrays import Ndarray
from explorer.frontend.captures import is_a, is_library, own_attributes
from explorer.trees import holders

Routes = Iterable[tuple[str, Any]]
_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})


def routes_from(
    variables: Routes,
    package: str = "",
    further: Callable[[str, Any], Routes] | None = None,
    every: tuple[type, ...] = (),
) -> dict[str, Any]:
    """Each value once, under the first of its shortest routes, such as `solver.levels[2]`.

    Containers and the user's objects are followed, and those of `package` even if it is installed.
    `further` gives any other values that one leads to. One of the kinds in `every` is given under
    each variable, attribute or item that holds it.
    """
    routes, seen, waiting = {}, set(), deque(variables)
    while waiting:
        route, value = waiting.popleft()
        if type(value) in _PLAIN or (id(value) in seen and not is_a(value, every)):
            continue
        seen.add(id(value))
        routes[route] = value
        if not is_a(value, (Field, Ndarray)):
            parts = (each for each in _parts(value, package) if type(each[1]) not in _PLAIN)
            waiting += ((route + way.format(key), part) for key, part, way in parts)
            waiting += further(route, value) if further else ()
    return routes


def _parts(value: Any, package: str) -> Iterator[tuple[Any, Any, str]]:
    """The key of each part, the part, and how the step to it is written."""
    kind = type(value)
    if issubclass(kind, dict):
        yield from ((key, part, "[{!r}]") for key, part in dict.items(value))
    elif issubclass(kind, list | tuple | deque):
        yield from ((number, part, "[{}]") for number, part in enumerate(value))
    module = str(kind.__module__)
    is_users = module.partition(".")[0] == package != "builtins" or not is_library(module)
    if is_users or kind is SimpleNamespace or holders.is_holder(value):
        attributes = dict(own_attributes(value))
        for base in kind.__mro__:
            for name, member in vars(base).items():
                is_slot = type(member) is MemberDescriptorType
                if name[:2] != "__" and name not in attributes:
                    attributes[name] = getattr(value, name, None) if is_slot else member
        yield from ((name, part, ".{}") for name, part in attributes.items())


def name_after(route: str) -> str:
    """A name for a field that has none: `levels_2` for `s.levels[2]`, `dye_new` for `s.dye.new`."""
    dotted, bracket, rest = route.partition("[")
    ending = dotted.removeprefix("self.").split(".")[-1 if bracket else -2 :]
    return "_".join(re.findall(r"\w+", " ".join([*ending, rest]))) or "field"
