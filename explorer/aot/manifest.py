"""The manifest of a saved module: its schema, and the checks that it passes before it is used.

This is a stored format. Every later release must open version 1, so keys may be added but none
may change its meaning. Reading a manifest runs nothing.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable
from typing import Any

from explorer.aot.signatures import Json, variant_kind
from explorer.errors import FormatError
from explorer.typeir import SCALARS, parse_json

FORMAT = "ir-explorer-module"
VERSION = 1
MANIFEST = "manifest.json"
RESTORE = "save the module again, or restore it from a copy"

_FILE_NAME = re.compile(r"\w[\w.-]{0,199}", re.ASCII)
_MAX_DEPTH = 64
# The files of one compiled kernel.
_FORMS = ("ir", "bitcode", "object")


# A schema is a type, a list of one schema, a dict of them (other keys are ignored), or a function
# that is given the value and returns True, False or the schema to go on with.


def _count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _one_of(*choices: str) -> Callable[[Any], bool]:
    return lambda value: value in choices


def _maybe(schema: Any) -> Callable[[Any], Any]:
    return lambda value: value is None or schema


def _element_shape(value: Any) -> bool:
    return isinstance(value, list) and len(value) <= 2 and all(_count(n) and n for n in value)


def _type(value: Any) -> Any:
    is_struct = isinstance(value, dict) and "members" in value
    return {"members": [_member]} if is_struct else _ELEMENT


def _member(value: Any) -> Any:
    return {"name": str} | _type(value)


def _parameter(value: Any) -> Any:
    common = {"name": str, "kind": _one_of("value", "array"), "word": _count}
    is_array = isinstance(value, dict) and value.get("kind") == "array"
    return common | (_ELEMENT | {"ndim": _count, "written": bool} if is_array else _type(value))


_ELEMENT = {"dtype": _one_of(*SCALARS), "element_shape": _element_shape}
_SITE = {
    "error": _maybe(str),
    "texts": [str],
    "formats": [str],
    "values": [_one_of("i64", "u64", "f64")],
    "where": str,
    "help": _maybe(str),
}
_KERNEL = {
    "name": str,
    "parameters": [_parameter],
    "results": [_type],
    "returns_list": bool,
    "result_word": _count,
    "uses_fields": bool,
    "reads": [str],
    "writes": [str],
    "accessor_of": _maybe(str),
    "c_function": str,
    "memref_function": _maybe(str),
    "variants": [{"packed": bool, "symbol": str, "sites": [_SITE]} | dict.fromkeys(_FORMS, str)],
}
_FIELD = _ELEMENT | {
    "name": str,
    "shape": [_count],
    "offset": _count,
    "components": [{"tree": _count, "place": str}],
    "strides": _maybe([int]),
}
_GRAPH = {
    "name": str,
    "arguments": [
        _ELEMENT | {"name": str, "kind": _one_of("scalar", "matrix", "array"), "ndim": _count}
    ],
    "dispatches": [{"kernel": str, "arguments": [str], "reads": [str], "writes": [str]}],
}
_TREE = {
    "layout": {"rules": _one_of("cpu", "spirv"), "size": _count},
    "values": _maybe({"file": str, "blocks": _count}),
}
_SCHEMA = {
    "name": str,
    "target": {"triple": str, "cpu": str, "features": str, "byte_order": str, "threads": _count},
    "context": {"version": _count, "words": [str]},
    "trees": [_TREE],
    "fields": [_FIELD],
    "kernels": [_KERNEL],
    "graphs": [_GRAPH],
    "files": [{"name": str, "size": _count, "sha256": str}],
}


def _conform(value: Any, schema: Any, where: str, depth: int = 0) -> None:
    if depth > _MAX_DEPTH:
        fits = False
    elif isinstance(schema, bool):
        fits = schema
    elif isinstance(schema, type):
        fits = type(value) is schema
    elif callable(schema):
        return _conform(value, schema(value), where, depth + 1)
    elif isinstance(schema, list):
        fits = isinstance(value, list)
        for number, item in enumerate(value if fits else ()):
            _conform(item, schema[0], f"{where}[{number}]", depth + 1)
    else:
        fits = isinstance(value, dict)
        for key, inner in schema.items() if fits else ():
            _need(key in value, f"`{where}.{key}` is missing")
            _conform(value[key], inner, f"{where}.{key}", depth + 1)
    _need(fits, f"`{where}` is not what version {VERSION} has there")


def _need(holds: object, problem: str) -> None:
    if not holds:
        raise FormatError(f"the manifest is malformed: {problem}", help=RESTORE)


def digest(data: bytes) -> str:
    """The SHA-256 of some bytes."""
    return hashlib.sha256(data).hexdigest()


def _checksum(manifest: Json) -> str:
    """It covers the content and not the text, so an editor's line endings do not matter."""
    content = {key: value for key, value in manifest.items() if key != "checksum"}
    return digest(json.dumps(content, sort_keys=True, separators=(",", ":")).encode())


def written(manifest: Json) -> bytes:
    """A manifest as its file holds it, with its checksum."""
    return json.dumps(manifest | {"checksum": _checksum(manifest)}, indent=1).encode() + b"\n"


def parsed(text: str) -> Json:
    """The manifest in this text, once it is seen to be whole, unaltered and of a known version."""
    try:
        manifest = parse_json(text)
    except FormatError as error:
        problem = f"the manifest is truncated or damaged: {error.message}"
        raise FormatError(problem, help=RESTORE) from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise FormatError(f"{MANIFEST} is not the manifest of a saved module")
    version = manifest.get("version")
    _need(_count(version) and version, "its `version` is missing or is not a whole number")
    if manifest["version"] > VERSION:
        raise FormatError(
            f"the module is in format version {version}, newer than the {VERSION} that this reads",
            help="upgrade IR Explorer",
        )
    _conform(manifest, _SCHEMA, "manifest")
    for name in [*(file["name"] for file in manifest["files"]), *_files_used(manifest)]:
        if not _FILE_NAME.fullmatch(name):
            raise FormatError(f"the manifest names a file outside its folder: {name[:200]!r}")
    if manifest.get("checksum") != _checksum(manifest):
        raise FormatError("the manifest has been altered: its checksum is wrong", help=RESTORE)
    _check_references(manifest)
    return manifest


def _files_used(manifest: Json) -> list[str]:
    variants = [variant for kernel in manifest["kernels"] for variant in kernel["variants"]]
    values = [tree["values"]["file"] for tree in manifest["trees"] if tree["values"]]
    return [*values, *(variant[key] for variant in variants for key in _FORMS)]


def _check_references(manifest: Json) -> None:
    listed = {file["name"] for file in manifest["files"]}
    _need(listed.issuperset(_files_used(manifest)), "it uses a file that it does not list")
    _need(manifest["target"]["threads"], "it allows no threads")
    kernels = {kernel["name"]: kernel for kernel in manifest["kernels"]}
    for name, kernel in kernels.items():
        _need("strided" in map(variant_kind, kernel["variants"]), f"`{name}` has no code")
    for field in manifest["fields"]:
        trees = [component["tree"] for component in field["components"]]
        _need(trees and max(trees) < len(manifest["trees"]), f"`{field['name']}` has no tree")
    for graph in manifest["graphs"]:
        names = {arg["name"] for arg in graph["arguments"]}
        for each in graph["dispatches"]:
            is_known = each["kernel"] in kernels and names.issuperset(each["arguments"])
            _need(is_known, f"graph `{graph['name']}` names something that is not there")
