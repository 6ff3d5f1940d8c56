define internal i32 @kept.scatter.packed.kernel.loop1(ptr %context, ptr %captured, i32 %begin.22, i32 %end.23, i32 %thread) nounwind {
entry:
  %args = load ptr, ptr %captured
  %v1 = getelementptr i8, ptr %captured, i64 8
  %v2 = load i8, ptr %v1, align 8
  %v3 = icmp ne i8 %v2, zeroinitializer
  %v4 = getelementptr i8, ptr %captured, i64 16
  %v5 = load i32, ptr %v4, align 8
  %v6 = getelementptr i8, ptr %captured, i64 24
  %v7 = load i32, ptr %v6, align 8
  %v8 = getelementptr i8, ptr %captured, i64 32
  %v9 = load i64, ptr %v8, align 8
  %v10 = getelementptr i8, ptr %captured, i64 40
  %v11 = load ptr, ptr %v10, align 8
  %v12 = getelementptr i8, ptr %captured, i64 48
  %v13 = load i8, ptr %v12, align 8
  %v14 = icmp ne i8 %v13, zeroinitializer
  %v15 = getelementptr i8, ptr %captured, i64 56
  %v16 = load ptr, ptr %v15, align 8
  %v17 = getelementptr i8, ptr %captured, i64 64
  %amount.18 = load i32, ptr %v17, align 8
  %v24 = icmp slt i32 %begin.22, %end.23
  br i1 %v24, label %for.19, label %endfor.21
for.19:
  %n.26 = phi i32 [%begin.22, %entry], [%n.25, %next.20]
  br i1 %v3, label %ok.27, label %failed.28, !prof !0
ok.27:
  %v39 = sext i32 %n.26 to i64
  %v40 = mul i64 %v39, %v9
  %v41 = mul i64 %v40, 4
  %cells.42 = getelementptr i8, ptr %v11, i64 %v41
  %v43 = load i32, ptr %cells.42, align 4
  br i1 %v14, label %ok.44, label %failed.45, !prof !0
ok.44:
  %v56 = add i64 %v41, 4
  %cells.57 = getelementptr i8, ptr %v11, i64 %v56
  %v58 = load i32, ptr %cells.57, align 4
  %v59 = icmp ult i32 %v43, 32
  %v60 = icmp ult i32 %v58, 32
  %v61 = and i1 %v59, %v60
  br i1 %v61, label %ok.62, label %failed.63, !prof !0
ok.62:
  %v70 = ashr i32 %v43, 3
  %v71 = sext i32 %v70 to i64
  %v72 = mul i64 %v71, 4
  %v73 = ashr i32 %v58, 3
  %v74 = sext i32 %v73 to i64
  %v75 = add i64 %v72, %v74
  %v76 = mul i64 %v75, 8
  %v77 = add i64 %v76, 168
  %v78 = mul i64 %v71, 32
  %v79 = mul i64 %v74, 8
  %v80 = add i64 %v78, %v79
  %v81 = add i64 %v80, 168
  %pointer.82 = getelementptr i8, ptr %v16, i64 %v81
  %v83 = load atomic ptr, ptr %pointer.82 acquire, align 8
  %v84 = icmp eq ptr %v83, null
  br i1 %v84, label %then.85, label %endif.87
then.85:
  %v88 = getelementptr i8, ptr %context, i64 24
  %trees.89 = load ptr, ptr %v88
  %v90 = getelementptr i8, ptr %trees.89, i64 8
  %heap.91 = load ptr, ptr %v90
  %pointer.92 = getelementptr i8, ptr %v16, i64 %v77
  %v93 = getelementptr i8, ptr %context, i64 88
  %allocate.94 = load ptr, ptr %v93
  %v95 = call ptr %allocate.94(ptr %heap.91, i32 6, i64 264, ptr %pointer.92)
  %v96 = icmp ne ptr %v95, null
  br i1 %v96, label %ok.97, label %failed.98, !prof !0
ok.97:
  br label %endif.87
endif.87:
  %v102 = phi ptr [%v83, %ok.62], [%v95, %ok.97]
  %v103 = and i32 %v43, 7
  %v104 = sext i32 %v103 to i64
  %v105 = mul i64 %v104, 8
  %v106 = and i32 %v58, 7
  %v107 = sext i32 %v106 to i64
  %v108 = add i64 %v105, %v107
  %v109 = ashr i64 %v108, 3
  %v110 = and i64 %v108, 7
  %v111 = trunc i64 %v110 to i8
  %v112 = and i8 %v111, 7
  %v113 = shl i8 1, %v112
  %v114 = add i64 %v109, 256
  %mask.115 = getelementptr i8, ptr %v102, i64 %v114
  %v116 = load i8, ptr %mask.115, align 1
  %v117 = and i8 %v116, %v113
  %v118 = icmp ne i8 %v117, 0
  %v119 = xor i1 %v118, true
  br i1 %v119, label %then.120, label %endif.122
then.120:
  %mask.123 = getelementptr i8, ptr %v102, i64 %v114
  %v124 = atomicrmw or ptr %mask.123, i8 %v113 monotonic
  br label %endif.122
endif.122:
  %v125 = mul i64 %v104, 32
  %v126 = mul i64 %v107, 4
  %v127 = add i64 %v125, %v126
  %grid.128 = getelementptr i8, ptr %v102, i64 %v127
  %v129 = atomicrmw add ptr %grid.128, i32 %amount.18 monotonic
  br label %next.20
next.20:
  %n.25 = add nsw i32 %n.26, 1
  %v130 = icmp slt i32 %n.25, %end.23
  br i1 %v130, label %for.19, label %endfor.21
endfor.21:
  ret i32 0
failed.28:
  %v29 = getelementptr i8, ptr %context, i64 56
  %fail.30 = load ptr, ptr %v29
  %v31 = call ptr %fail.30(ptr %context, i32 0)
  %v32 = sext i32 %n.26 to i64
  store i64 %v32, ptr %v31, align 8
  %v33 = sext i32 0 to i64
  %v34 = getelementptr i8, ptr %v31, i64 8
  store i64 %v33, ptr %v34, align 8
  %v35 = sext i32 %v5 to i64
  %v36 = getelementptr i8, ptr %v31, i64 16
  store i64 %v35, ptr %v36, align 8
  %v37 = sext i32 %v7 to i64
  %v38 = getelementptr i8, ptr %v31, i64 24
  store i64 %v37, ptr %v38, align 8
  br label %exit
failed.45:
  %v46 = getelementptr i8, ptr %context, i64 56
  %fail.47 = load ptr, ptr %v46
  %v48 = call ptr %fail.47(ptr %context, i32 1)
  %v49 = sext i32 %n.26 to i64
  store i64 %v49, ptr %v48, align 8
  %v50 = sext i32 1 to i64
  %v51 = getelementptr i8, ptr %v48, i64 8
  store i64 %v50, ptr %v51, align 8
  %v52 = sext i32 %v5 to i64
  %v53 = getelementptr i8, ptr %v48, i64 16
  store i64 %v52, ptr %v53, align 8
  %v54 = sext i32 %v7 to i64
  %v55 = getelementptr i8, ptr %v48, i64 24
  store i64 %v54, ptr %v55, align 8
  br label %exit
failed.63:
  %v64 = getelementptr i8, ptr %context, i64 56
  %fail.65 = load ptr, ptr %v64
  %v66 = call ptr %fail.65(ptr %context, i32 2)
  %v67 = sext i32 %v43 to i64
  store i64 %v67, ptr %v66, align 8
  %v68 = sext i32 %v58 to i64
  %v69 = getelementptr i8, ptr %v66, i64 8
  store i64 %v68, ptr %v69, align 8
  br label %exit
failed.98:
  %v99 = getelementptr i8, ptr %context, i64 56
  %fail.100 = load ptr, ptr %v99
  %v101 = call ptr %fail.100(ptr %context, i32 3)
  br label %exit
exit:
  %v131 = getelementptr i8, ptr %context, i64 8
  %status.132 = load i32, ptr %v131
  ret i32 %status.132
}

define i32 @kept.scatter.packed.kernel(ptr %context, ptr %args) nounwind {
entry:
  %captured.14 = alloca [9 x i64], align 8
  %amount.1 = load i32, ptr %args, align 8
  %v2 = getelementptr i8, ptr %args, i64 16
  %v3 = load i32, ptr %v2, align 8
  %v4 = getelementptr i8, ptr %args, i64 24
  %v5 = load i32, ptr %v4, align 8
  %v6 = icmp ult i32 0, %v5
  %v7 = sext i32 %v5 to i64
  %v8 = getelementptr i8, ptr %args, i64 8
  %v9 = load ptr, ptr %v8, align 8
  %v10 = icmp ult i32 1, %v5
  %v11 = getelementptr i8, ptr %context, i64 24
  %trees.12 = load ptr, ptr %v11
  %v13 = load ptr, ptr %trees.12
  store ptr %args, ptr %captured.14
  %v15 = getelementptr i8, ptr %captured.14, i64 8
  %v16 = zext i1 %v6 to i8
  store i8 %v16, ptr %v15, align 8
  %v17 = getelementptr i8, ptr %captured.14, i64 16
  store i32 %v3, ptr %v17, align 8
  %v18 = getelementptr i8, ptr %captured.14, i64 24
  store i32 %v5, ptr %v18, align 8
  %v19 = getelementptr i8, ptr %captured.14, i64 32
  store i64 %v7, ptr %v19, align 8
  %v20 = getelementptr i8, ptr %captured.14, i64 40
  store ptr %v9, ptr %v20, align 8
  %v21 = getelementptr i8, ptr %captured.14, i64 48
  %v22 = zext i1 %v10 to i8
  store i8 %v22, ptr %v21, align 8
  %v23 = getelementptr i8, ptr %captured.14, i64 56
  store ptr %v13, ptr %v23, align 8
  %v24 = getelementptr i8, ptr %captured.14, i64 64
  store i32 %amount.1, ptr %v24, align 8
  %v25 = getelementptr i8, ptr %context, i64 40
  %threads.26 = load i32, ptr %v25
  %v27 = getelementptr i8, ptr %context, i64 112
  %parallel_for.28 = load ptr, ptr %v27
  %status.29 = call i32 %parallel_for.28(ptr %context, ptr @kept.scatter.packed.kernel.loop1, ptr %captured.14, i32 0, i32 %v3, i32 2048, i32 %threads.26)
  %v30 = icmp eq i32 %status.29, 0
  br i1 %v30, label %ok.31, label %exit, !prof !0
ok.31:
  ret i32 0
exit:
  %v32 = getelementptr i8, ptr %context, i64 8
  %status.33 = load i32, ptr %v32
  ret i32 %status.33
}

!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
