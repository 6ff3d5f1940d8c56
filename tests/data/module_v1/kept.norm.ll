define internal i32 @kept.norm.kernel.loop1(ptr %context, ptr %captured, i32 %begin.11, i32 %end.12, i32 %thread) nounwind {
entry:
  %args = load ptr, ptr %captured
  %v1 = getelementptr i8, ptr %captured, i64 8
  %v2 = load i64, ptr %v1, align 8
  %v3 = getelementptr i8, ptr %captured, i64 16
  %v4 = load ptr, ptr %v3, align 8
  %v5 = getelementptr i8, ptr %captured, i64 24
  %squares.6 = load ptr, ptr %v5, align 8
  %v13 = icmp slt i32 %begin.11, %end.12
  br i1 %v13, label %for.7, label %endfor.10
for.7:
  %i.15 = phi i32 [%begin.11, %entry], [%i.14, %again.8]
  %partial.17 = phi double [0x8000000000000000, %entry], [%v16, %again.8]
  %v18 = sext i32 %i.15 to i64
  %v19 = mul i64 %v18, %v2
  %x.20 = getelementptr i8, ptr %v4, i64 %v19
  %v21 = load double, ptr %x.20, align 1
  %v22 = fmul contract double %v21, %v21
  %v16 = fadd contract double %partial.17, %v22
  %i.14 = add nsw i32 %i.15, 1
  %v23 = icmp slt i32 %i.14, %end.12
  br i1 %v23, label %again.8, label %endfor.10
again.8:
  br label %for.7
endfor.10:
  %partial.24 = phi double [0x8000000000000000, %entry], [%v16, %for.7]
  %v25 = bitcast double %partial.24 to i64
  %v26 = icmp ne i64 %v25, -9223372036854775808
  br i1 %v26, label %then.27, label %endif.29
then.27:
  %v30 = getelementptr double, ptr %squares.6, i32 0
  %v31 = atomicrmw fadd ptr %v30, double %partial.24 monotonic
  br label %endif.29
endif.29:
  ret i32 0
}

define i32 @kept.norm.kernel(ptr %context, ptr %args) nounwind {
entry:
  %squares.1 = alloca [1 x double], align 8
  %captured.8 = alloca [4 x i64], align 8
  call void @llvm.memset.p0.i64(ptr %squares.1, i8 0, i64 8, i1 false)
  %v2 = getelementptr double, ptr %squares.1, i32 0
  store double 0x0000000000000000, ptr %v2, align 8
  %v3 = getelementptr i8, ptr %args, i64 8
  %v4 = load i32, ptr %v3, align 8
  %v5 = getelementptr i8, ptr %args, i64 16
  %v6 = load i64, ptr %v5, align 8
  %v7 = load ptr, ptr %args, align 8
  store ptr %args, ptr %captured.8
  %v9 = getelementptr i8, ptr %captured.8, i64 8
  store i64 %v6, ptr %v9, align 8
  %v10 = getelementptr i8, ptr %captured.8, i64 16
  store ptr %v7, ptr %v10, align 8
  %v11 = getelementptr i8, ptr %captured.8, i64 24
  store ptr %squares.1, ptr %v11, align 8
  %v12 = getelementptr i8, ptr %context, i64 40
  %threads.13 = load i32, ptr %v12
  %v14 = getelementptr i8, ptr %context, i64 112
  %parallel_for.15 = load ptr, ptr %v14
  %status.16 = call i32 %parallel_for.15(ptr %context, ptr @kept.norm.kernel.loop1, ptr %captured.8, i32 0, i32 %v4, i32 26240, i32 %threads.13)
  %v17 = icmp eq i32 %status.16, 0
  br i1 %v17, label %ok.18, label %exit, !prof !0
ok.18:
  %v19 = getelementptr double, ptr %squares.1, i32 0
  %v20 = load double, ptr %v19, align 8
  %v21 = call double @llvm.sqrt.f64(double %v20)
  %v22 = getelementptr i8, ptr %args, i64 24
  store double %v21, ptr %v22, align 8
  ret i32 0
exit:
  %v23 = getelementptr i8, ptr %context, i64 8
  %status.24 = load i32, ptr %v23
  ret i32 %status.24
}

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare double @llvm.sqrt.f64(double)
!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
