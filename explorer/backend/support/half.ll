; Conversions between half and single precision. LLVM calls these on an x86 processor that has no
; instructions for them, as some Celerons and Pentiums have not.

define float @__extendhfsf2(half %value) {
  %short = bitcast half %value to i16
  %bits = zext i16 %short to i32
  %size = and i32 %bits, u0x7FFF
  ; Put the exponent and fraction where a single has them, then mend the bias by 2^112.
  %moved = shl i32 %size, 13
  %tiny = bitcast i32 %moved to float
  %scaled = fmul float %tiny, 0x46F0000000000000
  %finite = bitcast float %scaled to i32
  %special = or i32 %moved, u0x7F800000
  %is.finite = icmp ult i32 %size, u0x7C00
  %unsigned = select i1 %is.finite, i32 %finite, i32 %special
  %low.sign = and i32 %bits, u0x8000
  %sign = shl i32 %low.sign, 16
  %signed = or i32 %unsigned, %sign
  %answer = bitcast i32 %signed to float
  ret float %answer
}

define half @__truncsfhf2(float %value) {
  %bits = bitcast float %value to i32
  %size = and i32 %bits, u0x7FFFFFFF
  ; Mend the bias and drop 13 bits, rounding ties to even. What is too large becomes infinity.
  %rebiased = sub i32 %size, u0x38000000
  %kept = lshr i32 %size, 13
  %is.odd = and i32 %kept, 1
  %nearly.half = add i32 %rebiased, u0xFFF
  %rounded = add i32 %nearly.half, %is.odd
  %dropped = lshr i32 %rounded, 13
  %normal = call i32 @llvm.umin.i32(i32 %dropped, i32 u0x7C00)
  ; Singles above 0.5 are as far apart as subnormal halves, so adding 0.5 does their rounding.
  %magnitude = bitcast i32 %size to float
  %sum = fadd float %magnitude, 0.5
  %sum.bits = bitcast float %sum to i32
  %subnormal = sub i32 %sum.bits, u0x3F000000
  %is.subnormal = icmp ult i32 %size, u0x38800000
  %number = select i1 %is.subnormal, i32 %subnormal, i32 %normal
  %is.nan = icmp ugt i32 %size, u0x7F800000
  %unsigned = select i1 %is.nan, i32 u0x7E00, i32 %number
  %high = lshr i32 %bits, 16
  %sign = and i32 %high, u0x8000
  %signed = or i32 %unsigned, %sign
  %short = trunc i32 %signed to i16
  %answer = bitcast i16 %short to half
  ret half %answer
}

declare i32 @llvm.umin.i32(i32, i32)
