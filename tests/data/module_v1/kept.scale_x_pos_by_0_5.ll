define internal i32 @kept.scale_x_pos_by_0_5.kernel.loop1(ptr %context, ptr %captured, i32 %begin.7, i32 %end.8, i32 %thread) nounwind {
entry:
  %args = load ptr, ptr %captured
  %v1 = getelementptr i8, ptr %captured, i64 8
  %v2 = load ptr, ptr %v1, align 8
  %v9 = icmp slt i32 %begin.7, %end.8
  br i1 %v9, label %for.3, label %endfor.6
for.3:
  %i.11 = phi i32 [%begin.7, %entry], [%i.10, %again.4]
  %v12 = sext i32 %i.11 to i64
  %v13 = mul i64 %v12, 8
  %pos.14 = getelementptr i8, ptr %v2, i64 %v13
  %v15 = load <2 x float>, ptr %pos.14, align 4
  %v16 = fmul contract <2 x float> %v15, splat (float 0x3FE0000000000000)
  %pos.17 = getelementptr i8, ptr %v2, i64 %v13
  store <2 x float> %v16, ptr %pos.17, align 4
  %i.10 = add nsw i32 %i.11, 1
  %v18 = icmp slt i32 %i.10, %end.8
  br i1 %v18, label %again.4, label %endfor.6
again.4:
  br label %for.3
endfor.6:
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
