; Three loops that go as fast as a core can, for a profile to compare kernels with. Each takes
; %count blocks of 256 aligned bytes, and goes over them %passes times.

%Block = type <64 x i32>

define void @limit_read(ptr %data, i64 %count, i64 %passes) {
entry:
  br label %pass
pass:
  %done = phi i64 [0, %entry], [%done.next, %passed]
  br label %block
block:
  %at = phi i64 [0, %pass], [%at.next, %block]
  %seen = phi %Block [zeroinitializer, %pass], [%seen.next, %block]
  %address = getelementptr %Block, ptr %data, i64 %at
  %value = load %Block, ptr %address, align 64
  %seen.next = or %Block %seen, %value
  %at.next = add i64 %at, 1
  %more = icmp slt i64 %at.next, %count
  br i1 %more, label %block, label %passed
passed:
  store %Block %seen.next, ptr %data, align 64
  %done.next = add i64 %done, 1
  %again = icmp slt i64 %done.next, %passes
  br i1 %again, label %pass, label %end
end:
  ret void
}

; Reads each block and writes it back.
define void @limit_update(ptr %data, i64 %count, i64 %passes) {
entry:
  br label %pass
pass:
  %done = phi i64 [0, %entry], [%done.next, %passed]
  br label %block
block:
  %at = phi i64 [0, %pass], [%at.next, %block]
  %address = getelementptr %Block, ptr %data, i64 %at
  %value = load %Block, ptr %address, align 64
  %changed = add %Block %value, splat (i32 1)
  store %Block %changed, ptr %address, align 64
  %at.next = add i64 %at, 1
  %more = icmp slt i64 %at.next, %count
  br i1 %more, label %block, label %passed
passed:
  %done.next = add i64 %done, 1
  %again = icmp slt i64 %done.next, %passes
  br i1 %again, label %pass, label %end
end:
  ret void
}

; For each block, 96 multiplications and 96 additions in registers. That many independent sums keep
; every unit busy. It touches only the first two blocks.
define void @limit_arithmetic(ptr %data, i64 %count, i64 %passes) {
entry:
  %turns = mul i64 %count, %passes
  %second = getelementptr %Block, ptr %data, i64 1
  %a.first = load <64 x float>, ptr %data, align 64
  %b.first = load <32 x float>, ptr %second, align 64
  br label %turn
turn:
  %done = phi i64 [0, %entry], [%done.next, %turn]
  %a = phi <64 x float> [%a.first, %entry], [%a.next, %turn]
  %b = phi <32 x float> [%b.first, %entry], [%b.next, %turn]
  %a.part = fmul contract <64 x float> %a, splat (float 0.75)
  %a.next = fadd contract <64 x float> %a.part, splat (float 0.75)
  %b.part = fmul contract <32 x float> %b, splat (float 0.75)
  %b.next = fadd contract <32 x float> %b.part, splat (float 0.75)
  %done.next = add i64 %done, 1
  %again = icmp slt i64 %done.next, %turns
  br i1 %again, label %turn, label %end
end:
  store <64 x float> %a.next, ptr %data, align 64
  store <32 x float> %b.next, ptr %second, align 64
  ret void
}
