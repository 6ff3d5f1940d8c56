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
  %v16 = icmp slt i32 %begin.6, %v11
  br i1 %v16, label %for.12, label %endfor.15
for.12:
  %i.18 = phi i32 [%begin.6, %entry], [%i.17, %again.13]
  %partial.20 = phi <16 x double> [splat (double 0x8000000000000000), %entry], [%v19, %again.13]
  %v21 = sext i32 %i.18 to i64
  %v22 = mul i64 %v21, 8
  %x.23 = getelementptr i8, ptr %v2, i64 %v22
  %v24 = load <16 x double>, ptr %x.23, align 8
  %v25 = fmul contract <16 x double> %v24, %v24
  %v19 = fadd contract <16 x double> %partial.20, %v25
  %i.17 = add nsw i32 %i.18, 16
  %v26 = icmp slt i32 %i.17, %v11
  br i1 %v26, label %again.13, label %endfor.15
again.13:
  br label %for.12
endfor.15:
  %v27 = phi <16 x double> [splat (double 0x8000000000000000), %entry], [%v19, %for.12]
  %v28 = call reassoc double @llvm.vector.reduce.fadd.v16f64(double 0x8000000000000000, <16 x double> %v27)
  %v29 = fadd contract double 0x8000000000000000, %v28
  %v34 = icmp slt i32 %v11, %end.5
  br i1 %v34, label %for.30, label %endfor.33
for.30:
  %i.36 = phi i32 [%v11, %endfor.15], [%i.35, %again.31]
  %partial.38 = phi double [%v29, %endfor.15], [%v37, %again.31]
  %v39 = sext i32 %i.36 to i64
  %v40 = mul i64 %v39, 8
  %x.41 = getelementptr i8, ptr %v2, i64 %v40
  %v42 = load double, ptr %x.41, align 8
  %v43 = fmul contract double %v42, %v42
  %v37 = fadd contract double %partial.38, %v43
  %i.35 = add nsw i32 %i.36, 1
  %v44 = icmp slt i32 %i.35, %end.5
  br i1 %v44, label %again.31, label %endfor.33
again.31:
  br label %for.30
endfor.33:
  %partial.45 = phi double [%v29, %endfor.15], [%v37, %for.30]
  %v46 = bitcast double %partial.45 to i64
  %v47 = icmp ne i64 %v46, -9223372036854775808
  br i1 %v47, label %then.48, label %endif.50
then.48:
  %v51 = getelementptr double, ptr %squares.4, i32 0
  %v52 = atomicrmw fadd ptr %v51, double %partial.45 monotonic
  br label %endif.50
endif.50:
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
