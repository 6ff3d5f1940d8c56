define i32 @kept.get_items.kernel(ptr %context, ptr %args) nounwind {
entry:
  %fuel = alloca i32
  store i32 262144, ptr %fuel
  %i0.1 = load i32, ptr %args, align 8
  %v2 = getelementptr i8, ptr %args, i64 8
  %i1.3 = load i32, ptr %v2, align 8
  %v4 = icmp ult i32 %i0.1, 2
  %v5 = icmp ult i32 %i1.3, 64
  %v6 = and i1 %v4, %v5
  br i1 %v6, label %ok.7, label %failed.8, !prof !0
ok.7:
  %v15 = getelementptr i8, ptr %context, i64 24
  %trees.16 = load ptr, ptr %v15
  %v17 = load ptr, ptr %trees.16
  %v18 = sext i32 %i0.1 to i64
  %v19 = mul i64 %v18, 8
  %v20 = add i64 %v19, 312
  %pointer.21 = getelementptr i8, ptr %v17, i64 %v20
  %v22 = load atomic ptr, ptr %pointer.21 acquire, align 8
  %v23 = icmp ne ptr %v22, null
  br i1 %v23, label %then.24, label %endif.26
then.24:
  %v27 = sext i32 %i1.3 to i64
  %v28 = ashr i64 %v27, 2
  %v29 = trunc i64 %v28 to i32
  %v30 = and i64 %v27, 3
  %dynamic.31 = getelementptr i8, ptr %v22, i64 8
  %v32 = load atomic ptr, ptr %dynamic.31 acquire, align 8
  br label %while.33
while.33:
  %v38 = phi ptr [%v32, %then.24], [%v37, %again.35]
  %v40 = phi i32 [%v29, %then.24], [%v39, %again.35]
  %v41 = icmp sgt i32 %v40, 0
  %v42 = icmp ne ptr %v38, null
  %v43 = and i1 %v41, %v42
  br i1 %v43, label %do.34, label %endwhile.36
do.34:
  %v44 = phi ptr [%v38, %while.33]
  %v45 = phi i32 [%v40, %while.33]
  %v48 = load i32, ptr %fuel
  %fuel.49 = sub i32 %v48, 7
  store i32 %fuel.49, ptr %fuel
  %v50 = icmp sge i32 %fuel.49, 0
  br i1 %v50, label %polled.46, label %poll.47, !prof !0
polled.46:
  %v37 = load atomic ptr, ptr %v44 acquire, align 8
  %v39 = add i32 %v45, -1
  br label %again.35
again.35:
  br label %while.33
endwhile.36:
  %v56 = phi ptr [%v38, %while.33]
  %v57 = phi i32 [%v40, %while.33]
  %v58 = icmp ne ptr %v56, null
  br i1 %v58, label %then.59, label %endif.61
then.59:
  %v62 = mul i64 %v30, 2
  %v63 = add i64 %v62, 8
  %items.64 = getelementptr i8, ptr %v56, i64 %v63
  %v65 = load i16, ptr %items.64, align 2
  br label %endif.61
endif.61:
  %v66 = phi i16 [0, %endwhile.36], [%v65, %then.59]
  br label %endif.26
endif.26:
  %v67 = phi i16 [0, %ok.7], [%v66, %endif.61]
  %v68 = getelementptr i8, ptr %args, i64 16
  store i16 %v67, ptr %v68, align 8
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
poll.47:
  store i32 262144, ptr %fuel
  %v51 = getelementptr i8, ptr %context, i64 64
  %poll.52 = load ptr, ptr %v51
  %status.53 = call i32 %poll.52(ptr %context, i32 0)
  %v54 = icmp eq i32 %status.53, 0
  br i1 %v54, label %ok.55, label %exit, !prof !0
ok.55:
  br label %polled.46
exit:
  %v69 = getelementptr i8, ptr %context, i64 8
  %status.70 = load i32, ptr %v69
  ret i32 %status.70
}

!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
