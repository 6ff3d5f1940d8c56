define i32 @kept_norm(ptr %context, ptr %p0, ptr %result) {
entry:
  %args = alloca [4 x i64], align 8
  %v0 = icmp eq ptr %result, null
  br i1 %v0, label %refuse1, label %accept1
refuse1:
  %v2 = call i32 @kept_rt_refuse(ptr @constant0)
  ret i32 %v2
accept1:
  %v3 = icmp eq ptr %p0, null
  br i1 %v3, label %refuse4, label %accept4
refuse4:
  %v5 = call i32 @kept_rt_refuse(ptr @constant1)
  ret i32 %v5
accept4:
  %v6 = getelementptr i64, ptr %p0, i64 1
  %v7 = load ptr, ptr %v6
  %v8 = getelementptr i64, ptr %p0, i64 2
  %v9 = load i64, ptr %v8
  %v10 = getelementptr i64, ptr %p0, i64 3
  %v11 = load i64, ptr %v10
  %v12 = getelementptr i64, ptr %p0, i64 4
  %v13 = load i64, ptr %v12
  %v14 = icmp eq ptr %v7, null
  %v15 = icmp ugt i64 %v11, 2147483647
  br i1 %v15, label %refuse16, label %accept16
refuse16:
  %v17 = call i32 @kept_rt_refuse(ptr @constant2)
  ret i32 %v17
accept16:
  %v18 = getelementptr i64, ptr %args, i64 1
  store i64 %v11, ptr %v18
  %v19 = mul i64 %v13, 8
  %v20 = getelementptr i64, ptr %args, i64 2
  store i64 %v19, ptr %v20
  %v21 = icmp eq i64 %v13, 1
  %v22 = icmp eq i64 %v11, 1
  %v23 = or i1 %v21, %v22
  %v24 = and i1 true, %v23
  %v25 = mul i64 1, %v11
  %v26 = icmp ne i64 %v11, 0
  %v27 = and i1 %v14, %v26
  br i1 %v27, label %refuse28, label %accept28
refuse28:
  %v29 = call i32 @kept_rt_refuse(ptr @constant3)
  ret i32 %v29
accept28:
  %v30 = mul i64 %v9, 8
  %v31 = getelementptr i8, ptr %v7, i64 %v30
  %v32 = getelementptr i64, ptr %args, i64 0
  store ptr %v31, ptr %v32
  %v33 = and i1 true, %v24
  %v34 = select i1 %v33, ptr @kept.norm.packed.kernel, ptr @kept.norm.kernel
  %v35 = select i1 %v33, ptr @constant4, ptr @constant5
  %status = call i32 @kept_rt_launch(ptr %context, i1 false, ptr %v34, ptr %args, ptr %v35)
  %v36 = icmp eq i32 %status, 0
  br i1 %v36, label %answer, label %done
answer:
  %v37 = getelementptr i64, ptr %args, i64 3
  %v38 = getelementptr {double}, ptr %result, i32 0, i32 0
  %v39 = load double, ptr %v37
  store double %v39, ptr %v38
  br label %done
done:
  ret i32 %status
}

define double @_mlir_ciface_norm(ptr %p0) {
  %result = alloca i64
  store i64 0, ptr %result
  %context = call ptr @kept_rt_in_use()
  %v40 = call i32 @kept_norm(ptr %context, ptr %p0, ptr %result)
  %v41 = load double, ptr %result
  ret double %v41
}

@constant0 = private constant [29 x i8] c"the result's address is null\00"
@constant1 = private constant [22 x i8] c"`x` has no descriptor\00"
@constant2 = private constant [46 x i8] c"axis 0 of `x` needs a size from 0 to 2^31 - 1\00"
@constant3 = private constant [44 x i8] c"`x` has elements, but its `aligned` is null\00"
@constant4 = private constant [0 x ptr] []
@constant5 = private constant [0 x ptr] []
declare i32 @kept_rt_launch(ptr, i1, ptr, ptr, ptr)
declare i32 @kept_rt_refuse(ptr)
declare ptr @kept_rt_in_use()
declare i32 @kept.norm.kernel(ptr, ptr)
declare i32 @kept.norm.packed.kernel(ptr, ptr)
