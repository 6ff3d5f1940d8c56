"""A kernel as graphs: how values flow through its IR, and how control flows through its LLVM.

Graphviz is slow on large graphs, so a long kernel is drawn a page at a time. A box that folds or
opens has a key that starts with "fold:", and does so if that is in `toggled`.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from explorer.errors import counted
from explorer.ir import Op, Program, Region, Value, print_lines, walk
from explorer.views.drawing import Markup, fragment, label_text, render, tag, with_keys
from explorer.views.drawing.palette import INK, LINE, MUTED_INK, PAPER, PLAIN
from explorer.views.kernels.flow_views import ROLE_COLOURS, BasicBlock, basic_blocks, roles_of
from explorer.views.kernels.listings import Listings, tint

OPS_PER_PAGE, BLOCKS_PER_PAGE = 100, 40
MAX_BLOCK_LINES = 10
INSTRUCTIONS, DOMINATORS, DOMINATOR_TREE = "instructions", "dominators", "dominator tree"
_WIDEST = 46
_ROLE_BOX_INCHES = 2.1  # Room for "frontier, dominator".
_PREAMBLE = f"""digraph {{
graph [bgcolor="{PAPER}" nodesep=0.18 ranksep=0.18 pad=0.08 newrank=true];
node [shape=box style="rounded,filled" fontname=Courier fontsize=12 height=0.3 margin="0.08,0.04"
      color="{LINE}" fontcolor="{INK}"];
edge [color="{LINE}" arrowsize=0.6 fontname=Helvetica fontsize=11 fontcolor="{MUTED_INK}"];
"""


class Page(NamedTuple):
    """A part of a graph: what to call it, and the keys of the source lines that it has code for."""

    title: str
    keys: frozenset[str]


class CodeGraph(NamedTuple):
    """The drawing of page number `shown`."""

    svg: Markup
    pages: Sequence[Page]
    shown: int


def _pages(noun: str, keys: Sequence[Collection[str]], size: int) -> list[Page]:
    pages = []
    for start in range(0, max(len(keys), 1), size):
        own = frozenset(itertools.chain(*keys[start : start + size])) - {""}
        lines = sorted({int(key.rpartition(".")[2]) for key in own})
        title = f"{noun} {start + 1:,}–{min(start + size, len(keys)):,} of {len(keys):,}"
        if lines:
            title += f", lines {lines[0]}–{lines[-1]}" if lines[1:] else f", line {lines[0]}"
        pages.append(Page(title, own))
    return pages


class _Drawing:
    """Boxes of code, in DOT. Unlike a `Graph`, it has frames and arrows that only steer layout."""

    def __init__(self) -> None:
        self.statements: list[str] = []
        self.arrows: list[str] = []  # One written inside a frame would pull its tail in with it.
        self.keys: list[str] = []

    def box(
        self,
        lines: Sequence[str],
        key: str = "",
        also: Iterable[str] = (),
        strong: bool = False,
        colour: str = "",
        inches: float = 0.75,
    ) -> str:
        """A box in some colour, or in that of the source line with this `key`."""
        name, colour = f"v{len(self.keys)}", colour or tint(key)
        self.keys.append(" ".join(dict.fromkeys(filter(None, [key, *also]))))
        label = fragment((label_text(line, _WIDEST), tag("br", align="left")) for line in lines)
        look = f'fillcolor="{colour or PLAIN}" class="{"ex-field" if colour else "ex-plain"}"'
        size = f"penwidth={2 if strong else 1} width={inches}"
        self.statements.append(f"{name} [id={name} label=<{label}> {look} {size}];")
        return name

    @contextmanager
    def frame(self) -> Iterator[None]:
        """Boxes drawn inside have a line round them."""
        name = f"cluster{len(self.keys)}"
        self.statements.append(f'subgraph {name} {{ style=rounded color="{LINE}";')
        yield
        self.statements.append("}")

    def arrow(self, tail: str, head: str, look: str = "") -> None:
        self.arrows.append(f"{tail} -> {head} [{look}];")

    def to_svg(self) -> Markup:
        svg = render(_PREAMBLE + "\n".join(self.statements + self.arrows) + "\n}")
        # A browser's Courier may be wider than the one that Graphviz measured with.
        return with_keys(svg.replace('font-size="12.00"', 'font-size="11"'), self.keys)


def data_flow(
    program: Program, listings: Listings, toggled: Collection[str] = (), page: int = 0
) -> CodeGraph:
    """A box for each op, an arrow for each use of a value, and a frame round each region."""
    drawing = _Drawing()
    texts = {id(line.op): line.text.strip() for line in print_lines(program)}
    folds = {op: f"fold:op:{number}" for number, op in enumerate(texts)}
    made: dict[Value, str] = {}

    def unfolded(*regions: Region) -> Iterator[Op]:
        for op in (op for body in regions for op in body.ops):
            yield op
            yield from () if folds[id(op)] in toggled else unfolded(*op.regions)

    ops = list(unfolded(*(function.body for function in program.all_functions)))
    pages = _pages("ops", [[listings.key(op.span)] for op in ops], OPS_PER_PAGE)
    page = min(page, len(pages) - 1)
    on_page = set(map(id, ops[page * OPS_PER_PAGE :][:OPS_PER_PAGE]))

    def is_drawn(op: Op) -> bool:
        """A loop or a branch is drawn on every page that has some of its body."""
        return id(op) in on_page or any(id(each) in on_page for each in unfolded(*op.regions))

    def uses(values: Sequence[Value], user: str, look: str = "") -> None:
        for source in dict.fromkeys(made[value] for value in values if value in made):
            if source != user:
                drawing.arrow(source, user, look)

    def region(body: Region, head: str) -> None:
        made.update(dict.fromkeys(body.params, head))
        for op in filter(is_drawn, body.ops):
            # Unseen arrows keep the ops in the order in which they run.
            previous = f"v{len(drawing.keys) - 1}"
            box = compound(op) if op.regions else simple(op)
            drawing.arrow(previous, box, "style=invis weight=8")
            made.update(dict.fromkeys(op.results, box))
        uses(body.yields, head, "style=dashed constraint=false")

    def simple(op: Op) -> str:
        box = drawing.box([texts[id(op)]], listings.key(op.span))
        uses(op.operands, box)
        return box

    def compound(op: Op) -> str:
        fold, inside = folds[id(op)], list(walk(*op.regions))
        is_folded, lines = fold in toggled, [texts[id(op)]]
        if is_folded:
            lines.append(f"▸ {counted(len(inside), 'op')} folded")
        with drawing.frame():
            box = drawing.box(lines, listings.key(op.span), [fold], strong=True)
            for body in () if is_folded else op.regions:
                region(body, box)
        users = [op, *inside] if is_folded else [op]
        uses([value for user in users for value in user.operands], box)
        return box

    for function in program.all_functions:
        if len(pages) == 1 or any(map(is_drawn, function.body.ops)):
            names = ", ".join(f"%{value.name}" for value in function.body.params)
            region(function.body, drawing.box([f"{function.name}({names})"]))
    return CodeGraph(drawing.to_svg(), pages, page)


def control_flow(
    listings: Listings,
    toggled: Collection[str] = (),
    page: int = 0,
    view: str = INSTRUCTIONS,
    chosen: BasicBlock | None = None,
) -> CodeGraph:
    """A box for each basic block, and an arrow for each branch or each edge of the dominator tree.

    Any `view` but that of the instructions has one function: that of the `chosen` block, to which
    each box says what it is.
    """
    drawing, blocks = _Drawing(), basic_blocks(listings.compilation)
    if chosen:
        blocks = [block for block in blocks if block.graph is chosen.graph]
    numbers = {block: number for number, block in enumerate(blocks)}
    lines = [[listings.key(line.span) for line in block.own_code] for block in blocks]
    pages = [
        each._replace(keys=each.keys | {block.key for block in _page_of(blocks, number)})
        for number, each in enumerate(_pages("blocks", lines, BLOCKS_PER_PAGE))
    ]
    page = min(page, len(pages) - 1)
    roles = roles_of(chosen) if chosen else {}

    def box(block: BasicBlock, elsewhere: str = "") -> str:
        if view != INSTRUCTIONS:
            return _role_box(drawing, block, roles.get(block, []), elsewhere)
        if elsewhere:
            return drawing.box([f"{block.label}: {elsewhere}"], also=[block.key])
        fold, keys = f"fold:block:{numbers[block]}", lines[numbers[block]]
        return _code_box(drawing, block, keys, fold, is_open=fold in toggled)

    boxes = {block: box(block) for block in _page_of(blocks, page)}
    for (above, tail), (below, head) in itertools.pairwise(boxes.items()):
        if above.graph is not below.graph:
            drawing.arrow(tail, head, "style=invis minlen=2")  # One function under another.

    for tail_block, head_block, word in _edges(_page_of(blocks, page), view):
        for end in (tail_block, head_block):
            if end not in boxes:
                boxes[end] = box(end, f"on page {numbers[end] // BLOCKS_PER_PAGE + 1}")
        drawing.arrow(boxes[tail_block], boxes[head_block], f'label=" {word}"' if word else "")
    return CodeGraph(drawing.to_svg(), pages, page)


def _page_of(blocks: Sequence[BasicBlock], page: int) -> Sequence[BasicBlock]:
    return blocks[page * BLOCKS_PER_PAGE :][:BLOCKS_PER_PAGE]


def _edges(shown: Sequence[BasicBlock], view: str) -> Iterator[tuple[BasicBlock, BasicBlock, str]]:
    """The edges that touch these blocks, each with the answer that sends control along it."""
    for graph, label in shown:
        if view == DOMINATOR_TREE:
            following = graph.dominator_tree
            tails = [parent] if (parent := graph.immediate_dominator(label)) else []
        else:
            following = {label: list(graph.successors[label])}
            tails = graph.predecessors[label]
        for tail in tails:
            if BasicBlock(graph, tail) not in shown:
                yield BasicBlock(graph, tail), BasicBlock(graph, label), ""
        is_choice = view != DOMINATOR_TREE and len(following[label]) == 2
        for head, word in zip(following[label], itertools.cycle(["yes", "no"])):
            yield BasicBlock(graph, label), BasicBlock(graph, head), word if is_choice else ""


def _code_box(
    drawing: _Drawing, block: BasicBlock, keys: Sequence[str], fold: str, is_open: bool
) -> str:
    """A block with the user's own instructions, in the colour of the line that made most."""
    if not keys:
        return drawing.box([block.title, "(support code)"], also=[block.key])
    body = [line.text.strip() for line in block.own_code if not line.text.startswith("  br ")]
    also = [*keys, block.key]
    if len(body) > MAX_BLOCK_LINES:
        also.append(fold)
        if not is_open:
            body[MAX_BLOCK_LINES:] = [f"▸ {len(body) - MAX_BLOCK_LINES:,} more: double-click"]
    return drawing.box([block.title, *body], Counter(keys).most_common()[0][0], also)


def _role_box(drawing: _Drawing, block: BasicBlock, roles: Sequence[str], elsewhere: str) -> str:
    """A block with its roles and its phis. It is as large whatever they are, so nothing moves."""
    lines = [block.title, ", ".join(roles) or "·"]
    if elsewhere:
        lines.append(elsewhere)
    elif phis := [phi.name for phi in block.phis]:
        lines.append(f"phi {phis[0]}" + (f" +{len(phis) - 1}" if phis[1:] else ""))
    colour = ROLE_COLOURS[roles[0]] if roles else ""
    return drawing.box(lines, also=[block.key], colour=colour, inches=_ROLE_BOX_INCHES)
