"""LLVM text to object code, and object code into this process."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from llvmlite.binding.newpassmanagers import NewPassManager

from explorer import locks, platform
from explorer.backend.llvm_thread import on_llvm_thread
from explorer.backend.support import support_text
from explorer.errors import CompileError
from explorer.stderr import captured_stderr

# Objects that are collected call LLVM from any thread, under llvmlite's own lock.
locks.hold_across_forks(llvm.ffi.lib._lock._lock)

# The place in a function's first line where attributes go.
_END_OF_HEADER = re.compile(r"^(define .*?)((?: !dbg !\d+)? \{)$", re.MULTILINE)


@on_llvm_thread
def target_machine(triple: str, cpu: str, features: str = "", level: int = 2) -> Any:
    """A machine whose objects both `Library` and the system's own linker can take."""
    code_model = platform.system_of(triple).code_model
    return llvm.Target.from_triple(triple).create_target_machine(
        cpu=cpu, features=features, opt=level, reloc="pic", codemodel=code_model
    )


@cache
@on_llvm_thread
def host_machine(level: int = 2) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return target_machine(llvm.get_default_triple(), cpu, features, level)


@cache
@on_llvm_thread
def host_features() -> Mapping[str, bool]:
    return dict(llvm.get_host_cpu_features())


def level_for(text: str) -> int:
    """A huge function is marked `optnone`, but only level 0 allocates its registers quickly."""
    return 0 if " optnone {" in text else 2


def parse(text: str, machine: Any) -> Any:
    """A verified LLVM module. Code generation aborts the process on one that is not valid."""
    if attributes := platform.system_of(machine.triple).function_attributes:
        text = _END_OF_HEADER.sub(rf"\1 {attributes}\2", text)
    try:
        module = llvm.parse_assembly(text, llvm.create_context())
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
    except RuntimeError as error:
        raise CompileError(
            f"LLVM refused the generated code: {error}",
            help="this is a fault in the compiler, not in the kernel",
        ) from None
    return module


def optimise(module: Any, machine: Any) -> None:
    """Tidy up. Our own passes have shaped the loops, so LLVM's long pipeline would add little."""
    manager = llvm.create_new_module_pass_manager()
    manager.add_sroa_pass()
    manager.add_instruction_combine_pass()
    manager.add_simplify_cfg_pass()
    # This gives each loop a block for its set-up, which would otherwise run even if it is skipped.
    manager.add_loop_simplify_pass()
    # A run leaves callbacks into its own stack in the builder, so no builder may be used twice.
    manager.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(1)))
    # llvmlite's own disposal of a module pass manager frees nothing.
    NewPassManager._dispose(manager)
    manager.detach()


@contextlib.contextmanager
def _without_strength_reduction() -> Iterator[None]:
    """LLVM's loop strength reduction takes a fifth of its time, and our loops are no faster for it:
    their addresses are already sums, of which all but the last terms have left the loop.

    The option is the whole process's, so other users of llvmlite wait until it has been put back.
    """
    with llvm.ffi.lib._lock:
        llvm.set_option("", "-disable-lsr=true")
        try:
            yield
        finally:
            llvm.set_option("", "-disable-lsr=false")


@on_llvm_thread
def object_code(text: str, machine: Any = None) -> bytes:
    machine = machine or host_machine(level_for(text))
    module = parse(text, machine)
    optimise(module, machine)
    with _without_strength_reduction():
        return bytes(machine.emit_object(module))


@on_llvm_thread
def assembly(text: str, machine: Any) -> str:
    module = parse(text, machine)
    optimise(module, machine)
    with _without_strength_reduction():
        return str(machine.emit_assembly(module))


class Library:
    """Loaded object code. The addresses in `symbols` are good for as long as it lives."""

    @on_llvm_thread
    def __init__(
        self, code: bytes, exports: Iterable[str], imports: Mapping[str, int] | None = None
    ) -> None:
        exports = list(exports)
        builder = llvm.JITLibraryBuilder().add_current_process()
        for each in (code, *_missing_instructions()):
            builder.add_object_img(each)
        for name, address in (imports or {}).items():
            builder.import_symbol(name, address)
        for name in exports:
            builder.export_symbol(name)
        try:
            self._tracker = _link(builder, quietly=True)
        except RuntimeError as error:
            raise CompileError(
                f"the compiled code cannot be loaded: {_complaint(builder) or error}",
                help="this is a fault in the compiler, not in the kernel",
            ) from None
        self.symbols: dict[str, int] = {name: self._tracker[name] for name in exports}


@on_llvm_thread
def load(text: str, exports: Iterable[str], imports: Mapping[str, int] | None = None) -> Library:
    """Compile and link as one job. A second thread that starts before the first has quite ended is
    given a heap of its own by the C library, which costs a megabyte."""
    return Library(object_code(text), exports, imports)


@cache
def _missing_instructions() -> tuple[bytes, ...]:
    """Objects with the functions that LLVM calls in place of what this processor cannot do."""
    if llvm.get_host_cpu_features().get("f16c") is False:
        return (object_code(support_text("half")),)
    return ()


def _link(builder: Any, quietly: bool) -> Any:
    # An engine never frees all that a library took, so each has its own, which goes with it.
    engine = llvm.create_lljit_compiler(
        host_machine(), use_jit_link=platform.HOST.has_jit_link, suppress_errors=quietly
    )
    return builder.link(engine, "library")


def _complaint(builder: Any) -> str:
    """Why linking fails. LLVM says so, naming any missing symbol, only on standard error."""
    with captured_stderr() as complaints, contextlib.suppress(RuntimeError):
        _link(builder, quietly=False)
    return complaints[0].replace("JIT session error: ", "").strip()
