"""A tree as the Python that declares it, in the part of the API that Taichi shares."""

from __future__ import annotations

import itertools
import json
import keyword
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from explorer.errors import TreeError
from explorer.trees.nodes import AXES, Node, Place
from explorer.trees.sites import Site
from explorer.typeir import Quant, Scalar

_MEMBER_PATH = re.compile(r"[A-Za-z]\w*(\.[A-Za-z]\w*)+", re.ASCII)
# A struct field has these attributes of its own, which hide members of the same names.
_FIELD_ATTRIBUTES = frozenset(
    """active_indices copy_from dtype dual element_shape field_dict fill from_numpy get_member_field
    grad keys kind name origin parent shape snode struct_methods to_numpy""".split()
)


@dataclass
class _Field:
    """A field to declare: a scalar, vector or matrix with its places, or a struct of fields."""

    places: list[Place]
    members: dict[str, _Field] = field(default_factory=dict)


def write(sites: Sequence[Site], alias: str) -> str:
    """The source that declares the fields, then builds the nodes and places the fields."""
    if not isinstance(alias, str) or not alias.isidentifier() or keyword.iskeyword(alias):
        raise TreeError(f"{alias!r} cannot be the name of a module")
    writer = _Writer(alias)
    writer.declare_all(sites)
    writer.fill(f"{alias}.root", sites[0].node.children)
    return "".join(line + "\n" for line in writer.lines)


class Declaration(NamedTuple):
    """Source for a tree, and the variables that it sets.

    `parts` has, for each place, the expressions that start with it and the places that each covers.
    """

    text: str
    variables: set[str]
    parts: dict[str, list[tuple[str, list[str]]]]


def built_apart(sites: Sequence[Site], reserved: set[str]) -> Declaration:
    """The tree under a root of its own, so that no other field can change its layout."""
    writer = _Writer("ex")
    writer.variables |= reserved
    writer.declare_all(sites)
    if sites[0].children:
        root = writer.variable("root")
        writer.lines.append(f"{root} = ex.FieldsBuilder()")
        writer.fill(root, sites[0].node.children)
        writer.lines.append(f"{root}.finalize()")
    return Declaration("\n".join(writer.lines), writer.variables - reserved, writer.starts)


def _gather_fields(places: list[Place]) -> dict[str, _Field]:
    """Whole vectors and matrices by name. A component that lacks its fellows stands alone."""
    groups: dict[str, list[Place]] = {}
    for place in places:
        groups.setdefault(place.field_name, []).append(place)
    names = {place.name for place in places}
    fields = {}
    for name, group in groups.items():
        kinds = {(place.dtype, place.element_shape) for place in group}
        shape = group[0].element_shape
        if shape and len(kinds) == 1 and len(group) == math.prod(shape) and name not in names:
            fields[name] = _Field(sorted(group, key=lambda place: place.component))
        else:
            fields |= {p.name: _Field([Place(p.name, p.dtype, p.offset)]) for p in group}
    return fields


def _gather_structs(fields: dict[str, _Field]) -> dict[str, _Field]:
    """Fields named "s.a" and "s.b" become the members of a struct field "s"."""
    top: dict[str, _Field] = {}
    for name, member in fields.items():
        parts = name.split(".", 8)
        owners = itertools.accumulate(parts[:-1], lambda owner, part: f"{owner}.{part}")
        plain = all(part.isidentifier() and not keyword.iskeyword(part) for part in parts)
        if not plain or not _MEMBER_PATH.fullmatch(name) or any(o in fields for o in owners):
            top[name] = member
            continue
        members = top
        for part in parts[:-1]:
            members = members.setdefault(part, _Field([])).members
        members[parts[-1]] = member
    return top


def _literal(text: str) -> str:
    return json.dumps(text) if text.isascii() else ascii(text)


def _numbers(values: Sequence[int]) -> str:
    return str(values[0]) if len(values) == 1 else str(tuple(values))


def written_axes(axes: str, alias: str) -> str:
    """The expression for some axes. Only those from i to l, in order, have names such as `ij`."""
    if axes and axes in map("".join, itertools.combinations("ijkl", len(axes))):
        return f"{alias}.{axes}"
    return f"{alias}.axes({', '.join(str(AXES.index(axis)) for axis in axes)})"


def written_member(struct: str, name: str) -> str:
    """The expression for a member of a struct field."""
    is_attribute = name.isidentifier() and not keyword.iskeyword(name)
    if is_attribute and name not in _FIELD_ATTRIBUTES:
        return f"{struct}.{name}"
    return f"{struct}.get_member_field({_literal(name)})"


def written_component(matrix: str, place: Place) -> str:
    """The expression for one scalar of a vector or matrix field."""
    shape = place.element_shape
    index = divmod(place.component, shape[1]) if len(shape) > 1 else (place.component,)
    return f"{matrix}.get_scalar_field({', '.join(map(str, index))})"


class _Writer:
    def __init__(self, alias: str) -> None:
        self.alias = alias
        self.lines: list[str] = []
        self.variables = {alias}
        self.suffixes: Counter[str] = Counter()
        # For each place, the expressions that start with it and the places that each one covers.
        self.starts: dict[str, list[tuple[str, list[str]]]] = {}

    def variable(self, name: str) -> str:
        stem = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or "field"
        stem = f"_{stem}" if stem[0].isdigit() else stem
        variable = stem
        while variable in self.variables or keyword.iskeyword(variable):
            self.suffixes[stem] += 1
            variable = f"{stem}_{self.suffixes[stem] + 1}"
        self.variables.add(variable)
        return variable

    def scalar(self, dtype: Scalar) -> str:
        if not isinstance(dtype, Quant):
            return f"{self.alias}.{dtype.name}"
        quant = f"{self.alias}.types.quant"
        options = "" if dtype.signed else ", signed=False"
        options += f", compute={self.alias}.{dtype.compute}" if dtype.compute else ""
        if dtype.exponent:
            return f"{quant}.float({dtype.exponent}, {dtype.digits}{options})"
        if dtype.scale is not None:
            return f"{quant}.fixed({dtype.bits}{options}, scale={dtype.scale!r})"
        return f"{quant}.int({dtype.bits}{options})"

    def arguments(self, declared: _Field) -> tuple[str, str]:
        """A field's kind ("", "Vector", "Matrix" or "Struct"), and the arguments of its type."""
        if declared.members:
            items = (f"{_literal(name)}: {self.type(of)}" for name, of in declared.members.items())
            return "Struct", "{" + ", ".join(items) + "}"
        first = declared.places[0]
        kind = ("", "Vector", "Matrix")[len(first.element_shape)]
        return kind, ", ".join([*map(str, first.element_shape), self.scalar(first.dtype)])

    def type(self, declared: _Field) -> str:
        kind, arguments = self.arguments(declared)
        stars = "**" if kind == "Struct" else ""
        return f"{self.alias}.types.{kind.lower()}({stars}{arguments})" if kind else arguments

    def declare_all(self, sites: Sequence[Site]) -> None:
        places = [site.node for site in sites if isinstance(site.node, Place)]
        for name, declared in _gather_structs(_gather_fields(places)).items():
            self.declare(name, declared)

    def declare(self, name: str, declared: _Field) -> None:
        variable = self.variable(name)
        kind, arguments = self.arguments(declared)
        maker = ".".join(filter(None, [self.alias, kind, "field"]))
        self.lines.append(f"{variable} = {maker}({arguments}, name={_literal(name)})")
        self.note_parts(variable, declared)

    def note_parts(self, expression: str, declared: _Field) -> list[str]:
        """Record how to write a field and each of its parts, and return its places' names."""
        names = [place.name for place in declared.places]
        for name, member in declared.members.items():
            names += self.note_parts(written_member(expression, name), member)
        for place in declared.places:
            if place.element_shape:
                self.starts[place.name] = [(written_component(expression, place), [place.name])]
        self.starts.setdefault(names[0], []).insert(0, (expression, names))
        return names

    def placed(self, places: Iterable[Node | Place]) -> str:
        """The arguments that place these scalars in order, naming whole fields where possible."""
        names = [place.name for place in places if isinstance(place, Place)]
        arguments, done = [], 0
        while done < len(names):
            expression, covered = next(
                (expression, covered)
                for expression, covered in self.starts[names[done]]
                if names[done : done + len(covered)] == covered
            )
            arguments.append(expression)
            done += len(covered)
        return ", ".join(arguments)

    def call(self, node: Node) -> str:
        axes = written_axes(node.axes, self.alias)
        chunk = f", chunk_size={node.chunk_size}" if node.chunk_size else ""
        bits = f", max_num_bits={node.bits}" if node.bits else ""
        return f".{node.kind}({axes}, {_numbers(node.shape)}{chunk}{bits})"

    def fill(self, parent: str, children: Sequence[Node | Place]) -> None:
        """Write the statements that give the node `parent` its children."""
        steps: list[Node | list[Place]] = []
        for child in children:
            if isinstance(child, Node):
                steps.append(child)
            elif steps and isinstance(steps[-1], list) and steps[-1][0].offset == child.offset:
                steps[-1].append(child)
            else:
                steps.append([child])
        if len(steps) > 1 and parent.endswith(")"):
            variable = self.variable("node")
            self.lines.append(f"{variable} = {parent}")
            parent = variable
        for step in steps:
            if isinstance(step, list):
                self.place(parent, self.placed(step), step[0])
            elif step.kind == "bit_struct":
                word = self.variable("word")
                self.lines.append(
                    f"{word} = {self.alias}.BitpackedFields(max_num_bits={step.bits})"
                )
                self.fill_word(word, step)
                self.place(parent, word, step.children[0])
            elif step.implicit and len(step.children) == 1 and step.children[0].kind == "place":
                self.fill(parent, step.children)
            else:
                self.fill(parent + self.call(step), step.children)

    def fill_word(self, word: str, node: Node) -> None:
        groups = [list(node.children[run.start : run.stop]) for run in node.exponent_groups]
        for is_shared, run in itertools.groupby(groups, lambda group: len(group) > 1):
            calls = list(run)
            if not is_shared:
                calls = [[member for (member,) in calls]]
            option = ", shared_exponent=True" if is_shared else ""
            self.lines += [f"{word}.place({self.placed(each)}{option})" for each in calls]

    def place(self, parent: str, arguments: str, first: Node | Place) -> None:
        offset = first.offset if isinstance(first, Place) else ()
        self.lines.append(f"{parent}.place({arguments}{f', offset={offset}' if offset else ''})")
