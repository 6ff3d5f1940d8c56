"""The user's variables at one moment, put together again from the IR's scalars."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from explorer.debugging.goals import Loops, Nest
from explorer.debugging.reaching import Definition, FirstStage, Merged, Trail, signature
from explorer.debugging.scopes import scopes_of
from explorer.errors import Span
from explorer.interpreter import Frame, Interpreter
from explorer.ir import Const, Op, Program, Value, ops
from explorer.language import Matrix, Struct
from explorer.passes import Target
from explorer.typeir import Scalar, i32

# The open frames of one function, outermost first, each with its position.
Stack = Sequence[tuple[Frame, int]]


class Lanes(tuple[Any, ...]):
    """A value for each of the iterations that a vectorised loop is running at once."""

    def __repr__(self) -> str:
        return f"Lanes({', '.join(map(repr, self))})"


class Call(NamedTuple):
    """A kernel or func that is running: the `line` that it has reached, and its `variables`.

    Those that are in scope, but whose values this stage does not have, are `lost`.
    """

    function: str
    line: int
    variables: dict[str, Any]
    lost: tuple[str, ...]


class _Piece(NamedTuple):
    """A named part of a variable, such as `p.pos`. An entry is None if it is not known."""

    name: str
    shape: tuple[int, ...]
    type: Scalar
    entries: list[Any]


def stacks_of(machine: Interpreter) -> Iterator[Stack]:
    """One for each `real_func` that is running, innermost first, and then the kernel's."""
    stack, position = [], machine.position
    for frame in machine.frame.chain():
        stack.append((frame, position))
        position = frame.at
        if frame.owner is None or frame.owner.kind is ops.CALL:
            yield stack[::-1]
            stack = []


def in_scope(stack: Stack) -> Iterator[tuple[Value, Op | None, bool]]:
    """Each value that has been defined, in order, with its op, and whether it is a result."""
    for frame, position in stack:
        yield from ((param, frame.owner, False) for param in frame.region.params)
        for op in frame.region.ops[:position]:
            yield from ((result, op, True) for result in op.results)


class Inspector:
    """Reads the variables of one stage of a program."""

    def __init__(self, first: Program, program: Program, target: Target, is_trusted: bool) -> None:
        self.is_trusted = is_trusted  # Otherwise an edit or a pass may have changed a constant.
        self.first_program = first
        self.first = FirstStage(first)
        self.is_first = program is first
        self.loops = Loops(first, target)

    def indices(self, stack: Stack) -> list[tuple[Nest, tuple[Any, ...]] | None]:
        """Each counted loop of the source that is open, with its index if that is known."""
        loops = [
            frame.owner
            for frame, _ in stack
            if frame.owner and frame.owner.kind in ops.LOOPS
            if frame.owner.kind is not ops.WHILE or frame.turn % 2
        ]
        values = stack[0][0].values
        return [nest and (nest, _index_of(nest, values)) for nest in self.loops.nests(loops)]

    def calls(self, machine: Interpreter) -> Iterator[Call]:
        """The call chain, innermost first."""
        for stack in stacks_of(machine):
            frame, position = stack[-1]
            span = self.first_program.kernel.span
            if position < len(frame.region.ops):
                span = frame.region.ops[position].span
            elif span:  # The kernel has ended.
                span = span._replace(line=span.end_line, column=span.end_column)
            moment = _Moment(self, stack, span)
            for place in span.user_chain() if span else ():
                yield moment.call(place)


def _index_of(nest: Nest, values: dict[Value, Any]) -> tuple[Any, ...]:
    counts, loop = [values[counter] for counter in nest.counters], nest.innermost
    if loop.attr.lanes == 1:
        return nest.index_at(counts)
    # The last vector may start early, so as to leave no iterations over.
    first = min(counts[-1], values[loop.operands[1]] - loop.attr.lanes)
    lanes = [nest.index_at([*counts[:-1], first + lane]) for lane in range(loop.attr.lanes)]
    return tuple(
        Lanes(each) if len(set(each)) > 1 else each[0] for each in zip(*lanes, strict=True)
    )


class _Moment:
    """One function's values, and the places in the front end's IR that it may correspond to."""

    def __init__(self, inspector: Inspector, stack: Stack, span: Span | None) -> None:
        self.first, self.values = inspector.first, stack[0][0].values
        self.is_trusted = inspector.is_trusted
        owners = [frame.owner for frame, _ in stack if frame.owner]
        self.lanes = max((op.attr.lanes for op in owners if op.kind is ops.FOR), default=1)
        # In a `try`, what has been added to a shared variable may still be in partial results.
        self.is_privatised = any(op.kind is ops.TRY for op in owners)
        self.indices = list(filter(None, inspector.indices(stack)))
        self.live: dict[Hashable, Value] = {}
        for value, maker, is_result in in_scope(stack):
            self.live[value] = value
            if maker and value.name and not getattr(maker.attr, "reductions", ()):
                self.live[signature(value, maker, is_result)] = value

        frame, position = stack[-1]
        self.trails: list[Trail] = [tuple((frame.region, position) for frame, position in stack)]
        if not inspector.is_first and position == len(frame.region.ops):
            body = inspector.first_program.kernel.body
            self.trails = [((body, len(body.ops)),)]
        elif not inspector.is_first:
            self.trails = self.first.trails.get(span, [])

    def call(self, place: Span) -> Call:
        """The variables of the function that a place is in. If the op that is next could be any of
        several, as in an unrolled loop, only what is the same for them all is known."""
        readings = [self._pieces(trail, place) for trail in self.trails] or [{}]
        variables, lost = {}, []
        for name, pieces in readings[0].items():
            is_whole = all(None not in piece.entries for piece in pieces)
            if is_whole and all(repr(other.get(name)) == repr(pieces) for other in readings[1:]):
                variables[name] = _in_lanes(pieces)
            else:
                lost.append(name)
        return Call(place.source.function, place.line, variables, tuple(lost))

    def _pieces(self, trail: Trail, place: Span) -> dict[str, list[_Piece]]:
        found: dict[str, list[_Piece]] = {}
        held = self.first.definitions(trail)
        owner: Op | None = None
        nest_span: Span | None = None
        run = 0  # A run is some ops in a row that have one span.
        runs: dict[str, int] = {}

        def note(piece: _Piece, declared_at: Span | None, is_parameter: bool = False) -> None:
            name = piece.name.partition(".")[0]
            if _is_visible(name, declared_at, place, is_parameter):
                if runs.get(name) != run:
                    found[name], runs[name] = [], run
                found[name].append(piece)

        for region, position in trail:
            run += owner is None or owner.span != nest_span  # `I.0` and `I.1` have a loop each.
            nest_span = owner.span if owner else None
            for param in region.params:
                if param.name:
                    entry = self._index(param, owner) if owner else self._number(param)
                    piece = _Piece(param.name, (), param.type, [entry])
                    note(piece, owner.span if owner else None, is_parameter=owner is None)
            for number, op in enumerate(region.ops[:position]):
                run += number == 0 or op.span != region.ops[number - 1].span
                if op.kind is ops.SLOT and op.result.name:
                    entries = [self._entry(op.result, n, held) for n in range(op.attr.size)]
                    note(
                        _Piece(op.result.name, op.attr.element_shape, op.attr.dtype, entries),
                        op.span,
                    )
            owner = region.ops[position] if position < len(region.ops) else None
        # For an op that has a loop's own span, the trail stops short of that loop.
        for nest, index in self.indices:
            run += 1
            for name, entry in zip(nest.names, index, strict=True):
                if runs.get(name.partition(".")[0], run) == run:
                    note(_Piece(name, (), i32, [entry]), nest.innermost.span)
        return found

    def _index(self, counter: Value, loop: Op) -> Any:
        for nest, index in self.indices if loop.kind in ops.LOOPS else ():
            if nest.innermost.attr.number == loop.attr.number and counter.name in nest.names:
                return index[nest.names.index(counter.name)]
        return self.values[counter] if counter in self.live and self.lanes == 1 else None

    def _entry(self, slot: Value, component: int, held: dict[Any, Definition]) -> Any:
        is_shared = slot in self.first.shared
        if slot in self.live and not (is_shared and self.is_privatised):
            return self.values[slot][component]
        return None if is_shared else self._number(held.get((slot, component)))

    def _number(self, definition: Definition) -> Any:
        if isinstance(definition, Const):
            return definition.value if self.is_trusted else None
        value = self.live.get(definition)
        if isinstance(definition, Merged):
            value = value if len(self.first.trails[definition.span]) == 1 else None
        elif definition is not None and value is None:
            value = self.live.get(self.first.signatures.get(definition))
        if value is None or value.lanes not in (1, self.lanes):
            return None
        return Lanes(self.values[value]) if value.lanes > 1 else self.values[value]


def _is_visible(name: str, declared_at: Span | None, place: Span, is_parameter: bool) -> bool:
    scopes = scopes_of(place.source)
    if scopes is None:  # In IR that was written by hand, every name is the user's.
        return True
    if is_parameter or declared_at is None:
        return place.caller is None and name in scopes.parameters
    if declared_at == place.caller:  # An inlined func's parameters are made by the call.
        return name in scopes.parameters
    if (declared_at.source, declared_at.caller) != (place.source, place.caller):
        return False
    scope = scopes.locals.get(((declared_at.line, declared_at.column), name))
    if scope is None:
        return name in scopes.parameters and declared_at.parts()[1].startswith("def ")
    return scope[0] <= (place.line, place.column) <= scope[1]


def _in_lanes(pieces: list[_Piece]) -> Any:
    widths = [len(entry) for piece in pieces for entry in piece.entries if isinstance(entry, Lanes)]
    if not widths:
        return _whole(pieces)

    def in_lane(piece: _Piece, lane: int) -> _Piece:
        entries = [each[lane] if isinstance(each, Lanes) else each for each in piece.entries]
        return piece._replace(entries=entries)

    return Lanes(_whole([in_lane(piece, lane) for piece in pieces]) for lane in range(widths[0]))


def _whole(pieces: list[_Piece]) -> Any:
    """A number, a vector, a matrix, a struct or a list. The pieces' names begin alike."""
    members: dict[str, list[_Piece]] = {}
    for piece in pieces:
        rest = piece.name.partition(".")[2]
        members.setdefault(rest.partition(".")[0], []).append(piece._replace(name=rest))
    if "" in members:
        values = [
            Matrix.of(each.entries, each.shape, each.type) if each.shape else each.entries[0]
            for each in pieces
        ]
        return values[0] if len(values) == 1 else values
    parts = {name: _whole(own) for name, own in members.items()}
    if all(map(str.isdigit, parts)):  # A grouped index.
        return Matrix.of(list(parts.values()), (len(parts),), pieces[0].type)
    return Struct.of(parts)
