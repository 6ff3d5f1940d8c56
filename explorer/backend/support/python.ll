; The hooks of a Python host, and the built-in functions through which it launches a kernel.
; When a hook stops a kernel, the Python exception that caused it stays set until the launch ends.

declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare ptr @PyObject_CallNoArgs(ptr)
declare ptr @PyErr_Occurred()
declare ptr @PyBytes_AsString(ptr)
declare i64 @PyBytes_Size(ptr)
declare ptr @PyBytes_FromStringAndSize(ptr, i64)
declare ptr @PyObject_CallFunctionObjArgs(ptr, ...)
declare ptr @PyLong_FromLongLong(i64)
declare i32 @PyObject_GetBuffer(ptr, ptr, i32)
declare void @PyBuffer_Release(ptr)
declare void @Py_IncRef(ptr)
declare void @Py_DecRef(ptr)
@checkpoint = external global i8
declare i32 @$CLOCK(ptr, i32)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define internal i32 @stop(ptr %context) noinline {
  %word = getelementptr i8, ptr %context, i64 $STATUS
  store atomic i32 2, ptr %word seq_cst, align 4
  ret i32 2
}

; Only the launching thread may run Python's signal handlers. It does so about every 16 ms, by
; calling an empty Python function, which also raises what another thread has asked it to raise.
define i32 @python_poll(ptr %context, i32 %thread) {
entry:
  %time = alloca [2 x i64]
  %status = call i32 @explorer_poll(ptr %context, i32 %thread)
  %either = or i32 %status, %thread
  %may.ask = icmp eq i32 %either, 0
  br i1 %may.ask, label %clock, label %done
clock:
  call i32 @$CLOCK(ptr %time, i32 1)
  %nanoseconds.word = getelementptr i64, ptr %time, i32 1
  %nanoseconds = load i32, ptr %nanoseconds.word
  %period = lshr i32 %nanoseconds, 24
  %tick = add i32 %period, 1
  %last.word = getelementptr i8, ptr %context, i64 $LAST_POLL
  %last = load i32, ptr %last.word
  store i32 %tick, ptr %last.word
  %ticked = icmp ne i32 %tick, %last
  %not.first = icmp ne i32 %last, 0
  %due = and i1 %ticked, %not.first
  br i1 %due, label %ask, label %done
ask:
  %state = call i32 @PyGILState_Ensure()
  %answer = call ptr @PyObject_CallNoArgs(ptr @checkpoint)
  call void @Py_DecRef(ptr %answer)
  call void @PyGILState_Release(i32 %state)
  %quiet = icmp ne ptr %answer, null
  br i1 %quiet, label %done, label %interrupted
interrupted:
  %stopped = call i32 @stop(ptr %context)
  ret i32 %stopped
done:
  ret i32 %status
}

; Call `listener(site, bytes of the values)`. Loops that report run on the launching thread.
define i32 @python_report(ptr %context, i32 %site, ptr %values, i32 %count) {
  %state = call i32 @PyGILState_Ensure()
  %word = getelementptr i8, ptr %context, i64 $LISTENER
  %listener = load ptr, ptr %word
  %site.64 = sext i32 %site to i64
  %number = call ptr @PyLong_FromLongLong(i64 %site.64)
  %count.64 = sext i32 %count to i64
  %size = mul i64 %count.64, 8
  %bytes = call ptr @PyBytes_FromStringAndSize(ptr %values, i64 %size)
  %answer = call ptr (ptr, ...) @PyObject_CallFunctionObjArgs(ptr %listener, ptr %number, ptr %bytes, ptr null)
  call void @Py_DecRef(ptr %number)
  call void @Py_DecRef(ptr %bytes)
  call void @Py_DecRef(ptr %answer)
  call void @PyGILState_Release(i32 %state)
  %raised = icmp eq ptr %answer, null
  br i1 %raised, label %failed, label %done
failed:
  %stopped = call i32 @stop(ptr %context)
  ret i32 %stopped
done:
  ret i32 0
}

; enter(frame): the frame's first word is the address of a launch record, and the rest are the
; arguments. A record is a context's words up to its values, the kernel's address, and whether the
; kernel has results. Each launch gets a context of its own on the stack, so Python threads cannot
; collide. Gives None (the function's `self`), or that context and the arguments as bytes.
define ptr @python_enter(ptr %none, ptr %frame) {
entry:
  %bytes = call ptr @PyBytes_AsString(ptr %frame)
  %frame.size = call i64 @PyBytes_Size(ptr %frame)
  %args.size = sub i64 %frame.size, 8
  %size = add i64 %args.size, $CONTEXT_SIZE
  %context = alloca i8, i64 %size, align 16
  %args = getelementptr i8, ptr %context, i64 $CONTEXT_SIZE
  %record = load ptr, ptr %bytes, align 1
  %given = getelementptr i8, ptr %bytes, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr %context, ptr %record, i64 $VALUES, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %args, ptr %given, i64 %args.size, i1 false)
  %kernel.word = getelementptr i8, ptr %record, i64 $VALUES
  %kernel = load ptr, ptr %kernel.word
  %results.word = getelementptr ptr, ptr %kernel.word, i32 1
  %has.results = load i32, ptr %results.word

  %thread = call ptr @PyEval_SaveThread()
  %status = call i32 %kernel(ptr %context, ptr %args)
  %scratch.word = getelementptr i8, ptr %context, i64 $SCRATCH_BUFFER
  %scratch = load ptr, ptr %scratch.word
  call void @free(ptr %scratch)
  call void @PyEval_RestoreThread(ptr %thread)

  %news = or i32 %status, %has.results
  %quiet = icmp eq i32 %news, 0
  br i1 %quiet, label %nothing, label %something
nothing:
  call void @Py_IncRef(ptr %none)
  ret ptr %none
something:
  %exception = call ptr @PyErr_Occurred()
  %clean = icmp eq ptr %exception, null
  br i1 %clean, label %report, label %raise
report:
  %answer = call ptr @PyBytes_FromStringAndSize(ptr %context, i64 %size)
  ret ptr %answer
raise:
  ret ptr null
}

; layout_of(array): as bytes, the address of a buffer, whether it is read-only, and the size and the
; stride of each axis. Asking NumPy for each of those would take as long as a launch.
%Py_buffer = type { ptr, ptr, i64, i64, i32, i32, ptr, ptr, ptr, ptr, ptr }

define ptr @python_layout_of(ptr %none, ptr %array) {
entry:
  %view = alloca %Py_buffer
  %status = call i32 @PyObject_GetBuffer(ptr %array, ptr %view, i32 24) ; PyBUF_STRIDES
  %refused = icmp ne i32 %status, 0
  br i1 %refused, label %raise, label %describe
describe:
  %buffer = load %Py_buffer, ptr %view
  %address = extractvalue %Py_buffer %buffer, 0
  %read.only = extractvalue %Py_buffer %buffer, 4
  %axes = extractvalue %Py_buffer %buffer, 5
  %shape = extractvalue %Py_buffer %buffer, 7
  %strides = extractvalue %Py_buffer %buffer, 8
  %axes.64 = zext i32 %axes to i64
  %row = mul i64 %axes.64, 8
  %rows = mul i64 %row, 2
  %size = add i64 %rows, 12
  %words = alloca i8, i64 %size, align 8
  %second.row = getelementptr i8, ptr %words, i64 %row
  %address.word = getelementptr i8, ptr %words, i64 %rows
  %read.only.word = getelementptr i8, ptr %address.word, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr %words, ptr %shape, i64 %row, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %second.row, ptr %strides, i64 %row, i1 false)
  store ptr %address, ptr %address.word
  store i32 %read.only, ptr %read.only.word
  call void @PyBuffer_Release(ptr %view)
  %answer = call ptr @PyBytes_FromStringAndSize(ptr %words, i64 %size)
  ret ptr %answer
raise:
  ret ptr null
}
