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
  br label %resume.36
resume.36:
  %v40 = phi ptr [%v32, %then.24], [%v39, %polled.35]
  %v42 = phi i32 [%v29, %then.24], [%v41, %polled.35]
  br label %while.33
while.33:
  %v43 = phi ptr [%v40, %resume.36], [%v39, %again.34]
  %v44 = phi i32 [%v42, %resume.36], [%v41, %again.34]
  %v45 = icmp sgt i32 %v44, 0
  %v46 = icmp ne ptr %v43, null
  %v47 = and i1 %v45, %v46
  br i1 %v47, label %do.37, label %endwhile.38
do.37:
  %v48 = phi ptr [%v43, %while.33]
  %v49 = phi i32 [%v44, %while.33]
  %v50 = load i32, ptr %fuel
  %fuel.51 = sub i32 %v50, 7
  store i32 %fuel.51, ptr %fuel
  %v39 = load atomic ptr, ptr %v48 acquire, align 8
  %v41 = add i32 %v49, -1
  br label %again.34
again.34:
  %v53 = load i32, ptr %fuel
  %v54 = icmp sge i32 %v53, 0
  br i1 %v54, label %while.33, label %poll.52, !prof !0
endwhile.38:
  %v59 = phi ptr [%v43, %while.33]
  %v60 = phi i32 [%v44, %while.33]
  %v61 = icmp ne ptr %v59, null
  br i1 %v61, label %then.62, label %endif.64
then.62:
  %v65 = mul i64 %v30, 2
  %v66 = add i64 %v65, 8
  %items.67 = getelementptr i8, ptr %v59, i64 %v66
  %v68 = load i16, ptr %items.67, align 2
  br label %endif.64
endif.64:
  %v69 = phi i16 [0, %endwhile.38], [%v68, %then.62]
  br label %endif.26
endif.26:
  %v70 = phi i16 [0, %ok.7], [%v69, %endif.64]
  %v71 = getelementptr i8, ptr %args, i64 16
  store i16 %v70, ptr %v71, align 8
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
poll.52:
  store i32 262144, ptr %fuel
  %v55 = getelementptr i8, ptr %context, i64 64
  %poll.56 = load ptr, ptr %v55
  %status.57 = call i32 %poll.56(ptr %context, i32 0)
  %v58 = icmp eq i32 %status.57, 0
  br i1 %v58, label %polled.35, label %exit, !prof !0
polled.35:
  br label %resume.36
exit:
  %v72 = getelementptr i8, ptr %context, i64 8
  %status.73 = load i32, ptr %v72
  ret i32 %status.73
}

!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
