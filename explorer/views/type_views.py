"""Types and blocks: the type IR beside its reduced form, showing what merged."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Literal

from explorer.errors import counted
from explorer.typeir import Array, Block, Composite, Entry, Pointer, Struct, Type, spell
from explorer.typeir.block import ROOT_KEY, member_key
from explorer.views import markup
from explorer.views.dispatch import to_html, to_text
from explorer.views.graphs import Edge, Graph, Vertex
from explorer.views.palette import Palette
from explorer.views.tables import Column, Line, Table

MAX_VERTICES = 48
MAX_OPERANDS = 16
MAX_LINES = 200
MAX_LEAVES_ACROSS = 5


def block_graphs(block: Block, palette: Palette | None = None) -> tuple[Graph, Graph]:
    """The graphs of a block before and after reduction.

    A line that repeats an earlier one is dashed in the first, and what it became is bold in the
    second. A reduced type has the keys of everything that was merged into it.
    """
    reduced = block.reduce() if block.source is None else block
    source = block if block.source is None else block.source
    palette = palette or Palette(block.subject)
    merged: list[list[int]] = [[] for _ in reduced.entries]
    for old, new in enumerate(reduced.old_to_new):
        merged[new].append(old)

    def before(line: int) -> Vertex:
        entry, first = source.entries[line], merged[reduced.old_to_new[line]][0]
        note = ", ".join(filter(None, [*entry.names, f"same as T{first}" * (first != line)]))
        is_field = not entry.operands and not isinstance(entry.type, Struct)
        colour = palette[entry.names[0]] if is_field and entry.names else None
        look: Literal["normal", "faded"] = "normal" if first == line else "faded"
        return Vertex(_title(line, entry), [note], entry.keys, colour, look)

    def after(line: int) -> Vertex:
        entry, olds = reduced.entries[line], merged[line]
        listed = ", ".join(f"T{old}" for old in olds[:4])
        listed += f" and {len(olds) - 4:,} more" if olds[4:] else ""
        if olds[1:]:
            return Vertex(_title(line, entry), [f"merges {listed}"], entry.keys, look="strong")
        return Vertex(_title(line, entry), [f"was {listed}"], entry.keys)

    graphs = _graph(source.entries, before), _graph(reduced.entries, after)
    leaves = len(graphs[0].vertices) - len({edge.tail for edge in graphs[0].edges})
    graphs[0].sideways = leaves > MAX_LEAVES_ACROSS
    return graphs


def _title(line: int, entry: Entry) -> str:
    if len(entry.operands) > 5:
        start = entry._replace(operands=entry.operands[:3]).text[:-1]
        return f"T{line} = {start}, … T{entry.operands[-1]}}}"
    return f"T{line} = {entry.text}"


def _graph(entries: Sequence[Entry], vertex_of: Callable[[int], Vertex]) -> Graph:
    """The lines that the last one uses, nearest first, until the graph is full."""
    graph = Graph()
    positions = {len(entries) - 1: graph.add(vertex_of(len(entries) - 1))}
    waiting = deque(positions)
    while waiting:
        line = waiting.popleft()
        folded, dashed = 0, isinstance(entries[line].type, Pointer)
        for number, (operand, uses) in enumerate(Counter(entries[line].operands).items()):
            if operand not in positions:
                if number >= MAX_OPERANDS or len(graph.vertices) + len(waiting) >= MAX_VERTICES:
                    folded += 1
                    continue
                positions[operand] = graph.add(vertex_of(operand))
                waiting += [operand] if entries[operand].operands else []
            label = f"×{uses}" if uses > 1 else ""
            graph.edges.append(Edge(positions[line], positions[operand], label, dashed))
        if folded:
            more = graph.add(Vertex(f"{counted(folded, 'operand')} folded", look="faded"))
            graph.edges.append(Edge(positions[line], more))
    return graph


@to_text.register
def _block_text(block: Block) -> str:
    shown = enumerate(block.entries[:MAX_LINES])
    lines = [markup.shortened(f"T{line} = {entry.text}", 400) for line, entry in shown]
    if hidden := len(block) - len(lines):
        lines.append(f"… {hidden:,} more lines are folded; `print` shows them all")
    return "\n".join(lines)


@to_html.register
def _block_html(block: Block) -> str:
    reduced = block.reduce() if block.source is None else block
    source = block if block.source is None else block.source
    gone = len(source) - len(reduced)
    outcome = f"{counted(gone, 'repeat')} merged" if gone else "nothing to merge"
    titles = [
        ("Type IR", counted(len(source), "type")),
        ("Reduced", f"{counted(len(reduced), 'type')}, {outcome}"),
    ]
    panels = [
        markup.heading(*title)
        + markup.picture(graph.to_svg(), ": ".join(title))
        + markup.details("as text", markup.preformatted(to_text(each)))
        for title, graph, each in zip(titles, block_graphs(reduced), (source, reduced), strict=True)
    ]
    return markup.panel(markup.side_by_side(*panels))


def member_table(struct: Struct, palette: Palette | None = None) -> Table:
    """A struct's members, nested ones too, with their types and attributes."""
    palette = palette or Palette(struct)
    lines: list[Line] = []

    def add(owner: Struct, key: str, depth: int) -> None:
        for position, member in enumerate(owner.members):
            inner, own_key = _element(member.type), member_key(key, position)
            attributes = ", ".join(f"{name}={value}" for name, value in member.attributes.items())
            colour = None if isinstance(inner, Struct) else palette[member.name]
            cells = [member.name or "(anonymous)", spell(member.type), attributes]
            lines.append(Line(cells, own_key, depth, colour))
            if isinstance(inner, Struct):
                add(inner, own_key, depth + 1)

    add(struct, ROOT_KEY, 0)
    return Table([Column("member"), Column("type"), Column("attributes")], lines)


def _element(type: Type) -> Type:
    return _element(type.element) if isinstance(type, Array) else type


@to_text.register
def _type_text(type: Composite) -> str:
    if not isinstance(type, Struct):
        return markup.printable(spell(type))
    members = ", ".join(f"{member.name}: {spell(member.type)}" for member in type.members[:40])
    return markup.printable(f"{spell(type)} {{{members}{', …' if type.members[40:] else ''}}}")


@to_html.register
def _type_html(type: Composite) -> str:
    if not isinstance(type, Struct):
        return markup.panel(markup.code(spell(type)))
    rules = f", {type.rules} rules" if type.rules else ""
    title = markup.heading(spell(type), counted(len(type.members), "member") + rules)
    return markup.panel(title, member_table(type).to_html())
