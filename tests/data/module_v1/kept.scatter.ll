define internal i32 @kept.scatter.kernel.loop1(ptr %context, ptr %captured, i32 %begin.25, i32 %end.26, i32 %thread) nounwind {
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
  %v16 = load i64, ptr %v15, align 8
  %v17 = getelementptr i8, ptr %captured, i64 64
  %v18 = load ptr, ptr %v17, align 8
  %v19 = getelementptr i8, ptr %captured, i64 72
  %amount.20 = load i32, ptr %v19, align 8
  %v27 = icmp slt i32 %begin.25, %end.26
  br i1 %v27, label %for.21, label %endfor.24
for.21:
  %n.29 = phi i32 [%begin.25, %entry], [%n.28, %again.22]
  br i1 %v3, label %ok.30, label %failed.31, !prof !0
ok.30:
  %v42 = sext i32 %n.29 to i64
  %v43 = mul i64 %v42, %v9
  %cells.44 = getelementptr i8, ptr %v11, i64 %v43
  %v45 = load i32, ptr %cells.44, align 1
  br i1 %v14, label %ok.46, label %failed.47, !prof !0
ok.46:
  %v58 = add i64 %v16, %v43
  %cells.59 = getelementptr i8, ptr %v11, i64 %v58
  %v60 = load i32, ptr %cells.59, align 1
  %v61 = icmp ult i32 %v45, 32
  %v62 = icmp ult i32 %v60, 32
  %v63 = and i1 %v61, %v62
  br i1 %v63, label %ok.64, label %failed.65, !prof !0
ok.64:
  %v72 = ashr i32 %v45, 3
  %v73 = sext i32 %v72 to i64
  %v74 = mul i64 %v73, 4
  %v75 = ashr i32 %v60, 3
  %v76 = sext i32 %v75 to i64
  %v77 = add i64 %v74, %v76
  %v78 = mul i64 %v77, 8
  %v79 = add i64 %v78, 168
  %v80 = mul i64 %v73, 32
  %v81 = mul i64 %v76, 8
  %v82 = add i64 %v80, %v81
  %v83 = add i64 %v82, 168
  %pointer.84 = getelementptr i8, ptr %v18, i64 %v83
  %v85 = load atomic ptr, ptr %pointer.84 acquire, align 8
  %v86 = icmp eq ptr %v85, null
  br i1 %v86, label %then.87, label %endif.89
then.87:
  %v90 = getelementptr i8, ptr %context, i64 24
  %trees.91 = load ptr, ptr %v90
  %v92 = getelementptr i8, ptr %trees.91, i64 8
  %heap.93 = load ptr, ptr %v92
  %pointer.94 = getelementptr i8, ptr %v18, i64 %v79
  %v95 = getelementptr i8, ptr %context, i64 88
  %allocate.96 = load ptr, ptr %v95
  %v97 = call ptr %allocate.96(ptr %heap.93, i32 6, i64 264, ptr %pointer.94)
  %v98 = icmp ne ptr %v97, null
  br i1 %v98, label %ok.99, label %failed.100, !prof !0
ok.99:
  br label %endif.89
endif.89:
  %v104 = phi ptr [%v85, %ok.64], [%v97, %ok.99]
  %v105 = and i32 %v45, 7
  %v106 = sext i32 %v105 to i64
  %v107 = mul i64 %v106, 8
  %v108 = and i32 %v60, 7
  %v109 = sext i32 %v108 to i64
  %v110 = add i64 %v107, %v109
  %v111 = ashr i64 %v110, 3
  %v112 = and i64 %v110, 7
  %v113 = trunc i64 %v112 to i8
  %v114 = and i8 %v113, 7
  %v115 = shl i8 1, %v114
  %v116 = add i64 %v111, 256
  %mask.117 = getelementptr i8, ptr %v104, i64 %v116
  %v118 = load i8, ptr %mask.117, align 1
  %v119 = and i8 %v118, %v115
  %v120 = icmp ne i8 %v119, 0
  %v121 = xor i1 %v120, true
  br i1 %v121, label %then.122, label %endif.124
then.122:
  %mask.125 = getelementptr i8, ptr %v104, i64 %v116
  %v126 = atomicrmw or ptr %mask.125, i8 %v115 monotonic
  br label %endif.124
endif.124:
  %v127 = mul i64 %v106, 32
  %v128 = mul i64 %v109, 4
  %v129 = add i64 %v127, %v128
  %grid.130 = getelementptr i8, ptr %v104, i64 %v129
  %v131 = atomicrmw add ptr %grid.130, i32 %amount.20 monotonic
  %n.28 = add nsw i32 %n.29, 1
  %v132 = icmp slt i32 %n.28, %end.26
  br i1 %v132, label %again.22, label %endfor.24
again.22:
  br label %for.21
endfor.24:
  ret i32 0
failed.31:
  %v32 = getelementptr i8, ptr %context, i64 56
  %fail.33 = load ptr, ptr %v32
  %v34 = call ptr %fail.33(ptr %context, i32 0)
  %v35 = sext i32 %n.29 to i64
  store i64 %v35, ptr %v34, align 8
  %v36 = sext i32 0 to i64
  %v37 = getelementptr i8, ptr %v34, i64 8
  store i64 %v36, ptr %v37, align 8
  %v38 = sext i32 %v5 to i64
  %v39 = getelementptr i8, ptr %v34, i64 16
  store i64 %v38, ptr %v39, align 8
  %v40 = sext i32 %v7 to i64
  %v41 = getelementptr i8, ptr %v34, i64 24
  store i64 %v40, ptr %v41, align 8
  br label %exit
failed.47:
  %v48 = getelementptr i8, ptr %context, i64 56
  %fail.49 = load ptr, ptr %v48
  %v50 = call ptr %fail.49(ptr %context, i32 1)
  %v51 = sext i32 %n.29 to i64
  store i64 %v51, ptr %v50, align 8
  %v52 = sext i32 1 to i64
  %v53 = getelementptr i8, ptr %v50, i64 8
  store i64 %v52, ptr %v53, align 8
  %v54 = sext i32 %v5 to i64
  %v55 = getelementptr i8, ptr %v50, i64 16
  store i64 %v54, ptr %v55, align 8
  %v56 = sext i32 %v7 to i64
  %v57 = getelementptr i8, ptr %v50, i64 24
  store i64 %v56, ptr %v57, align 8
  br label %exit
failed.65:
  %v66 = getelementptr i8, ptr %context, i64 56
  %fail.67 = load ptr, ptr %v66
  %v68 = call ptr %fail.67(ptr %context, i32 2)
  %v69 = sext i32 %v45 to i64
  store i64 %v69, ptr %v68, align 8
  %v70 = sext i32 %v60 to i64
  %v71 = getelementptr i8, ptr %v68, i64 8
  store i64 %v70, ptr %v71, align 8
  br label %exit
failed.100:
  %v101 = getelementptr i8, ptr %context, i64 56
  %fail.102 = load ptr, ptr %v101
  %v103 = call ptr %fail.102(ptr %context, i32 3)
  br label %exit
exit:
  %v133 = getelementptr i8, ptr %context, i64 8
  %status.134 = load i32, ptr %v133
  ret i32 %status.134
}

define i32 @kept.scatter.kernel(ptr %context, ptr %args) nounwind {
entry:
  %captured.17 = alloca [10 x i64], align 8
  %amount.1 = load i32, ptr %args, align 8
  %v2 = getelementptr i8, ptr %args, i64 16
  %v3 = load i32, ptr %v2, align 8
  %v4 = getelementptr i8, ptr %args, i64 24
  %v5 = load i32, ptr %v4, align 8
  %v6 = icmp ult i32 0, %v5
  %v7 = getelementptr i8, ptr %args, i64 32
  %v8 = load i64, ptr %v7, align 8
  %v9 = getelementptr i8, ptr %args, i64 40
  %v10 = load i64, ptr %v9, align 8
  %v11 = getelementptr i8, ptr %args, i64 8
  %v12 = load ptr, ptr %v11, align 8
  %v13 = icmp ult i32 1, %v5
  %v14 = getelementptr i8, ptr %context, i64 24
  %trees.15 = load ptr, ptr %v14
  %v16 = load ptr, ptr %trees.15
  store ptr %args, ptr %captured.17
  %v18 = getelementptr i8, ptr %captured.17, i64 8
  %v19 = zext i1 %v6 to i8
  store i8 %v19, ptr %v18, align 8
  %v20 = getelementptr i8, ptr %captured.17, i64 16
  store i32 %v3, ptr %v20, align 8
  %v21 = getelementptr i8, ptr %captured.17, i64 24
  store i32 %v5, ptr %v21, align 8
  %v22 = getelementptr i8, ptr %captured.17, i64 32
  store i64 %v8, ptr %v22, align 8
  %v23 = getelementptr i8, ptr %captured.17, i64 40
  store ptr %v12, ptr %v23, align 8
  %v24 = getelementptr i8, ptr %captured.17, i64 48
  %v25 = zext i1 %v13 to i8
  store i8 %v25, ptr %v24, align 8
  %v26 = getelementptr i8, ptr %captured.17, i64 56
  store i64 %v10, ptr %v26, align 8
  %v27 = getelementptr i8, ptr %captured.17, i64 64
  store ptr %v16, ptr %v27, align 8
  %v28 = getelementptr i8, ptr %captured.17, i64 72
  store i32 %amount.1, ptr %v28, align 8
  %v29 = getelementptr i8, ptr %context, i64 40
  %threads.30 = load i32, ptr %v29
  %v31 = getelementptr i8, ptr %context, i64 112
  %parallel_for.32 = load ptr, ptr %v31
  %status.33 = call i32 %parallel_for.32(ptr %context, ptr @kept.scatter.kernel.loop1, ptr %captured.17, i32 0, i32 %v3, i32 2112, i32 %threads.30)
  %v34 = icmp eq i32 %status.33, 0
  br i1 %v34, label %ok.35, label %exit, !prof !0
ok.35:
  ret i32 0
exit:
  %v36 = getelementptr i8, ptr %context, i64 8
  %status.37 = load i32, ptr %v36
  ret i32 %status.37
}

!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
