define internal i32 @kept.scale_x_grid_by_3.kernel.loop1(ptr %context, ptr %captured, i32 %begin.8, i32 %end.9, i32 %thread) nounwind {
entry:
  %fuel = alloca i32
  store i32 262144, ptr %fuel
  %args = load ptr, ptr %captured
  %v1 = getelementptr i8, ptr %captured, i64 8
  %v2 = load ptr, ptr %v1, align 8
  %v10 = icmp slt i32 %begin.8, %end.9
  br i1 %v10, label %resume.6, label %endfor.7
resume.6:
  %i.12 = phi i32 [%begin.8, %entry], [%i.11, %polled.5]
  br label %for.3
for.3:
  %i.13 = phi i32 [%i.12, %resume.6], [%i.11, %again.4]
  %v14 = load i32, ptr %fuel
  %fuel.15 = sub i32 %v14, 96
  store i32 %fuel.15, ptr %fuel
  %v16 = sext i32 %i.13 to i64
  %v17 = mul i64 %v16, 32
  %v22 = icmp slt i32 0, 4
  br i1 %v22, label %for.18, label %endfor.21
for.18:
  %j.24 = phi i32 [0, %for.3], [%j.23, %again.19]
  %v25 = sext i32 %j.24 to i64
  %v26 = mul i64 %v25, 8
  %v27 = add i64 %v17, %v26
  %v28 = add i64 %v27, 168
  %pointer.29 = getelementptr i8, ptr %v2, i64 %v28
  %v30 = load atomic ptr, ptr %pointer.29 acquire, align 8
  %v31 = icmp ne ptr %v30, null
  br i1 %v31, label %then.32, label %endif.34
then.32:
  %mask.35 = getelementptr i8, ptr %v30, i64 256
  %v36 = load i64, ptr %mask.35, align 1
  br label %resume.40
resume.40:
  %v44 = phi i64 [%v36, %then.32], [%v43, %polled.39]
  br label %while.37
while.37:
  %v45 = phi i64 [%v44, %resume.40], [%v43, %again.38]
  %v46 = icmp ne i64 %v45, 0
  br i1 %v46, label %do.41, label %endwhile.42
do.41:
  %v47 = phi i64 [%v45, %while.37]
  %v48 = load i32, ptr %fuel
  %fuel.49 = sub i32 %v48, 11
  store i32 %fuel.49, ptr %fuel
  %v50 = call i64 @llvm.cttz.i64(i64 %v47, i1 false)
  %v51 = bitcast i64 %v50 to i64
  %v52 = mul i64 %v51, 4
  %grid.53 = getelementptr i8, ptr %v30, i64 %v52
  %v54 = load i32, ptr %grid.53, align 4
  %v55 = mul i32 %v54, 3
  %grid.56 = getelementptr i8, ptr %v30, i64 %v52
  store i32 %v55, ptr %grid.56, align 4
  %v57 = sub i64 %v47, 1
  %v43 = and i64 %v47, %v57
  br label %again.38
again.38:
  %v59 = load i32, ptr %fuel
  %v60 = icmp sge i32 %v59, 0
  br i1 %v60, label %while.37, label %poll.58, !prof !0
endwhile.42:
  %v65 = phi i64 [%v45, %while.37]
  br label %endif.34
endif.34:
  %j.23 = add nsw i32 %j.24, 1
  %v66 = icmp slt i32 %j.23, 4
  br i1 %v66, label %again.19, label %endfor.21
again.19:
  br label %for.18
endfor.21:
  %i.11 = add nsw i32 %i.13, 1
  %v67 = icmp slt i32 %i.11, %end.9
  br i1 %v67, label %again.4, label %endfor.7
again.4:
  %v69 = load i32, ptr %fuel
  %v70 = icmp sge i32 %v69, 0
  br i1 %v70, label %for.3, label %poll.68, !prof !0
endfor.7:
  ret i32 0
poll.58:
  store i32 262144, ptr %fuel
  %v61 = getelementptr i8, ptr %context, i64 64
  %poll.62 = load ptr, ptr %v61
  %status.63 = call i32 %poll.62(ptr %context, i32 %thread)
  %v64 = icmp eq i32 %status.63, 0
  br i1 %v64, label %polled.39, label %exit, !prof !0
polled.39:
  br label %resume.40
poll.68:
  store i32 262144, ptr %fuel
  %v71 = getelementptr i8, ptr %context, i64 64
  %poll.72 = load ptr, ptr %v71
  %status.73 = call i32 %poll.72(ptr %context, i32 %thread)
  %v74 = icmp eq i32 %status.73, 0
  br i1 %v74, label %polled.5, label %exit, !prof !0
polled.5:
  br label %resume.6
exit:
  %v75 = getelementptr i8, ptr %context, i64 8
  %status.76 = load i32, ptr %v75
  ret i32 %status.76
}

define i32 @kept.scale_x_grid_by_3.kernel(ptr %context, ptr %args) nounwind {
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
  %status.10 = call i32 %parallel_for.9(ptr %context, ptr @kept.scale_x_grid_by_3.kernel.loop1, ptr %captured.4, i32 0, i32 4, i32 56, i32 %threads.7)
  %v11 = icmp eq i32 %status.10, 0
  br i1 %v11, label %ok.12, label %exit, !prof !0
ok.12:
  ret i32 0
exit:
  %v13 = getelementptr i8, ptr %context, i64 8
  %status.14 = load i32, ptr %v13
  ret i32 %status.14
}

declare i64 @llvm.cttz.i64(i64, i1)
!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
