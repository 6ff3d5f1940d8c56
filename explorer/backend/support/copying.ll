; Copies blocks from one heap to another. There may be millions, which Python would be slow over.

; Each of `count` slots is null, or still points at a block of the heap that is being copied. Give
; each such slot a copy of its own. The addresses of the copies replace the first of those at
; `slots`. Returns how many there are, or -1 if memory has run out.
define i64 @explorer_copy_blocks(ptr %heap, i32 %node, i64 %size, ptr %slots, i64 %count) {
entry:
  br label %test
test:
  %n = phi i64 [0, %entry], [%next, %look], [%next, %copy]
  %made = phi i64 [0, %entry], [%made, %look], [%more, %copy]
  %is.left = icmp slt i64 %n, %count
  br i1 %is.left, label %look, label %done
look:
  %next = add i64 %n, 1
  %entry.n = getelementptr ptr, ptr %slots, i64 %n
  %slot = load ptr, ptr %entry.n
  %original = load ptr, ptr %slot
  %is.empty = icmp eq ptr %original, null
  br i1 %is.empty, label %test, label %allocate
allocate:
  store ptr null, ptr %slot
  %block = call ptr @explorer_allocate(ptr %heap, i32 %node, i64 %size, ptr %slot)
  %refused = icmp eq ptr %block, null
  br i1 %refused, label %failed, label %copy
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr %block, ptr %original, i64 %size, i1 false)
  %entry.made = getelementptr ptr, ptr %slots, i64 %made
  store ptr %block, ptr %entry.made
  %more = add i64 %made, 1
  br label %test
done:
  ret i64 %made
failed:
  ret i64 -1
}
