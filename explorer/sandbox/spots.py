"""The places in Python's memory that a step can change, each with a way to read and write it."""

from __future__ import annotations

import array
import contextlib
import operator
import pickle
import random
import weakref
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from types import CellType
from typing import Any, NamedTuple

import numpy as np

from explorer.frontend.captures import is_a, items_of

# What a spot holds: some objects, which are not copied, or else some bytes.
Contents = tuple[Any, ...] | bytes
_CONTAINERS = (OrderedDict, dict, list, set, deque)


class Spot(NamedTuple):
    """One such place. Two with equal keys are the same. That of a whole dict has the `items`."""

    key: Hashable
    read: Callable[[], Contents]
    write: Callable[[Any], None]
    items: dict[Any, Any] | None = None

    def holds(self, contents: Contents) -> bool:
        now = self.read()
        if isinstance(now, bytes):
            return now == contents
        return len(now) == len(contents) and all(map(operator.is_, now, contents))


Changes = list[tuple[Spot, Contents]]


def write_all(changes: Iterable[tuple[Spot, Contents]]) -> None:
    for spot, contents in changes:
        if not spot.holds(contents):
            spot.write(contents)


def item_by_item(spot: Spot, contents: Contents) -> Changes:
    """What a dict once held, as a spot for each key that it had or has. Others are as they are."""
    if spot.items is None:
        return [(spot, contents)]
    then = _as_dict(contents)
    return [
        (item_spot(spot.items, key), (then[key],) if key in then else ())
        for key in then | spot.items
    ]


def _as_dict(contents: Contents) -> dict[Any, Any]:
    half = len(contents) // 2
    return dict(zip(contents[:half], contents[half:], strict=True))


def array_spot(values: np.ndarray[Any, Any]) -> Spot:
    """It does not keep alive an array that owns its memory, so that temporaries do not pile up."""
    held: Any = weakref.ref(values) if values.flags.owndata else lambda: values

    def read() -> bytes:
        return b"" if (values := held()) is None else bytes(np.asarray(values).tobytes())

    def write(contents: bytes) -> None:
        if (values := held()) is not None and values.flags.writeable:
            np.asarray(values)[...] = np.frombuffer(contents, values.dtype).reshape(values.shape)

    return Spot((values.ctypes.data, values.shape, values.strides, values.dtype), read, write)


def item_spot(namespace: dict[Any, Any], name: Hashable) -> Spot:
    """One name of a module or an object, which need not exist yet."""

    def write(contents: tuple[Any, ...]) -> None:
        if contents:
            namespace[name] = contents[0]
        else:
            namespace.pop(name, None)

    def read() -> Contents:
        return (namespace[name],) if name in namespace else ()

    return Spot((id(namespace), name), read, write)


def attribute_spot(kind: type, name: str) -> Spot:
    """One attribute of a class, which need not exist yet."""

    def write(contents: tuple[Any, ...]) -> None:
        if contents:
            type.__setattr__(kind, name, contents[0])
        else:
            type.__delattr__(kind, name)

    def read() -> Contents:
        return (vars(kind)[name],) if name in vars(kind) else ()

    return Spot((id(kind), name), read, write)


def slot_spot(owner: Any, slot: Any) -> Spot:
    """A member of `__slots__`, or what a closure's cell holds. Either may be empty."""

    def read() -> Contents:
        with contextlib.suppress(AttributeError, ValueError):
            return (slot.__get__(owner),)
        return ()

    def write(contents: tuple[Any, ...]) -> None:
        if contents:
            slot.__set__(owner, contents[0])
        else:
            slot.__delete__(owner)

    return Spot((id(owner), slot), read, write)


def _container_spot(container: Any, base: Any) -> Spot:
    """The methods of `base` are used, since those of a subclass might do anything."""

    def write(contents: tuple[Any, ...]) -> None:
        base.clear(container)
        if issubclass(base, dict):
            for key, value in _as_dict(contents).items():
                base.__setitem__(container, key, value)
        else:
            (base.update if base is set else base.extend)(container, contents)

    items = container if type(container) is dict else None
    return Spot(id(container), lambda: tuple(items_of(container)), write, items)


def _state_spot(owner: Any, get: Callable[[], Any], put: Callable[[Any], None]) -> Spot:
    return Spot(id(owner), lambda: pickle.dumps(get()), lambda state: put(pickle.loads(state)))


def spots_in(value: Any) -> Iterator[Spot]:
    """Where a value of one of Python's or NumPy's own kinds keeps what can change."""
    base = next((each for each in _CONTAINERS if is_a(value, each)), None)
    if base:
        yield _container_spot(value, base)
    elif is_a(value, CellType):
        yield slot_spot(value, vars(CellType)["cell_contents"])
    elif is_a(value, (bytearray, array.array)):
        yield _state_spot(value, lambda: value[:], partial(value.__setitem__, slice(None)))
    elif type(value) is random.Random:
        yield _state_spot(value, value.getstate, value.setstate)
    elif type(value).__module__.startswith("numpy.random"):
        yield from _numpy_generator_spots(value)
    elif type(value).__name__ == "_lru_cache_wrapper":
        # A cache cannot be read, but one that starts empty can be emptied again.
        yield Spot(
            id(value),
            lambda: bytes(value.cache_info().currsize > 0),
            lambda was_used: None if was_used else value.cache_clear(),
        )


def _numpy_generator_spots(value: Any) -> Iterator[Spot]:
    if hasattr(value, "bit_generator"):
        bits = value.bit_generator
        yield _state_spot(bits, partial(getattr, bits, "state"), partial(setattr, bits, "state"))
    elif hasattr(value, "get_state"):
        yield _state_spot(value, value.get_state, value.set_state)


def shared_random_spots() -> Iterator[Spot]:
    """The generators behind `random.random()` and `np.random.rand()`."""
    yield _state_spot(random, random.getstate, random.setstate)
    yield _state_spot(np.random, np.random.get_state, np.random.set_state)
