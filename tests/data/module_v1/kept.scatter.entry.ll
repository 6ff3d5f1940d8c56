define i32 @kept_scatter(ptr %context, ptr %p0, i32 %p1) {
entry:
  %args = alloca [6 x i64], align 8
  %v0 = getelementptr i64, ptr %args, i64 0
  store i32 %p1, ptr %v0
  %v1 = icmp eq ptr %p0, null
  br i1 %v1, label %refuse2, label %accept2
refuse2:
  %v3 = call i32 @kept_rt_refuse(ptr @constant0)
  ret i32 %v3
accept2:
  %v4 = getelementptr i64, ptr %p0, i64 1
  %v5 = load ptr, ptr %v4
  %v6 = getelementptr i64, ptr %p0, i64 2
  %v7 = load i64, ptr %v6
  %v8 = getelementptr i64, ptr %p0, i64 3
  %v9 = load i64, ptr %v8
  %v10 = getelementptr i64, ptr %p0, i64 4
  %v11 = load i64, ptr %v10
  %v12 = getelementptr i64, ptr %p0, i64 5
  %v13 = load i64, ptr %v12
  %v14 = getelementptr i64, ptr %p0, i64 6
  %v15 = load i64, ptr %v14
  %v16 = icmp eq ptr %v5, null
  %v17 = icmp ugt i64 %v11, 2147483647
  br i1 %v17, label %refuse18, label %accept18
refuse18:
  %v19 = call i32 @kept_rt_refuse(ptr @constant1)
  ret i32 %v19
accept18:
  %v20 = getelementptr i64, ptr %args, i64 3
  store i64 %v11, ptr %v20
  %v21 = mul i64 %v15, 4
  %v22 = getelementptr i64, ptr %args, i64 5
  store i64 %v21, ptr %v22
  %v23 = icmp eq i64 %v15, 1
  %v24 = icmp eq i64 %v11, 1
  %v25 = or i1 %v23, %v24
  %v26 = and i1 true, %v25
  %v27 = mul i64 1, %v11
  %v28 = icmp ne i64 %v11, 0
  %v29 = and i1 %v16, %v28
  %v30 = icmp ugt i64 %v9, 2147483647
  br i1 %v30, label %refuse31, label %accept31
refuse31:
  %v32 = call i32 @kept_rt_refuse(ptr @constant2)
  ret i32 %v32
accept31:
  %v33 = getelementptr i64, ptr %args, i64 2
  store i64 %v9, ptr %v33
  %v34 = mul i64 %v13, 4
  %v35 = getelementptr i64, ptr %args, i64 4
  store i64 %v34, ptr %v35
  %v36 = icmp eq i64 %v13, %v27
  %v37 = icmp eq i64 %v9, 1
  %v38 = or i1 %v36, %v37
  %v39 = and i1 %v26, %v38
  %v40 = mul i64 %v27, %v9
  %v41 = icmp ne i64 %v9, 0
  %v42 = and i1 %v29, %v41
  br i1 %v42, label %refuse43, label %accept43
refuse43:
  %v44 = call i32 @kept_rt_refuse(ptr @constant3)
  ret i32 %v44
accept43:
  %v45 = mul i64 %v7, 4
  %v46 = getelementptr i8, ptr %v5, i64 %v45
  %v47 = getelementptr i64, ptr %args, i64 1
  store ptr %v46, ptr %v47
  %v48 = and i1 true, %v39
  %v49 = select i1 %v48, ptr @kept.scatter.packed.kernel, ptr @kept.scatter.kernel
  %v50 = select i1 %v48, ptr @constant22, ptr @constant41
  %status = call i32 @kept_rt_launch(ptr %context, i1 true, ptr %v49, ptr %args, ptr %v50)
  %v51 = icmp eq i32 %status, 0
  br i1 %v51, label %answer, label %done
answer:
  br label %done
done:
  ret i32 %status
}

@constant0 = private constant [26 x i8] c"`cells` has no descriptor\00"
@constant1 = private constant [50 x i8] c"axis 1 of `cells` needs a size from 0 to 2^31 - 1\00"
@constant2 = private constant [50 x i8] c"axis 0 of `cells` needs a size from 0 to 2^31 - 1\00"
@constant3 = private constant [48 x i8] c"`cells` has elements, but its `aligned` is null\00"
@constant4 = private constant [12 x i8] c"`cells[%lld\00"
@constant5 = private constant [7 x i8] c", %lld\00"
@constant6 = private constant [45 x i8] c"]` is out of bounds: `cells` has shape (%lld\00"
@constant7 = private constant [7 x i8] c", %lld\00"
@constant8 = private constant [24 x i8] c") (in scatter, line 34)\00"
@constant9 = private constant [5 x {ptr, i64}] [{ptr, i64} {ptr @constant4, i64 1}, {ptr, i64} {ptr @constant5, i64 1}, {ptr, i64} {ptr @constant6, i64 1}, {ptr, i64} {ptr @constant7, i64 1}, {ptr, i64} {ptr @constant8, i64 0}]
@constant10 = private constant [12 x i8] c"`cells[%lld\00"
@constant11 = private constant [7 x i8] c", %lld\00"
@constant12 = private constant [45 x i8] c"]` is out of bounds: `cells` has shape (%lld\00"
@constant13 = private constant [7 x i8] c", %lld\00"
@constant14 = private constant [24 x i8] c") (in scatter, line 34)\00"
@constant15 = private constant [5 x {ptr, i64}] [{ptr, i64} {ptr @constant10, i64 1}, {ptr, i64} {ptr @constant11, i64 1}, {ptr, i64} {ptr @constant12, i64 1}, {ptr, i64} {ptr @constant13, i64 1}, {ptr, i64} {ptr @constant14, i64 0}]
@constant16 = private constant [11 x i8] c"`grid[%lld\00"
@constant17 = private constant [7 x i8] c", %lld\00"
@constant18 = private constant [69 x i8] c"]` is out of bounds: `grid` has shape (32, 32) (in scatter, line 34)\00"
@constant19 = private constant [3 x {ptr, i64}] [{ptr, i64} {ptr @constant16, i64 1}, {ptr, i64} {ptr @constant17, i64 1}, {ptr, i64} {ptr @constant18, i64 0}]
@constant20 = private constant [71 x i8] c"there is not enough memory to activate this cell (in scatter, line 34)\00"
@constant21 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant20, i64 0}]
@constant22 = private constant [4 x ptr] [ptr @constant9, ptr @constant15, ptr @constant19, ptr @constant21]
@constant23 = private constant [12 x i8] c"`cells[%lld\00"
@constant24 = private constant [7 x i8] c", %lld\00"
@constant25 = private constant [45 x i8] c"]` is out of bounds: `cells` has shape (%lld\00"
@constant26 = private constant [7 x i8] c", %lld\00"
@constant27 = private constant [24 x i8] c") (in scatter, line 34)\00"
@constant28 = private constant [5 x {ptr, i64}] [{ptr, i64} {ptr @constant23, i64 1}, {ptr, i64} {ptr @constant24, i64 1}, {ptr, i64} {ptr @constant25, i64 1}, {ptr, i64} {ptr @constant26, i64 1}, {ptr, i64} {ptr @constant27, i64 0}]
@constant29 = private constant [12 x i8] c"`cells[%lld\00"
@constant30 = private constant [7 x i8] c", %lld\00"
@constant31 = private constant [45 x i8] c"]` is out of bounds: `cells` has shape (%lld\00"
@constant32 = private constant [7 x i8] c", %lld\00"
@constant33 = private constant [24 x i8] c") (in scatter, line 34)\00"
@constant34 = private constant [5 x {ptr, i64}] [{ptr, i64} {ptr @constant29, i64 1}, {ptr, i64} {ptr @constant30, i64 1}, {ptr, i64} {ptr @constant31, i64 1}, {ptr, i64} {ptr @constant32, i64 1}, {ptr, i64} {ptr @constant33, i64 0}]
@constant35 = private constant [11 x i8] c"`grid[%lld\00"
@constant36 = private constant [7 x i8] c", %lld\00"
@constant37 = private constant [69 x i8] c"]` is out of bounds: `grid` has shape (32, 32) (in scatter, line 34)\00"
@constant38 = private constant [3 x {ptr, i64}] [{ptr, i64} {ptr @constant35, i64 1}, {ptr, i64} {ptr @constant36, i64 1}, {ptr, i64} {ptr @constant37, i64 0}]
@constant39 = private constant [71 x i8] c"there is not enough memory to activate this cell (in scatter, line 34)\00"
@constant40 = private constant [1 x {ptr, i64}] [{ptr, i64} {ptr @constant39, i64 0}]
@constant41 = private constant [4 x ptr] [ptr @constant28, ptr @constant34, ptr @constant38, ptr @constant40]
declare i32 @kept_rt_launch(ptr, i1, ptr, ptr, ptr)
declare i32 @kept_rt_refuse(ptr)
declare ptr @kept_rt_in_use()
declare i32 @kept.scatter.kernel(ptr, ptr)
declare i32 @kept.scatter.packed.kernel(ptr, ptr)
