"""`load`: a saved module as fields, kernels and graphs that run in this process."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Mapping
from typing import Any, TypeVar

from explorer.aot import folders, values
from explorer.aot.graph import Dispatch, Graph
from explorer.aot.loaded_kernels import LoadedKernel
from explorer.aot.signatures import Json
from explorer.backend.interface import CONTEXT_VERSION, Context
from explorer.display import Displayable
from explorer.errors import ArgumentError, FormatError, TreeError, did_you_mean
from explorer.fields import Leaf, MatrixField, NumberField, ScalarField, Storage
from explorer.fields.rebinding import leaves_in
from explorer.layouts import TreeLayout
from explorer.trees import Tree

T = TypeVar("T")


def load(folder: str | os.PathLike[str]) -> LoadedModule:
    """Open a saved module. This runs its machine code, so load only modules that you trust.

    Every file is checked first. If the processor is not the one that the module was saved for, the
    kernels are rebuilt from their LLVM IR.
    """
    return LoadedModule(folders.read(folder))


class _NotInModule(ArgumentError, KeyError):
    """A name that a module does not have."""


class _Named(dict[str, T]):
    """A dict that suggests a name when it lacks one."""

    def __missing__(self, name: str) -> T:
        known = ", ".join(f"`{each}`" for each in self) or "none"
        raise _NotInModule(
            f"the module has no `{name}` of this kind",
            help=did_you_mean(str(name), self) or f"it has {known}",
        )


class LoadedModule(Displayable):
    """`fields`, `kernels` and `graphs` by name. `rebuilt` says whether the IR was compiled anew."""

    def __init__(self, saved: folders.Saved) -> None:
        from explorer.aot import targets

        manifest = self.manifest = saved.manifest
        here, target = targets.processor(), manifest["target"]
        _check_interface(manifest)
        self.rebuilt = any(target[key] != value for key, value in here.items())
        trees = _Trees(saved)
        self.fields: Mapping[str, NumberField] = _Named(
            {record["name"]: trees.field(record) for record in manifest["fields"]}
        )
        self.kernels: Mapping[str, LoadedKernel] = _Named(
            {
                record["name"]: LoadedKernel(record, saved, self.rebuilt, trees.storages)
                for record in manifest["kernels"]
                if record["accessor_of"] is None
            }
        )
        self.graphs: Mapping[str, Graph] = _Named(
            {record["name"]: self._graph(record) for record in manifest["graphs"]}
        )

    def _graph(self, record: Json) -> Graph:
        return Graph(record["arguments"], list(map(self._dispatch, record["dispatches"])))

    def _dispatch(self, record: Json) -> Dispatch:
        kernel, arguments = self.kernels[record["kernel"]], record["arguments"]
        pairs = zip(arguments, kernel.parameters, strict=False)
        arrays = [name for name, each in pairs if each["kind"] == "array" and each["written"]]
        return Dispatch(kernel.name, arguments, record["reads"], record["writes"], arrays, kernel)


def _check_interface(manifest: Json) -> None:
    context = manifest["context"]
    if (context["version"], context["words"]) != (CONTEXT_VERSION, [w.name for w in Context]):
        raise FormatError(
            "the module's kernels take a context that this release does not provide",
            help="upgrade IR Explorer",
        )
    if (order := manifest["target"]["byte_order"]) != sys.byteorder:
        raise FormatError(f"the module is for a {order}-endian machine", help="save it on this one")


def _geometry(node: Json) -> tuple[Any, ...]:
    """The numbers of a laid-out tree that generated code depends on."""
    keys = ("offset", "cell_size", "container_size", "table_offset", "alloc_size")
    layout = node.get("layout")
    own = [layout.get(key) for key in keys] if isinstance(layout, dict) else None
    return own, *map(_geometry, node.get("children", ()))


class _Trees:
    """New storage for a module's trees. It is held through leaves, as fields hold theirs."""

    def __init__(self, saved: folders.Saved) -> None:
        self.layouts: list[TreeLayout] = []
        self.leaves: list[dict[str, Leaf]] = []
        for record in saved.manifest["trees"]:
            layout = TreeLayout(Tree.from_json(record["layout"]), record["layout"]["rules"])
            if _geometry(layout.to_json()) != _geometry(record["layout"]) or not layout.tree.places:
                raise FormatError("a tree of the module is not laid out as its rules require")
            storage = Storage(layout)
            if kept := record["values"]:
                values.restore(storage, saved.files[kept["file"]], kept["blocks"])
            self.layouts.append(layout)
            self.leaves.append(leaves_in(storage))

    def field(self, record: Json) -> NumberField:
        found = [self.leaves[each["tree"]].get(each["place"]) for each in record["components"]]
        leaves, shape = [leaf for leaf in found if leaf], tuple(record["element_shape"])
        if not len(found) == len(leaves) == math.prod(shape):
            raise FormatError(f"the module's trees do not hold the field `{record['name']}`")
        return MatrixField(leaves, shape) if shape else ScalarField(leaves[0])

    def storages(self) -> list[Storage]:
        """Where the trees are now, which in a sandbox is in their copies."""
        found = []
        for layout, leaves in zip(self.layouts, self.leaves, strict=True):
            storage = next(iter(leaves.values())).placement().storage
            assert storage
            if (storage.tree, storage.layout.rules) != (layout.tree, layout.rules):
                raise TreeError(
                    "the module's fields have been rearranged, and its code is for one layout",
                    help="load it again",
                )
            found.append(storage)
        return found
