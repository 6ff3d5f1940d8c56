"""Types and blocks: the type IR beside its reduced form, showing what merged."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Literal

from explorer.errors import counted
from explorer.formats import Types
from explorer.typeir import (
    ROOT_KEY,
    Array,
    Block,
    Composite,
    Entry,
    Pointer,
    Scalar,
    Struct,
    Type,
    member_key,
    spell,
)
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import (
    Column,
    Edge,
    Graph,
    Markup,
    Palette,
    Table,
    TableRow,
    Vertex,
    markup,
)

MAX_VERTICES = 64
MAX_OPERANDS = 28
MAX_LINES = 200
MAX_LEAVES_ACROSS = 4


def _before_and_after(block: Block) -> tuple[Block, Block]:
    return (block, block.reduce()) if block.source is None else (block.source, block)


def reduction_titles(block: Block) -> list[tuple[str, str]]:
    """A title and a detail for each of `block_graphs`."""
    source, reduced = _before_and_after(block)
    gone = len(source) - len(reduced)
    outcome = f"{counted(gone, 'repeat')} merged" if gone else "nothing to merge"
    return [
        ("Type IR", counted(len(source), "type")),
        ("Reduced types", f"{counted(len(reduced), 'type')}, {outcome}"),
    ]


def block_graphs(block: Block, palette: Palette | None = None) -> tuple[Graph, Graph]:
    """The graphs of a block before and after reduction.

    A line that repeats an earlier one is dashed in the first, and what it became is bold in the
    second. A reduced type has the keys of everything that was merged into it.
    """
    source, reduced = _before_and_after(block)
    palette = palette or Palette(block.subject)
    merged: list[list[int]] = [[] for _ in reduced.entries]
    for old, new in enumerate(reduced.old_to_new):
        merged[new].append(old)

    def before(line: int) -> Vertex:
        entry, first = source.entries[line], merged[reduced.old_to_new[line]][0]
        note = ", ".join(filter(None, [*entry.names, "" if first == line else f"same as T{first}"]))
        is_field = not entry.operands and not isinstance(entry.type, Struct)
        colour = palette[entry.names[0]] if is_field and entry.names else None
        look: Literal["normal", "faded"] = "normal" if first == line else "faded"
        return Vertex(_title(line, entry), [note], entry.keys, colour, look)

    def after(line: int) -> Vertex:
        entry, olds = reduced.entries[line], merged[line]
        listed = ", ".join(f"T{old}" for old in olds[:4])
        listed += f" and {len(olds) - 4:,} more" if len(olds) > 4 else ""
        if len(olds) > 1:
            return Vertex(_title(line, entry), [f"merges {listed}"], entry.keys, look="strong")
        return Vertex(_title(line, entry), [f"was {listed}"], entry.keys)

    graphs = _graph(source.entries, before), _graph(reduced.entries, after)
    for graph in graphs:
        graph.sideways = graph.leaves > MAX_LEAVES_ACROSS
    return graphs


def _title(line: int, entry: Entry) -> str:
    if len(entry.operands) > 6:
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
        dashed = isinstance(entries[line].type, Pointer)
        uses = Counter(entries[line].operands)
        new = [operand for operand in uses if operand not in positions]
        room = max(min(MAX_OPERANDS, MAX_VERTICES - len(graph.vertices) - len(waiting)), 0)
        vertices, folded = {operand: vertex_of(operand) for operand in new[:room]}, len(new[room:])
        fields = [operand for operand, vertex in vertices.items() if vertex.colour]
        stacked = fields if len(fields) > 2 else []
        for operand, count in uses.items():
            if operand in stacked[:1]:
                positions[operand] = graph.stack([vertices[field] for field in stacked])
            elif operand in vertices and operand not in stacked:
                positions[operand] = graph.add(vertices[operand])
                waiting += [operand] if entries[operand].operands else []
            if operand in positions:
                label = f"×{count}" if count > 1 else ""
                graph.edges.append(Edge(positions[line], positions[operand], label, dashed))
        if folded:
            more = graph.add(Vertex(f"{counted(folded, 'operand')} folded", look="faded"))
            graph.edges.append(Edge(positions[line], more))
    return graph


@to_text.register
def _block_text(block: Block) -> str:
    shown = enumerate(block.entries[:MAX_LINES])
    lines = [markup.shortened(f"T{line} = {entry.text}", 400) for line, entry in shown]
    more = markup.folded(len(block) - len(lines), "line")
    return "\n".join(lines + [f"{text}; `print` shows them all" for text in more])


@to_html.register
def _block_html(block: Block) -> Markup:
    source, reduced = _before_and_after(block)
    titles = reduction_titles(reduced)
    panels = [
        markup.heading(*title)
        + graph.to_html(": ".join(title))
        + markup.details("as text", markup.preformatted(to_text(each)))
        for title, graph, each in zip(titles, block_graphs(reduced), (source, reduced), strict=True)
    ]
    return markup.panel(markup.side_by_side(*panels))


def member_table(struct: Struct) -> Table:
    """A struct's members, nested ones too, with their types and attributes."""
    palette = Palette(struct)
    rows: list[TableRow] = []

    def add(owner: Struct, key: str, depth: int) -> None:
        for position, member in enumerate(owner.members):
            inner, own_key = _element(member.type), member_key(key, position)
            attributes = ", ".join(f"{name}={value}" for name, value in member.attributes.items())
            colour = None if isinstance(inner, Struct) else palette[member.name]
            cells = [member.name or "(anonymous)", spell(member.type), attributes]
            rows.append(TableRow(cells, own_key, depth, colour))
            if isinstance(inner, Struct):
                add(inner, own_key, depth + 1)

    add(struct, ROOT_KEY, 0)
    return Table([Column("member"), Column("type"), Column("attributes")], rows)


def _element(type: Type) -> Type:
    return _element(type.element) if isinstance(type, Array) else type


@to_text.register
def _type_text(type: Composite) -> str:
    if not isinstance(type, Struct):
        return markup.printable(spell(type))
    members = ", ".join(f"{member.name}: {spell(member.type)}" for member in type.members[:40])
    more = ", …" if len(type.members) > 40 else ""
    return markup.printable(f"{spell(type)} {{{members}{more}}}")


@to_html.register
def _type_html(type: Composite) -> Markup:
    if not isinstance(type, Struct):
        return markup.panel(markup.code(spell(type)))
    rules = f", {type.rules} rules" if type.rules else ""
    title = markup.heading(spell(type), counted(len(type.members), "member") + rules)
    return markup.panel(title, member_table(type).to_html())


def _types_table(types: Types) -> Table:
    rows = [
        TableRow([name, getattr(type, "rules", None), to_text(type)])
        for name, type in types.items()
    ]
    return Table([Column("name"), Column("rules"), Column("type", "prose")], rows)


def _skipped(types: Types) -> list[str]:
    return [f"`{name}` is skipped: {reason}" for name, reason in types.skipped.items()]


@to_text.register
def _types_text(types: Types) -> str:
    table = _types_table(types).to_text() if types else "no types"
    return "\n".join([table, *map(markup.printable, markup.capped(_skipped(types)))])


@to_html.register
def _types_html(types: Types) -> Markup:
    heading = markup.heading(counted(len(types), "type"))
    return markup.panel(heading, _types_table(types).to_html(), markup.warnings(_skipped(types)))


@to_text.register
def _scalar_text(scalar: Scalar) -> str:
    return scalar.name
