; The hooks that need nothing but the C library: failures, scratch memory and sparse blocks.
; A name after a dollar sign is a byte offset from interface.py.

declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

; The first thread to fail gets to say why. Later ones write their values where nobody looks.
define ptr @kept_rt_fail(ptr %context, i32 %site) {
  %status = getelementptr i8, ptr %context, i64 8
  %swap = cmpxchg ptr %status, i32 0, i32 1 seq_cst seq_cst
  %first = extractvalue {i32, i1} %swap, 1
  br i1 %first, label %record, label %discard
record:
  %site.word = getelementptr i8, ptr %context, i64 16
  store i32 %site, ptr %site.word
  %values = getelementptr i8, ptr %context, i64 144
  ret ptr %values
discard:
  %spare = getelementptr i8, ptr %context, i64 400
  ret ptr %spare
}

; A poll for hosts that never interrupt: stop only if another thread has failed.
define i32 @kept_rt_poll(ptr %context, i32 %thread) {
  %word = getelementptr i8, ptr %context, i64 8
  %status = load atomic i32, ptr %word monotonic, align 4
  ret i32 %status
}

define ptr @kept_rt_scratch(ptr %context, i64 %size) {
  %word = getelementptr i8, ptr %context, i64 120
  %old = load ptr, ptr %word
  call void @free(ptr %old)
  %new = call ptr @calloc(i64 %size, i64 1)
  store ptr %new, ptr %word
  ret ptr %new
}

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
define ptr @kept_rt_allocate(ptr %heap, i32 %node, i64 %size, ptr %slot) {
entry:
  call void @lock(ptr %heap)
  %present = load ptr, ptr %slot
  %is.empty = icmp eq ptr %present, null
  br i1 %is.empty, label %look, label %unlock  ; Another thread may have got here first.
look:
  %lists = getelementptr i8, ptr %heap, i64 32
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
  %budget.word = getelementptr i8, ptr %heap, i64 24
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
  %reserved = getelementptr i8, ptr %heap, i64 16
  atomicrmw add ptr %reserved, i64 %cost monotonic
  %blocks = getelementptr i8, ptr %heap, i64 8
  %others = load ptr, ptr %blocks
  store ptr %others, ptr %header
  store ptr %header, ptr %blocks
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
define void @kept_rt_release(ptr %heap, i32 %node, ptr %slot) {
entry:
  call void @lock(ptr %heap)
  %block = atomicrmw xchg ptr %slot, ptr null monotonic
  %is.empty = icmp eq ptr %block, null
  br i1 %is.empty, label %unlock, label %push
push:
  %lists = getelementptr i8, ptr %heap, i64 32
  %list = getelementptr ptr, ptr %lists, i32 %node
  %first = load ptr, ptr %list
  %link = getelementptr i8, ptr %block, i64 -8
  store ptr %first, ptr %link
  store ptr %block, ptr %list
  br label %unlock
unlock:
  store atomic i32 0, ptr %heap release, align 4
  ret void
}

define void @kept_rt_free_heap(ptr %heap) {
entry:
  %blocks = getelementptr i8, ptr %heap, i64 8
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
  %reserved.word = getelementptr i8, ptr %heap, i64 16
  %reserved = atomicrmw xchg ptr %reserved.word, i64 0 monotonic
  %budget.word = getelementptr i8, ptr %heap, i64 24
  %budget = load ptr, ptr %budget.word
  atomicrmw add ptr %budget, i64 %reserved monotonic
  ret void
}

; A parallel-for that uses only the calling thread. It needs no pool and no pthreads.

; Run one piece of a range, then let the host stop us. The range is 64-bit so that it cannot wrap.
define i32 @kept_rt_run_chunk(ptr %context, ptr %body, ptr %captured, i64 %from, i64 %size, i64 %end, i32 %thread) noinline {
  %full = add i64 %from, %size
  %is.last = icmp sgt i64 %full, %end
  %to = select i1 %is.last, i64 %end, i64 %full
  %from.32 = trunc i64 %from to i32
  %to.32 = trunc i64 %to to i32
  call i32 %body(ptr %context, ptr %captured, i32 %from.32, i32 %to.32, i32 %thread)
  %poll.word = getelementptr i8, ptr %context, i64 64
  %poll = load ptr, ptr %poll.word
  %status = call i32 %poll(ptr %context, i32 %thread)
  ret i32 %status
}

define i32 @kept_rt_serial_for(ptr %context, ptr %body, ptr %captured, i32 %begin, i32 %end, i32 %grain, i32 %threads) noinline {
entry:
  %first = sext i32 %begin to i64
  %last = sext i32 %end to i64
  %grain.64 = sext i32 %grain to i64
  %size = mul i64 %grain.64, 16
  %count = sub i64 %last, %first
  %is.brief = icmp sle i64 %count, %size
  br i1 %is.brief, label %at.once, label %test
at.once:
  %only = call i32 %body(ptr %context, ptr %captured, i32 %begin, i32 %end, i32 0)
  ret i32 %only
test:
  %from = phi i64 [%first, %entry], [%next, %run]
  %more = icmp slt i64 %from, %last
  br i1 %more, label %run, label %done
run:
  %status = call i32 @kept_rt_run_chunk(ptr %context, ptr %body, ptr %captured, i64 %from, i64 %size, i64 %last, i32 0)
  %next = add i64 %from, %size
  %ok = icmp eq i32 %status, 0
  br i1 %ok, label %test, label %done
done:
  %answer = phi i32 [0, %test], [%status, %run]
  ret i32 %answer
}

; What a saved module needs in order to be called from C: a context to fall back on, a way to print
; and a record of the last failure. A name after a dollar sign is a byte offset or a constant.

; A message is an array of pieces: a format for printf, and what kind of value it takes.
%Piece = type { ptr, i64 }  ; The kind is 0 for none, which ends the message, 1 for i64, 2 for double.

declare i32 @printf(ptr, ...)
declare i32 @snprintf(ptr, i64, ptr, ...)
declare i64 @strlen(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

@random = internal global i64 0, align 8
@chosen = internal thread_local global ptr null
@status = internal thread_local global i32 0
@message = internal thread_local global [512 x i8] zeroinitializer
@whole = private constant [3 x i8] c"%s\00"
@no.context = private constant [40 x i8] c"this kernel needs a context from `open`\00"

; The words of a context with one thread and no trees.
@kept_rt_defaults = constant [18 x ptr] [ptr inttoptr (i64 1 to ptr), ptr null, ptr null, ptr null, ptr @random, ptr inttoptr (i64 1 to ptr), ptr null, ptr @kept_rt_fail, ptr @kept_rt_poll, ptr @print, ptr null, ptr @kept_rt_allocate, ptr @kept_rt_release, ptr @kept_rt_scratch, ptr @kept_rt_serial_for, ptr null, ptr null, ptr null]

define i32 @kept_rt_status() {
  %status = load i32, ptr @status
  ret i32 %status
}

define ptr @kept_rt_message() {
  ret ptr @message
}

define void @kept_rt_use(ptr %context) {
  store ptr %context, ptr @chosen
  ret void
}

define ptr @kept_rt_in_use() {
  %context = load ptr, ptr @chosen
  ret ptr %context
}

define i32 @kept_rt_refuse(ptr %text) {
  call i32 (ptr, i64, ptr, ...) @snprintf(ptr @message, i64 512, ptr @whole, ptr %text)
  store i32 3, ptr @status
  ret i32 3
}

; Word a site's message: on standard output, or else at the end of this thread's @message.
; The context's listener is the kernel's table of messages.
define internal void @say(ptr %context, i32 %site, ptr %values, i1 %aloud) {
entry:
  %table.word = getelementptr i8, ptr %context, i64 136
  %table = load ptr, ptr %table.word
  %row = getelementptr ptr, ptr %table, i32 %site
  %pieces = load ptr, ptr %row
  br label %piece
piece:
  %number = phi i64 [0, %entry], [%next, %said]
  %format.word = getelementptr %Piece, ptr %pieces, i64 %number, i32 0
  %format = load ptr, ptr %format.word
  %kind.word = getelementptr %Piece, ptr %pieces, i64 %number, i32 1
  %kind = load i64, ptr %kind.word
  %is.last = icmp eq i64 %kind, 0
  %is.float = icmp eq i64 %kind, 2
  %value.word = getelementptr i64, ptr %values, i64 %number
  %source = select i1 %is.last, ptr %kind.word, ptr %value.word
  %integer = load i64, ptr %source
  %float = bitcast i64 %integer to double
  br i1 %aloud, label %print, label %keep
print:
  br i1 %is.float, label %print.float, label %print.integer
print.float:
  call i32 (ptr, ...) @printf(ptr %format, double %float)
  br label %said
print.integer:
  call i32 (ptr, ...) @printf(ptr %format, i64 %integer)
  br label %said
keep:
  %used = call i64 @strlen(ptr @message)
  %end = getelementptr i8, ptr @message, i64 %used
  %room = sub i64 512, %used
  br i1 %is.float, label %keep.float, label %keep.integer
keep.float:
  call i32 (ptr, i64, ptr, ...) @snprintf(ptr %end, i64 %room, ptr %format, double %float)
  br label %said
keep.integer:
  call i32 (ptr, i64, ptr, ...) @snprintf(ptr %end, i64 %room, ptr %format, i64 %integer)
  br label %said
said:
  %next = add i64 %number, 1
  br i1 %is.last, label %done, label %piece
done:
  ret void
}

define internal i32 @print(ptr %context, i32 %site, ptr %values, i32 %count) {
  call void @say(ptr %context, i32 %site, ptr %values, i1 true)
  ret i32 0
}

; Launch a kernel on a copy of a context, so that threads may share one, and note how it ended.
define i32 @kept_rt_launch(ptr %given, i1 %needs.trees, ptr %kernel, ptr %args, ptr %messages) {
entry:
  %context = alloca [656 x i8], align 16
  %is.null = icmp eq ptr %given, null
  %is.lacking = and i1 %is.null, %needs.trees
  br i1 %is.lacking, label %refuse, label %run
refuse:
  %refused = call i32 @kept_rt_refuse(ptr @no.context)
  ret i32 %refused
run:
  %words = select i1 %is.null, ptr @kept_rt_defaults, ptr %given
  call void @llvm.memcpy.p0.p0.i64(ptr %context, ptr %words, i64 144, i1 false)
  %table.word = getelementptr i8, ptr %context, i64 136
  store ptr %messages, ptr %table.word
  %status = call i32 %kernel(ptr %context, ptr %args)
  %scratch.word = getelementptr i8, ptr %context, i64 120
  %scratch = load ptr, ptr %scratch.word
  call void @free(ptr %scratch)
  store i32 %status, ptr @status
  store i8 0, ptr @message
  %failed = icmp eq i32 %status, 1
  br i1 %failed, label %explain, label %done
explain:
  %site.word = getelementptr i8, ptr %context, i64 16
  %site = load i32, ptr %site.word
  %values = getelementptr i8, ptr %context, i64 144
  call void @say(ptr %context, i32 %site, ptr %values, i1 false)
  br label %done
done:
  ret i32 %status
}
