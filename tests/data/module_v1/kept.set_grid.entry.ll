define i32 @kept_set_grid(ptr %context, i32 %p0, i32 %p1, i32 %p2) {
entry:
  %args = alloca [3 x i64], align 8
  %v0 = getelementptr i64, ptr %args, i64 2
  store i32 %p2, ptr %v0
  %v1 = getelementptr i64, ptr %args, i64 1
  store i32 %p1, ptr %v1
  %v2 = getelementptr i64, ptr %args, i64 0
  store i32 %p0, ptr %v2
  %v3 = select i1 true, ptr @kept.set_grid.kernel, ptr @kept.set_grid.kernel
  %v4 = select i1 true, ptr @constant6, ptr @constant13
  %status = call i32 @kept_rt_launch(ptr %context, i1 true, ptr %v3, ptr %args, ptr %v4)
  %v5 = icmp eq i32 %status, 0
  br i1 %v5, label %answer, label %done
answer:
  br label %done
done:
  ret i32 %status
}

@constant0 = private constant [11 x i8] c"`grid[%lld\00"
@constant1 = private constant [7 x i8] c", %lld\00"
@constant2 = private constant [64 x i8] c"]` is out of bounds: `grid` has shape (32, 32) (in set, line 4)\00"
@constant3 = private constant [3 x {ptr, i64}] [{ptr, i64} {ptr @constant0, i64 1}, {ptr, i64} {ptr @constant1, i64 1}, {ptr, i64} {ptr @constant2, i64 0}]
@constant4 = private constant [66 x i8] c"there is not enough memory to activate this cell (in set, line 4)\00"
@constant5 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant4, i64 0}]
@constant6 = private constant [2 x ptr] [ptr @constant3, ptr @constant5]
@constant7 = private constant [11 x i8] c"`grid[%lld\00"
@constant8 = private constant [7 x i8] c", %lld\00"
@constant9 = private constant [64 x i8] c"]` is out of bounds: `grid` has shape (32, 32) (in set, line 4)\00"
@constant10 = private constant [3 x {ptr, i64}] [{ptr, i64} {ptr @constant7, i64 1}, {ptr, i64} {ptr @constant8, i64 1}, {ptr, i64} {ptr @constant9, i64 0}]
@constant11 = private constant [66 x i8] c"there is not enough memory to activate this cell (in set, line 4)\00"
@constant12 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant11, i64 0}]
@constant13 = private constant [2 x ptr] [ptr @constant10, ptr @constant12]
declare i32 @kept_rt_launch(ptr, i1, ptr, ptr, ptr)
declare i32 @kept_rt_refuse(ptr)
declare ptr @kept_rt_in_use()
declare i32 @kept.set_grid.kernel(ptr, ptr)
