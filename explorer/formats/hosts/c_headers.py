"""C and C++ headers: each struct and union, with the offsets that clang gives on this machine."""

from __future__ import annotations

import importlib.util
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from explorer import typeir
from explorer.errors import FormatError
from explorer.formats.found import Types
from explorer.formats.hosts.macro_sizes import refuse_runaway_macros
from explorer.formats.sources import INCLUDE_REMEDY, MAX_NESTING, Options, Source, blaming, error_at
from explorer.typeir import Array, Member, Pointer, Struct, Type

LIBCLANG = "libclang-ng==22.1.4.2"
MAX_SECONDS = 10
MAX_MEMORY = 2**29


def read(source: Source, options: Options, language: str) -> Types:
    if importlib.util.find_spec("clang") is None:
        raise FormatError(
            "reading C needs libclang, which is not installed",
            help=f"run `pip install {LIBCLANG}`",
        )
    refuse_runaway_macros(source)
    reply = _ask_clang(source, options, language)
    if "wrong_bindings" in reply:
        raise FormatError(
            "reading C needs the `clang` package of libclang-ng, but another distribution, such as "
            "`libclang`, has replaced or removed its files",
            help=f"run `pip install --force-reinstall {LIBCLANG}`",
        )
    if "error" in reply:
        missing = "file not found" in reply["error"]
        file, line = reply["place"]
        raise error_at(file, line, reply["error"], INCLUDE_REMEDY if missing else None)
    structs: list[Struct] = []
    for record in reply["records"]:
        with blaming(*record["place"]):
            structs.append(_struct(record, structs))
    found = Types()
    for name, position in reply["names"].items():
        struct = structs[position]
        found[name] = struct if struct.debug_name == name else replace(struct, debug_name=name)
    found.skipped = reply["skipped"]
    return found


def _ask_clang(source: Source, options: Options, language: str) -> Any:
    request = {
        "name": source.name,
        "text": source.text.encode(errors="replace").decode(),
        "flags": [
            f"-x{language}",
            *(f"-D{name}={value}" for name, value in options.defines.items()),
            *(f"-I{folder}" for folder in options.include_dirs),
        ],
        "max_depth": MAX_NESTING,
        "max_memory": MAX_MEMORY,
    }
    # -P keeps this package's folder, whose module names could shadow others, off the path.
    command = [sys.executable, "-P", str(Path(__file__).with_name("clang_worker.py"))]
    try:
        done = subprocess.run(
            command, input=json.dumps(request).encode(), capture_output=True, timeout=MAX_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise FormatError(f"{source.name}: clang needs more than {MAX_SECONDS} seconds") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
        raise FormatError(
            f"{source.name}: clang gave up ({said or f'status {done.returncode}'})",
            help=f"it may nest too deeply, or need more than {MAX_MEMORY >> 20:,} MiB",
        )
    return json.loads(done.stdout)


def _struct(record: dict[str, Any], earlier: list[Struct]) -> Struct:
    members = [
        Member(
            member["name"],
            _type(member["type"], earlier),
            offset=member["start"] // 8,
            first_bit=member["start"] % 8,
            bits=member["bits"],
        )
        for member in record["members"]
    ]
    return Struct(
        tuple(members),
        union=record["union"],
        rules="c",
        size=record["size"],
        align=record["align"],
        measured=True,
        debug_name=record["name"],
    )


def _type(obj: Any, earlier: list[Struct]) -> Type:
    match obj:
        case {"record": int(position)}:
            return earlier[position]
        case {"array": element, "n": length}:
            return Array(_type(element, earlier), length)
        case {"pointer": None, "name": name}:
            return Pointer(None, debug_name=name)
    return typeir.from_json(obj)
