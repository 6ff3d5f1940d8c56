"""A kernel as graphs: how values flow through its IR, and how control flows through its LLVM.

A box that can be folded has a key that starts with "fold:", and is folded if that is in `folded`.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from explorer.errors import counted
from explorer.ir import Op, Program, Region, Value, print_lines, walk
from explorer.views.drawing import Markup, fragment, label_text, render, tag, with_keys
from explorer.views.drawing.palette import INK, LINE, MUTED_INK, PAPER, PLAIN
from explorer.views.kernels.listings import Listings, tint

MAX_BOXES = 150
MAX_BLOCK_LINES = 10
_WIDEST = 46
_PREAMBLE = f"""digraph {{
graph [bgcolor="{PAPER}" nodesep=0.14 ranksep=0.14 pad=0.06 newrank=true];
node [shape=box style="rounded,filled" fontname=Courier fontsize=9 height=0.24 margin="0.08,0.04"
      color="{LINE}" fontcolor="{INK}" penwidth=0.8];
edge [color="{LINE}" arrowsize=0.5 fontname=Helvetica fontsize=8 fontcolor="{MUTED_INK}"];
"""


class _Drawing:
    """Boxes of code, in DOT. Unlike a `Graph`, it has frames and arrows that only steer layout."""

    def __init__(self) -> None:
        self.statements: list[str] = []
        self.arrows: list[str] = []  # One written inside a frame would pull its tail in with it.
        self.keys: list[str] = []

    def box(self, lines: Sequence[str], key: str = "", fold: str = "", strong: bool = False) -> str:
        name, colour = f"v{len(self.keys)}", tint(key) if key else PLAIN
        self.keys.append(f"{key} {fold}".strip())
        label = fragment((label_text(line, _WIDEST), tag("br", align="left")) for line in lines)
        look = f'fillcolor="{colour}" class="{"ex-field" if key else "ex-plain"}"'
        pen = 1.8 if strong else 0.8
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
        return with_keys(svg.replace('font-size="9.00"', 'font-size="8.3"'), self.keys)


def data_flow_svg(program: Program, listings: Listings, folded: Collection[str] = ()) -> Markup:
    """A box for each op, an arrow for each use of a value, and a frame round each region."""
    drawing = _Drawing()
    texts = {id(line.op): line.text.strip() for line in print_lines(program)}
    made: dict[Value, str] = {}
    left_out = 0

    def uses(values: Sequence[Value], user: str, look: str = "") -> None:
        for source in dict.fromkeys(made[value] for value in values if value in made):
            if source != user:
                drawing.arrow(source, user, look)

    def region(body: Region, head: str) -> None:
        nonlocal left_out
        made.update(dict.fromkeys(body.params, head))
        for op in body.ops:
            if len(drawing.keys) >= MAX_BOXES:
                left_out += 1 + sum(1 for _ in walk(*op.regions))
            else:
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
        fold = f"fold:op:{list(texts).index(id(op))}"
        inside = list(walk(*op.regions))
        is_folded, lines = fold in folded, [texts[id(op)]]
        if is_folded:
            lines.append(f"▸ {counted(len(inside), 'op')} folded")
        with drawing.frame():
            box = drawing.box(lines, listings.key(op.span), fold, strong=True)
            for body in () if is_folded else op.regions:
                region(body, box)
        users = [op, *inside] if is_folded else [op]
        uses([value for user in users for value in user.operands], box)
        return box

    for function in program.all_functions:
        names = ", ".join(f"%{value.name}" for value in function.body.params)
        region(function.body, drawing.box([f"{function.name}({names})"]))
    if left_out:
        drawing.box([f"… {left_out:,} more ops; fold a loop to see them"])
    return drawing.to_svg()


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


def control_flow_svg(listings: Listings, folded: Collection[str] = ()) -> Markup:
    """A box for each basic block of the user's own code, and an arrow for each branch."""
    blocks, drawing, boxes = _basic_blocks(listings), _Drawing(), {}
    shown = [at for at, block in blocks.items() if any(each.is_users for each in block)]
    for number, (function, label) in enumerate(shown[:MAX_BOXES]):
        own = [each for each in blocks[function, label] if each.is_users]
        body = [each.text for each in own if not each.text.startswith("br ")]
        fold = f"fold:block:{number}"
        room = 0 if fold in folded else MAX_BLOCK_LINES
        lines = [f"{function}: entry" if label == "entry" else f"{label}:", *body[:room]]
        if len(body) > room:
            lines.append(f"… {len(body) - room:,} more")
        keys = [each.key for each in own]
        boxes[function, label] = drawing.box(lines, max(keys, key=keys.count), fold)
    for (above, tail), (below, head) in itertools.pairwise(boxes.items()):
        if above[0] != below[0]:
            drawing.arrow(tail, head, "style=invis minlen=2")  # One function under another.
    for (function, label), box in boxes.items():
        branch = blocks[function, label][-1].text
        targets = [boxes.get((function, name)) for name in re.findall(r"label %([\w.]+)", branch)]
        is_choice = len(targets) == 2 and None not in targets
        for target, word in zip(targets, ("yes", "no"), strict=False):
            if target:
                drawing.arrow(box, target, f'label=" {word}"' if is_choice else "")
    if len(shown) > MAX_BOXES:
        drawing.box([f"… {len(shown) - MAX_BOXES:,} more blocks"])
    return drawing.to_svg()
