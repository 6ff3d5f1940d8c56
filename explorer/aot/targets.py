"""The processor that a module's objects are for. Importing this loads LLVM."""

from __future__ import annotations

import re
import sys
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from explorer.aot.signatures import Json
from explorer.backend import jit
from explorer.backend.llvm_thread import on_llvm_thread
from explorer.errors import CompileError, FormatError


@on_llvm_thread
def processor(portable: bool = False) -> Json:
    """This machine's processor or, if `portable`, the baseline of its architecture."""
    triple = str(jit.host_machine().triple)
    baseline = "x86-64" if triple.startswith("x86_64") else "generic"
    return {
        "triple": triple,
        "cpu": baseline if portable else llvm.get_host_cpu_name(),
        "features": "" if portable else llvm.get_host_cpu_features().flatten(),
        "byte_order": sys.byteorder,
    }


def llvm_version() -> str:
    """The version of LLVM whose syntax a module's IR is written in."""
    return ".".join(map(str, llvm.llvm_version_info))


@cache
@on_llvm_thread
def machine(portable: bool) -> Any:
    """A target machine that makes position-independent code for `processor(portable)`."""
    if not portable:
        return jit.host_machine()
    baseline = processor(portable)
    return jit.target_machine(baseline["triple"], baseline["cpu"])


@on_llvm_thread
def bitcode(text: str) -> bytes:
    """IR in the form that later versions of LLVM promise to read. They do not for its text."""
    return bytes(llvm.parse_assembly(text, llvm.create_context()).as_bitcode())


@on_llvm_thread
def rebuilt(code: bytes, name: str) -> bytes:
    """Object code for this processor, from the bitcode in the file called `name`."""
    try:
        text = str(llvm.parse_bitcode(code, llvm.create_context()))
        # LLVM ends the process if it meets an instruction that the processor lacks.
        if special := re.search(r"@(llvm\.(?:x86|aarch64)\.[\w.]+)", text):
            raise FormatError(f"{name} needs `{special[1]}`, so it cannot be rebuilt")
        return jit.object_code(text)
    except (RuntimeError, CompileError) as error:
        raise FormatError(
            f"{name} cannot be rebuilt: {error}", help="upgrade IR Explorer"
        ) from None
