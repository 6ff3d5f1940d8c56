"""What the vectoriser must know of a processor. Code is right whichever it is made for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class Processor(NamedTuple):
    """A family of processors.

    One that `gathers` or `masks_stores` has an instruction for it which beats going lane by lane.
    `masked_load` is the price of one, for a register, in simple instructions.
    """

    name: str
    register_bits: int
    gathers: bool
    masks_stores: bool
    masked_load: int = 2


AMD_AVX2 = Processor("AMD with AVX2", 256, gathers=False, masks_stores=False)
INTEL_AVX2 = Processor("Intel with AVX2", 256, gathers=True, masks_stores=True)
AMD_AVX512 = Processor("AMD with AVX-512", 512, gathers=False, masks_stores=True)
INTEL_AVX512 = Processor("Intel with AVX-512", 512, gathers=True, masks_stores=True)
NEON = Processor("NEON or SSE", 128, gathers=False, masks_stores=False, masked_load=14)


def processor_with(features: Mapping[str, bool]) -> Processor:
    """The family of a processor, from its features as LLVM names them."""
    is_amd = features.get("sse4a")  # Nobody else has it.
    if features.get("avx512f"):
        return AMD_AVX512 if is_amd else INTEL_AVX512
    if features.get("avx2"):
        return AMD_AVX2 if is_amd else INTEL_AVX2
    return NEON
