define i32 @kept.get_grid.kernel(ptr %context, ptr %args) nounwind {
entry:
  %i0.1 = load i32, ptr %args, align 8
  %v2 = getelementptr i8, ptr %args, i64 8
  %i1.3 = load i32, ptr %v2, align 8
  %v4 = icmp ult i32 %i0.1, 32
  %v5 = icmp ult i32 %i1.3, 32
  %v6 = and i1 %v4, %v5
  br i1 %v6, label %ok.7, label %failed.8, !prof !0
ok.7:
  %v15 = getelementptr i8, ptr %context, i64 24
  %trees.16 = load ptr, ptr %v15
  %v17 = load ptr, ptr %trees.16
  %v18 = ashr i32 %i0.1, 3
  %v19 = sext i32 %v18 to i64
  %v20 = ashr i32 %i1.3, 3
  %v21 = sext i32 %v20 to i64
  %v22 = mul i64 %v19, 32
  %v23 = mul i64 %v21, 8
  %v24 = add i64 %v22, %v23
  %v25 = add i64 %v24, 168
  %pointer.26 = getelementptr i8, ptr %v17, i64 %v25
  %v27 = load atomic ptr, ptr %pointer.26 acquire, align 8
  %v28 = icmp ne ptr %v27, null
  br i1 %v28, label %then.29, label %endif.31
then.29:
  %v32 = and i32 %i0.1, 7
  %v33 = sext i32 %v32 to i64
  %v34 = and i32 %i1.3, 7
  %v35 = sext i32 %v34 to i64
  %v36 = mul i64 %v33, 32
  %v37 = mul i64 %v35, 4
  %v38 = add i64 %v36, %v37
  %grid.39 = getelementptr i8, ptr %v27, i64 %v38
  %v40 = load i32, ptr %grid.39, align 4
  br label %endif.31
endif.31:
  %v41 = phi i32 [0, %ok.7], [%v40, %then.29]
  %v42 = getelementptr i8, ptr %args, i64 16
  store i32 %v41, ptr %v42, align 8
  ret i32 0
failed.8:
  %v9 = getelementptr i8, ptr %context, i64 56
  %fail.10 = load ptr, ptr %v9
  %v11 = call ptr %fail.10(ptr %context, i32 0)
  %v12 = sext i32 %i0.1 to i64
  store i64 %v12, ptr %v11, align 8
  %v13 = sext i32 %i1.3 to i64
  %v14 = getelementptr i8, ptr %v11, i64 8
  store i64 %v13, ptr %v14, align 8
  br label %exit
exit:
  %v43 = getelementptr i8, ptr %context, i64 8
  %status.44 = load i32, ptr %v43
  ret i32 %status.44
}

!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
