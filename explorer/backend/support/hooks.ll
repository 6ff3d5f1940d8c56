; The hooks that need nothing but the C library: failures, scratch memory and sparse blocks.
; A name after a dollar sign is a byte offset from interface.py.

declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

; The first thread to fail gets to say why. Later ones write their values where nobody looks.
define ptr @explorer_fail(ptr %context, i32 %site) {
  %status = getelementptr i8, ptr %context, i64 $STATUS
  %swap = cmpxchg ptr %status, i32 0, i32 1 seq_cst seq_cst
  %first = extractvalue {i32, i1} %swap, 1
  br i1 %first, label %record, label %discard
record:
  %site.word = getelementptr i8, ptr %context, i64 $SITE
  store i32 %site, ptr %site.word
  %values = getelementptr i8, ptr %context, i64 $VALUES
  ret ptr %values
discard:
  %spare = getelementptr i8, ptr %context, i64 $SPARE_VALUES
  ret ptr %spare
}

; A poll for hosts that never interrupt: stop only if another thread has failed.
define i32 @explorer_poll(ptr %context, i32 %thread) {
  %word = getelementptr i8, ptr %context, i64 $STATUS
  %status = load atomic i32, ptr %word monotonic, align 4
  ret i32 %status
}

define ptr @explorer_scratch(ptr %context, i64 %size) {
  %word = getelementptr i8, ptr %context, i64 $SCRATCH_BUFFER
  %old = load ptr, ptr %word
  call void @free(ptr %old)
  %new = call ptr @calloc(i64 %size, i64 1)
  store ptr %new, ptr %word
  ret ptr %new
}

; A forked child unlocks every heap, so the lists must be sound after each store made under this.
define internal void @lock(ptr %heap) noinline {
entry:
  br label %try
try:
  %was = atomicrmw xchg ptr %heap, i32 1 acquire
  %got = icmp eq i32 %was, 0
  br i1 %got, label %held, label %try
held:
  ret void
}

; Two words precede each block, out of any kernel's reach: the next of all the heap's blocks at
; -16, and the next free block of its node at -8. Gives null when memory has run out.
define ptr @explorer_allocate(ptr %heap, i32 %node, i64 %size, ptr %slot) {
entry:
  call void @lock(ptr %heap)
  %present = load ptr, ptr %slot
  %is.empty = icmp eq ptr %present, null
  br i1 %is.empty, label %look, label %unlock  ; Another thread may have got here first.
look:
  %lists = getelementptr i8, ptr %heap, i64 $FREE_LISTS
  %list = getelementptr ptr, ptr %lists, i32 %node
  %used = load ptr, ptr %list
  %none.free = icmp eq ptr %used, null
  br i1 %none.free, label %ask, label %reuse
reuse:
  %link = getelementptr i8, ptr %used, i64 -8
  %next.free = load ptr, ptr %link
  store ptr %next.free, ptr %list
  call void @llvm.memset.p0.i64(ptr %used, i8 0, i64 %size, i1 false)
  br label %publish
ask:
  ; The system would promise more than it has and kill us later, so keep to a budget.
  %cost = add i64 %size, 32
  %budget.word = getelementptr i8, ptr %heap, i64 $BUDGET
  %budget = load ptr, ptr %budget.word
  %left = load atomic i64, ptr %budget monotonic, align 8
  %affordable = icmp sle i64 %cost, %left
  br i1 %affordable, label %take, label %unlock
take:
  %whole = add i64 %size, 16
  %header = call ptr @calloc(i64 %whole, i64 1)
  %refused = icmp eq ptr %header, null
  br i1 %refused, label %unlock, label %keep
keep:
  atomicrmw sub ptr %budget, i64 %cost monotonic
  %reserved = getelementptr i8, ptr %heap, i64 $RESERVED
  atomicrmw add ptr %reserved, i64 %cost monotonic
  %blocks = getelementptr i8, ptr %heap, i64 $BLOCKS
  %others = load ptr, ptr %blocks
  store ptr %others, ptr %header
  store atomic ptr %header, ptr %blocks release, align 8
  %new = getelementptr i8, ptr %header, i64 16
  br label %publish
publish:
  %block = phi ptr [%used, %reuse], [%new, %keep]
  store atomic ptr %block, ptr %slot release, align 8
  br label %unlock
unlock:
  %answer = phi ptr [%present, %entry], [null, %ask], [null, %take], [%block, %publish]
  store atomic i32 0, ptr %heap release, align 4
  ret ptr %answer
}

; Blocks stay with their node until the tree is freed, so a stale address is never wild.
define void @explorer_release(ptr %heap, i32 %node, ptr %slot) {
entry:
  call void @lock(ptr %heap)
  %block = atomicrmw xchg ptr %slot, ptr null monotonic
  %is.empty = icmp eq ptr %block, null
  br i1 %is.empty, label %unlock, label %push
push:
  %lists = getelementptr i8, ptr %heap, i64 $FREE_LISTS
  %list = getelementptr ptr, ptr %lists, i32 %node
  %first = load ptr, ptr %list
  %link = getelementptr i8, ptr %block, i64 -8
  store ptr %first, ptr %link
  store atomic ptr %block, ptr %list release, align 8
  br label %unlock
unlock:
  store atomic i32 0, ptr %heap release, align 4
  ret void
}

define void @explorer_free_heap(ptr %heap) {
entry:
  %blocks = getelementptr i8, ptr %heap, i64 $BLOCKS
  %first = atomicrmw xchg ptr %blocks, ptr null monotonic
  br label %test
test:
  %header = phi ptr [%first, %entry], [%next, %drop]
  %ended = icmp eq ptr %header, null
  br i1 %ended, label %refund, label %drop
drop:
  %next = load ptr, ptr %header
  call void @free(ptr %header)
  br label %test
refund:
  %reserved.word = getelementptr i8, ptr %heap, i64 $RESERVED
  %reserved = atomicrmw xchg ptr %reserved.word, i64 0 monotonic
  %budget.word = getelementptr i8, ptr %heap, i64 $BUDGET
  %budget = load ptr, ptr %budget.word
  atomicrmw add ptr %budget, i64 %reserved monotonic
  ret void
}
