"""The compile-time facts that ops carry, and the symbols by which they name data.

A symbol holds no field and no address, so one program serves every layout and every storage.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from explorer.errors import ExplorerError, Span
from explorer.typeir import Quant, Scalar

MAX_FAILURE_VALUES = 32


class FieldSymbol(NamedTuple):
    """A scalar, vector or matrix field. `origin` is its lowest index.

    A quantised field is read and written as `dtype`, and `stored` as another type.
    """

    position: int
    name: str
    dtype: Scalar
    shape: tuple[int, ...]
    origin: tuple[int, ...]
    element_shape: tuple[int, ...]
    stored: Quant | None = None

    @property
    def ndim(self) -> int:
        return len(self.shape)


class NodeSymbol(NamedTuple):
    """A container in a field tree, indexed in its own coordinates."""

    position: int
    name: str
    shape: tuple[int, ...]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def origin(self) -> tuple[int, ...]:
        return (0,) * len(self.shape)


class ArraySymbol(NamedTuple):
    """An array argument. Its sizes arrive at run time, and its strides unless it is `packed`.

    A packed array is in C order with no gaps, and each scalar in it is aligned. One that was also
    passed earlier in the call is the `same_as` that position. One that shares memory in any other
    way, with itself or with another, `overlaps`.
    """

    position: int
    name: str
    dtype: Scalar
    ndim: int
    element_shape: tuple[int, ...]
    packed: bool
    same_as: int | None = None
    overlaps: bool = False

    @property
    def rank(self) -> int:
        """The number of axes, counting those of one element."""
        return self.ndim + len(self.element_shape)


class ArrayAxis(NamedTuple):
    array: ArraySymbol
    axis: int = 0


class Access(NamedTuple):
    """What a logical access touches. An update combines by the op named `combine`.

    It is `atomic` if another thread may touch the element, and `exclusive` if no other iteration
    of a parallel loop can. For a quantised field these speak of the whole word, and of writes too.
    """

    target: Any
    combine: str | None = None
    atomic: bool = False
    exclusive: bool = False


class Memory(NamedTuple):
    """What a lowered access touches. Accesses with different `area`s never overlap.

    An area is (tree, site id), or `ARRAYS`: array arguments may all be views of one another.
    """

    label: str
    area: tuple[int, int]
    align: int
    combine: str | None = None
    atomic: bool = False


ARRAYS = (-1, 0)
SCRATCH = (-2, 0)


class BitField(NamedTuple):
    """A quantised scalar: one `member` of a group of `types`, which starts at a bit of its word.

    A group has several members only if they are floats that share an exponent.
    """

    name: str
    first_bit: int
    types: tuple[Quant, ...]
    member: int = 0


class Bits(NamedTuple):
    """What an access to some `fields` of a packed `word` touches. The rest is as in `Access`."""

    memory: Memory
    word: Scalar
    fields: tuple[BitField, ...]
    combine: str | None = None
    atomic: bool = False
    exclusive: bool = False


class HeapBlock(NamedTuple):
    """The kind of block that a pointer or dynamic node allocates."""

    label: str
    area: tuple[int, int]
    size: int


class Local(NamedTuple):
    """A variable: `size` scalars of one type. A partial result names the op that `reduces` it."""

    dtype: Scalar
    element_shape: tuple[int, ...] = ()
    reduces: str | None = None

    @property
    def size(self) -> int:
        return math.prod(self.element_shape)


class Dependence(NamedTuple):
    """Why the iterations of a loop that was written as parallel must not be reordered.

    If it `is_serial`, not even threads may share the loop. `accesses` has two that certainly meet,
    the earlier first, each with its verb. It `allows_lanes` if they would keep the order anyway.
    """

    reason: str
    is_serial: bool = False
    allows_lanes: bool = False
    accesses: tuple[tuple[str, Span | None], ...] = ()


class Loop(NamedTuple):
    """A loop's attributes: whether threads may share it, what it covers and what became of it.

    `number` says which loop of the source it is part of, from 1; the compiler's own loops have 0. A
    parallel loop carries only partial results; `reductions` names the op that combines each.
    """

    parallel: bool = False
    target: Any = None
    number: int = 0
    dependence: Dependence | None = None
    reductions: tuple[str, ...] = ()
    lanes: int = 1
    verdict: str = ""


class Chunks(NamedTuple):
    """How a range is shared out: in multiples of `grain`, and why it stays on one thread if so."""

    grain: int
    serial_because: str = ""


class Message(NamedTuple):
    """Text around run-time values: `texts[0]`, a value in format `specs[0]`, `texts[1]`, ..."""

    texts: tuple[str, ...]
    specs: tuple[str, ...] = ()

    @classmethod
    def of(cls, *texts: str) -> Message:
        """Texts with a value in the default format between each two."""
        return cls(texts, ("",) * (len(texts) - 1))

    def format(self, values: Sequence[int | float]) -> str:
        pieces = [self.texts[0]]
        for value, spec, text in zip(values, self.specs, self.texts[1:], strict=True):
            pieces += [format(value, spec or ("f" if isinstance(value, float) else "d")), text]
        return "".join(pieces)


class Failure(NamedTuple):
    """The error that a failed check raises. `label` stands for it in the printed IR."""

    error: type[ExplorerError]
    label: str
    message: Message
    help: str | None = None

    def raised(self, values: Sequence[int | float], span: Span | None = None) -> ExplorerError:
        return self.error(self.message.format(values), span=span, help=self.help)
