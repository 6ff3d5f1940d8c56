"""Takes fields out of the calls that place them now, and places them anew just after those."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from explorer.fields.origins import Call, CallSite
from explorer.trees import Node, Site, python_form
from explorer.tuning.branches import anchor_of, branch_of, form, gap_after, names_in
from explorer.tuning.edits.arguments import changed_arguments, options_of, value_of
from explorer.tuning.edits.expressions import (
    Handle,
    Size,
    can_repeat,
    product,
    sizes_in,
    variable_of,
)
from explorer.tuning.edits.scalars import Proposal, Scalar, comprehension_around, grouped
from explorer.tuning.edits.sources import CannotEdit, Sources
from explorer.tuning.edits.statements import Statements
from explorer.tuning.edits.writing import BranchWriter


def _staying(scalars: Sequence[Scalar]) -> list[Scalar]:
    """Those whose branch is as wanted once the other arguments of `place` are taken away."""
    stay: list[Scalar] = []
    for old, here in grouped(scalars, lambda each: branch_of(each.old)).items():
        arguments = grouped(here, lambda each: each.placed).values()
        for new, together in grouped(here, lambda each: branch_of(each.new)).items():
            names = {each.name for each in together}
            is_whole = all(len({each.name in names for each in part}) == 1 for part in arguments)
            is_same = form(old.node, names) == form(new.node) and not gap_after(new)
            if is_whole and is_same and all(each.placed for each in here):
                stay += together
                break
    return stay


class PlacementEdit:
    """Moves scalars that share branches, now or afterwards. One block must place them all."""

    def __init__(self, sources: Sources, scalars: Sequence[Scalar]) -> None:
        self.sources, self.scalars = sources, scalars
        self.staying = _staying(scalars)
        self.by_call = grouped((e for e in scalars if e not in self.staying), lambda e: e.call)
        if any(gap_after(branch_of(each.old)) for each in scalars) or not self.by_call:
            raise CannotEdit("the source has padding that would have to go")
        found = {
            call: sources.find(call.site, "field" if group[0].by_shape else "place")
            for call, group in self.by_call.items()
        }
        self.nodes = {call: node for call, (_, node) in found.items()}
        self.source = next(iter(found.values()))[0]
        self.statements = Statements(list(found.values()))
        self.sites: dict[CallSite, str] = {
            call.site: self.source.where(node) for call, node in self.nodes.items()
        }
        self._check_one_run()
        self.handles: dict[Call, list[Handle]] = {}
        self.offsets: dict[str, str] = {}
        self.writers: list[BranchWriter] = []

    def _check_one_run(self) -> None:
        runs = set()
        for call, node in self.nodes.items():
            around = comprehension_around(self.source, node, call.site)
            runs.add(call.run // around.size if around else call.run)
        if len(runs) > 1:
            where = next(iter(self.sites.values()))
            raise CannotEdit(f"{where} runs several times, and fields of different runs must meet")

    def proposal(self) -> Proposal:
        for call, group in self.by_call.items():
            if group[0].by_shape:
                self._take_from_declaration(call, group)
            else:
                self._take_from_place(call, group)
        moving = [each for group in self.by_call.values() for each in group]
        new = grouped(sorted(moving, key=lambda each: each.new.id), lambda e: branch_of(e.new))
        # A branch is built where the last of its fields was placed.
        last = {
            b: max(on, key=lambda e: self.source.end(self.nodes[e.call])) for b, on in new.items()
        }
        for branch, scalars in new.items():
            self._check_unused_until(scalars, self.nodes[last[branch].call])
        for call, branches in grouped(last.values(), lambda each: each.call).items():
            self._build(call, branches)
        self._remove_empty_nodes(moving)

        divided = {text: n for each in self.writers for text, n in each.divided.items()}
        multiples = [f"`{text}` must stay a multiple of {n}." for text, n in divided.items()]
        replacements = tuple(self.statements.replacements())
        return Proposal(
            self.scalars,
            replacements,
            self.sites,
            frozenset(self.by_call),
            fit_one_shape=any(writer.has_numbers for writer in self.writers),
            notes=(*multiples, *self.statements.notes),
        )

    # Taking fields out

    def _take_from_declaration(self, call: Call, field: list[Scalar]) -> None:
        source, node = self.source, self.nodes[call]
        assert field[0].by_shape
        options = options_of(source, node, field[0].by_shape)
        gone = [options[name] for name in ("shape", "order", "offset", "layout") if name in options]
        later = [each for each in options.values() if each in node.args and each not in gone]
        if "shape" not in options or later or {"needs_grad", "needs_dual"} & options.keys():
            raise CannotEdit(f"the `shape` cannot be taken out of {source.where(node)}")
        if around := comprehension_around(source, node, call.site):
            counters = {getattr(e, "id", "") for e in ast.walk(around.node.generators[0].target)}
            if any(getattr(e, "id", None) in counters for each in gone for e in ast.walk(each)):
                raise CannotEdit(f"the loop at {source.where(node)} gives each field its own shape")
        if isinstance(source.parents[node], ast.Return) and len(field) == field[0].by_shape.scalars:
            name = self.statements.name_result(node)
            self.handles[call] = [Handle(name, 0 if field[0].member else None, tuple(field))]
        else:
            self.handles[call] = [variable_of(self.sources, field, source.scope(node))]
        self._keep_offset(field, options.get("offset"))
        self.statements.edit(changed_arguments(source, node, gone))

    def _take_from_place(self, call: Call, scalars: list[Scalar]) -> None:
        source, node = self.source, self.nodes[call]
        is_whole = not any(each.call == call for each in self.staying)
        arguments = grouped(scalars, lambda each: each.placed.argument if each.placed else None)
        if None in arguments or any(isinstance(each, ast.Starred) for each in node.args):
            fields = grouped(scalars, lambda each: each.declared).values()
            if not is_whole:
                raise CannotEdit(f"{source.where(node)} places a list of fields")
            self.handles[call] = [variable_of(self.sources, f, source.scope(node)) for f in fields]
        else:
            given = {node.args[n]: part for n, part in arguments.items() if n is not None}
            if not all(map(can_repeat, given)):
                raise CannotEdit(f"{source.where(node)} places a field that has no name")
            self.handles[call] = [
                Handle(source.written(each), part[0].placed and part[0].placed.depth, tuple(part))
                for each, part in given.items()
            ]
            if not is_whole:
                self.statements.edit(changed_arguments(source, node, list(given)))
        if not all(each.arg for each in node.keywords):
            raise CannotEdit(f"{source.where(node)} takes its arguments from `*` or `**`")
        self._keep_offset(scalars, next(iter(node.keywords), None))
        if is_whole:
            self.statements.remove(node)

    def _keep_offset(self, scalars: list[Scalar], given: ast.expr | ast.keyword | None) -> None:
        if given and scalars[0].place.offset:
            value, numbers = value_of(given), str(scalars[0].place.offset)
            text = self.source.written(value) if can_repeat(value) else numbers
            self.offsets |= {each.name: text for each in scalars}

    def _check_unused_until(self, scalars: list[Scalar], last: ast.Call) -> None:
        """A field that is placed later than it was must not be needed in between."""
        # Using a field freezes its tree, so a field that is declared later starts in another.
        is_used = len({anchor_of(each.old) for each in scalars}) > 1
        for call in grouped(scalars, lambda each: each.call):
            names = {re.sub(r"\[-?\d+\]$", "", handle.text) for handle in self.handles[call]}
            offset = ast.parse(self.offsets.get(self.by_call[call][0].name, "0"))
            if is_used or self.statements.mentions(names, offset, self.nodes[call], last):
                name = scalars[0].label
                raise CannotEdit(f"`{name}` or its fellow is used before both are declared")

    def _remove_empty_nodes(self, moving: list[Scalar]) -> None:
        kept = {call for each in self.staying if each.placed for call in each.placed.nodes}
        for scalar in (each for each in moving if each.placed):
            for call, site in self._dense_calls(scalar):
                if call not in kept:
                    if form(site.node, only=()):
                        raise CannotEdit(f"`{scalar.name}` shares a node with more than fields")
                    self.statements.remove(self._dense_node(call))

    # Placing them again

    def _dense_calls(self, scalar: Scalar) -> list[tuple[Call, Site]]:
        """The calls that made the nodes of a scalar's branch, from the top."""
        assert scalar.placed
        pairs = list(zip(scalar.placed.nodes, scalar.old.path, strict=False))
        found = [(call, site) for call, site in pairs[anchor_of(scalar.old).depth :] if call]
        if not found or len(found) < len(pairs) - anchor_of(scalar.old).depth:
            raise CannotEdit(f"no line of your source is known to make the node of `{scalar.name}`")
        return found

    def _dense_node(self, call: Call) -> ast.Call:
        source, node = self.sources.find(call.site, "dense")
        self.statements.check_in_block(source, node)
        if len(node.args) + len(node.keywords) != 2 or node.keywords[1:] or not node.args:
            raise CannotEdit(f"{source.where(node)} does not give its axes first")
        return node

    def _build(self, call: Call, firsts: list[Scalar]) -> None:
        """Add the branches of these scalars after the call that placed them."""
        source, node, scalar = self.source, self.nodes[call], firsts[0]
        alias = source.alias(node, call.site)
        branches = [branch_of(each.new) for each in firsts]
        gaps = [gap_after(branch) for branch in branches]
        sizes, spellings = self._sizes(scalar, alias)
        handles = [each for found in self.handles.values() for each in found]
        variable, indent = self.statements.variable, self.statements.indent_step
        writer = BranchWriter(alias, handles, sizes, spellings, self.offsets, variable, indent)
        self.writers.append(writer)
        anchor = f"{alias}.root"
        if scalar.placed:
            anchor = self.statements.parent_of(self._dense_node(self._dense_calls(scalar)[0][0]))
        if not any(gaps):
            lines = writer.lines(anchor, [branch.node for branch in branches])
        else:
            lines = []
            for branch, gap in zip(branches, gaps, strict=True):
                lines += writer.lines(anchor, [branch.node])
                lines += self._gap_lines(writer, anchor, branch, gap) if gap else []
        self.statements.add(node, lines)

    def _gap_lines(self, writer: BranchWriter, anchor: str, branch: Site, gap: Node) -> list[str]:
        """A branch of the root that nothing refers to is dropped, so its padding needs a name."""
        field, first = f"{writer.alias}.field({writer.alias}.i32)", next(names_in(branch.node))
        if branch.depth > 1:
            return [anchor + writer.gap(gap, field)]
        name = "_pad_" + re.sub(r"\W", "_", first)
        if not isinstance(self.statements.scope, ast.Module):
            if not any(each.text.startswith("self.") for each in writer.parts):
                raise CannotEdit("padding would need a variable that outlives the function")
            name = f"self.{name}"
        return [f"{name} = {field}", anchor + writer.gap(gap, name)]

    def _sizes(
        self, scalar: Scalar, alias: str
    ) -> tuple[dict[str, Size], dict[tuple[str, tuple[int, ...]], str]]:
        """Each axis as the user gave it, and the arguments that they gave each node."""
        source, spellings = self.source, {}
        if declared := scalar.by_shape:
            shape = value_of(options_of(source, self.nodes[scalar.call], declared)["shape"])
            axes, extents = scalar.old.axes, scalar.old.shape
            if can_repeat(shape):
                written = python_form.written_axes(axes, alias)
                spellings[axes, extents] = f"{written}, {source.written(shape)}"
            sizes = sizes_in(source, shape, declared.call.sizes, extents)
            return dict(zip(axes, sizes, strict=True)), spellings
        factors: dict[str, list[Size]] = {}
        for call, site in self._dense_calls(scalar):
            node, (axes, extents) = self._dense_node(call), (site.node.axes, site.node.shape)
            given = [*node.args, *map(value_of, node.keywords)]
            if all(map(can_repeat, given)):
                spellings[axes, extents] = ", ".join(map(source.written, given))
            for axis, size in zip(
                axes, sizes_in(source, given[1], call.sizes, extents), strict=True
            ):
                factors.setdefault(axis, []).append(size)
        return {axis: product(sizes) for axis, sizes in factors.items()}, spellings
