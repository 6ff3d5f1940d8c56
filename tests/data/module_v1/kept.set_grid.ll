define i32 @kept.set_grid.kernel(ptr %context, ptr %args) nounwind {
entry:
  %i0.1 = load i32, ptr %args, align 8
  %v2 = getelementptr i8, ptr %args, i64 8
  %i1.3 = load i32, ptr %v2, align 8
  %v4 = getelementptr i8, ptr %args, i64 16
  %value.5 = load i32, ptr %v4, align 8
  %v6 = icmp ult i32 %i0.1, 32
  %v7 = icmp ult i32 %i1.3, 32
  %v8 = and i1 %v6, %v7
  br i1 %v8, label %ok.9, label %failed.10, !prof !0
ok.9:
  %v17 = getelementptr i8, ptr %context, i64 24
  %trees.18 = load ptr, ptr %v17
  %v19 = load ptr, ptr %trees.18
  %v20 = ashr i32 %i0.1, 3
  %v21 = sext i32 %v20 to i64
  %v22 = mul i64 %v21, 4
  %v23 = ashr i32 %i1.3, 3
  %v24 = sext i32 %v23 to i64
  %v25 = add i64 %v22, %v24
  %v26 = mul i64 %v25, 8
  %v27 = add i64 %v26, 168
  %v28 = mul i64 %v21, 32
  %v29 = mul i64 %v24, 8
  %v30 = add i64 %v28, %v29
  %v31 = add i64 %v30, 168
  %pointer.32 = getelementptr i8, ptr %v19, i64 %v31
  %v33 = load atomic ptr, ptr %pointer.32 acquire, align 8
  %v34 = icmp eq ptr %v33, null
  br i1 %v34, label %then.35, label %endif.37
then.35:
  %v38 = getelementptr i8, ptr %context, i64 24
  %trees.39 = load ptr, ptr %v38
  %v40 = getelementptr i8, ptr %trees.39, i64 8
  %heap.41 = load ptr, ptr %v40
  %pointer.42 = getelementptr i8, ptr %v19, i64 %v27
  %v43 = getelementptr i8, ptr %context, i64 88
  %allocate.44 = load ptr, ptr %v43
  %v45 = call ptr %allocate.44(ptr %heap.41, i32 6, i64 264, ptr %pointer.42)
  %v46 = icmp ne ptr %v45, null
  br i1 %v46, label %ok.47, label %failed.48, !prof !0
ok.47:
  br label %endif.37
endif.37:
  %v52 = phi ptr [%v33, %ok.9], [%v45, %ok.47]
  %v53 = and i32 %i0.1, 7
  %v54 = sext i32 %v53 to i64
  %v55 = mul i64 %v54, 8
  %v56 = and i32 %i1.3, 7
  %v57 = sext i32 %v56 to i64
  %v58 = add i64 %v55, %v57
  %v59 = ashr i64 %v58, 3
  %v60 = and i64 %v58, 7
  %v61 = trunc i64 %v60 to i8
  %v62 = and i8 %v61, 7
  %v63 = shl i8 1, %v62
  %v64 = add i64 %v59, 256
  %mask.65 = getelementptr i8, ptr %v52, i64 %v64
  %v66 = load i8, ptr %mask.65, align 1
  %v67 = and i8 %v66, %v63
  %v68 = icmp ne i8 %v67, 0
  %v69 = xor i1 %v68, true
  br i1 %v69, label %then.70, label %endif.72
then.70:
  %mask.73 = getelementptr i8, ptr %v52, i64 %v64
  %v74 = atomicrmw or ptr %mask.73, i8 %v63 monotonic
  br label %endif.72
endif.72:
  %v75 = mul i64 %v54, 32
  %v76 = mul i64 %v57, 4
  %v77 = add i64 %v75, %v76
  %grid.78 = getelementptr i8, ptr %v52, i64 %v77
  store i32 %value.5, ptr %grid.78, align 4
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
failed.48:
  %v49 = getelementptr i8, ptr %context, i64 56
  %fail.50 = load ptr, ptr %v49
  %v51 = call ptr %fail.50(ptr %context, i32 1)
  br label %exit
exit:
  %v79 = getelementptr i8, ptr %context, i64 8
  %status.80 = load i32, ptr %v79
  ret i32 %status.80
}

!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
