define internal i32 @kept.scale_x_grid_by_3.kernel.loop1(ptr %context, ptr %captured, i32 %begin.6, i32 %end.7, i32 %thread) nounwind {
entry:
  %fuel = alloca i32
  store i32 262144, ptr %fuel
  %args = load ptr, ptr %captured
  %v1 = getelementptr i8, ptr %captured, i64 8
  %v2 = load ptr, ptr %v1, align 8
  %v8 = icmp slt i32 %begin.6, %end.7
  br i1 %v8, label %for.3, label %endfor.5
for.3:
  %i.10 = phi i32 [%begin.6, %entry], [%i.9, %next.4]
  %v13 = load i32, ptr %fuel
  %fuel.14 = sub i32 %v13, 52
  store i32 %fuel.14, ptr %fuel
  %v15 = icmp sge i32 %fuel.14, 0
  br i1 %v15, label %polled.11, label %poll.12, !prof !0
polled.11:
  %v21 = sext i32 %i.10 to i64
  %v22 = mul i64 %v21, 32
  %v26 = icmp slt i32 0, 4
  br i1 %v26, label %for.23, label %endfor.25
for.23:
  %j.28 = phi i32 [0, %polled.11], [%j.27, %next.24]
  %v29 = sext i32 %j.28 to i64
  %v30 = mul i64 %v29, 8
  %v31 = add i64 %v22, %v30
  %v32 = add i64 %v31, 168
  %pointer.33 = getelementptr i8, ptr %v2, i64 %v32
  %v34 = load atomic ptr, ptr %pointer.33 acquire, align 8
  %v35 = icmp ne ptr %v34, null
  br i1 %v35, label %then.36, label %endif.38
then.36:
  %mask.39 = getelementptr i8, ptr %v34, i64 256
  %v40 = load i64, ptr %mask.39, align 1
  br label %while.41
while.41:
  %v46 = phi i64 [%v40, %then.36], [%v45, %again.43]
  %v47 = icmp ne i64 %v46, 0
  br i1 %v47, label %do.42, label %endwhile.44
do.42:
  %v48 = phi i64 [%v46, %while.41]
  %v51 = load i32, ptr %fuel
  %fuel.52 = sub i32 %v51, 11
  store i32 %fuel.52, ptr %fuel
  %v53 = icmp sge i32 %fuel.52, 0
  br i1 %v53, label %polled.49, label %poll.50, !prof !0
polled.49:
  %v59 = call i64 @llvm.cttz.i64(i64 %v48, i1 false)
  %v60 = bitcast i64 %v59 to i64
  %v61 = mul i64 %v60, 4
  %grid.62 = getelementptr i8, ptr %v34, i64 %v61
  %v63 = load i32, ptr %grid.62, align 4
  %v64 = mul i32 %v63, 3
  %grid.65 = getelementptr i8, ptr %v34, i64 %v61
  store i32 %v64, ptr %grid.65, align 4
  %v66 = sub i64 %v48, 1
  %v45 = and i64 %v48, %v66
  br label %again.43
again.43:
  br label %while.41
endwhile.44:
  %v67 = phi i64 [%v46, %while.41]
  br label %endif.38
endif.38:
  br label %next.24
next.24:
  %j.27 = add nsw i32 %j.28, 1
  %v68 = icmp slt i32 %j.27, 4
  br i1 %v68, label %for.23, label %endfor.25
endfor.25:
  br label %next.4
next.4:
  %i.9 = add nsw i32 %i.10, 1
  %v69 = icmp slt i32 %i.9, %end.7
  br i1 %v69, label %for.3, label %endfor.5
endfor.5:
  ret i32 0
poll.12:
  store i32 262144, ptr %fuel
  %v16 = getelementptr i8, ptr %context, i64 64
  %poll.17 = load ptr, ptr %v16
  %status.18 = call i32 %poll.17(ptr %context, i32 %thread)
  %v19 = icmp eq i32 %status.18, 0
  br i1 %v19, label %ok.20, label %exit, !prof !0
ok.20:
  br label %polled.11
poll.50:
  store i32 262144, ptr %fuel
  %v54 = getelementptr i8, ptr %context, i64 64
  %poll.55 = load ptr, ptr %v54
  %status.56 = call i32 %poll.55(ptr %context, i32 %thread)
  %v57 = icmp eq i32 %status.56, 0
  br i1 %v57, label %ok.58, label %exit, !prof !0
ok.58:
  br label %polled.49
exit:
  %v70 = getelementptr i8, ptr %context, i64 8
  %status.71 = load i32, ptr %v70
  ret i32 %status.71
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
