"""Finds the field or node behind each name that a text declares, and checks that it fits."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from explorer.errors import ArgumentError, did_you_mean
from explorer.fields import Field, SNode, StructField, fields_held_by
from explorer.ir import FieldSymbol, Function, NodeSymbol, Program, Region, layout_mark, print_lines
from explorer.language import describe, new_symbol
from explorer.passes import Target
from explorer.trees import holders

Symbol = FieldSymbol | NodeSymbol


def by_name(fields: Any) -> dict[str, Any]:
    """The fields of a mapping, a `data_oriented` object or a `Program`."""
    if holders.is_holder(fields):
        return dict(fields_held_by(fields))
    if not isinstance(fields, Mapping):
        raise ArgumentError(
            f"`parse_ir` cannot find fields in {describe(fields)}",
            help="pass them by name, as in `x=x`, or in a dict or a `data_oriented` object",
        )
    return {str(name): value for name, value in fields.items()}


def things_for(program: Program, given: Mapping[str, Any]) -> list[Any]:
    """What each symbol stands for. The second that is called `x` is given as `x'1`."""
    known = dict(pair for name, value in given.items() for pair in _with_members(name, value))
    things: list[Any] = []
    for symbol in program.symbols:
        twins = sum(each.name == symbol.name for each in program.symbols[: symbol.position])
        key = f"{symbol.name}'{twins}" if twins else symbol.name
        thing = known[key] if key in known else _search(symbol, key, known, things)
        if not isinstance(thing, Field | SNode) or isinstance(thing, StructField):
            raise ArgumentError(f"`{key}` must be a field or a node, not {describe(thing)}")
        if (actual := _symbol_of(thing, symbol)) != symbol:
            raise ArgumentError(
                f"the text has `{_declaration(symbol)}`, but is given `{_declaration(actual)}`",
                help="pass one of the same type and shape, or change the declaration",
            )
        things.append(thing)
    return things


def _with_members(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A thing, a struct's members, and the nodes above a field, each as Python would reach it."""
    yield name, value
    if isinstance(value, StructField):
        for key in value.keys:
            yield from _with_members(f"{name}.{key}", value.get_member_field(key))
    elif isinstance(value, Field):
        yield f"{name}.snode", value.snode
        for up, node in enumerate(_nodes_above(value), 1):
            yield f"{name}.parent({up if up > 1 else ''})", node


def _search(symbol: Symbol, key: str, known: Mapping[str, Any], taken: list[Any]) -> Any:
    """The one thing that has this name of its own, among the fields and the nodes above them."""
    things = [each for each in known.values() if isinstance(each, Field | SNode)]
    found: list[Any] = []
    for thing in things:
        if thing.name == symbol.name and not any(_same(thing, e) for e in (*taken, *found)):
            found.append(thing)
    if len(found) == 1:
        return found[0]
    way = f"`{key}=...`" if key.isidentifier() else f"`{{{key!r}: ...}}` after the text"
    raise ArgumentError(
        f"the text declares `{key}`, but {'several' if found else 'none'} of that name "
        f"{'are' if found else 'is'} given",
        help=(not found and did_you_mean(key, known)) or f"pass it as {way}",
    )


def _same(left: Any, right: Any) -> bool:
    return left is right or (isinstance(left, SNode) and left == right)


def _nodes_above(field: Field) -> Iterator[SNode]:
    node = field.parent()
    while isinstance(node, SNode):
        yield node
        node = node.parent()


def _symbol_of(thing: Any, declared: Symbol) -> Symbol:
    return new_symbol(thing, declared.position)._replace(name=declared.name)


def _declaration(symbol: Symbol) -> str:
    return print_lines(Program(Function("", Region((), (), ())), symbols=(symbol,)))[0].text


def need_same_layout(program: Program, target: Target) -> None:
    for symbol, mark in zip(program.symbols, program.layouts, strict=False):
        if mark and mark != layout_mark(target.layouts, target.bound(symbol)):
            raise ArgumentError(
                f"this text was lowered for another layout of `{symbol.name}`",
                help="declare the same fields in the same order as then, or take the text of a "
                "stage before `lower_access`, which suits any layout",
            )
