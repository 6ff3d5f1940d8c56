"""Fields and ndarrays: how they are declared, where their bytes are, and how Python reads them."""

from explorer.fields.builders import FieldsBuilder, Root, SNodeTree, deactivate_all_snodes, root
from explorer.fields.census import Census
from explorer.fields.components import Leaf, Placement
from explorer.fields.declare import Layout, field, fields_of
from explorer.fields.handles import Field, MatrixField, NumberField, ScalarField
from explorer.fields.holders import fields_held_by, held_by, homes_of
from explorer.fields.interface import (
    label_of,
    leaves_of,
    pending_leaves_of,
    site_of,
    storages_of,
    why_unusable,
)
from explorer.fields.ndarrays import MatrixNdarray, Ndarray, ScalarNdarray, VectorNdarray, ndarray
from explorer.fields.nodes import Parent, SNode, axes, frozen_node
from explorer.fields.pending_trees import Draft, describe, drafts_of
from explorer.fields.placing import BitpackedFields
from explorer.fields.storage import Storage, digits_view, live_storages, runnable_layout
from explorer.fields.struct_fields import StructField

__all__ = [
    "BitpackedFields", "Census", "Draft", "Field", "FieldsBuilder", "Layout", "Leaf", "MatrixField",
    "MatrixNdarray", "Ndarray", "NumberField", "Parent", "Placement", "Root", "SNode", "SNodeTree",
    "ScalarField", "ScalarNdarray", "Storage", "StructField", "VectorNdarray", "accessors", "axes",
    "deactivate_all_snodes", "describe", "digits_view", "drafts_of", "elements", "field",
    "fields_held_by",
    "fields_of", "frozen_node", "heap_blocks", "held_by", "homes_of", "label_of", "leaves_of",
    "live_storages", "ndarray", "not_finite", "origins", "pending_leaves_of", "raw_memory",
    "rebinding", "root", "routes", "runnable_layout", "site_of", "storages_of", "why_unusable",
    "windows",
]  # fmt: skip
