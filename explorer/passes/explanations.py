"""What a pass did to a program, line by line, with the rule behind each change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from explorer.errors import Span
from explorer.ir import Const, Function, Op, Program, Value, number_text, value_names, walk
from explorer.ir.queries import defined_values
from explorer.passes.differences import MarkedLine, difference, marked_lines
from explorer.passes.log import Phrase
from explorer.passes.pipeline import Pass
from explorer.passes.provenance import Mark, Note, Provenance
from explorer.passes.target import Target

_MOST_LISTED = 6
_ENDINGS = ("yield ", "return ", "continue if ")
_SIGNS_OF_EMPTINESS = [("+", "pass"), ("-", "else:")]
# These follow from the changes to the ops.
_DECLARED = Note("declare", Phrase("The text declares just what the code refers to."))
_LAID_OUT = Note("mark_layout", Phrase("From here on, the code suits only this layout."))


class Change(NamedTuple):
    """One use of a `rule`: its `reason` in words, the ops it was used on and what came of them.

    If the pass `left_alone` the op, the reason says why.
    """

    rule: str
    reason: str
    before: tuple[Op, ...]
    after: tuple[Op, ...]
    left_alone: bool = False


class DiffLine(NamedTuple):
    """A line that went ("-"), came ("+") or stayed (" "), with the `op` that it starts, if any."""

    sign: str
    text: str
    span: Span | None
    op: Op | None
    change: Change | None


class Explanation(NamedTuple):
    """The `program` that a pass made, its `changes`, and the old and new `lines` as one listing.

    A value has one name throughout: the new program's, or a spare one if the pass removed it.
    """

    program: Program
    changes: tuple[Change, ...]
    lines: tuple[DiffLine, ...]

    def __repr__(self) -> str:
        """The listing, with a reason above the first line of each change."""
        rows, said = [], set()
        for sign, text, _, _, change in self.lines:
            if change and id(change) not in said:
                said.add(id(change))
                indent = " " * (len(text) - len(text.lstrip()))
                rows.append(f"? {indent}{change.rule}: {change.reason}")
            rows.append(f"{sign} {text}".rstrip())
        return "\n".join(rows)


def explained(step: Pass, program: Program, target: Target) -> Explanation:
    """Run a pass and say what it did. Where it gives no reason, its docstring is the reason."""
    log = Provenance()
    given = log.marked(program)
    made = step.run(given, target._replace(log=log))
    result = program if made is given else log.unmarked(made)

    names = value_names(result)
    names = value_names(program, names) | names
    old, new = marked_lines(program, given, log, names), marked_lines(result, made, log, names)
    finder = _NoteFinder(step, log, made)
    rows = [(sign, line, finder.note_for(sign, line)) for sign, line in difference(old, new)]

    noted: dict[Note, list[tuple[str, MarkedLine]]] = defaultdict(list)
    for sign, line, note in rows:
        if note:
            noted[note].append((sign, line))
    changes = {note: _change(note, its_lines, names) for note, its_lines in noted.items()}
    lines = [
        DiffLine(sign, printed.text, printed.span, printed.op, changes[note] if note else None)
        for sign, (printed, _, _), note in rows
    ]
    return Explanation(result, tuple(changes.values()), tuple(lines))


class _NoteFinder:
    """What to say of each line: what the pass said, or what follows from that."""

    def __init__(self, step: Pass, log: Provenance, made: Program) -> None:
        self.step = step
        bodies = [function.body for function in made.all_functions]
        self.defined = {value for body in bodies for value in defined_values(body)}
        self.made: dict[Mark | None, list[Op | Function]] = defaultdict(list)
        parts: list[Op | Function] = [*made.all_functions, *walk(*bodies)]
        for each in parts:
            self.made[log.mark_of(each.span)].append(each)
        self.found: dict[tuple[Mark | None, bool], Note] = {}

    def note_for(self, sign: str, line: MarkedLine) -> Note | None:
        mark, text = line.mark, line.printed.text.strip()
        if sign == " ":
            return mark.why_unchanged if mark and line.printed.op else None
        if line.printed.role == "declaration":
            return _LAID_OUT
        if line.printed.role != "code" or not text:
            return _DECLARED
        if mark and not mark.note and (sign, text) in _SIGNS_OF_EMPTINESS:
            return Note("empty_region", Phrase("Nothing is left in this region."))
        is_ending = line.printed.op is None and text.startswith(_ENDINGS)
        if (mark, is_ending) not in self.found:
            said = mark and (self.replaced_uses(mark, is_ending) or mark.note)
            self.found[mark, is_ending] = said or Note(self.step.name, Phrase(self.step.summary))
        return self.found[mark, is_ending]

    def replaced_uses(self, mark: Mark, is_ending: bool) -> Note | None:
        """The note for a line whose only change is that values it used have been replaced."""
        then = mark.origin
        for now in () if mark.is_new else self.made[mark]:
            old: Sequence[Value] = ()
            new: Sequence[Value] = ()
            if is_ending:
                old, new = _yields(then), _yields(now)
            elif isinstance(then, Op) and isinstance(now, Op):
                if (then.kind, then.results, then.attr) == (now.kind, now.results, now.attr):
                    old, new = then.operands, now.operands
            pairs = {a: b for a, b in zip(old, new, strict=False) if a is not b}
            if pairs and len(old) == len(new) and all(map(self.is_gone, pairs)):
                each = [Phrase("{} has become {}", pair) for pair in pairs.items()]
                return Note("replace_uses", Phrase("{}.", (each,)))
        return None

    def is_gone(self, value: Value) -> bool:
        return not isinstance(value, Const) and value not in self.defined


def _yields(owner: Op | Function) -> list[Value]:
    regions = [owner.body] if isinstance(owner, Function) else owner.regions
    return [value for region in regions for value in region.yields]


def _change(
    note: Note, lines: Sequence[tuple[str, MarkedLine]], names: Mapping[Value, str]
) -> Change:
    origins = {id(line.mark.origin): line.mark.origin for _, line in lines if line.mark}
    before = [origin for origin in origins.values() if isinstance(origin, Op)]
    after = [line.printed.op for sign, line in lines if sign != "-" and line.printed.op]
    is_unchanged = all(sign == " " for sign, _ in lines)
    return Change(note.rule, _words(note.reason, names), tuple(before), tuple(after), is_unchanged)


def _words(particular: object, names: Mapping[Value, str]) -> str:
    if isinstance(particular, Const):
        return f"`{number_text(particular.value, particular.type)}`"
    if isinstance(particular, Value):
        # A pass may make a value and drop it again, so that neither text has it.
        return f"`{names[particular]}`" if particular in names else "a temporary"
    if isinstance(particular, Phrase):
        inner = [_words(each, names) for each in particular.particulars]
        return particular.words.format(*inner) if inner else particular.words
    if isinstance(particular, list):
        words = list(dict.fromkeys(_words(each, names) for each in particular))
        if len(words) > _MOST_LISTED:
            words[_MOST_LISTED - 1 :] = [f"{len(words) - _MOST_LISTED + 1} more"]
        return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
    return f"{particular:,}" if isinstance(particular, int) else str(particular)
