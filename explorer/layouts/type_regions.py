"""A laid-out type as regions, with a sentence for every offset and every gap."""

from __future__ import annotations

from dataclasses import replace

from explorer.layouts.placement import Box, Slot
from explorer.layouts.regions import Region, amount, are, follows, padding, tiled
from explorer.layouts.rule_sets import RuleSet
from explorer.typeir import (
    ROOT_KEY,
    SCALARS,
    Array,
    Matrix,
    Member,
    Scalar,
    Struct,
    Type,
    Vector,
    member_key,
    spell,
)


def regions_of(box: Box, rules: RuleSet) -> Region:
    """The region of a whole type, padded to its size."""
    builder = _Builder(rules)
    name = spell(box.type)
    if isinstance(box.type, Struct):
        return replace(builder.struct(box, ROOT_KEY, box.size), silent=True, label=name)
    value = builder.region(box, ROOT_KEY, Member(name, box.type))
    value = replace(value, label=name, reason="the value starts the buffer")
    children = tiled(ROOT_KEY, [value], 8 * box.size, lambda _, gap: builder.tail(box, gap))
    return Region("group", ROOT_KEY, 0, 8 * box.size, children, label=name, silent=True)


def _noun(type: Type) -> str:
    """A type as the subject of a sentence: "a vec3", "an f64", "this array"."""
    if isinstance(type, Scalar):
        return f"{'a' if type.name[0] == 'u' else 'an'} {type.name}"
    if isinstance(type, Vector):
        return f"a vec{type.n}" + ("" if type.element.bits == 32 else f" of {type.element.name}")
    if isinstance(type, Struct) and type.union:
        return "this union"
    return f"this {type.__class__.__name__.lower()}"


class _Builder:
    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules

    def region(self, box: Box, key: str, member: Member) -> Region:
        if isinstance(box.type, Struct):
            return self.struct(box, key, box.extent)
        if box.element is not None:
            return self.sequence(box, box.element, key, member)
        return Region(
            "field",
            key,
            0,
            8 * box.extent,
            owner=member.name,
            type=box.type.debug_name or spell(box.type),
            align=box.align,
            scalar=box.type if isinstance(box.type, Scalar) else SCALARS["u64"],
            big_endian=member.big_endian,
        )

    def sequence(self, box: Box, element: Box, key: str, member: Member) -> Region:
        """A vector, matrix or array: one element and the gap after it, repeated."""
        item = replace(self.region(element, key, member), silent=True)
        children = [item]
        if element.extent < box.stride and (box.items != 1 or box.extent == box.stride):
            children.append(padding(f"{key}.step", item.end, 8 * box.stride, self.step(box)))
        region = Region(
            item.kind,
            key,
            0,
            8 * min(box.extent, box.items * box.stride),
            tuple(children),
            owner=item.owner,
            type=spell(box.type),
            align=box.align,
            shape=(box.items,),
            stride=8 * box.stride,
            repeats=True,
            whole=len(children) == 1 and not item.children and item.kind == "field",
        )
        if region.length == 8 * box.extent:
            return region
        reason = f"a vec3 takes the room of a vec4 under {self.rules.name}"
        lane = padding(f"{key}.lane", region.length, 8 * box.extent, reason)
        children = [replace(region, silent=True), lane]
        return replace(
            region, length=lane.end, children=tuple(children), repeats=False, whole=False
        )

    def struct(self, box: Box, key: str, size: int) -> Region:
        assert isinstance(box.type, Struct)
        members: list[Region] = []
        slots: dict[str, Slot] = {}
        # The gap before a member, where something other than its own alignment made it.
        made_by: dict[str | None, str] = {}
        excuse, previous = "", None
        for position, slot in enumerate(box.slots):
            member = slot.member
            if member.bits is not None and not (member.name and member.bits):
                excuse = f"an unnamed bit-field {'takes' if member.bits else 'ends the unit'} here"
                continue
            region = self.member(slot, member_key(key, position), box.type.union, previous)
            members.append(region)
            slots[region.key], made_by[region.key] = slot, excuse
            excuse, previous = "", slot
            if region.length < slot.length:
                excuse = f"`{member.name}` is declared with a size of {amount(slot.length)}"
        made_by[None] = excuse

        def why(after: Region | None, gap: int) -> str:
            if excuse := made_by[after.key if after else None]:
                return f"{excuse}, so {are(gap, 'skipped')}"
            if after is None:
                return self.tail(box, gap)
            return f"{self.cause(slots[after.key])}, so {are(gap, 'skipped')}"

        children = tiled(key, members, 8 * size, why)
        return Region("group", key, 0, 8 * size, children, type=spell(box.type), align=box.align)

    def member(self, slot: Slot, key: str, in_union: bool, previous: Slot | None) -> Region:
        member = slot.member
        region = self.region(slot.box, key, member)
        reason = "every member of a union starts it" if in_union else self.offset(slot, previous)
        if isinstance(member.type, Array) and member.type.n is None:
            reason += "; its length is set at run time"
        if member.bits is not None:
            type = f"{region.type} : {member.bits}"
            region = replace(region, length=member.bits, type=type, is_bit_field=True)
        return replace(
            region,
            start=slot.start,
            name=member.name,
            label=member.name or "(anonymous)",
            align=slot.align,
            reason=reason,
        )

    def offset(self, slot: Slot, previous: Slot | None) -> str:
        """Why a member starts where it does."""
        if slot.cause in ("declared offset", "source"):
            return self.cause(slot)
        if previous is None:
            return "it is the first member" if slot.start == 0 else "it follows unnamed bits"
        name = f"`{previous.member.name}`" if previous.member.name else "the anonymous member"
        if slot.cause == "bits":
            if slot.start == previous.end:
                return f"it takes the next bits after {name}"
            return f"it takes the first bits that are free for it after {name}"
        if slot.cause == "register":
            return f"it starts the next register after {name}"
        after_gap = slot.start > previous.end
        is_open = self.rules.open_tail and not isinstance(previous.member.type, Scalar | Vector)
        if is_open and not after_gap and previous.box.extent < previous.box.size:
            return f"{self.rules.name} lets it use the padding at the end of {name}"
        return follows(name, slot.align, after_gap)

    def cause(self, slot: Slot) -> str:
        """What keeps a member from starting sooner."""
        name, type = slot.member.name or "(anonymous)", slot.member.type
        at = f"offset {slot.start // 8}" + (f", bit {slot.start % 8}" if slot.start % 8 else "")
        noun = _noun(type)
        if noun.startswith("this "):  # Beside a gap, "this struct" is the one that holds the gap.
            noun = f"the {noun.removeprefix('this ')} `{name}`"
        return {
            "alignment": f"{noun} aligns to {slot.align} under {self.rules.name}",
            "declared alignment": f"`{name}` is declared with an alignment of {slot.align}",
            "declared offset": f"`{name}` is declared at {at}",
            "register": f"{noun} may not cross a 16-byte register under {self.rules.name}",
            "bits": f"a bit-field may not cross a boundary of its {spell(type)}",
            "source": f"the source puts `{name}` at {at}",
        }[slot.cause]

    def step(self, box: Box) -> str:
        """Why there is a gap after each element."""
        assert box.element is not None
        item = "element"
        if isinstance(box.type, Matrix):
            item = "row" if box.type.row_major else "column"
        return (
            f"each {item} aligns to {box.align} under {self.rules.name}, "
            f"so {are(8 * (box.stride - box.element.extent), 'skipped')}"
        )

    def tail(self, box: Box, gap: int) -> str:
        """Why there is a gap at the end."""
        if isinstance(box.type, Struct) and box.type.size is not None and gap >= 8 * box.align:
            return f"the source gives a size of {amount(8 * box.size)}, so {are(gap, 'added')}"
        return f"{_noun(box.type)} aligns to {box.align}, so {are(gap, 'added')} at its end"
