define internal i32 @kept.norm.packed.kernel.loop1(ptr %context, ptr %captured, i32 %begin.6, i32 %end.5, i32 %thread) nounwind {
entry:
  %args = load ptr, ptr %captured
  %v1 = getelementptr i8, ptr %captured, i64 8
  %v2 = load ptr, ptr %v1, align 8
  %v3 = getelementptr i8, ptr %captured, i64 16
  %squares.4 = load ptr, ptr %v3, align 8
  %v7 = sub i32 %end.5, %begin.6
  %v8 = and i32 %v7, 15
  %v9 = icmp slt i32 %begin.6, %end.5
  %v10 = sub i32 %end.5, %v8
  %v11 = select i1 %v9, i32 %v10, i32 %begin.6
  %v15 = icmp slt i32 %begin.6, %v11
  br i1 %v15, label %for.12, label %endfor.14
for.12:
  %i.17 = phi i32 [%begin.6, %entry], [%i.16, %next.13]
  %partial.19 = phi <16 x double> [splat (double 0x8000000000000000), %entry], [%v18, %next.13]
  %v20 = sext i32 %i.17 to i64
  %v21 = mul i64 %v20, 8
  %x.22 = getelementptr i8, ptr %v2, i64 %v21
  %v23 = load <16 x double>, ptr %x.22, align 8
  %v24 = fmul contract <16 x double> %v23, %v23
  %v18 = fadd contract <16 x double> %partial.19, %v24
  br label %next.13
next.13:
  %i.16 = add nsw i32 %i.17, 16
  %v25 = icmp slt i32 %i.16, %v11
  br i1 %v25, label %for.12, label %endfor.14
endfor.14:
  %v26 = phi <16 x double> [splat (double 0x8000000000000000), %entry], [%v18, %next.13]
  %v27 = call reassoc double @llvm.vector.reduce.fadd.v16f64(double 0x8000000000000000, <16 x double> %v26)
  %v28 = fadd contract double 0x8000000000000000, %v27
  %v32 = icmp slt i32 %v11, %end.5
  br i1 %v32, label %for.29, label %endfor.31
for.29:
  %i.34 = phi i32 [%v11, %endfor.14], [%i.33, %next.30]
  %partial.36 = phi double [%v28, %endfor.14], [%v35, %next.30]
  %v37 = sext i32 %i.34 to i64
  %v38 = mul i64 %v37, 8
  %x.39 = getelementptr i8, ptr %v2, i64 %v38
  %v40 = load double, ptr %x.39, align 8
  %v41 = fmul contract double %v40, %v40
  %v35 = fadd contract double %partial.36, %v41
  br label %next.30
next.30:
  %i.33 = add nsw i32 %i.34, 1
  %v42 = icmp slt i32 %i.33, %end.5
  br i1 %v42, label %for.29, label %endfor.31
endfor.31:
  %partial.43 = phi double [%v28, %endfor.14], [%v35, %next.30]
  %v44 = bitcast double %partial.43 to i64
  %v45 = icmp ne i64 %v44, -9223372036854775808
  br i1 %v45, label %then.46, label %endif.48
then.46:
  %v49 = getelementptr double, ptr %squares.4, i32 0
  %v50 = atomicrmw fadd ptr %v49, double %partial.43 monotonic
  br label %endif.48
endif.48:
  ret i32 0
}

define i32 @kept.norm.packed.kernel(ptr %context, ptr %args) nounwind {
entry:
  %squares.1 = alloca [1 x double], align 8
  %captured.6 = alloca [3 x i64], align 8
  call void @llvm.memset.p0.i64(ptr %squares.1, i8 0, i64 8, i1 false)
  %v2 = getelementptr double, ptr %squares.1, i32 0
  store double 0x0000000000000000, ptr %v2, align 8
  %v3 = getelementptr i8, ptr %args, i64 8
  %v4 = load i32, ptr %v3, align 8
  %v5 = load ptr, ptr %args, align 8
  store ptr %args, ptr %captured.6
  %v7 = getelementptr i8, ptr %captured.6, i64 8
  store ptr %v5, ptr %v7, align 8
  %v8 = getelementptr i8, ptr %captured.6, i64 16
  store ptr %squares.1, ptr %v8, align 8
  %v9 = getelementptr i8, ptr %context, i64 40
  %threads.10 = load i32, ptr %v9
  %v11 = getelementptr i8, ptr %context, i64 112
  %parallel_for.12 = load ptr, ptr %v11
  %status.13 = call i32 %parallel_for.12(ptr %context, ptr @kept.norm.packed.kernel.loop1, ptr %captured.6, i32 0, i32 %v4, i32 26240, i32 %threads.10)
  %v14 = icmp eq i32 %status.13, 0
  br i1 %v14, label %ok.15, label %exit, !prof !0
ok.15:
  %v16 = getelementptr double, ptr %squares.1, i32 0
  %v17 = load double, ptr %v16, align 8
  %v18 = call double @llvm.sqrt.f64(double %v17)
  %v19 = getelementptr i8, ptr %args, i64 24
  store double %v18, ptr %v19, align 8
  ret i32 0
exit:
  %v20 = getelementptr i8, ptr %context, i64 8
  %status.21 = load i32, ptr %v20
  ret i32 %status.21
}

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare double @llvm.vector.reduce.fadd.v16f64(double, <16 x double>)
declare double @llvm.sqrt.f64(double)
!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
