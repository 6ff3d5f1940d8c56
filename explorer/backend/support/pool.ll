; The thread pool. The caller publishes a job and takes chunks like any worker; then it waits for
; chunks, never for workers, so a job ends even if no worker ever wakes (as after a fork).
; A host gives $POOL_BYTES bytes of zeros to `open_pool`, and counts one thread more in its context than
; that has started. Threads and locks come from pthreads.ll or win32_threads.ll.

%Pool = type {
  [16 x i64],  ; 0 mutex
  [16 x i64],  ; 1 condition
  i32,         ; 2 a job is using the pool
  i32,         ; 3 workers asleep
  i32,         ; 4 workers started
  i32,         ; 5 chunks not yet taken
  i32,         ; 6 chunks not yet finished
  i32,         ; 7 the workers are to end
  ptr, ptr, ptr,  ; 8 context, 9 body, 10 captured values
  i64, i64, i64,  ; 11 start of the last chunk, 12 chunk size, 13 end
  [$MAX_THREADS x ptr],  ; 14 the workers' handles
  i32          ; 15 how many there are
}

; Run chunks until none is left. Holding a ticket keeps the job alive, so read the job after that.
define internal i1 @take_chunks(ptr %pool, i32 %thread) noinline {
entry:
  %untaken = getelementptr %Pool, ptr %pool, i32 0, i32 5
  %unfinished = getelementptr %Pool, ptr %pool, i32 0, i32 6
  br label %look
look:
  %worked = phi i1 [false, %entry], [%worked, %claim], [true, %finish]
  %left = load atomic i32, ptr %untaken seq_cst, align 4
  %any = icmp sgt i32 %left, 0
  br i1 %any, label %claim, label %done
claim:
  %ticket = sub i32 %left, 1
  %swap = cmpxchg ptr %untaken, i32 %left, i32 %ticket seq_cst seq_cst
  %won = extractvalue {i32, i1} %swap, 1
  br i1 %won, label %run, label %look
run:
  %context.word = getelementptr %Pool, ptr %pool, i32 0, i32 8
  %context = load ptr, ptr %context.word
  %status = call i32 @explorer_poll(ptr %context, i32 %thread)
  %ok = icmp eq i32 %status, 0
  br i1 %ok, label %work, label %abandon
abandon:
  ; The kernel has failed or been stopped. There may be millions of chunks left, so drop them at once.
  %rest = atomicrmw xchg ptr %untaken, i32 0 seq_cst
  atomicrmw sub ptr %unfinished, i32 %rest seq_cst
  br label %finish
work:
  %body.word = getelementptr %Pool, ptr %pool, i32 0, i32 9
  %body = load ptr, ptr %body.word
  %captured.word = getelementptr %Pool, ptr %pool, i32 0, i32 10
  %captured = load ptr, ptr %captured.word
  %last.word = getelementptr %Pool, ptr %pool, i32 0, i32 11
  %last = load i64, ptr %last.word
  %size.word = getelementptr %Pool, ptr %pool, i32 0, i32 12
  %size = load i64, ptr %size.word
  %end.word = getelementptr %Pool, ptr %pool, i32 0, i32 13
  %end = load i64, ptr %end.word
  %ticket.64 = sext i32 %ticket to i64
  %back = mul i64 %ticket.64, %size
  %from = sub i64 %last, %back
  call i32 @explorer_run_chunk(ptr %context, ptr %body, ptr %captured, i64 %from, i64 %size, i64 %end, i32 %thread)
  br label %finish
finish:
  atomicrmw sub ptr %unfinished, i32 1 seq_cst
  br label %look
done:
  ret i1 %worked
}

; A worker stays awake for a moment after a job, since another usually follows; then it sleeps.
define ptr @explorer_worker(ptr %pool) {
entry:
  %condition = getelementptr %Pool, ptr %pool, i32 0, i32 1
  %asleep = getelementptr %Pool, ptr %pool, i32 0, i32 3
  %started = getelementptr %Pool, ptr %pool, i32 0, i32 4
  %untaken = getelementptr %Pool, ptr %pool, i32 0, i32 5
  %closing = getelementptr %Pool, ptr %pool, i32 0, i32 7
  %before = atomicrmw add ptr %started, i32 1 seq_cst
  %thread = add i32 %before, 1
  br label %look
look:
  %idle = phi i32 [0, %entry], [%longer, %wait], [0, %wake]
  %worked = call i1 @take_chunks(ptr %pool, i32 %thread)
  %since = select i1 %worked, i32 0, i32 %idle
  %patient = icmp slt i32 %since, $IDLE_TURNS
  br i1 %patient, label %wait, label %doze
wait:
  call void @give_way()
  %longer = add i32 %since, 1
  br label %look
doze:
  call void @take_mutex(ptr %pool)
  atomicrmw add ptr %asleep, i32 1 seq_cst
  %left = load atomic i32, ptr %untaken seq_cst, align 4
  %closed = load atomic i32, ptr %closing seq_cst, align 4
  %either = or i32 %left, %closed
  %none = icmp eq i32 %either, 0
  br i1 %none, label %sleep, label %wake
sleep:
  call void @sleep_on(ptr %condition, ptr %pool)
  br label %wake
wake:
  atomicrmw sub ptr %asleep, i32 1 seq_cst
  call void @drop_mutex(ptr %pool)
  %is.open = icmp eq i32 %closed, 0
  br i1 %is.open, label %look, label %end
end:
  ret ptr null
}

; Start as many workers as the system allows, up to %wanted, and give their number.
define i32 @explorer_open_pool(ptr %pool, i32 %wanted) {
entry:
  %condition = getelementptr %Pool, ptr %pool, i32 0, i32 1
  call void @make_locks(ptr %pool, ptr %condition)
  %most = call i32 @llvm.smin.i32(i32 %wanted, i32 $MAX_THREADS)
  br label %test
test:
  %count = phi i32 [0, %entry], [%next, %start]
  %more = icmp slt i32 %count, %most
  br i1 %more, label %start, label %done
start:
  %handle = getelementptr %Pool, ptr %pool, i32 0, i32 14, i32 %count
  %started = call i1 @start_thread(ptr %handle, ptr @explorer_worker, ptr %pool)
  %next = add i32 %count, 1
  br i1 %started, label %test, label %done
done:
  %count.word = getelementptr %Pool, ptr %pool, i32 0, i32 15
  store i32 %count, ptr %count.word
  ret i32 %count
}

; Ask the workers to end. The host then either joins or detaches them.
define void @explorer_close_pool(ptr %pool) {
  %condition = getelementptr %Pool, ptr %pool, i32 0, i32 1
  %closing = getelementptr %Pool, ptr %pool, i32 0, i32 7
  call void @take_mutex(ptr %pool)
  store atomic i32 1, ptr %closing seq_cst, align 4
  call void @wake_all(ptr %condition)
  call void @drop_mutex(ptr %pool)
  ret void
}

define internal void @for_each_worker(ptr %pool, ptr %action) {
entry:
  %count.word = getelementptr %Pool, ptr %pool, i32 0, i32 15
  %count = load i32, ptr %count.word
  br label %test
test:
  %number = phi i32 [0, %entry], [%next, %act]
  %more = icmp slt i32 %number, %count
  br i1 %more, label %act, label %done
act:
  %handle = getelementptr %Pool, ptr %pool, i32 0, i32 14, i32 %number
  %thread = load ptr, ptr %handle
  call void %action(ptr %thread)
  %next = add i32 %number, 1
  br label %test
done:
  ret void
}

; Wait for the workers of a closed pool. Its bytes may then be freed.
define void @explorer_join_pool(ptr %pool) {
  call void @for_each_worker(ptr %pool, ptr @join_thread)
  %condition = getelementptr %Pool, ptr %pool, i32 0, i32 1
  call void @destroy_locks(ptr %pool, ptr %condition)
  ret void
}

; Let the workers of a closed pool end in their own time. Its bytes must then stay for good.
define void @explorer_detach_pool(ptr %pool) {
  call void @for_each_worker(ptr %pool, ptr @detach_thread)
  ret void
}

define i32 @explorer_parallel_for(ptr %context, ptr %body, ptr %captured, i32 %begin, i32 %end, i32 %grain, i32 %threads) {
entry:
  %first = sext i32 %begin to i64
  %end.64 = sext i32 %end to i64
  %grain.64 = sext i32 %grain to i64
  %threads.64 = sext i32 %threads to i64
  %count = sub i64 %end.64, %first
  %grains = sdiv i64 %count, %grain.64
  %is.large = icmp sge i64 %grains, $GRAINS_WORTH_SHARING
  %has.help = icmp sgt i32 %threads, 1
  %worth.it = and i1 %is.large, %has.help
  br i1 %worth.it, label %borrow, label %alone
borrow:
  ; If another host thread has the pool, do the work here rather than queue for it.
  %pool.word = getelementptr i8, ptr %context, i64 $POOL
  %pool = load ptr, ptr %pool.word
  %busy = getelementptr %Pool, ptr %pool, i32 0, i32 2
  %was = atomicrmw xchg ptr %busy, i32 1 acquire
  %got = icmp eq i32 %was, 0
  br i1 %got, label %publish, label %alone
alone:
  %serial = call i32 @explorer_serial_for(ptr %context, ptr %body, ptr %captured, i32 %begin, i32 %end, i32 %grain, i32 1)
  ret i32 %serial
publish:
  ; About eight chunks a thread evens out the load, if they are neither tiny nor slow to stop.
  %shares = mul i64 %threads.64, 8
  %even = sdiv i64 %grains, %shares
  %at.least = call i64 @llvm.smax.i64(i64 %even, i64 1)
  %each = call i64 @llvm.smin.i64(i64 %at.least, i64 $GRAINS_IN_A_CHUNK)
  %size = mul i64 %each, %grain.64
  %count.less = sub i64 %count, 1
  %last.number = sdiv i64 %count.less, %size
  %last.offset = mul i64 %last.number, %size
  %last = add i64 %first, %last.offset
  %last.32 = trunc i64 %last.number to i32
  %chunks = add i32 %last.32, 1
  %condition = getelementptr %Pool, ptr %pool, i32 0, i32 1
  %asleep = getelementptr %Pool, ptr %pool, i32 0, i32 3
  %untaken = getelementptr %Pool, ptr %pool, i32 0, i32 5
  %unfinished = getelementptr %Pool, ptr %pool, i32 0, i32 6
  %context.word = getelementptr %Pool, ptr %pool, i32 0, i32 8
  store ptr %context, ptr %context.word
  %body.word = getelementptr %Pool, ptr %pool, i32 0, i32 9
  store ptr %body, ptr %body.word
  %captured.word = getelementptr %Pool, ptr %pool, i32 0, i32 10
  store ptr %captured, ptr %captured.word
  %last.word = getelementptr %Pool, ptr %pool, i32 0, i32 11
  store i64 %last, ptr %last.word
  %size.word = getelementptr %Pool, ptr %pool, i32 0, i32 12
  store i64 %size, ptr %size.word
  %end.word = getelementptr %Pool, ptr %pool, i32 0, i32 13
  store i64 %end.64, ptr %end.word
  store atomic i32 %chunks, ptr %unfinished monotonic, align 4
  store atomic i32 %chunks, ptr %untaken seq_cst, align 4
  %sleepers = load atomic i32, ptr %asleep seq_cst, align 4
  %all.awake = icmp eq i32 %sleepers, 0
  br i1 %all.awake, label %join, label %rouse
rouse:
  call void @take_mutex(ptr %pool)
  call void @wake_all(ptr %condition)
  call void @drop_mutex(ptr %pool)
  br label %join
join:
  call i1 @take_chunks(ptr %pool, i32 0)
  %poll.word = getelementptr i8, ptr %context, i64 $POLL
  %poll = load ptr, ptr %poll.word
  br label %test
test:
  %open = load atomic i32, ptr %unfinished seq_cst, align 4
  %status = call i32 %poll(ptr %context, i32 0)
  %finished = icmp eq i32 %open, 0
  br i1 %finished, label %done, label %wait
wait:
  call void @give_way()
  br label %test
done:
  store atomic i32 0, ptr %busy release, align 4
  ret i32 %status
}

declare i32 @llvm.smin.i32(i32, i32)
declare i64 @llvm.smax.i64(i64, i64)
declare i64 @llvm.smin.i64(i64, i64)
