"""What LLVM makes of a module, as lines that still know the source they came from.

Each instruction is given its own line number as debug information. LLVM carries that through its
passes and into the assembly, where it leads back to the emitted line, and so to a span and a role.
"""

from __future__ import annotations

import itertools
import re
import subprocess
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from explorer import platform
from explorer.backend import Line
from explorer.backend.llvm_thread import on_llvm_thread
from explorer.errors import ArgumentError, CompileError
from explorer.inspection import spills


class Machine(NamedTuple):
    """What to compile for when this is not the host, and how its own intrinsics' names start."""

    triple: str
    processor: str
    intrinsics: str
    features: str = ""


HOST = "aarch64" if platform.is_arm() else "x86-64"
MACHINES = {
    "x86-64": Machine("x86_64-unknown-linux-gnu", "x86-64-v3", "llvm.x86."),
    "aarch64": Machine("aarch64-unknown-linux-gnu", "neoverse-n1", "llvm.aarch64."),
    # The usual extensions, bit manipulation, and vectors of at least 256 bits, as x86-64-v3 has.
    "riscv64": Machine(
        "riscv64-unknown-linux-gnu",
        "generic-rv64",
        "llvm.riscv.",
        "+m,+a,+f,+d,+c,+zba,+zbb,+zfh,+v,+zvfh,+zvl256b",
    ),
}
# Mach-O keeps constants in the segment `__TEXT` too, so only a section's own name tells.
_CODE_SECTION = re.compile(r"\.l?text|__TEXT,__text")
_CONSTANT_SECTION = re.compile(r"\.[ls]?rodata|\.rdata|__TEXT,__(literal|const)")
_DATA = re.compile(r"\.(long|quad|short|byte|[xh]?word|zero|space|fill|asci[iz])")
# A directive starts with a dot, and a comment with `#`, `//` or `;`.
_INSTRUCTION = re.compile(r"\t[a-z{]")
# A local label starts with `.L`, or on Mach-O with `L` or `l`.
_BOOKKEEPING_LABEL = re.compile(r"\.?L(tmp|func_begin|func_end|sec_end|loh)\d+:")
_LOCAL_LABEL = re.compile(r"\.?[Ll]((BB|CPI|JTI)\d+_|pcrel_hi)\d+:")
# In quotes these signs are data, and on Arm `#16` is a number.
_COMMENT = re.compile(r'(^|\s+)(##?|//|;) [^"]*$')
_FIRST_NODE = 1_000_000  # Clear of the module's own metadata.
_PASSES_TIMEOUT = 60
_PRINT_PASSES = """
import sys
sys.path.insert(0, sys.argv[1])
import llvmlite.binding as llvm
from explorer.backend import jit
llvm.set_option("", "-print-changed=quiet")
llvm.set_option("", "-print-module-scope")
module = jit.parse(sys.stdin.read(), jit.host_machine())
sys.stderr.write(f"*** IR Dump After parsing on it ***\\n{module}")
sys.stderr.flush()
jit.optimise(module, jit.host_machine())
"""


def _numbered(lines: Sequence[Line]) -> str:
    """The module's text, in which each instruction's debug location is its own line."""
    unit, file, signature, version = (f"!{_FIRST_NODE + n}" for n in range(4))
    nodes = [
        f"distinct !DICompileUnit(language: DW_LANG_C, file: {file}, emissionKind: LineTablesOnly)",
        '!DIFile(filename: "kernel", directory: "")',
        "!DISubroutineType(types: !{})",
        '!{i32 2, !"Debug Info Version", i32 3}',
    ]
    texts, scope = [], ""
    for number, (text, *_) in enumerate(lines, 1):
        node = f"!{_FIRST_NODE + len(nodes)}"
        if text.startswith("define") and text.endswith("{"):
            text, scope = f"{text[:-1]}!dbg {node} {{", node
            nodes.append(
                f'distinct !DISubprogram(name: "f", file: {file}, line: {number}, unit: {unit}, '
                f"scopeLine: {number}, type: {signature}, spFlags: DISPFlagDefinition)"
            )
        elif text.startswith("  ") and "\n" not in text:
            text = f"{text}, !dbg {node}"
            nodes.append(f"!DILocation(line: {number}, scope: {scope})")
        texts.append(text)
    texts += [f"!llvm.dbg.cu = !{{{unit}}}", f"!llvm.module.flags = !{{{version}}}"]
    return "\n".join(texts + [f"!{n} = {node}" for n, node in enumerate(nodes, _FIRST_NODE)])


@cache
@on_llvm_thread
def _machine(name: str, level: int) -> Any:
    import llvmlite.binding as llvm

    from explorer.backend import jit

    if name == HOST:
        return jit.host_machine(level)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = MACHINES[name]
    return jit.target_machine(machine.triple, machine.processor, machine.features, level)


def assembly(lines: Sequence[Line], machine_name: str = HOST) -> list[Line]:
    """The labels and instructions that the module becomes, with spills and reloads marked."""
    if machine_name not in MACHINES:
        raise ArgumentError(f"assembly is for {' or '.join(MACHINES)}, not {machine_name!r}")
    # LLVM ends the process when it meets another machine's intrinsic.
    if machine_name != HOST and any(f"@{MACHINES[HOST].intrinsics}" in line.text for line in lines):
        raise CompileError(f"this kernel was compiled with instructions that only {HOST} has")
    from explorer.backend import jit

    level = min(jit.level_for(line.text) for line in lines)
    return assembly_for(lines, _machine(machine_name, level))


@on_llvm_thread
def assembly_for(lines: Sequence[Line], machine: Any) -> list[Line]:
    """The same for any of LLVM's target machines, whether its objects are ELF, Mach-O or COFF."""
    listing = list(_instructions(_commented(_numbered(lines), machine), lines))
    if machine.triple.startswith(("aarch64", "arm64")):
        # Debug information describes each stack frame, and on Arm no instruction is moved across
        # that description. So the code that runs, which has none, is in another order.
        plain = _commented("\n".join(line.text for line in lines), machine)
        listing = list(_with_origins(_instructions(plain, lines), listing))
    functions = (spills.with_saves_told_apart(each, machine.triple) for each in _functions(listing))
    return _with_labels_settled(list(itertools.chain(*functions)))


def _commented(module: str, machine: Any) -> str:
    """Assembly with LLVM's comments, which say what is a spill. The machine is shared."""
    from explorer.backend import jit

    machine.set_asm_verbosity(True)
    try:
        return jit.assembly(module, machine)
    finally:
        machine.set_asm_verbosity(False)


def _is_function_label(text: str) -> bool:
    return text.endswith(":") and "." in text and not _LOCAL_LABEL.fullmatch(text)


def _functions(listing: Iterable[Line]) -> list[list[Line]]:
    functions: list[list[Line]] = [[]]
    for line in listing:
        if _is_function_label(line.text):
            functions.append([])
        functions[-1].append(line)
    return functions


def _with_origins(listing: Iterable[Line], traced: Iterable[Line]) -> Iterator[Line]:
    """Each line with the origin of its twin in the same block of `traced`, or else the last one."""
    twins: dict[tuple[str, str], deque[Line]] = defaultdict(deque)
    for label, line in _under_labels(traced):
        twins[label, line.text].append(line)
    origin = Line("", None, "support")
    for label, line in _under_labels(listing):
        if waiting := twins[label, line.text]:
            origin = waiting.popleft()
        yield origin._replace(text=line.text)


def _under_labels(listing: Iterable[Line]) -> Iterator[tuple[str, Line]]:
    label = ""
    for line in listing:
        if not line.text.startswith(" "):
            label = line.text
        yield label, line


def _instructions(written: str, origins: Sequence[Line]) -> Iterator[Line]:
    """The lines without the assembler's directives, and with no comments but those on spills."""
    origin, section = Line("", None, "support"), ".text"
    for commented in written.splitlines():
        text = _COMMENT.sub("", commented)
        word, _, rest = text.strip().partition("\t")
        if word in (".text", ".section"):
            section = rest or word
        elif word == ".loc":
            # Line 0 is an instruction that LLVM made or moved. It stays with its neighbour.
            origin = origins[number - 1] if (number := int(rest.split()[1])) else origin
        elif _CONSTANT_SECTION.match(section):
            if word.endswith(":"):
                yield Line(word, None, "support")
            elif _DATA.fullmatch(word):
                yield Line(f"  {word:<7} {rest}", None, "constant")
        elif _CODE_SECTION.match(section):
            if word.endswith(":") and not _BOOKKEEPING_LABEL.fullmatch(word):
                yield Line(word, None, "code")
            elif _INSTRUCTION.match(text):
                mark = spills.MARK.search(commented)
                yield origin._replace(
                    text=f"  {word:<7} {rest}  {mark[0] if mark else ''}".rstrip()
                )


def _with_labels_settled(lines: list[Line]) -> list[Line]:
    """A label is folded only if its whole block is."""
    role = "support"
    for position in reversed(range(len(lines))):
        line = lines[position]
        if line.text.endswith(":") and not line.text.startswith(" "):
            lines[position] = line._replace(role="code" if _is_function_label(line.text) else role)
            role = "support"
        elif role != "code":
            role = line.role
    return lines


def llvm_passes(lines: Sequence[Line]) -> list[tuple[str, list[Line]]]:
    """The module as LLVM read it, then after each of its passes that changed something.

    LLVM's switch for this holds for a whole process, so another process does the work.
    """
    command = [sys.executable, "-X", "utf8", "-c", _PRINT_PASSES, str(Path(__file__).parents[2])]
    try:
        done = subprocess.run(
            command,
            input=_numbered(lines),
            capture_output=True,
            encoding="utf-8",
            timeout=_PASSES_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise CompileError(f"LLVM's passes took over {_PASSES_TIMEOUT} s to print") from None
    if done.returncode:
        raise CompileError(f"LLVM's passes could not be printed: {done.stderr[-300:]}")
    _, *parts = re.split(r"^(?:; )?\*\*\* IR Dump (?:After )?(\S+).*\n", done.stderr, flags=re.M)
    dumps = zip(parts[::2], parts[1::2], strict=True)
    return [(name, _traced(dump, lines)) for name, dump in dumps if name != "At"]


def _traced(dump: str, origins: Sequence[Line]) -> list[Line]:
    numbers = dict(re.findall(r"^(!\d+) = .*?!DI\w+\(.*?\bline: (\d+)", dump, re.MULTILINE))
    found, origin = [], Line("")
    for function in re.findall(r"^define .*?^}", dump, re.MULTILINE | re.DOTALL):
        for text in filter(None, function.splitlines()):
            located = re.search(r"!dbg (!\d+)", text)
            if located and (number := int(numbers.get(located[1], 0))):
                origin = origins[number - 1]
            text = re.sub(r",? !(dbg|prof) !\d+|\s+; preds.*", "", text)
            found.append(Line(text) if text == "}" else origin._replace(text=text))
    return _with_labels_settled(found)
