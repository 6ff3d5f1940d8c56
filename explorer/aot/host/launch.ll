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
@message = internal thread_local global [$MESSAGE_BYTES x i8] zeroinitializer
@whole = private constant [3 x i8] c"%s\00"
@no.context = private constant [40 x i8] c"this kernel needs a context from `open`\00"
@no.stack = private constant [48 x i8] c"no thread with a large enough stack would start\00"

; The words of a context with one thread and no trees.
@explorer_defaults = constant [$CONTEXT_WORDS x ptr] [$DEFAULTS]

define i32 @explorer_status() {
  %status = load i32, ptr @status
  ret i32 %status
}

define ptr @explorer_message() {
  ret ptr @message
}

define void @explorer_use(ptr %context) {
  store ptr %context, ptr @chosen
  ret void
}

define ptr @explorer_in_use() {
  %context = load ptr, ptr @chosen
  ret ptr %context
}

define i32 @explorer_refuse(ptr %text) {
  call i32 (ptr, i64, ptr, ...) @snprintf(ptr @message, i64 $MESSAGE_BYTES, ptr @whole, ptr %text)
  store i32 $REFUSED, ptr @status
  ret i32 $REFUSED
}

; Word a site's message: on standard output, or else at the end of this thread's @message.
; The context's listener is the kernel's table of messages.
define internal void @say(ptr %context, i32 %site, ptr %values, i1 %aloud) {
entry:
  %table.word = getelementptr i8, ptr %context, i64 $LISTENER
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
  %room = sub i64 $MESSAGE_BYTES, %used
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
; `@call_with_stack` is in another file of this folder, which depends on the system.
define i32 @explorer_launch(ptr %given, i1 %needs.trees, i1 %needs.stack, ptr %kernel, ptr %args, ptr %messages) {
entry:
  %context = alloca [$CONTEXT_SIZE x i8], align 16
  %is.null = icmp eq ptr %given, null
  %is.lacking = and i1 %is.null, %needs.trees
  br i1 %is.lacking, label %refuse, label %run
refuse:
  %why = phi ptr [@no.context, %entry], [@no.stack, %deep]
  %refused = call i32 @explorer_refuse(ptr %why)
  ret i32 %refused
run:
  %words = select i1 %is.null, ptr @explorer_defaults, ptr %given
  call void @llvm.memcpy.p0.p0.i64(ptr %context, ptr %words, i64 $VALUES, i1 false)
  %table.word = getelementptr i8, ptr %context, i64 $LISTENER
  store ptr %messages, ptr %table.word
  br i1 %needs.stack, label %deep, label %shallow
deep:
  %deep.status = call i32 @call_with_stack(ptr %kernel, ptr %context, ptr %args)
  %has.run = icmp ne i32 %deep.status, $REFUSED
  br i1 %has.run, label %ended, label %refuse
shallow:
  %shallow.status = call i32 %kernel(ptr %context, ptr %args)
  br label %ended
ended:
  %status = phi i32 [%deep.status, %deep], [%shallow.status, %shallow]
  %scratch.word = getelementptr i8, ptr %context, i64 $SCRATCH_BUFFER
  %scratch = load ptr, ptr %scratch.word
  call void @free(ptr %scratch)
  store i32 %status, ptr @status
  store i8 0, ptr @message
  %failed = icmp eq i32 %status, $FAILED
  br i1 %failed, label %explain, label %done
explain:
  %site.word = getelementptr i8, ptr %context, i64 $SITE
  %site = load i32, ptr %site.word
  %values = getelementptr i8, ptr %context, i64 $VALUES
  call void @say(ptr %context, i32 %site, ptr %values, i1 false)
  br label %done
done:
  ret i32 %status
}
