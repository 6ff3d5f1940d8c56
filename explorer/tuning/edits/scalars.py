"""What an edit starts from, and what it comes to: the scalars to be moved, and a proposal."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from explorer.fields.origins import Call, CallSite, Declared, Placed
from explorer.trees import Place, Site
from explorer.tuning.edits.sources import CannotEdit, Replacement, Source

Key = TypeVar("Key", bound=Hashable)


class Scalar(NamedTuple):
    """A place of the space's tree number `tree`: where the source puts it, and where it is to go.

    `member` is its path in a struct, such as ".pos", and `label` is what the user calls its field.
    """

    tree: int
    place: Place
    label: str
    member: str
    old: Site
    new: Site
    declared: Declared | None
    placed: Placed | None
    is_used: bool

    @property
    def name(self) -> str:
        return self.place.name

    @property
    def by_shape(self) -> Declared | None:
        """Its declaration, if that placed it too."""
        return self.declared if self.declared and self.declared.has_shape else None

    @property
    def call(self) -> Call:
        """The call that placed it."""
        if origin := self.by_shape or self.placed:
            return origin.call
        raise CannotEdit(f"no line of your source is known to place `{self.label}`")


def grouped(scalars: Iterable[Scalar], key: Callable[[Scalar], Key]) -> dict[Key, list[Scalar]]:
    groups: dict[Key, list[Scalar]] = {}
    for each in scalars:
        groups.setdefault(key(each), []).append(each)
    return groups


class Proposal(NamedTuple):
    """Replacements that move some scalars. They act on every run of the calls at `sites`.

    Those `calls` are the runs that they are meant for. If they `fit_one_shape`, they have sizes in
    them that may not suit another.
    """

    scalars: Sequence[Scalar]
    replacements: tuple[Replacement, ...]
    sites: dict[CallSite, str]  # Each with where it is, in words.
    calls: frozenset[Call]
    fit_one_shape: bool = False
    notes: tuple[str, ...] = ()


class Comprehension(NamedTuple):
    """`[field(...) for _ in range(3)]` or its like, which makes `size` fields each time."""

    node: ast.ListComp | ast.GeneratorExp
    size: int


def comprehension_around(source: Source, call: ast.Call, site: CallSite) -> Comprehension | None:
    """The comprehension whose element is this call, if it is plain how many fields it makes."""
    node = source.parents[call]
    if not isinstance(node, ast.ListComp | ast.GeneratorExp) or node.elt is not call:
        return None
    if len(node.generators) > 1 or node.generators[0].ifs:
        return None
    match source.parents[node], node.generators[0].iter:
        case ast.Assign(targets=[ast.Tuple(elts=targets)]), _ if not any(
            isinstance(each, ast.Starred) for each in targets
        ):
            size = len(targets)
        case _, ast.Call(func=ast.Name(id="range"), args=[ast.Constant(value=int(count))]):
            size = count
        case ast.Assign() as statement, _ if source.parents[statement] is source.tree:
            size = site.runs  # It ran only once.
        case _:
            return None
    return Comprehension(node, size) if size and site.runs % size == 0 else None
