"""Sorts what `explore` is given into a tree, the text of its functions, and their surroundings."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from explorer import typeir
from explorer.errors import ArgumentError, did_you_mean
from explorer.formats import Types, sources
from explorer.formats.reading import language_of
from explorer.language.markers import Marked
from explorer.language.traced import describe as what_is
from explorer.layouts import TreeLayout, TypeLayout
from explorer.runtime.builders import FieldsBuilder, Root, SNode, SNodeTree
from explorer.runtime.drafts import Draft, describe, drafts_of
from explorer.runtime.fields import Field
from explorer.runtime.ndarrays import Ndarray
from explorer.runtime.rebinding import leaves_in
from explorer.runtime.storage import Leaf
from explorer.trees import Node, Tree, live
from explorer.widgets.model.shaders import Shader
from explorer.widgets.model.twins import Twins, plain, text_and_names


@dataclass
class Start:
    """Where an experiment begins.

    `values` has the scalar that each place takes its first values from, and `places` the place
    that stands for each of the user's scalars. `names` and `arguments` may hold the user's fields.
    """

    tree: Tree = field(default_factory=lambda: Tree(Node("root")))
    text: str = ""
    entry: str = ""
    values: dict[str, Leaf] = field(default_factory=dict)
    places: dict[Leaf, str] = field(default_factory=dict)
    names: dict[str, Any] = field(default_factory=dict)
    arguments: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Any] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)
    shader: Shader | None = None
    rules: str = ""


def take_in(things: Sequence[Any], arguments: Mapping[str, Any]) -> Start:
    """Nothing that is given is frozen or changed, now or later."""
    start = Start(arguments=dict(arguments))
    functions, data, wholes = [], [], []
    for thing in _flat(things):
        if isinstance(thing, MethodType):
            start.arguments.setdefault(
                plain(thing.__func__).__code__.co_varnames[0], thing.__self__
            )
            thing = thing.__func__
        if isinstance(thing, TreeLayout | TypeLayout):
            start.rules = thing.rules
            thing = thing.tree or getattr(thing, "type", None)
        if isinstance(thing, Marked | FunctionType):
            functions.append(thing)
        elif isinstance(thing, Field | SNode | Ndarray | np.ndarray):
            data.append(thing)
        elif hasattr(thing, "__tree__") or live.is_foreign(thing):
            wholes.append(thing)
        else:
            start.shader = _shader_of(thing, start)
    _take_functions(start, functions)

    reached: list[Any] = []

    def note(value: Any) -> Any:
        if isinstance(value, Field | SNode):
            reached.append(value)
            return value
        known = {id(each): name for name, each in (start.names | start.arguments).items()}
        name = known.get(id(value)) or getattr(value, "name", "array")
        while name in start.arrays:
            name += "_"
        return start.arrays.setdefault(name, copy.deepcopy(value))

    # Copying now means that a cell which is run again later does not change the experiment.
    _, start.names, start.arguments = Twins(note, start.modules)(
        (data, start.names, start.arguments)
    )
    given = [each for each in data if isinstance(each, Field | SNode)]
    for each in given:
        each._check_usable()
    _take_trees(start, wholes, reached)
    return start


def _flat(things: Sequence[Any]) -> list[Any]:
    found: list[Any] = []
    for thing in things:
        if isinstance(thing, dict) and not isinstance(thing, Types):
            thing = list(thing.values())
        found += _flat(thing) if isinstance(thing, list | tuple) else [thing]
    return found


def _shader_of(thing: Any, start: Start) -> Shader:
    if isinstance(thing, str | os.PathLike):
        path = Path(thing)
        return Shader.read(sources.from_file(path).text, language_of(path), folder=path.parent)
    if isinstance(thing, Types) and thing:
        return _as_json(thing)
    if hasattr(thing, "__type_ir__") or isinstance(thing, typeir.Type):
        type = typeir.type_of(thing)
        return _as_json((start.shader.types if start.shader else {}) | {typeir.spell(type): type})
    raise ArgumentError(
        f"`explore` cannot open {what_is(thing)}",
        help="give it fields, arrays, trees, types, kernels, a shader's path or a preset's name",
    )


def _as_json(types: Mapping[str, typeir.Type]) -> Shader:
    name, type = list(types.items())[-1]
    return Shader(json.dumps(typeir.to_json(type), indent=1), "json", dict(types), name)


def _take_functions(start: Start, functions: Sequence[Any]) -> None:
    """Each function goes in the editor, after those of its own module that it calls by name."""
    texts: dict[Any, str] = {}
    seen = set()

    def add(function: Any) -> None:
        seen.add(function)
        start.modules.add(function.__module__)
        text, names = text_and_names(function)
        for name, value in names.items():
            is_neighbour = isinstance(value, Marked) and value.__module__ == function.__module__
            if is_neighbour and value.name == name and value not in seen:
                add(value)
        start.names.update(names)
        texts[function] = text

    for function in functions:
        add(function)
    start.text = "\n".join(texts.values())
    start.entry = functions[0].__name__ if functions else ""
    wanted = [
        name
        for code in (plain(function).__code__ for function in texts)
        for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    ]
    for name in start.arguments.keys() - wanted:
        raise ArgumentError(
            f"no kernel given to `explore` has a parameter `{name}`",
            help=did_you_mean(name, wanted),
        )


def _take_trees(start: Start, wholes: Sequence[Any], reached: Sequence[Field | SNode]) -> None:
    """One tree of every branch that holds something reached. A tree that is given has priority."""
    tops: list[Draft] = []
    stand_ins: dict[str, Leaf] = {}
    values: dict[Leaf, Leaf] = {}
    for whole in wholes:
        branches, leaves = drafts_of(Tree.of(whole))
        tops += branches
        stand_ins |= leaves
        storages = whole._storages() if isinstance(whole, Root | FieldsBuilder) else []
        for each in [whole._storage] if isinstance(whole, SNodeTree) else storages:
            if not each.fate:
                values |= {leaves[n]: e for n, e in leaves_in(each).items() if n in leaves}

    copies: dict[Any, tuple[list[Draft], dict[str, Leaf]]] = {}
    standing: dict[Leaf, Leaf] = {}
    for thing in reached:
        for leaf in thing._leaves if isinstance(thing, Field) else thing._path[-1].leaves():
            if not (leaf.storage or leaf.pending):
                continue
            storage, layout, site = leaf.placement(freeze=False, alone=True)
            if site.label in stand_ins:
                standing[leaf] = stand_ins[site.label]
            else:
                owner = storage or leaf.pending
                if owner not in copies:
                    copies[owner] = drafts_of(layout.tree)
                    if storage and not storage.fate:
                        values |= {copies[owner][1][n]: e for n, e in leaves_in(storage).items()}
                branches, leaves = copies[owner]
                top = branches[layout.tree.sites[0].children.index(site.path[0])]
                tops += [top] * (top not in tops)
                standing[leaf] = leaves[site.label]
            values[standing[leaf]] = leaf

    # Branches keep the order in which they were declared, whichever was reached first.
    declared = [top for branches, _ in copies.values() for top in branches]
    tops.sort(key=lambda top: declared.index(top) if top in declared else -1)
    start.tree, sites = describe(tops)
    start.places = {leaf: sites[stand_in].label for leaf, stand_in in standing.items()}
    start.values = {sites[new].label: old for new, old in values.items() if new in sites}
