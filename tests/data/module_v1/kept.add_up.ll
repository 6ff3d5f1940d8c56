define internal i32 @kept.add_up.kernel.loop1(ptr %context, ptr %captured, i32 %begin.8, i32 %end.9, i32 %thread) nounwind {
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
  %partial.14 = phi i64 [0, %entry], [%partial.13, %polled.5]
  br label %for.3
for.3:
  %i.15 = phi i32 [%i.12, %resume.6], [%i.11, %again.4]
  %partial.16 = phi i64 [%partial.14, %resume.6], [%partial.13, %again.4]
  %v17 = load i32, ptr %fuel
  %fuel.18 = sub i32 %v17, 96
  store i32 %fuel.18, ptr %fuel
  %v19 = sext i32 %i.15 to i64
  %v20 = mul i64 %v19, 32
  %v25 = icmp slt i32 0, 4
  br i1 %v25, label %for.21, label %endfor.24
for.21:
  %j.27 = phi i32 [0, %for.3], [%j.26, %again.22]
  %partial.29 = phi i64 [%partial.16, %for.3], [%partial.28, %again.22]
  %v30 = sext i32 %j.27 to i64
  %v31 = mul i64 %v30, 8
  %v32 = add i64 %v20, %v31
  %v33 = add i64 %v32, 168
  %pointer.34 = getelementptr i8, ptr %v2, i64 %v33
  %v35 = load atomic ptr, ptr %pointer.34 acquire, align 8
  %v36 = icmp ne ptr %v35, null
  br i1 %v36, label %then.37, label %endif.39
then.37:
  %mask.40 = getelementptr i8, ptr %v35, i64 256
  %v41 = load i64, ptr %mask.40, align 1
  br label %resume.45
resume.45:
  %v49 = phi i64 [%v41, %then.37], [%v48, %polled.44]
  %partial.51 = phi i64 [%partial.29, %then.37], [%v50, %polled.44]
  br label %while.42
while.42:
  %v52 = phi i64 [%v49, %resume.45], [%v48, %again.43]
  %partial.53 = phi i64 [%partial.51, %resume.45], [%v50, %again.43]
  %v54 = icmp ne i64 %v52, 0
  br i1 %v54, label %do.46, label %endwhile.47
do.46:
  %v55 = phi i64 [%v52, %while.42]
  %partial.56 = phi i64 [%partial.53, %while.42]
  %v57 = load i32, ptr %fuel
  %fuel.58 = sub i32 %v57, 11
  store i32 %fuel.58, ptr %fuel
  %v59 = call i64 @llvm.cttz.i64(i64 %v55, i1 false)
  %v60 = bitcast i64 %v59 to i64
  %v61 = mul i64 %v60, 4
  %grid.62 = getelementptr i8, ptr %v35, i64 %v61
  %v63 = load i32, ptr %grid.62, align 4
  %v64 = sext i32 %v63 to i64
  %v50 = add i64 %partial.56, %v64
  %v65 = sub i64 %v55, 1
  %v48 = and i64 %v55, %v65
  br label %again.43
again.43:
  %v67 = load i32, ptr %fuel
  %v68 = icmp sge i32 %v67, 0
  br i1 %v68, label %while.42, label %poll.66, !prof !0
endwhile.47:
  %v73 = phi i64 [%v52, %while.42]
  %partial.74 = phi i64 [%partial.53, %while.42]
  br label %endif.39
endif.39:
  %partial.28 = phi i64 [%partial.29, %for.21], [%partial.74, %endwhile.47]
  %j.26 = add nsw i32 %j.27, 1
  %v75 = icmp slt i32 %j.26, 4
  br i1 %v75, label %again.22, label %endfor.24
again.22:
  br label %for.21
endfor.24:
  %partial.13 = phi i64 [%partial.16, %for.3], [%partial.28, %endif.39]
  %i.11 = add nsw i32 %i.15, 1
  %v76 = icmp slt i32 %i.11, %end.9
  br i1 %v76, label %again.4, label %endfor.7
again.4:
  %v78 = load i32, ptr %fuel
  %v79 = icmp sge i32 %v78, 0
  br i1 %v79, label %for.3, label %poll.77, !prof !0
endfor.7:
  %partial.84 = phi i64 [0, %entry], [%partial.13, %endfor.24]
  %v85 = icmp ne i64 %partial.84, 0
  br i1 %v85, label %then.86, label %endif.88
then.86:
  %total.89 = getelementptr i8, ptr %v2, i64 32
  %v90 = atomicrmw add ptr %total.89, i64 %partial.84 monotonic
  br label %endif.88
endif.88:
  ret i32 0
poll.66:
  store i32 262144, ptr %fuel
  %v69 = getelementptr i8, ptr %context, i64 64
  %poll.70 = load ptr, ptr %v69
  %status.71 = call i32 %poll.70(ptr %context, i32 %thread)
  %v72 = icmp eq i32 %status.71, 0
  br i1 %v72, label %polled.44, label %exit, !prof !0
polled.44:
  br label %resume.45
poll.77:
  store i32 262144, ptr %fuel
  %v80 = getelementptr i8, ptr %context, i64 64
  %poll.81 = load ptr, ptr %v80
  %status.82 = call i32 %poll.81(ptr %context, i32 %thread)
  %v83 = icmp eq i32 %status.82, 0
  br i1 %v83, label %polled.5, label %exit, !prof !0
polled.5:
  br label %resume.6
exit:
  %v91 = getelementptr i8, ptr %context, i64 8
  %status.92 = load i32, ptr %v91
  ret i32 %status.92
}

define i32 @kept.add_up.kernel(ptr %context, ptr %args) nounwind {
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
  %status.10 = call i32 %parallel_for.9(ptr %context, ptr @kept.add_up.kernel.loop1, ptr %captured.4, i32 0, i32 4, i32 37, i32 %threads.7)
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
