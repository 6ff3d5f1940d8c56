define i32 @kept_scale_x_pos_by_0_5(ptr %context) {
entry:
  %args = alloca [0 x i64], align 8
  %v0 = select i1 true, ptr @kept.scale_x_pos_by_0_5.kernel, ptr @kept.scale_x_pos_by_0_5.kernel
  %v1 = select i1 true, ptr @constant0, ptr @constant1
  %status = call i32 @kept_rt_launch(ptr %context, i1 true, ptr %v0, ptr %args, ptr %v1)
  %v2 = icmp eq i32 %status, 0
  br i1 %v2, label %answer, label %done
answer:
  br label %done
done:
  ret i32 %status
}

@constant0 = private constant [0 x ptr] []
@constant1 = private constant [0 x ptr] []
declare i32 @kept_rt_launch(ptr, i1, ptr, ptr, ptr)
declare i32 @kept_rt_refuse(ptr)
declare ptr @kept_rt_in_use()
declare i32 @kept.scale_x_pos_by_0_5.kernel(ptr, ptr)
