; The pool's threads on Windows. pthreads.ll defines the same functions.

declare void @InitializeSRWLock(ptr)
declare void @AcquireSRWLockExclusive(ptr)
declare void @ReleaseSRWLockExclusive(ptr)
declare void @InitializeConditionVariable(ptr)
declare i32 @SleepConditionVariableSRW(ptr, ptr, i32, i32)
declare void @WakeAllConditionVariable(ptr)
declare ptr @CreateThread(ptr, i64, ptr, ptr, i32, ptr)
declare i32 @WaitForSingleObject(ptr, i32)
declare i32 @CloseHandle(ptr)
declare i32 @SwitchToThread()

define internal void @make_locks(ptr %mutex, ptr %condition) {
  call void @InitializeSRWLock(ptr %mutex)
  call void @InitializeConditionVariable(ptr %condition)
  ret void
}

; Each is one word, and owns nothing.
define internal void @destroy_locks(ptr %mutex, ptr %condition) {
  ret void
}

define internal void @take_mutex(ptr %mutex) {
  call void @AcquireSRWLockExclusive(ptr %mutex)
  ret void
}

define internal void @drop_mutex(ptr %mutex) {
  call void @ReleaseSRWLockExclusive(ptr %mutex)
  ret void
}

define internal void @sleep_on(ptr %condition, ptr %mutex) {
  call i32 @SleepConditionVariableSRW(ptr %condition, ptr %mutex, i32 -1, i32 0)  ; -1 is INFINITE.
  ret void
}

define internal void @wake_all(ptr %condition) {
  call void @WakeAllConditionVariable(ptr %condition)
  ret void
}

define internal void @give_way() {
  call i32 @SwitchToThread()
  ret void
}

; Store a new thread's handle at %handle, and say whether there is one.
; 65536 is STACK_SIZE_PARAM_IS_A_RESERVATION: the stack costs nothing until it is used.
define internal i1 @start_thread(ptr %handle, ptr %main, ptr %argument) {
  %thread = call ptr @CreateThread(ptr null, i64 $WORKER_STACK, ptr %main, ptr %argument, i32 65536, ptr null)
  store ptr %thread, ptr %handle
  %started = icmp ne ptr %thread, null
  ret i1 %started
}

define internal void @join_thread(ptr %thread) {
  call i32 @WaitForSingleObject(ptr %thread, i32 -1)
  call i32 @CloseHandle(ptr %thread)
  ret void
}

define internal void @detach_thread(ptr %thread) {
  call i32 @CloseHandle(ptr %thread)
  ret void
}
