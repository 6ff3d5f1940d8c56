; A parallel-for that uses only the calling thread. It needs no pool and no threads.

; Run one piece of a range, then let the host stop us. The range is 64-bit so that it cannot wrap.
define i32 @explorer_run_chunk(ptr %context, ptr %body, ptr %captured, i64 %from, i64 %size, i64 %end, i32 %thread) noinline {
  %full = add i64 %from, %size
  %is.last = icmp sgt i64 %full, %end
  %to = select i1 %is.last, i64 %end, i64 %full
  %from.32 = trunc i64 %from to i32
  %to.32 = trunc i64 %to to i32
  call i32 %body(ptr %context, ptr %captured, i32 %from.32, i32 %to.32, i32 %thread)
  %poll.word = getelementptr i8, ptr %context, i64 $POLL
  %poll = load ptr, ptr %poll.word
  %status = call i32 %poll(ptr %context, i32 %thread)
  ret i32 %status
}

define i32 @explorer_serial_for(ptr %context, ptr %body, ptr %captured, i32 %begin, i32 %end, i32 %grain, i32 %threads) noinline {
entry:
  %first = sext i32 %begin to i64
  %last = sext i32 %end to i64
  %grain.64 = sext i32 %grain to i64
  %size = mul i64 %grain.64, $GRAINS_IN_A_CHUNK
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
  %status = call i32 @explorer_run_chunk(ptr %context, ptr %body, ptr %captured, i64 %from, i64 %size, i64 %last, i32 0)
  %next = add i64 %from, %size
  %ok = icmp eq i32 %status, 0
  br i1 %ok, label %test, label %done
done:
  %answer = phi i32 [0, %test], [%status, %run]
  ret i32 %answer
}
