; Calls a kernel from a new thread, with a worker's stack, if the caller's stack is too small.

%Call = type { ptr, ptr, ptr, i32 }  ; The kernel, its context, its arguments and its status.

define internal ptr @make_call(ptr %call) {
  %given = load %Call, ptr %call
  %kernel = extractvalue %Call %given, 0
  %context = extractvalue %Call %given, 1
  %args = extractvalue %Call %given, 2
  %status = call i32 %kernel(ptr %context, ptr %args)
  %status.word = getelementptr %Call, ptr %call, i32 0, i32 3
  store i32 %status, ptr %status.word
  ret ptr null
}

define internal i32 @call_with_stack(ptr %kernel, ptr %context, ptr %args) {
entry:
  %call = alloca %Call
  %handle = alloca ptr
  %with.kernel = insertvalue %Call {ptr null, ptr null, ptr null, i32 $REFUSED}, ptr %kernel, 0
  %with.context = insertvalue %Call %with.kernel, ptr %context, 1
  %whole = insertvalue %Call %with.context, ptr %args, 2
  store %Call %whole, ptr %call
  %size = call i64 @stack_bytes()
  %is.enough = icmp uge i64 %size, $ENOUGH_STACK
  br i1 %is.enough, label %here, label %elsewhere
here:
  call ptr @make_call(ptr %call)
  br label %done
elsewhere:
  %started = call i1 @start_thread(ptr %handle, ptr @make_call, ptr %call)
  br i1 %started, label %wait, label %done
wait:
  %thread = load ptr, ptr %handle
  call void @join_thread(ptr %thread)
  br label %done
done:
  %status.word = getelementptr %Call, ptr %call, i32 0, i32 3
  %status = load i32, ptr %status.word
  ret i32 %status
}
