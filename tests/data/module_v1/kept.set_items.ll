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
  %v74 = icmp slt i32 0, %v46
  br i1 %v74, label %resume.72, label %endfor.73
resume.72:
  %v76 = phi i32 [0, %endif.53], [%v75, %polled.71]
  %v78 = phi ptr [%v68, %endif.53], [%v77, %polled.71]
  br label %for.69
for.69:
  %v79 = phi i32 [%v76, %resume.72], [%v75, %again.70]
  %v80 = phi ptr [%v78, %resume.72], [%v77, %again.70]
  %v81 = load i32, ptr %fuel
  %fuel.82 = sub i32 %v81, 12
  store i32 %fuel.82, ptr %fuel
  %v83 = load atomic ptr, ptr %v80 acquire, align 8
  %v84 = icmp eq ptr %v83, null
  br i1 %v84, label %then.85, label %endif.87
then.85:
  %v88 = getelementptr i8, ptr %context, i64 24
  %trees.89 = load ptr, ptr %v88
  %v90 = getelementptr i8, ptr %trees.89, i64 8
  %heap.91 = load ptr, ptr %v90
  %v92 = getelementptr i8, ptr %context, i64 88
  %allocate.93 = load ptr, ptr %v92
  %v94 = call ptr %allocate.93(ptr %heap.91, i32 10, i64 16, ptr %v80)
  %v95 = icmp ne ptr %v94, null
  br i1 %v95, label %ok.96, label %failed.97, !prof !0
ok.96:
  br label %endif.87
endif.87:
  %v77 = phi ptr [%v83, %for.69], [%v94, %ok.96]
  %v75 = add nsw i32 %v79, 1
  %v101 = icmp slt i32 %v75, %v46
  br i1 %v101, label %again.70, label %endfor.73
again.70:
  %v103 = load i32, ptr %fuel
  %v104 = icmp sge i32 %v103, 0
  br i1 %v104, label %for.69, label %poll.102, !prof !0
endfor.73:
  %v109 = phi ptr [%v68, %endif.53], [%v77, %endif.87]
  %v110 = trunc i64 %v44 to i32
  %v111 = add i32 %v110, 1
  %dynamic.112 = getelementptr i8, ptr %v43, i64 4
  %v113 = load i32, ptr %dynamic.112, align 4
  %v114 = icmp slt i32 %v113, %v111
  br i1 %v114, label %then.115, label %endif.117
then.115:
  %dynamic.118 = getelementptr i8, ptr %v43, i64 4
  %v119 = atomicrmw max ptr %dynamic.118, i32 %v111 monotonic
  br label %endif.117
endif.117:
  %v120 = mul i64 %v47, 2
  %v121 = add i64 %v120, 8
  %items.122 = getelementptr i8, ptr %v109, i64 %v121
  store i16 %value.5, ptr %items.122, align 2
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
failed.97:
  %v98 = getelementptr i8, ptr %context, i64 56
  %fail.99 = load ptr, ptr %v98
  %v100 = call ptr %fail.99(ptr %context, i32 3)
  br label %exit
poll.102:
  store i32 262144, ptr %fuel
  %v105 = getelementptr i8, ptr %context, i64 64
  %poll.106 = load ptr, ptr %v105
  %status.107 = call i32 %poll.106(ptr %context, i32 0)
  %v108 = icmp eq i32 %status.107, 0
  br i1 %v108, label %polled.71, label %exit, !prof !0
polled.71:
  br label %resume.72
exit:
  %v123 = getelementptr i8, ptr %context, i64 8
  %status.124 = load i32, ptr %v123
  ret i32 %status.124
}

!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
