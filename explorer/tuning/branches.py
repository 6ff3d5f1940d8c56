"""The dense branches that hang from a root or a sparse node, and whether two store data alike."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from explorer.fields.rebinding import PADDING
from explorer.trees import SPARSE_KINDS, Node, Place, Site

Child = Node | Place
T = TypeVar("T", bound=Hashable)


def anchor_of(site: Site) -> Site:
    """The nearest sparse node above a site, or else the root."""
    assert site.parent
    parent = site.parent
    return parent if parent.kind in ("root", *SPARSE_KINDS) else anchor_of(parent)


def branch_of(site: Site) -> Site:
    """The child of its anchor that holds a site."""
    return site.path[anchor_of(site).depth]


def digits_of(site: Site) -> list[tuple[str, int]]:
    """Each axis and extent from a site's anchor down to it, the slowest first."""
    return [pair for step in site.path[anchor_of(site).depth :] for pair in _digits(step.node)]


def _digits(node: Child) -> list[tuple[str, int]]:
    return sorted(zip(node.axes, node.shape, strict=True))


def is_gap(node: Child) -> bool:
    """Whether it holds nothing but padding."""
    if isinstance(node, Place):
        return node.name.startswith(PADDING)
    return all(map(is_gap, node.children))


def gap_after(branch: Site) -> Node | None:
    """The padding that follows a branch, if any does."""
    assert branch.parent
    siblings = branch.parent.children
    after = siblings[siblings.index(branch) + 1 :][:1]
    return next((e.node for e in after if isinstance(e.node, Node) and is_gap(e.node)), None)


def names_in(node: Child) -> Iterator[str]:
    """The places of a branch in order, less its padding and all that is under a sparse node."""
    if isinstance(node, Place):
        yield from () if is_gap(node) else (node.name,)
    elif node.kind not in SPARSE_KINDS:
        for child in node.children:
            yield from names_in(child)


class Repeat(NamedTuple):
    """Some forms, once for each index along an axis."""

    axis: str
    extent: int
    body: tuple[Hashable, ...]


def form(node: Child, only: Collection[str] | None = None) -> tuple[Hashable, ...]:
    """What is equal for branches that store the same bytes in the same order, however written.

    With `only`, it is the form that is left when all other places are taken away.
    """
    if isinstance(node, Place):
        if is_gap(node):
            return (node.dtype,)
        return (node.name,) if only is None or node.name in only else ()
    if node.kind in SPARSE_KINDS:
        return (node.kind,)  # What is under it is another branch.
    body = tuple(part for child in node.children for part in form(child, only))
    for axis, extent in reversed(_digits(node)) if body else ():
        inner = body[0]
        if len(body) == 1 and isinstance(inner, Repeat) and inner.axis == axis:
            body = (inner._replace(extent=extent * inner.extent),)
        elif extent > 1:
            body = (Repeat(axis, extent, body),)
    return body


def moved(before: dict[str, Site], after: dict[str, Site]) -> list[str]:
    """The places that are stored differently. The order of whole branches does not count."""
    forms: dict[Site, Hashable] = {}

    def stored(site: Site) -> Hashable:
        branch = branch_of(site)
        if branch not in forms:
            forms[branch] = form(branch.node), gap_after(branch) is not None
        return forms[branch], tuple(step.label for step in anchor_of(site).path)

    names = (name for name in before if name in after and not is_gap(before[name].node))
    return [name for name in names if stored(before[name]) != stored(after[name])]


def connected(sets: Iterable[Iterable[T]]) -> list[set[T]]:
    """The sets, with any that overlap joined into one."""
    joined: list[set[T]] = []
    for each in map(set, sets):
        touching = [other for other in joined if not each.isdisjoint(other)]
        joined = [other for other in joined if each.isdisjoint(other)] + [each.union(*touching)]
    return joined
