"""Regions as a C struct with the same bytes, for C11 and C++11.

Every gap is a named member, and static assertions make the compiler confirm each offset. Names
are cut down to identifiers, so no text of the user's reaches the source as it is.
"""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from explorer.errors import LayoutError
from explorer.layouts.regions import Region
from explorer.typeir import Float, Int, Quant

_RESERVED = frozenset(
    """alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char class
    compl concept const const_cast consteval constexpr constinit continue decltype default delete
    do double dynamic_cast else enum explicit export extern false float for friend goto if inline
    int linux long mutable namespace new noexcept not not_eq NULL nullptr offsetof operator or or_eq
    private protected public register reinterpret_cast requires restrict return short signed sizeof
    static static_assert static_cast struct switch template this thread_local throw true try
    typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void volatile
    while xor xor_eq""".split()
)
# Names that the included headers, or the compiler itself, may have defined.
_TAKEN_BY_HEADERS = re.compile(
    r"(u?int\w*|size|ptrdiff|w?char\d*|max_align|nullptr)_t|U?INT\w*_(MIN|MAX|WIDTH|C)"
    r"|(SIZE|PTRDIFF|WCHAR|WINT|SIG_ATOMIC)_(MIN|MAX|WIDTH)"
)
_FLOATS = {16: "uint16_t", 32: "float", 64: "double", 128: "long double"}


class _Declaration(NamedTuple):
    """A C type: `lines`, then the name, then `suffix`. `checks` are paths into it, with offsets."""

    lines: list[str]
    suffix: str
    size: int
    align: int
    checks: list[tuple[str, int]]
    note: str = ""


def identifier(name: str, taken: set[str]) -> str:
    """A C identifier that looks like `name` and is not yet `taken`. It is then taken."""
    result = re.sub(r"\W+", "_", name, flags=re.ASCII)
    if not re.match(r"[A-Za-z]|_[a-z]", result):
        result = "m" + result
    while result in taken or result in _RESERVED or _TAKEN_BY_HEADERS.fullmatch(result):
        result += "_"
    taken.add(result)
    return result


def write(top: Region, name: str, align: int, rules: str) -> str:
    """A header that declares the buffer as one struct."""
    if top.length // 8 >= 2**63:
        raise LayoutError("the layout is too large for 64-bit addresses")
    name = identifier(name, set())
    writer = _Writer()
    struct = writer.record(top, top.length)
    aligned = f"alignas({align}) " if align > struct.align and not writer.packed else ""
    _, first, *rest = struct.lines
    lines = [f"typedef struct {name} {{", first.replace("    ", f"    {aligned}", 1), *rest]
    lines[-1] += f" {name};"
    if writer.packed:
        lines = ["#pragma pack(push, 1)", *lines, "#pragma pack(pop)"]
    checks = [f"sizeof({name}) == {struct.size}"]
    checks += [f"offsetof({name}, {path[1:]}) == {offset}" for path, offset in struct.checks]
    return "\n".join(
        [
            f"/* {name}, with the bytes that the {rules} rules give it. */",
            *(f"#include <{header}.h>" for header in ("assert", "stdalign", "stddef", "stdint")),
            "",
            *lines,
            "",
            *(f'static_assert({check}, "{rules} layout");' for check in checks),
            "",
        ]
    )


class _Writer:
    def __init__(self) -> None:
        # Whether the compiler's own alignment would move something.
        self.packed = False

    def declaration(self, region: Region) -> _Declaration:
        """The C type of a region."""
        if region.scalar is not None:
            return _scalar(region)
        if region.kind == "bookkeeping" and not region.repeats:
            return _bytes(region.length // 8)
        if region.repeats:
            return self.array(region, region.shape)
        if region.kind == "field":
            return self.declaration(region.children[0])
        return self.record(region, region.length)

    def array(self, region: Region, shape: tuple[int, ...]) -> _Declaration:
        item = region.children[0]
        cell = self.declaration(item) if _is_element(item) else None
        if cell is None or 8 * cell.size != region.stride or _overhangs(item, region.stride):
            cell = self.record(region, region.stride)
        first = "[0]" * len(shape)
        checks = [(first + path, offset) for path, offset in cell.checks]
        suffix = "".join(f"[{extent}]" for extent in shape) + cell.suffix
        return cell._replace(suffix=suffix, size=math.prod(shape) * cell.size, checks=checks)

    def members(self, region: Region, length: int) -> list[tuple[str, Region, int, int]]:
        """Each member's name, region, start and room.

        C cannot start a member in the padding of an array's last element. Where the layout does,
        that element becomes a member of its own.
        """
        children = [c for c in region.children if c.kind != "padding"]
        if len(children) == 1 and _is_element(children[0]) and children[0].kind == "group":
            if not children[0].repeats:
                return self.members(children[0], length)
        # An empty struct is left out, because C++ would give it a byte.
        children = [c for c in children if c.children or c.scalar]
        starts = sorted({child.start for child in children} | {length})
        following = dict(zip(starts, [*starts[1:], length], strict=True))
        return [
            (child.name or "value", child, child.start, following[child.start] - child.start)
            for child in children
        ]

    def record(self, region: Region, length: int) -> _Declaration:
        """A struct of one cell. Members that share bytes go in a union of structs."""
        layers: list[_Layer] = []
        taken: set[str] = set()
        for name, member, start, room in self.members(region, length):
            layer = next((layer for layer in layers if layer.end <= start), None)
            if layer is None:
                layers.append(layer := _Layer(taken))
            self.add(layer, name, member, start, max(room, member.length))
        layers = layers or [_Layer(taken)]
        layers[0].pad_to(length)
        align = max(layer.align for layer in layers)
        self.packed |= length // 8 % align != 0 or any(layer.packed for layer in layers)
        body = layers[0].lines
        if len(layers) > 1:
            body = _braced("union", [line for layer in layers for line in layer.alternative()], ";")
        checks = [check for layer in layers for check in layer.checks]
        return _Declaration(_braced("struct", body, ""), "", length // 8, align, checks)

    def add(self, layer: _Layer, name: str, member: Region, start: int, room: int) -> None:
        if member.is_bit_field:
            layer.add_bits(name, member, start)
        elif not _overhangs(member, room):
            layer.add(name, self.declaration(member), start)
        else:
            before = member.cells - 1
            if before:
                layer.add(name, self.array(member, (before,)), start)
            skipped = before * member.stride
            last = f"{name}_last" if before else name
            self.add(layer, last, member.children[0], start + skipped, room - skipped)


class _Layer:
    """Members that follow one another."""

    def __init__(self, taken: set[str]) -> None:
        self.taken = taken
        self.lines: list[str] = []
        self.checks: list[tuple[str, int]] = []
        self.count = self.end = 0
        self.align = 1
        self.packed = False

    def pad_to(self, start: int) -> None:
        if bits := min(-self.end % 8, start - self.end):
            self.lines.append(f"uint8_t : {bits};")
        size, last_bits = divmod(start - self.end - bits, 8)
        if size:
            name = identifier(f"_pad{(self.end + bits) // 8}", self.taken)
            self.lines.append(f"uint8_t {name}[{size}];")
        if last_bits:
            self.lines.append(f"uint8_t : {last_bits};")
        if start > self.end:
            self.count += 1
        self.end = start

    def add(self, name: str, declaration: _Declaration, start: int) -> None:
        self.pad_to(start)
        name, offset = identifier(name, self.taken), start // 8
        *above, last = declaration.lines
        self.lines += [*above, f"{last} {name}{declaration.suffix};{declaration.note}"]
        self.checks.append((f".{name}", offset))
        self.checks += [(f".{name}{path}", offset + at) for path, at in declaration.checks]
        self.packed |= offset % declaration.align != 0
        self.align = max(self.align, declaration.align)
        self.count, self.end = self.count + 1, start + 8 * declaration.size

    def add_bits(self, name: str, member: Region, start: int) -> None:
        assert isinstance(member.scalar, Int | Quant)
        self.pad_to(start)
        type = _integer(max(32, 1 << (member.length - 1).bit_length()), member.scalar.signed)
        self.lines.append(f"{type} {identifier(name, self.taken)} : {member.length};")
        self.count, self.end, self.packed = self.count + 1, start + member.length, True

    def alternative(self) -> list[str]:
        return self.lines if self.count == 1 else _braced("struct", self.lines, ";")


def _is_element(region: Region) -> bool:
    return region.silent and not region.name


def _overhangs(region: Region, room: int) -> bool:
    return region.repeats and region.cells * region.stride > room


def _braced(keyword: str, body: list[str], end: str) -> list[str]:
    return [f"{keyword} {{", *(f"    {line}" for line in body), "}" + end]


def _bytes(size: int) -> _Declaration:
    return _Declaration(["uint8_t"], f"[{size}]", size, 1, [])


def _integer(bits: int, signed: bool) -> str:
    if bits == 128:
        return "__int128" if signed else "unsigned __int128"
    return f"{'' if signed else 'u'}int{bits}_t"


def _scalar(region: Region) -> _Declaration:
    scalar, size = region.scalar, region.length // 8
    notes = ["big-endian"] if region.big_endian else []
    if isinstance(scalar, Float):
        type = _FLOATS[scalar.bits]
        notes += ["the bits of an f16"] if scalar.bits == 16 else []
    else:
        assert isinstance(scalar, Int)
        type = _integer(region.length, scalar.signed)
        notes += ["packed word"] if region.children else []
    return _Declaration([type], "", size, size, [], f" /* {', '.join(notes)} */" if notes else "")
