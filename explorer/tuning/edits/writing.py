"""Writes the statements that build a dense branch and place fields on it."""

from __future__ import annotations

import ast
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence

from explorer.trees import Node, Place, python_form
from explorer.tuning.branches import Child, is_gap, names_in
from explorer.tuning.edits.expressions import Handle, Size
from explorer.tuning.edits.sources import CannotEdit

_FEWEST_IN_LOOP = 3


def _every_part(handle: Handle) -> Iterator[Handle]:
    yield handle
    for part in handle.parts():
        yield from _every_part(part)


class BranchWriter:
    """Writes in the user's own terms.

    `sizes` has each axis in full, `spellings` the arguments of the nodes that they have written,
    and `offsets` the `offset=` of each place that has one. `variable` gives a name that is free.
    """

    def __init__(
        self,
        alias: str,
        handles: Sequence[Handle],
        sizes: Mapping[str, Size],
        spellings: Mapping[tuple[str, tuple[int, ...]], str],
        offsets: Mapping[str, str],
        variable: Callable[[str], str],
        indent: str,
    ) -> None:
        self.alias, self.sizes, self.spellings, self.offsets = alias, sizes, spellings, offsets
        self.variable, self.indent = variable, indent
        self.parts = [part for handle in handles for part in _every_part(handle)]
        self.divided: dict[str, int] = {}  # Each size that must be a multiple of a tile's.
        self.has_numbers = False

    def lines(self, parent: str, children: Sequence[Child], above: str = "") -> list[str]:
        """The statements that give `parent` these children. The nodes `above` have those axes."""
        if all(isinstance(child, Place) for child in children):
            return [parent + self._placing([n for each in children for n in names_in(each)])]
        lines = []
        if len(children) > 1 and parent.endswith(")"):
            name = self.variable("rows" if is_gap(children[-1]) else "tiles")
            lines, parent = [f"{name} = {parent}"], name
        done = 0
        while done < len(children):
            child, count = children[done], 1
            if not isinstance(child, Node) or child.kind != "dense":
                raise CannotEdit("the fields share a dense node with another kind of node")
            if is_gap(child):
                lines.append(parent + self.gap(child, f"{self.alias}.field({self.alias}.i32)"))
            elif matrix := self._matrix_in_turn(children[done:]):
                lines += self._loop(parent, child, matrix, above)
                count = len(matrix.scalars)
            else:
                node = parent + self._dense(child, above)
                lines += self.lines(node, child.children, above + child.axes)
            done += count
        return lines

    def gap(self, node: Node, field: str) -> str:
        axes = python_form.written_axes(node.axes, self.alias)
        return f".dense({axes}, {node.cells}).place({field})"

    def _dense(self, node: Node, above: str) -> str:
        if spelling := self.spellings.get((node.axes, node.shape)):
            is_whole = all(
                self.sizes[a].value == n for a, n in zip(node.axes, node.shape, strict=True)
            )
            if is_whole and not set(above) & set(node.axes):
                return f".dense({spelling})"
        texts = []
        for axis, extent in zip(node.axes, node.shape, strict=True):
            size = self.sizes[axis]
            parts = size.value // extent
            texts.append(str(extent) if axis in above else size.over(parts))
            self.has_numbers |= parts > 1 or size.text.isdigit()
            if parts > 1 and axis not in above and not size.text.isdigit():
                self.divided[size.text] = math.lcm(parts, self.divided.get(size.text, 1))
        shape = _bare(texts[0]) if len(set(texts)) == 1 else f"({', '.join(map(_bare, texts))})"
        return f".dense({python_form.written_axes(node.axes, self.alias)}, {shape})"

    def _placing(self, names: list[str]) -> str:
        calls = []
        for offset, run in itertools.groupby(names, lambda name: self.offsets.get(name, "")):
            arguments = [part.text for part in self._covering(list(run))]
            calls.append(f".place({', '.join(arguments + [f'offset={offset}'] * bool(offset))})")
        return "".join(calls)

    def _covering(self, names: list[str]) -> Iterator[Handle]:
        """The fewest expressions that are these places in this order."""
        while names:
            fits = (e for e in self.parts if [s.name for s in e.scalars] == names[: len(e.scalars)])
            yield (part := next(fits))
            names = names[len(part.scalars) :]

    def _matrix_in_turn(self, children: Sequence[Child]) -> Handle | None:
        """The vector or matrix whose components have a like node each, from the first child on."""
        for part in self.parts:
            count = len(part.scalars)
            if part.depth is None and _FEWEST_IN_LOOP <= count <= len(children):
                chains = [_chain(child) for child in children[:count]]
                wanted = [(chains[0][0], (each.place,)) for each in part.scalars]
                if chains == wanted:
                    return part
        return None

    def _loop(self, parent: str, node: Node, matrix: Handle, above: str) -> list[str]:
        (line,) = self.lines(parent, [node], above)
        name, first = self.variable("component"), matrix.scalars[0].place
        count, index = f"{matrix.text}.n", name
        if len(first.element_shape) > 1:
            count, index = f"{count} * {matrix.text}.m", f"*divmod({name}, {matrix.text}.m)"
        start, _, end = line.rpartition(python_form.written_component(matrix.text, first))
        body = f"{start}{matrix.text}.get_scalar_field({index}){end}"
        return [f"for {name} in range({count}):", self.indent + body]


def _chain(node: Child) -> tuple[tuple[str, ...], tuple[Child, ...]]:
    """The nodes down to where a branch forks or ends, and what is there."""
    labels, children = [], (node,)
    while len(children) == 1 and isinstance(children[0], Node):
        labels.append(children[0].label)
        children = children[0].children  # type: ignore[assignment]
    return tuple(labels), children


def _bare(text: str) -> str:
    """An expression without brackets around the whole of it."""
    return ast.get_source_segment(text, ast.parse(text, mode="eval").body) or text
