define internal i32 @kept.scatter.packed.kernel.loop1(ptr %context, ptr %captured, i32 %begin.23, i32 %end.24, i32 %thread) nounwind {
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
  %v25 = icmp slt i32 %begin.23, %end.24
  br i1 %v25, label %for.19, label %endfor.22
for.19:
  %n.27 = phi i32 [%begin.23, %entry], [%n.26, %again.20]
  br i1 %v3, label %ok.28, label %failed.29, !prof !0
ok.28:
  %v40 = sext i32 %n.27 to i64
  %v41 = mul i64 %v40, %v9
  %v42 = mul i64 %v41, 4
  %cells.43 = getelementptr i8, ptr %v11, i64 %v42
  %v44 = load i32, ptr %cells.43, align 4
  br i1 %v14, label %ok.45, label %failed.46, !prof !0
ok.45:
  %v57 = add i64 %v42, 4
  %cells.58 = getelementptr i8, ptr %v11, i64 %v57
  %v59 = load i32, ptr %cells.58, align 4
  %v60 = icmp ult i32 %v44, 32
  %v61 = icmp ult i32 %v59, 32
  %v62 = and i1 %v60, %v61
  br i1 %v62, label %ok.63, label %failed.64, !prof !0
ok.63:
  %v71 = ashr i32 %v44, 3
  %v72 = sext i32 %v71 to i64
  %v73 = mul i64 %v72, 4
  %v74 = ashr i32 %v59, 3
  %v75 = sext i32 %v74 to i64
  %v76 = add i64 %v73, %v75
  %v77 = mul i64 %v76, 8
  %v78 = add i64 %v77, 168
  %v79 = mul i64 %v72, 32
  %v80 = mul i64 %v75, 8
  %v81 = add i64 %v79, %v80
  %v82 = add i64 %v81, 168
  %pointer.83 = getelementptr i8, ptr %v16, i64 %v82
  %v84 = load atomic ptr, ptr %pointer.83 acquire, align 8
  %v85 = icmp eq ptr %v84, null
  br i1 %v85, label %then.86, label %endif.88
then.86:
  %v89 = getelementptr i8, ptr %context, i64 24
  %trees.90 = load ptr, ptr %v89
  %v91 = getelementptr i8, ptr %trees.90, i64 8
  %heap.92 = load ptr, ptr %v91
  %pointer.93 = getelementptr i8, ptr %v16, i64 %v78
  %v94 = getelementptr i8, ptr %context, i64 88
  %allocate.95 = load ptr, ptr %v94
  %v96 = call ptr %allocate.95(ptr %heap.92, i32 6, i64 264, ptr %pointer.93)
  %v97 = icmp ne ptr %v96, null
  br i1 %v97, label %ok.98, label %failed.99, !prof !0
ok.98:
  br label %endif.88
endif.88:
  %v103 = phi ptr [%v84, %ok.63], [%v96, %ok.98]
  %v104 = and i32 %v44, 7
  %v105 = sext i32 %v104 to i64
  %v106 = mul i64 %v105, 8
  %v107 = and i32 %v59, 7
  %v108 = sext i32 %v107 to i64
  %v109 = add i64 %v106, %v108
  %v110 = ashr i64 %v109, 3
  %v111 = and i64 %v109, 7
  %v112 = trunc i64 %v111 to i8
  %v113 = and i8 %v112, 7
  %v114 = shl i8 1, %v113
  %v115 = add i64 %v110, 256
  %mask.116 = getelementptr i8, ptr %v103, i64 %v115
  %v117 = load i8, ptr %mask.116, align 1
  %v118 = and i8 %v117, %v114
  %v119 = icmp ne i8 %v118, 0
  %v120 = xor i1 %v119, true
  br i1 %v120, label %then.121, label %endif.123
then.121:
  %mask.124 = getelementptr i8, ptr %v103, i64 %v115
  %v125 = atomicrmw or ptr %mask.124, i8 %v114 monotonic
  br label %endif.123
endif.123:
  %v126 = mul i64 %v105, 32
  %v127 = mul i64 %v108, 4
  %v128 = add i64 %v126, %v127
  %grid.129 = getelementptr i8, ptr %v103, i64 %v128
  %v130 = atomicrmw add ptr %grid.129, i32 %amount.18 monotonic
  %n.26 = add nsw i32 %n.27, 1
  %v131 = icmp slt i32 %n.26, %end.24
  br i1 %v131, label %again.20, label %endfor.22
again.20:
  br label %for.19
endfor.22:
  ret i32 0
failed.29:
  %v30 = getelementptr i8, ptr %context, i64 56
  %fail.31 = load ptr, ptr %v30
  %v32 = call ptr %fail.31(ptr %context, i32 0)
  %v33 = sext i32 %n.27 to i64
  store i64 %v33, ptr %v32, align 8
  %v34 = sext i32 0 to i64
  %v35 = getelementptr i8, ptr %v32, i64 8
  store i64 %v34, ptr %v35, align 8
  %v36 = sext i32 %v5 to i64
  %v37 = getelementptr i8, ptr %v32, i64 16
  store i64 %v36, ptr %v37, align 8
  %v38 = sext i32 %v7 to i64
  %v39 = getelementptr i8, ptr %v32, i64 24
  store i64 %v38, ptr %v39, align 8
  br label %exit
failed.46:
  %v47 = getelementptr i8, ptr %context, i64 56
  %fail.48 = load ptr, ptr %v47
  %v49 = call ptr %fail.48(ptr %context, i32 1)
  %v50 = sext i32 %n.27 to i64
  store i64 %v50, ptr %v49, align 8
  %v51 = sext i32 1 to i64
  %v52 = getelementptr i8, ptr %v49, i64 8
  store i64 %v51, ptr %v52, align 8
  %v53 = sext i32 %v5 to i64
  %v54 = getelementptr i8, ptr %v49, i64 16
  store i64 %v53, ptr %v54, align 8
  %v55 = sext i32 %v7 to i64
  %v56 = getelementptr i8, ptr %v49, i64 24
  store i64 %v55, ptr %v56, align 8
  br label %exit
failed.64:
  %v65 = getelementptr i8, ptr %context, i64 56
  %fail.66 = load ptr, ptr %v65
  %v67 = call ptr %fail.66(ptr %context, i32 2)
  %v68 = sext i32 %v44 to i64
  store i64 %v68, ptr %v67, align 8
  %v69 = sext i32 %v59 to i64
  %v70 = getelementptr i8, ptr %v67, i64 8
  store i64 %v69, ptr %v70, align 8
  br label %exit
failed.99:
  %v100 = getelementptr i8, ptr %context, i64 56
  %fail.101 = load ptr, ptr %v100
  %v102 = call ptr %fail.101(ptr %context, i32 3)
  br label %exit
exit:
  %v132 = getelementptr i8, ptr %context, i64 8
  %status.133 = load i32, ptr %v132
  ret i32 %status.133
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
