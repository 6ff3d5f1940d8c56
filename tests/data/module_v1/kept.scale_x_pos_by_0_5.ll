define internal i32 @kept.scale_x_pos_by_0_5.kernel.loop1(ptr %context, ptr %captured, i32 %begin.6, i32 %end.7, i32 %thread) nounwind {
entry:
  %args = load ptr, ptr %captured
  %v1 = getelementptr i8, ptr %captured, i64 8
  %v2 = load ptr, ptr %v1, align 8
  %v8 = icmp slt i32 %begin.6, %end.7
  br i1 %v8, label %for.3, label %endfor.5
for.3:
  %i.10 = phi i32 [%begin.6, %entry], [%i.9, %next.4]
  %v11 = sext i32 %i.10 to i64
  %v12 = mul i64 %v11, 8
  %pos_0.13 = getelementptr i8, ptr %v2, i64 %v12
  %v14 = load float, ptr %pos_0.13, align 4
  %v15 = fmul contract float %v14, 0x3FE0000000000000
  %pos_0.16 = getelementptr i8, ptr %v2, i64 %v12
  store float %v15, ptr %pos_0.16, align 4
  %v17 = add i64 %v12, 4
  %pos_1.18 = getelementptr i8, ptr %v2, i64 %v17
  %v19 = load float, ptr %pos_1.18, align 4
  %v20 = fmul contract float %v19, 0x3FE0000000000000
  %pos_1.21 = getelementptr i8, ptr %v2, i64 %v17
  store float %v20, ptr %pos_1.21, align 4
  br label %next.4
next.4:
  %i.9 = add nsw i32 %i.10, 1
  %v22 = icmp slt i32 %i.9, %end.7
  br i1 %v22, label %for.3, label %endfor.5
endfor.5:
  ret i32 0
}

define i32 @kept.scale_x_pos_by_0_5.kernel(ptr %context, ptr %args) nounwind {
entry:
  %captured.4 = alloca [2 x i64], align 8
  %v1 = getelementptr i8, ptr %context, i64 24
  %trees.2 = load ptr, ptr %v1
  %v3 = load ptr, ptr %trees.2
  store ptr %args, ptr %captured.4
  %v5 = getelementptr i8, ptr %captured.4, i64 8
  store ptr %v3, ptr %v5, align 8
  %v6 = getelementptr i8, ptr %context, i64 40
  %threads.7 = load i32, ptr %v6
  %v8 = getelementptr i8, ptr %context, i64 112
  %parallel_for.9 = load ptr, ptr %v8
  %status.10 = call i32 %parallel_for.9(ptr %context, ptr @kept.scale_x_pos_by_0_5.kernel.loop1, ptr %captured.4, i32 0, i32 4, i32 14592, i32 %threads.7)
  %v11 = icmp eq i32 %status.10, 0
  br i1 %v11, label %ok.12, label %exit, !prof !0
ok.12:
  ret i32 0
exit:
  %v13 = getelementptr i8, ptr %context, i64 8
  %status.14 = load i32, ptr %v13
  ret i32 %status.14
}

!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
