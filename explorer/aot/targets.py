"""The processor that a module's objects are for. Importing this loads LLVM."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from explorer.aot.signatures import Json
from explorer.backend import jit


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
def machine(portable: bool) -> Any:
    """A target machine that makes position-independent code for `processor(portable)`."""
    if not portable:
        return jit.host_machine()
    cpu = processor(portable)["cpu"]
    target = llvm.Target.from_default_triple()
    return target.create_target_machine(cpu=cpu, opt=2, reloc="pic", codemodel="small")
