; On Windows a thread has 1 or 2 MB of stack, unless its program was linked with more.

declare void @GetCurrentThreadStackLimits(ptr, ptr)

define internal i64 @stack_bytes() {
  %low.word = alloca i64
  %high.word = alloca i64
  call void @GetCurrentThreadStackLimits(ptr %low.word, ptr %high.word)
  %low = load i64, ptr %low.word
  %high = load i64, ptr %high.word
  %size = sub i64 %high, %low
  ret i64 %size
}

; Every object that uses floats names this. Microsoft's C runtime defines it, and MinGW's does not.
@_fltused = common global i32 0
