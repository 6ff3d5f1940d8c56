"""A kernel as graphs: how values flow through its IR, and how control flows through its LLVM.

A box that can be folded has a key that starts with "fold:", and is folded if that is in `folded`.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Sequence

from explorer.ir import Op, Program, Region, Value, print_lines, walk
from explorer.views.graphs import render
from explorer.views.listings import Listings, tint
from explorer.views.markup import escape, shortened
from explorer.views.palette import INK, LINE, MUTED_INK, PAPER, PLAIN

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
    def __init__(self) -> None:
        self.statements: list[str] = []
        self.keys: list[str] = []

    def box(self, lines: Sequence[str], key: str = "", fold: str = "", strong: bool = False) -> str:
        name, colour = f"v{len(self.keys)}", tint(key) if key else PLAIN
        self.keys.append(f"{key} {fold}".strip())
        texts = [escape(shortened(line, _WIDEST)).replace("\\", "\\\\") for line in lines]
        label = "".join(f'{text.replace("&#x27;", "&#39;")}<br align="left"/>' for text in texts)
        look = f'fillcolor="{colour}" class="{"ex-field" if key else "ex-plain"}"'
        self.statements.append(
            f"{name} [id={name} label=<{label}> {look} penwidth={0.8 + strong}];"
        )
        return name

    def arrow(self, tail: str, head: str, look: str = "") -> None:
        self.statements.append(f"{tail} -> {head} [{look}];")

    def to_svg(self) -> str:
        svg = render(_PREAMBLE + "\n".join(self.statements) + "\n}")
        svg = re.sub(r'<g id="v(\d+)"', lambda m: f'<g data-k="{self.keys[int(m[1])]}"', svg)
        # A browser's Courier may be wider than the one that Graphviz measured with.
        svg = svg.replace('font-size="9.00"', 'font-size="8.3"')
        return re.sub(r'<g id="\w+"', "<g", svg)


def data_flow_svg(program: Program, listings: Listings, folded: Collection[str] = ()) -> str:
    """A box for each op, an arrow for each use of a value, and a frame round each region."""
    drawing, numbers = _Drawing(), itertools.count()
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
        lines = [texts[id(op)], *[f"▸ {len(inside):,} ops folded"] * (fold in folded)]
        drawing.statements.append(
            f'subgraph cluster{next(numbers)} {{ style=rounded color="{LINE}";'
        )
        box = drawing.box(lines, listings.key(op.span), fold, strong=True)
        first_arrow = len(drawing.statements)
        for body in () if fold in folded else op.regions:
            region(body, box)
        # An arrow written inside a cluster would pull its tail in with it.
        written = drawing.statements[first_arrow:]
        arrows = [each for each in written if re.match(r"v\d+ ->", each)]
        rest = [each for each in written if not re.match(r"v\d+ ->", each)]
        drawing.statements[first_arrow:] = [*rest, "}", *arrows]
        uses([v for each in [op, *inside * (fold in folded)] for v in each.operands], box)
        return box

    for function in program.all_functions:
        names = ", ".join(f"%{value.name}" for value in function.body.params)
        region(function.body, drawing.box([f"{function.name}({names})"]))
    if left_out:
        drawing.box([f"… {left_out:,} more ops; fold a loop to see them"])
    return drawing.to_svg()


def control_flow_svg(listings: Listings, folded: Collection[str] = ()) -> str:
    """A box for each basic block of the user's own code, and an arrow for each branch."""
    blocks: dict[tuple[str, str], list[tuple[str, str, str]]] = {}
    function = label = ""
    for text, span, role in listings.compilation.llvm_lines:
        if text.startswith("define"):
            function = text.partition("@")[2].partition("(")[0]
        elif re.fullmatch(r"[\w.]+:", text):
            blocks[function, (label := text[:-1])] = []
        elif text.startswith("  ") and blocks:
            blocks[function, label].append((text.strip(), listings.key(span), role))

    drawing, boxes = _Drawing(), {}
    shown = [at for at, lines in blocks.items() if any(role == "code" for *_, role in lines)]
    for number, (function, label) in enumerate(shown[:MAX_BOXES]):
        own = [(text, key) for text, key, role in blocks[function, label] if role == "code"]
        body = [text for text, _ in own if not text.startswith("br ")]
        fold = f"fold:block:{number}"
        room = 0 if fold in folded else MAX_BLOCK_LINES
        title = f"{function}: entry" if label == "entry" else f"{label}:"
        lines = [title, *body[:room], *[f"… {len(body) - room:,} more"] * (len(body) > room)]
        keys = [key for _, key in own]
        boxes[function, label] = drawing.box(lines, max(keys, key=keys.count), fold)
    for (above, tail), (below, head) in itertools.pairwise(boxes.items()):
        if above[0] != below[0]:
            drawing.arrow(tail, head, "style=invis minlen=2")  # One function under another.
    for (function, label), box in boxes.items():
        branch = blocks[function, label][-1][0]
        targets = [boxes.get((function, name)) for name in re.findall(r"label %([\w.]+)", branch)]
        is_choice = len(targets) == 2 and None not in targets
        for target, word in zip(targets, ("yes", "no"), strict=False):
            if target:
                drawing.arrow(box, target, f'label=" {word}"' if is_choice else "")
    if len(shown) > MAX_BOXES:
        drawing.box([f"… {len(shown) - MAX_BOXES:,} more blocks"])
    return drawing.to_svg()
