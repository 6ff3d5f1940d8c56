define i32 @kept_get_items(ptr %context, i32 %p0, i32 %p1, ptr %result) {
entry:
  %args = alloca [3 x i64], align 8
  %v0 = icmp eq ptr %result, null
  br i1 %v0, label %refuse1, label %accept1
refuse1:
  %v2 = call i32 @kept_rt_refuse(ptr @constant0)
  ret i32 %v2
accept1:
  %v3 = getelementptr i64, ptr %args, i64 1
  store i32 %p1, ptr %v3
  %v4 = getelementptr i64, ptr %args, i64 0
  store i32 %p0, ptr %v4
  %v5 = select i1 true, ptr @kept.get_items.kernel, ptr @kept.get_items.kernel
  %v6 = select i1 true, ptr @constant5, ptr @constant10
  %status = call i32 @kept_rt_launch(ptr %context, i1 true, ptr %v5, ptr %args, ptr %v6)
  %v7 = icmp eq i32 %status, 0
  br i1 %v7, label %answer, label %done
answer:
  %v8 = getelementptr i64, ptr %args, i64 2
  %v9 = getelementptr {i16}, ptr %result, i32 0, i32 0
  %v10 = load i16, ptr %v8
  store i16 %v10, ptr %v9
  br label %done
done:
  ret i32 %status
}

@constant0 = private constant [29 x i8] c"the result's address is null\00"
@constant1 = private constant [12 x i8] c"`items[%lld\00"
@constant2 = private constant [7 x i8] c", %lld\00"
@constant3 = private constant [64 x i8] c"]` is out of bounds: `items` has shape (2, 64) (in get, line 2)\00"
@constant4 = private constant [3 x {ptr, i64}] [{ptr, i64} {ptr @constant1, i64 1}, {ptr, i64} {ptr @constant2, i64 1}, {ptr, i64} {ptr @constant3, i64 0}]
@constant5 = private constant [1 x ptr] [ptr @constant4]
@constant6 = private constant [12 x i8] c"`items[%lld\00"
@constant7 = private constant [7 x i8] c", %lld\00"
@constant8 = private constant [64 x i8] c"]` is out of bounds: `items` has shape (2, 64) (in get, line 2)\00"
@constant9 = private constant [3 x {ptr, i64}] [{ptr, i64} {ptr @constant6, i64 1}, {ptr, i64} {ptr @constant7, i64 1}, {ptr, i64} {ptr @constant8, i64 0}]
@constant10 = private constant [1 x ptr] [ptr @constant9]
declare i32 @kept_rt_launch(ptr, i1, ptr, ptr, ptr)
declare i32 @kept_rt_refuse(ptr)
declare ptr @kept_rt_in_use()
declare i32 @kept.get_items.kernel(ptr, ptr)
