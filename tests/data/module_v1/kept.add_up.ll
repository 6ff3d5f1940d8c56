define internal i32 @kept.add_up.kernel.loop1(ptr %context, ptr %captured, i32 %begin.6, i32 %end.7, i32 %thread) nounwind {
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
  %partial.12 = phi i64 [0, %entry], [%partial.11, %next.4]
  %v15 = load i32, ptr %fuel
  %fuel.16 = sub i32 %v15, 52
  store i32 %fuel.16, ptr %fuel
  %v17 = icmp sge i32 %fuel.16, 0
  br i1 %v17, label %polled.13, label %poll.14, !prof !0
polled.13:
  %v23 = sext i32 %i.10 to i64
  %v24 = mul i64 %v23, 32
  %v28 = icmp slt i32 0, 4
  br i1 %v28, label %for.25, label %endfor.27
for.25:
  %j.30 = phi i32 [0, %polled.13], [%j.29, %next.26]
  %partial.32 = phi i64 [%partial.12, %polled.13], [%partial.31, %next.26]
  %v33 = sext i32 %j.30 to i64
  %v34 = mul i64 %v33, 8
  %v35 = add i64 %v24, %v34
  %v36 = add i64 %v35, 168
  %pointer.37 = getelementptr i8, ptr %v2, i64 %v36
  %v38 = load atomic ptr, ptr %pointer.37 acquire, align 8
  %v39 = icmp ne ptr %v38, null
  br i1 %v39, label %then.40, label %endif.42
then.40:
  %mask.43 = getelementptr i8, ptr %v38, i64 256
  %v44 = load i64, ptr %mask.43, align 1
  br label %while.45
while.45:
  %v50 = phi i64 [%v44, %then.40], [%v49, %again.47]
  %partial.52 = phi i64 [%partial.32, %then.40], [%v51, %again.47]
  %v53 = icmp ne i64 %v50, 0
  br i1 %v53, label %do.46, label %endwhile.48
do.46:
  %v54 = phi i64 [%v50, %while.45]
  %partial.55 = phi i64 [%partial.52, %while.45]
  %v58 = load i32, ptr %fuel
  %fuel.59 = sub i32 %v58, 11
  store i32 %fuel.59, ptr %fuel
  %v60 = icmp sge i32 %fuel.59, 0
  br i1 %v60, label %polled.56, label %poll.57, !prof !0
polled.56:
  %v66 = call i64 @llvm.cttz.i64(i64 %v54, i1 false)
  %v67 = bitcast i64 %v66 to i64
  %v68 = mul i64 %v67, 4
  %grid.69 = getelementptr i8, ptr %v38, i64 %v68
  %v70 = load i32, ptr %grid.69, align 4
  %v71 = sext i32 %v70 to i64
  %v51 = add i64 %partial.55, %v71
  %v72 = sub i64 %v54, 1
  %v49 = and i64 %v54, %v72
  br label %again.47
again.47:
  br label %while.45
endwhile.48:
  %v73 = phi i64 [%v50, %while.45]
  %partial.74 = phi i64 [%partial.52, %while.45]
  br label %endif.42
endif.42:
  %partial.31 = phi i64 [%partial.32, %for.25], [%partial.74, %endwhile.48]
  br label %next.26
next.26:
  %j.29 = add nsw i32 %j.30, 1
  %v75 = icmp slt i32 %j.29, 4
  br i1 %v75, label %for.25, label %endfor.27
endfor.27:
  %partial.11 = phi i64 [%partial.12, %polled.13], [%partial.31, %next.26]
  br label %next.4
next.4:
  %i.9 = add nsw i32 %i.10, 1
  %v76 = icmp slt i32 %i.9, %end.7
  br i1 %v76, label %for.3, label %endfor.5
endfor.5:
  %partial.77 = phi i64 [0, %entry], [%partial.11, %next.4]
  %v78 = icmp ne i64 %partial.77, 0
  br i1 %v78, label %then.79, label %endif.81
then.79:
  %total.82 = getelementptr i8, ptr %v2, i64 32
  %v83 = atomicrmw add ptr %total.82, i64 %partial.77 monotonic
  br label %endif.81
endif.81:
  ret i32 0
poll.14:
  store i32 262144, ptr %fuel
  %v18 = getelementptr i8, ptr %context, i64 64
  %poll.19 = load ptr, ptr %v18
  %status.20 = call i32 %poll.19(ptr %context, i32 %thread)
  %v21 = icmp eq i32 %status.20, 0
  br i1 %v21, label %ok.22, label %exit, !prof !0
ok.22:
  br label %polled.13
poll.57:
  store i32 262144, ptr %fuel
  %v61 = getelementptr i8, ptr %context, i64 64
  %poll.62 = load ptr, ptr %v61
  %status.63 = call i32 %poll.62(ptr %context, i32 %thread)
  %v64 = icmp eq i32 %status.63, 0
  br i1 %v64, label %ok.65, label %exit, !prof !0
ok.65:
  br label %polled.56
exit:
  %v84 = getelementptr i8, ptr %context, i64 8
  %status.85 = load i32, ptr %v84
  ret i32 %status.85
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
