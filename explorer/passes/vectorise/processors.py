"""What the vectoriser must know of a processor. Code is right whichever it is made for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class Processor(NamedTuple):
    """A family of processors. Prices are in simple instructions, for one register of lanes.

    One that `gathers` has an instruction for it which beats loading the lanes one by one.
    """

    name: str
    register_bits: int
    gathers: bool
    masked_load: int
    masked_store: int


AMD_AVX2 = Processor("AMD with AVX2", 256, gathers=False, masked_load=2, masked_store=40)
INTEL_AVX2 = Processor("Intel with AVX2", 256, gathers=True, masked_load=2, masked_store=4)
AMD_AVX512 = Processor("AMD with AVX-512", 512, gathers=False, masked_load=2, masked_store=3)
INTEL_AVX512 = Processor("Intel with AVX-512", 512, gathers=True, masked_load=2, masked_store=3)
# These have no masks, so each lane is tested in turn.
NEON = Processor("NEON or SSE", 128, gathers=False, masked_load=14, masked_store=14)


def processor_with(features: Mapping[str, bool]) -> Processor:
    """The family of a processor, from its features as LLVM names them."""
    is_amd = features.get("sse4a")  # Nobody else has it.
    if features.get("avx512f"):
        return AMD_AVX512 if is_amd else INTEL_AVX512
    if features.get("avx2"):
        return AMD_AVX2 if is_amd else INTEL_AVX2
    return NEON
