define i32 @kept.set_items.kernel(ptr %context, ptr %args) nounwind {
entry:
  %fuel = alloca i32
  store i32 262144, ptr %fuel
  %i0.1 = load i32, ptr %args, align 8
  %v2 = getelementptr i8, ptr %args, i64 8
  %i1.3 = load i32, ptr %v2, align 8
  %v4 = getelementptr i8, ptr %args, i64 16
  %value.5 = load i16, ptr %v4, align 8
  %v6 = icmp ult i32 %i0.1, 2
  %v7 = icmp ult i32 %i1.3, 64
  %v8 = and i1 %v6, %v7
  br i1 %v8, label %ok.9, label %failed.10, !prof !0
ok.9:
  %v17 = getelementptr i8, ptr %context, i64 24
  %trees.18 = load ptr, ptr %v17
  %v19 = load ptr, ptr %trees.18
  %v20 = sext i32 %i0.1 to i64
  %v21 = mul i64 %v20, 8
  %v22 = add i64 %v21, 312
  %pointer.23 = getelementptr i8, ptr %v19, i64 %v22
  %v24 = load atomic ptr, ptr %pointer.23 acquire, align 8
  %v25 = icmp eq ptr %v24, null
  br i1 %v25, label %then.26, label %endif.28
then.26:
  %v29 = getelementptr i8, ptr %context, i64 24
  %trees.30 = load ptr, ptr %v29
  %v31 = getelementptr i8, ptr %trees.30, i64 8
  %heap.32 = load ptr, ptr %v31
  %pointer.33 = getelementptr i8, ptr %v19, i64 %v22
  %v34 = getelementptr i8, ptr %context, i64 88
  %allocate.35 = load ptr, ptr %v34
  %v36 = call ptr %allocate.35(ptr %heap.32, i32 9, i64 16, ptr %pointer.33)
  %v37 = icmp ne ptr %v36, null
  br i1 %v37, label %ok.38, label %failed.39, !prof !0
ok.38:
  br label %endif.28
endif.28:
  %v43 = phi ptr [%v24, %ok.9], [%v36, %ok.38]
  %v44 = sext i32 %i1.3 to i64
  %v45 = ashr i64 %v44, 2
  %v46 = trunc i64 %v45 to i32
  %v47 = and i64 %v44, 3
  %dynamic.48 = getelementptr i8, ptr %v43, i64 8
  %v49 = load atomic ptr, ptr %dynamic.48 acquire, align 8
  %v50 = icmp eq ptr %v49, null
  br i1 %v50, label %then.51, label %endif.53
then.51:
  %v54 = getelementptr i8, ptr %context, i64 24
  %trees.55 = load ptr, ptr %v54
  %v56 = getelementptr i8, ptr %trees.55, i64 8
  %heap.57 = load ptr, ptr %v56
  %dynamic.58 = getelementptr i8, ptr %v43, i64 8
  %v59 = getelementptr i8, ptr %context, i64 88
  %allocate.60 = load ptr, ptr %v59
  %v61 = call ptr %allocate.60(ptr %heap.57, i32 10, i64 16, ptr %dynamic.58)
  %v62 = icmp ne ptr %v61, null
  br i1 %v62, label %ok.63, label %failed.64, !prof !0
ok.63:
  br label %endif.53
endif.53:
  %v68 = phi ptr [%v49, %endif.28], [%v61, %ok.63]
  %v72 = icmp slt i32 0, %v46
  br i1 %v72, label %for.69, label %endfor.71
for.69:
  %v74 = phi i32 [0, %endif.53], [%v73, %next.70]
  %v76 = phi ptr [%v68, %endif.53], [%v75, %next.70]
  %v79 = load i32, ptr %fuel
  %fuel.80 = sub i32 %v79, 12
  store i32 %fuel.80, ptr %fuel
  %v81 = icmp sge i32 %fuel.80, 0
  br i1 %v81, label %polled.77, label %poll.78, !prof !0
polled.77:
  %v87 = load atomic ptr, ptr %v76 acquire, align 8
  %v88 = icmp eq ptr %v87, null
  br i1 %v88, label %then.89, label %endif.91
then.89:
  %v92 = getelementptr i8, ptr %context, i64 24
  %trees.93 = load ptr, ptr %v92
  %v94 = getelementptr i8, ptr %trees.93, i64 8
  %heap.95 = load ptr, ptr %v94
  %v96 = getelementptr i8, ptr %context, i64 88
  %allocate.97 = load ptr, ptr %v96
  %v98 = call ptr %allocate.97(ptr %heap.95, i32 10, i64 16, ptr %v76)
  %v99 = icmp ne ptr %v98, null
  br i1 %v99, label %ok.100, label %failed.101, !prof !0
ok.100:
  br label %endif.91
endif.91:
  %v75 = phi ptr [%v87, %polled.77], [%v98, %ok.100]
  br label %next.70
next.70:
  %v73 = add nsw i32 %v74, 1
  %v105 = icmp slt i32 %v73, %v46
  br i1 %v105, label %for.69, label %endfor.71
endfor.71:
  %v106 = phi ptr [%v68, %endif.53], [%v75, %next.70]
  %v107 = trunc i64 %v44 to i32
  %v108 = add i32 %v107, 1
  %dynamic.109 = getelementptr i8, ptr %v43, i64 4
  %v110 = load i32, ptr %dynamic.109, align 4
  %v111 = icmp slt i32 %v110, %v108
  br i1 %v111, label %then.112, label %endif.114
then.112:
  %dynamic.115 = getelementptr i8, ptr %v43, i64 4
  %v116 = atomicrmw max ptr %dynamic.115, i32 %v108 monotonic
  br label %endif.114
endif.114:
  %v117 = mul i64 %v47, 2
  %v118 = add i64 %v117, 8
  %items.119 = getelementptr i8, ptr %v106, i64 %v118
  store i16 %value.5, ptr %items.119, align 2
  ret i32 0
failed.10:
  %v11 = getelementptr i8, ptr %context, i64 56
  %fail.12 = load ptr, ptr %v11
  %v13 = call ptr %fail.12(ptr %context, i32 0)
  %v14 = sext i32 %i0.1 to i64
  store i64 %v14, ptr %v13, align 8
  %v15 = sext i32 %i1.3 to i64
  %v16 = getelementptr i8, ptr %v13, i64 8
  store i64 %v15, ptr %v16, align 8
  br label %exit
failed.39:
  %v40 = getelementptr i8, ptr %context, i64 56
  %fail.41 = load ptr, ptr %v40
  %v42 = call ptr %fail.41(ptr %context, i32 1)
  br label %exit
failed.64:
  %v65 = getelementptr i8, ptr %context, i64 56
  %fail.66 = load ptr, ptr %v65
  %v67 = call ptr %fail.66(ptr %context, i32 2)
  br label %exit
poll.78:
  store i32 262144, ptr %fuel
  %v82 = getelementptr i8, ptr %context, i64 64
  %poll.83 = load ptr, ptr %v82
  %status.84 = call i32 %poll.83(ptr %context, i32 0)
  %v85 = icmp eq i32 %status.84, 0
  br i1 %v85, label %ok.86, label %exit, !prof !0
ok.86:
  br label %polled.77
failed.101:
  %v102 = getelementptr i8, ptr %context, i64 56
  %fail.103 = load ptr, ptr %v102
  %v104 = call ptr %fail.103(ptr %context, i32 3)
  br label %exit
exit:
  %v120 = getelementptr i8, ptr %context, i64 8
  %status.121 = load i32, ptr %v120
  ret i32 %status.121
}

!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
