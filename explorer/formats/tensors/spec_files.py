"""Files of tensor specs: one spec, a list of them, or an `output_spec.json`."""

from __future__ import annotations

import os
from typing import Any

from explorer.errors import FormatError
from explorer.formats import sources
from explorer.formats.tensors.tensor_specs import TensorSpec, spec_from

_OUTPUT_TYPES = ("int64_t", "int32_t", "float")


def read_specs(path: str | os.PathLike[str]) -> list[TensorSpec]:
    """The specs in a JSON file: one, a list of them, or an `output_spec.json`.

    An output's spec takes its `logging_name`, since several outputs may share a tensor's name.
    """
    file = sources.path_of(path)
    value = sources.json_of(file)
    with sources.blaming(file):
        if not isinstance(value, list):
            return [spec_from(value)]
        if not value:
            raise FormatError("the list of specs is empty")
    are_outputs = any(isinstance(each, dict) and "tensor_spec" in each for each in value)
    specs = []
    for number, entry in enumerate(value, 1):
        with sources.blaming(f"{file}, entry {number}"):
            specs.append(_output_spec(entry) if are_outputs else spec_from(entry))
    return specs


def _output_spec(entry: Any) -> TensorSpec:
    if not isinstance(entry, dict) or not isinstance(entry.get("logging_name"), str):
        raise FormatError("an output needs a `logging_name` that is a string")
    if "tensor_spec" not in entry:
        raise FormatError("an output needs a `tensor_spec`")
    spec = spec_from(entry["tensor_spec"])
    if spec.type not in _OUTPUT_TYPES:
        raise FormatError(
            f"an output cannot hold {spec.type}", help=f"LLVM allows {', '.join(_OUTPUT_TYPES)}"
        )
    return spec.renamed(entry["logging_name"])
