; Linux gives a thread 8 MB of stack unless it is asked for less, so a kernel is simply called.

define internal i32 @call_with_stack(ptr %kernel, ptr %context, ptr %args) {
  %status = call i32 %kernel(ptr %context, ptr %args)
  ret i32 %status
}
