"""A kernel as graphs: how values flow through its IR, and how control flows through its LLVM.

Graphviz is slow on large graphs, so a long kernel is drawn a page at a time. A box that folds or
opens has a key that starts with "fold:", and does so if that is in `toggled`.
"""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from explorer.errors import counted
from explorer.ir import Op, Program, Region, Value, print_lines, walk
from explorer.views.drawing import Markup, fragment, label_text, render, tag, with_keys
from explorer.views.drawing.palette import INK, LINE, MUTED_INK, PAPER, PLAIN
from explorer.views.kernels.listings import Listings, tint

OPS_PER_PAGE, BLOCKS_PER_PAGE = 100, 40
MAX_BLOCK_LINES = 10
_WIDEST = 46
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
        self, lines: Sequence[str], key: str = "", also: Iterable[str] = (), strong: bool = False
    ) -> str:
        """A box in the colour of the source line with this `key`."""
        name, colour = f"v{len(self.keys)}", tint(key) if key else PLAIN
        self.keys.append(" ".join(dict.fromkeys(filter(None, [key, *also]))))
        label = fragment((label_text(line, _WIDEST), tag("br", align="left")) for line in lines)
        look = f'fillcolor="{colour}" class="{"ex-field" if key else "ex-plain"}"'
        pen = 2 if strong else 1
        self.statements.append(f"{name} [id={name} label=<{label}> {look} penwidth={pen}];")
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


class _Instruction(NamedTuple):
    text: str
    key: str
    is_users: bool


def _basic_blocks(listings: Listings) -> dict[tuple[str, str], list[_Instruction]]:
    """The instructions of the LLVM, by function and label."""
    blocks: dict[tuple[str, str], list[_Instruction]] = {}
    function = label = ""
    for text, span, role in listings.compilation.llvm_lines:
        if text.startswith("define"):
            function = text.partition("@")[2].partition("(")[0]
        elif re.fullmatch(r"[\w.]+:", text):
            label = text[:-1]
            blocks[function, label] = []
        elif text.startswith("  ") and blocks:
            instruction = _Instruction(text.strip(), listings.key(span), role == "code")
            blocks[function, label].append(instruction)
    return blocks


def control_flow(listings: Listings, toggled: Collection[str] = (), page: int = 0) -> CodeGraph:
    """A box for each basic block of the user's own code, and an arrow for each branch."""
    blocks, drawing, boxes = _basic_blocks(listings), _Drawing(), {}
    own = {at: [each for each in block if each.is_users] for at, block in blocks.items()}
    numbers = {at: number for number, at in enumerate(filter(own.get, own))}
    pages = _pages("blocks", [[each.key for each in own[at]] for at in numbers], BLOCKS_PER_PAGE)
    page = min(page, len(pages) - 1)
    shown = list(numbers)[page * BLOCKS_PER_PAGE :][:BLOCKS_PER_PAGE]

    for function, label in shown:
        body = [each.text for each in own[function, label] if not each.text.startswith("br ")]
        fold = f"fold:block:{numbers[function, label]}" if len(body) > MAX_BLOCK_LINES else ""
        if fold and fold not in toggled:
            body[MAX_BLOCK_LINES:] = [f"▸ {len(body) - MAX_BLOCK_LINES:,} more: double-click"]
        keys = Counter(each.key for each in own[function, label])
        title = f"{function}: entry" if label == "entry" else f"{label}:"
        boxes[function, label] = drawing.box(
            [title, *body], keys.most_common()[0][0], [*keys, fold]
        )
    for (above, tail), (below, head) in itertools.pairwise(boxes.items()):
        if above[0] != below[0]:
            drawing.arrow(tail, head, "style=invis minlen=2")  # One function under another.

    for function, label in shown:
        names = re.findall(r"label %([\w.]+)", blocks[function, label][-1].text)
        targets = [(function, name) for name in names if (function, name) in numbers]
        words = ("yes", "no") if len(names) == len(targets) == 2 else ("",) * len(targets)
        for target, word in zip(targets, words, strict=True):
            if target not in boxes:
                there = numbers[target] // BLOCKS_PER_PAGE + 1
                boxes[target] = drawing.box([f"{target[1]}: on page {there}"])
            drawing.arrow(boxes[function, label], boxes[target], f'label=" {word}"' if word else "")
    return CodeGraph(drawing.to_svg(), pages, page)
