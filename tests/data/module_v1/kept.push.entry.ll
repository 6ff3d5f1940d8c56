define i32 @kept_push(ptr %context, i32 %p0) {
entry:
  %args = alloca [1 x i64], align 8
  %v0 = getelementptr i64, ptr %args, i64 0
  store i32 %p0, ptr %v0
  %v1 = select i1 true, ptr @kept.push.kernel, ptr @kept.push.kernel
  %v2 = select i1 true, ptr @constant14, ptr @constant29
  %status = call i32 @kept_rt_launch(ptr %context, i1 true, ptr %v1, ptr %args, ptr %v2)
  %v3 = icmp eq i32 %status, 0
  br i1 %v3, label %answer, label %done
answer:
  br label %done
done:
  ret i32 %status
}

@constant0 = private constant [68 x i8] c"there is not enough memory to activate this cell (in push, line 24)\00"
@constant1 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant0, i64 0}]
@constant2 = private constant [83 x i8] c"cannot append to `items.parent()`: the list is full at 64 items (in push, line 24)\00"
@constant3 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant2, i64 0}]
@constant4 = private constant [68 x i8] c"there is not enough memory to activate this cell (in push, line 24)\00"
@constant5 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant4, i64 0}]
@constant6 = private constant [68 x i8] c"there is not enough memory to activate this cell (in push, line 24)\00"
@constant7 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant6, i64 0}]
@constant8 = private constant [68 x i8] c"there is not enough memory to activate this cell (in push, line 24)\00"
@constant9 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant8, i64 0}]
@constant10 = private constant [68 x i8] c"there is not enough memory to activate this cell (in push, line 24)\00"
@constant11 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant10, i64 0}]
@constant12 = private constant [68 x i8] c"there is not enough memory to activate this cell (in push, line 24)\00"
@constant13 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant12, i64 0}]
@constant14 = private constant [7 x ptr] [ptr @constant1, ptr @constant3, ptr @constant5, ptr @constant7, ptr @constant9, ptr @constant11, ptr @constant13]
@constant15 = private constant [68 x i8] c"there is not enough memory to activate this cell (in push, line 24)\00"
@constant16 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant15, i64 0}]
@constant17 = private constant [83 x i8] c"cannot append to `items.parent()`: the list is full at 64 items (in push, line 24)\00"
@constant18 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant17, i64 0}]
@constant19 = private constant [68 x i8] c"there is not enough memory to activate this cell (in push, line 24)\00"
@constant20 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant19, i64 0}]
@constant21 = private constant [68 x i8] c"there is not enough memory to activate this cell (in push, line 24)\00"
@constant22 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant21, i64 0}]
@constant23 = private constant [68 x i8] c"there is not enough memory to activate this cell (in push, line 24)\00"
@constant24 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant23, i64 0}]
@constant25 = private constant [68 x i8] c"there is not enough memory to activate this cell (in push, line 24)\00"
@constant26 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant25, i64 0}]
@constant27 = private constant [68 x i8] c"there is not enough memory to activate this cell (in push, line 24)\00"
@constant28 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant27, i64 0}]
@constant29 = private constant [7 x ptr] [ptr @constant16, ptr @constant18, ptr @constant20, ptr @constant22, ptr @constant24, ptr @constant26, ptr @constant28]
declare i32 @kept_rt_launch(ptr, i1, ptr, ptr, ptr)
declare i32 @kept_rt_refuse(ptr)
declare ptr @kept_rt_in_use()
declare i32 @kept.push.kernel(ptr, ptr)
