"""The smallest edit of all: `layout=` and `order=` on a declaration that has a `shape`."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from explorer.fields.origins import CallSite, Declared
from explorer.tuning.branches import Repeat, branch_of, digits_of, form, gap_after
from explorer.tuning.edits.arguments import (
    added_parameters,
    changed_arguments,
    options_of,
    value_of,
)
from explorer.tuning.edits.scalars import Proposal, Scalar, comprehension_around
from explorer.tuning.edits.sources import CannotEdit, Replacement, Sources


class Keywords(NamedTuple):
    """What a declaration says about its layout. An `order` of None is the usual one."""

    order: str | None
    is_soa: bool


def declared_keywords(declared: Declared) -> Keywords:
    order = declared.order
    return Keywords(order if order and list(order) != sorted(order) else None, declared.is_soa)


def keywords_for(field: Sequence[Scalar]) -> Keywords | None:
    """Those that store all the scalars of one field as wanted, if any do, in Taichi too."""
    first = field[0]
    assert first.by_shape
    now, is_struct = declared_keywords(first.by_shape), bool(first.member)
    order = "".join(axis for axis, _ in digits_of(first.new))
    if sorted(order) != list(first.old.axes):
        return None
    wanted = None if order == first.old.axes else order
    if is_struct and wanted not in (None, now.order):
        return None  # Taichi's struct fields have no `order`.
    if any(gap_after(branch_of(each.new)) or gap_after(branch_of(each.old)) for each in field):
        return None
    found = {form(branch_of(each.new).node) for each in field}
    for is_soa in (now.is_soa, not now.is_soa):
        # `Layout.SOA` parts a struct's members, but not their components.
        cells: dict[str, list[str]] = {}
        for each in field:
            part = each.member.split(".")[1] if is_struct else each.name
            cells.setdefault(part if is_soa else "", []).append(each.name)
        if found == {_form(first, order, names) for names in cells.values()}:
            return Keywords(wanted, is_soa)
    return None


def _form(scalar: Scalar, order: str, names: list[str]) -> tuple[object, ...]:
    body: tuple[object, ...] = tuple(names)
    for axis in reversed(order):
        if scalar.old.extents[axis] > 1:
            body = (Repeat(axis, scalar.old.extents[axis], body),)
    return body


class KeywordEdit:
    """Gives keywords to the fields of one call. In a helper or a loop, they may not agree.

    `wishes` has every field of the step's trees that it declared, whether it is to change or not.
    """

    def __init__(
        self, sources: Sources, wishes: Mapping[Declared, Keywords], scalars: Sequence[Scalar]
    ) -> None:
        self.sources, self.wishes, self.scalars = sources, wishes, scalars
        first = next(iter(wishes))
        self.site = first.call.site
        self.source, self.call = sources.find(self.site, "field")
        self.options = options_of(self.source, self.call, first)
        self.changing = [each for each in wishes if wishes[each] != declared_keywords(each)]
        pairs = [(declared_keywords(each), wishes[each]) for each in self.changing]
        self.names = ["order"] * any(old.order != new.order for old, new in pairs)
        self.names += ["layout"] * any(old.is_soa != new.is_soa for old, new in pairs)

    def proposal(self) -> Proposal:
        """The edit that changes only these fields or, failing that, one that changes them all."""
        if len(set(self.wishes.values())) > 1:
            if found := self._by_loop() or self._by_parameter():
                return Proposal(self.scalars, tuple(found), {}, frozenset())
        wish = self.wishes[self.changing[0]]
        alike = frozenset(each.call for each in self.wishes if self.wishes[each] == wish)
        values = {name: self._value(name, wish) for name in self.names}
        usual = [
            name for name in values if values[name] == self._value(name, Keywords(None, False))
        ]
        sites = {self.site: self.source.where(self.call)}
        return Proposal(self.scalars, tuple(self._setting(values, usual)), sites, alike)

    def _value(self, name: str, wish: Keywords) -> str:
        if name == "layout":
            alias = self.source.alias(self.call, self.site)
            return f"{alias}.Layout.{'SOA' if wish.is_soa else 'AOS'}"
        quote = "'" if self.source.text.count("'") > self.source.text.count('"') else '"'
        return f"{quote}{wish.order}{quote}" if wish.order else "None"

    def _setting(self, values: Mapping[str, str], usual: Sequence[str] = ()) -> list[Replacement]:
        """Give the call these options. One that has its `usual` value is left out."""
        edits, removed, added = [], [], []
        for name, value in values.items():
            given = self.options.get(name)
            if given is None:
                added += [f"{name}={value}"] * (name not in usual)
            elif name in usual and isinstance(given, ast.keyword):
                removed.append(given)
            else:
                edits.append(self.source.replacing(value_of(given), value))
        return edits + changed_arguments(self.source, self.call, removed, added)

    def _by_loop(self) -> list[Replacement]:
        """Make `for _ in range(2)` run over the values that each field wants."""
        around = comprehension_around(self.source, self.call, self.site)
        if not around:
            return []
        loop = around.node.generators[0]
        counters = {node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
        if any(getattr(node, "id", None) in counters for node in ast.walk(self.call)):
            return []
        wanted = {(each.call.run % around.size, wish) for each, wish in self.wishes.items()}
        by_turn = dict(wanted)
        if len(by_turn) < len(wanted):
            return []
        as_declared = declared_keywords(self.changing[0])
        rows = [
            ", ".join(self._value(name, by_turn.get(turn, as_declared)) for name in self.names)
            for turn in range(around.size)
        ]
        listed = ", ".join(f"({row})" if len(self.names) > 1 else row for row in rows)
        variables = {name: self.source.unused_name(name, self.call) for name in self.names}
        return [
            *self._setting(variables),
            self.source.replacing(loop.target, ", ".join(variables.values())),
            self.source.replacing(loop.iter, f"[{listed}]"),
        ]

    def _by_parameter(self) -> list[Replacement]:
        """Give the helper a parameter for each keyword, which the callers pass if they need to."""
        source = self.source
        function = source.scope(self.call)
        if not isinstance(function, ast.FunctionDef) or function.args.kwarg:
            return []
        if (
            "layout" in self.names
            and source.alias(self.call, self.site) not in self.site.text.aliases
        ):
            return []  # The name may not exist yet where the default is evaluated.
        given = [value_of(self.options[name]) for name in self.names if name in self.options]
        if len(set(map(declared_keywords, self.wishes))) > 1 or not all(map(_is_literal, given)):
            return []
        callers: dict[CallSite | None, set[Keywords]] = {}
        for each, wish in self.wishes.items():
            callers.setdefault(each.caller, set()).add(wish)

        # A function that declares several fields may get a parameter for each.
        calls = [
            e for e in ast.walk(function) if getattr(e, "attr", getattr(e, "id", "")) == "field"
        ]
        stem = re.sub(r"\W+", "_", self.scalars[0].label.partition(".")[0]).strip("_")
        prefix = f"{stem}_" if len(calls) > 1 else ""
        names = {name: source.unused_name(prefix + name, function) for name in self.names}
        old = declared_keywords(self.changing[0])
        defaults = [f"{names[name]}={self._value(name, old)}" for name in names]
        edits = [*self._setting(names), *added_parameters(source, function, defaults)]

        owner = source.parents[function]
        called = owner.name if isinstance(owner, ast.ClassDef) else function.name
        for site, (wish, *others) in callers.items():
            if others or (site is None and wish != old):
                return []
            if site and wish != old:
                try:
                    outer, call = self.sources.find(site, function.name, called)
                except CannotEdit:
                    return []
                alias = outer.alias(call, site)
                values = {name: self._value(name, wish) for name in names}
                if "layout" in values:
                    values["layout"] = f"{alias}.{values['layout'].partition('.')[2]}"
                added = [f"{names[name]}={value}" for name, value in values.items()]
                edits += changed_arguments(outer, call, added=added)
        return edits


def _is_literal(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) or getattr(node, "attr", None) in ("AOS", "SOA")
