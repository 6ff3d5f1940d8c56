"""A block's graph before reduction, beside its graph after, row for row.

Reduction keeps the first of each set of equal types. So each reduced type is drawn in the row of
the line that it was, and where a repeat stood there is only a link to it.

Every box has the key "line:n" for each line of the type IR that it stands for. Those tell apart the
array, the pointer and the struct of one tree node, which all have that node's key too.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence

from explorer.errors import counted
from explorer.layouts import BaseLayout
from explorer.trees import Place, Tree
from explorer.typeir import Array, Block, Entry, Matrix, Pointer, Scalar, Struct, Vector
from explorer.views.data.type_sizes import facts, line_extents
from explorer.views.drawing import (
    MAX_FIELDS,
    USUAL_ROOM,
    Box,
    Diagram,
    Heading,
    Label,
    Outline,
    Palette,
    Row,
    Side,
    Strip,
    arrange,
    field_label,
)


def before_and_after(block: Block) -> tuple[Block, Block]:
    """The type IR and the reduced types, given either."""
    return (block, block.reduce()) if block.source is None else (block.source, block)


def reduction_graph(
    block: Block,
    palette: Palette | None = None,
    layout: BaseLayout | None = None,
    room: int = USUAL_ROOM,
    limit: int = MAX_FIELDS,
) -> Diagram:
    """The two graphs, as wide as `room` if they can be. With a `layout`, boxes show its numbers."""
    graphs = _Reduction(block, palette or Palette(block.subject), layout)
    source, reduced = graphs.source, graphs.reduced
    outline = Outline(graphs.roots, graphs.children, graphs.run_of, limit)
    gone = len(source) - len(reduced)
    before = Heading("Type IR", counted(len(source), "type"), "dashed: repeats an earlier type")
    after = Heading(
        "Reduced types",
        f"{counted(len(reduced), 'type')}, {f'{gone:,}' if gone else 'none'} merged",
        "×n: merges n types; ↑: uses one above",
    )
    sides = [
        Side([graphs.strip(row, is_reduced=False) for row in outline.rows], before),
        Side([graphs.strip(row, is_reduced=True) for row in outline.rows], after),
    ]
    names = [graphs.name_of(row) for row in outline.rows]
    return arrange(outline, names, sides, room)


class _Reduction:
    """The boxes for a block's lines. A second use of line n, which a tree never has, is node ~n."""

    def __init__(self, block: Block, palette: Palette, layout: BaseLayout | None) -> None:
        self.source, self.reduced = before_and_after(block)
        self.entries, self.new = self.source.entries, self.reduced.old_to_new
        self.texts = [_text(entry) for entry in self.entries]
        self.new_texts = [_text(entry) for entry in self.reduced.entries]
        self.palette = palette
        self.extents = line_extents(self.source, layout) if layout else {}
        tree = block.subject
        self.sites = {site.key: site for site in tree.sites} if isinstance(tree, Tree) else {}

        self.merged: list[list[int]] = [[] for _ in self.reduced.entries]
        self.users: dict[int, int] = {}
        self.below: list[list[int]] = []
        for line, entry in enumerate(self.entries):
            self.merged[self.new[line]].append(line)
            self.below.append([])
            for operand in entry.operands:
                self.below[line].append(~operand if operand in self.users else operand)
                self.users.setdefault(operand, line)
        self.roots = [line for line in range(len(self.entries)) if line not in self.users]
        self.fields = self._field_names()

    def _field_names(self) -> list[str]:
        """For each line, the field or member that it is, or else the first one inside it."""
        names = [""] * len(self.entries)
        if self.sites:
            for line, entry in enumerate(self.entries):
                site = self.sites[entry.keys[0]]
                places = [each.node for each in (site, *site.children)]
                own = dict.fromkeys(each.field_name for each in places if isinstance(each, Place))
                names[line] = names[entry.operands[0]] if entry.operands else ", ".join(own)
            return names
        for line, entry in reversed(list(enumerate(self.entries))):
            members = entry.type.members if isinstance(entry.type, Struct) else ()
            for position, operand in reversed(list(enumerate(entry.operands))):
                member = members[position].name if members else ""
                names[operand] = ".".join(filter(None, [names[line], member]))
        return names

    def children(self, node: int) -> Sequence[int]:
        return self.below[node] if node >= 0 else ()

    def run_of(self, node: int) -> tuple[str, Hashable]:
        if node < 0 or not self.fields[node]:
            return f"T{max(node, ~node)}", node
        return self.fields[node], self.new[node]

    def name_of(self, row: Row) -> str:
        line = (row.run or row.chain)[0]
        return self.fields[line] if line >= 0 and (row.run or not self.sites) else ""

    def strip(self, row: Row, is_reduced: bool) -> Strip:
        if row.kind == "wrapper":
            return Strip([self._in_full(row.chain[0], is_reduced)])
        if row.kind == "scalar":
            return Strip(leaf=self._in_full(row.run[0], is_reduced))
        outer = row.chain[:-1] if row.run else row.chain
        crowded = len(outer) > (1 if row.run else 2)

        def box(lines: Sequence[int], crowded: bool = False) -> Box | None:
            return self._after(lines, crowded) if is_reduced else self._before(lines, crowded)

        chain = [each for line in outer if (each := box([line], crowded))]
        if crowded:  # The numbers of the others are seen when the chain is opened.
            chain = [*chain[:1], *(each._replace(facts=()) for each in chain[1:])]
        if row.run:
            return Strip(chain, box(row.chain[-1:]) if row.chain else None, box(row.run))
        if is_reduced:
            return Strip(chain)
        name, count = self.name_of(row), len(self.below[row.chain[-1]])
        return Strip(chain, note=field_label(name) or counted(count, "member"))

    def _is_kept(self, line: int) -> bool:
        return self.merged[self.new[line]][0] == line

    def _keys(self, lines: Sequence[int]) -> tuple[str, ...]:
        keys = [key for line in lines for key in self.entries[line].keys]
        for key in keys[:] if self.sites else ():
            if getattr(self.sites[key].node, "bits", None):  # A packed word stands for its fields.
                keys += (child.key for child in self.sites[key].children)
        return (*keys, *(f"line:{line}" for line in lines))

    def _colour(self, line: int) -> str | None:
        entry = self.entries[line]
        if entry.operands or isinstance(entry.type, Struct) or not self.fields[line]:
            return None
        site = self.sites.get(entry.keys[0]) if self.sites else None
        return self.palette[site.children[0].label if site and site.children else entry.names[0]]

    def _before(self, lines: Sequence[int], crowded: bool) -> Box:
        """A line of the type IR, or a run of them."""
        line = lines[0]
        if line < 0:
            return Box((Label("", f"↑T{~line}"),), self._keys([~line]), look="link")
        entry, number, colour = self.entries[line], _numbers(lines), self._colour(line)
        word, sign = _words(entry)
        if colour:
            # One scalar of a vector is named as a place, since the others are elsewhere.
            site = self.sites.get(entry.keys[0]) if len(lines) == 1 and self.sites else None
            name = field_label(site.label if site and not site.children else self.fields[line])
            times = f"{len(lines)}×" if len(lines) > 1 else ""
            labels = [Label(number, name, times + sign)] * 2
            labels += [Label("", name, times + sign)] * 2 + [Label("", name)]
        else:
            labels = [Label(number, word)] * 2 + [Label("", word), Label("", sign)]
        return Box(
            (labels[0], labels[-1]) if crowded else tuple(labels),
            self._keys(lines),
            self._fate(lines),
            colour,
            "plain" if self._is_kept(line) else "repeat",
            facts=facts([self.extents.get(each) for each in lines]),
            step=lines[-1],
            becomes=self.new[line],
        )

    def _after(self, lines: Sequence[int], crowded: bool) -> Box | None:
        """What stands in their place after reduction: a type, a link to one, or nothing."""
        line = max(lines[0], ~lines[0])
        new, step = self.new[line], max(line, lines[-1])
        if lines[0] < 0 or not self._is_kept(line):
            if lines[0] >= 0 and line in self.users and not self._is_kept(self.users[line]):
                return None
            keys, tip = self._keys([line, *lines[1:]]), self._fate([line, *lines[1:]])
            return Box((Label("", f"↑T{new}"),), keys, tip, look="link", step=step, identity=new)
        olds, (word, sign) = self.merged[new], _words(self.entries[line])
        labels = [Label(f"T{new}", word)] * 3 + [Label(f"T{new}", sign)]
        if isinstance(self.entries[line].type, Scalar):
            labels[1:] = labels[-1:]
        elif crowded:
            labels[1:] = [Label(f"T{new}" if len(olds) > 1 else "", sign)]
        return Box(
            tuple(labels),
            self._keys(olds),
            self._history(new),
            look="strong" if len(olds) > 1 else "plain",
            badge=f"×{len(olds):,}" if len(olds) > 1 else "",
            step=step,
            identity=new,
        )

    def _in_full(self, line: int, is_reduced: bool) -> Box:
        """One line of an opened chain or run, as the block prints it."""
        entry, new, keys = self.entries[line], self.new[line], self._keys([line])
        if is_reduced and not entry.operands:
            return Box((Label("", f"↑T{new}"),), keys, self._fate([line]), look="link", step=line)
        if is_reduced:
            label = Label(f"T{new} =", self.new_texts[new])
            box = Box((label,), keys, self._fate([line]), step=line)
            return box if self._is_kept(line) else box._replace(look="note")
        colour = self._colour(line)
        label = Label(f"T{line} =", self.texts[line])
        if colour:
            label = Label(f"T{line}", field_label(entry.names[0]))
        box = Box((label,), keys, self._fate([line]), colour, facts=facts([self.extents.get(line)]))
        return box if self._is_kept(line) else box._replace(look="repeat")

    def _fate(self, lines: Sequence[int]) -> str:
        """What reduction does with a line or a run, and why."""
        line, new = lines[0], self.new[lines[0]]
        said = f"{_numbers(lines)} = {self.texts[line]}{self._owner(line)}"
        if self.new_texts[new] != self.texts[line]:
            said += f" reads {self.new_texts[new]} with reduced operands"
        if not self._is_kept(line):
            return f"{said}. That is T{new} already, so it merges."
        if len(lines) > 1:
            return f"{said}. The first is new, and is kept as T{new}; the rest merge into it."
        return f"{said}. That is new, so it is kept as T{new}."

    def _owner(self, line: int) -> str:
        return f" (of {self.fields[line]})" if self.fields[line] and line in self.users else ""

    def _history(self, new: int) -> str:
        """What a reduced type merged, by field."""
        olds, said = self.merged[new], f"T{new} = {self.new_texts[new]}"
        if len(olds) == 1:
            return f"{said} was T{olds[0]}{self._owner(olds[0])}, and no other type is like it."
        runs = itertools.groupby(olds, self.fields.__getitem__)
        listed = ", ".join(f"{name} ({_numbers(list(run))})".lstrip() for name, run in runs)
        return f"{said} merges {len(olds):,} types: {listed}."


def _numbers(lines: Sequence[int]) -> str:
    if len(lines) > 1 and lines[-1] - lines[0] == len(lines) - 1:
        return f"T{lines[0]}–{lines[-1]}"
    return ", ".join(f"T{line}" for line in lines)


def _words(entry: Entry) -> tuple[str, str]:
    """A line without its operands: in words, and in as few signs as will do."""
    match type := entry.type:
        case Array():
            length = "" if type.n is None else type.n
            return f"array {length}".rstrip(), f"[{length}]"
        case Vector():
            return f"vector {type.n}", f"vec{type.n}"
        case Matrix():
            return f"matrix {type.rows}×{type.columns}", f"mat{type.columns}x{type.rows}"
        case Pointer():
            return ("pointer", "*") if entry.operands else ("void *", "void *")
        case Struct():
            return ("union", "union") if type.union else ("struct", "{}")
    assert isinstance(type, Scalar)
    return entry.text, type.name


def _text(entry: Entry) -> str:
    """A line's right-hand side, with a long list of operands cut down."""
    if len(entry.operands) <= 3:
        return entry.text
    runs = [(operand, len(list(run))) for operand, run in itertools.groupby(entry.operands)]
    parts = [f"T{operand}×{count}" if count > 1 else f"T{operand}" for operand, count in runs]
    listed = ", ".join(parts) if len(parts) <= 3 else f"{parts[0]} … {parts[-1]}"
    return f"{_words(entry)[0]} {{{listed}}}"
