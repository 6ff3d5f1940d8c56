"""LLVM's target machines for systems other than the one that runs the tests."""

import llvmlite.binding as llvm

from explorer.backend.shelter import sheltered

APPLE = "arm64-apple-darwin24", "apple-m1"
WINDOWS = "x86_64-pc-windows-msvc", "x86-64-v3"
LINUX = "x86_64-unknown-linux-gnu", "x86-64-v3"
ARM_LINUX = "aarch64-unknown-linux-gnu", "neoverse-n1"


@sheltered
def machine(triple, cpu, level=2):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu=cpu, opt=level, reloc="pic", codemodel="small")
