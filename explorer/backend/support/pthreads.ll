; The pool's threads on Linux and macOS. win32_threads.ll defines the same functions.
; The C library's types are opaque, and none that is used here takes more than 64 bytes.

declare i32 @pthread_mutex_init(ptr, ptr)
declare i32 @pthread_mutex_destroy(ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_init(ptr, ptr)
declare i32 @pthread_cond_destroy(ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_broadcast(ptr)
declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_setstacksize(ptr, i64)
declare i32 @pthread_attr_destroy(ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(ptr, ptr)
declare i32 @pthread_detach(ptr)
declare i32 @sched_yield()

; On macOS, zeros are not a valid mutex or condition.
define internal void @make_locks(ptr %mutex, ptr %condition) {
  call i32 @pthread_mutex_init(ptr %mutex, ptr null)
  call i32 @pthread_cond_init(ptr %condition, ptr null)
  ret void
}

define internal void @destroy_locks(ptr %mutex, ptr %condition) {
  call i32 @pthread_mutex_destroy(ptr %mutex)
  call i32 @pthread_cond_destroy(ptr %condition)
  ret void
}

define internal void @take_mutex(ptr %mutex) {
  call i32 @pthread_mutex_lock(ptr %mutex)
  ret void
}

define internal void @drop_mutex(ptr %mutex) {
  call i32 @pthread_mutex_unlock(ptr %mutex)
  ret void
}

define internal void @sleep_on(ptr %condition, ptr %mutex) {
  call i32 @pthread_cond_wait(ptr %condition, ptr %mutex)
  ret void
}

define internal void @wake_all(ptr %condition) {
  call i32 @pthread_cond_broadcast(ptr %condition)
  ret void
}

define internal void @give_way() {
  call i32 @sched_yield()
  ret void
}

; Store a new thread's handle at %handle, and say whether there is one.
define internal i1 @start_thread(ptr %handle, ptr %main, ptr %argument) {
  %attributes = alloca [16 x i64]
  call i32 @pthread_attr_init(ptr %attributes)
  call i32 @pthread_attr_setstacksize(ptr %attributes, i64 $WORKER_STACK)
  %error = call i32 @pthread_create(ptr %handle, ptr %attributes, ptr %main, ptr %argument)
  call i32 @pthread_attr_destroy(ptr %attributes)
  %started = icmp eq i32 %error, 0
  ret i1 %started
}

define internal void @join_thread(ptr %thread) {
  call i32 @pthread_join(ptr %thread, ptr null)
  ret void
}

define internal void @detach_thread(ptr %thread) {
  call i32 @pthread_detach(ptr %thread)
  ret void
}
