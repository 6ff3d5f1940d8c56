; On macOS the main thread has 8 MB of stack, and any other 512 KB.

declare ptr @pthread_self()
declare i64 @pthread_get_stacksize_np(ptr)

define internal i64 @stack_bytes() {
  %thread = call ptr @pthread_self()
  %size = call i64 @pthread_get_stacksize_np(ptr %thread)
  ret i64 %size
}
