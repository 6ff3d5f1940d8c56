define i32 @kept.push.kernel(ptr %context, ptr %args) nounwind {
entry:
  %fuel = alloca i32
  store i32 262144, ptr %fuel
  %count.1 = load i32, ptr %args, align 8
  %v2 = getelementptr i8, ptr %context, i64 24
  %trees.3 = load ptr, ptr %v2
  %v4 = load ptr, ptr %trees.3
  %v10 = icmp slt i32 0, %count.1
  br i1 %v10, label %resume.8, label %endfor.9
resume.8:
  %n.12 = phi i32 [0, %entry], [%n.11, %polled.7]
  br label %for.5
for.5:
  %n.13 = phi i32 [%n.12, %resume.8], [%n.11, %again.6]
  %v14 = load i32, ptr %fuel
  %fuel.15 = sub i32 %v14, 121
  store i32 %fuel.15, ptr %fuel
  %v16 = trunc i32 %n.13 to i16
  %pointer.17 = getelementptr i8, ptr %v4, i64 320
  %v18 = load atomic ptr, ptr %pointer.17 acquire, align 8
  %v19 = icmp eq ptr %v18, null
  br i1 %v19, label %then.20, label %endif.22
then.20:
  %v23 = getelementptr i8, ptr %context, i64 24
  %trees.24 = load ptr, ptr %v23
  %v25 = getelementptr i8, ptr %trees.24, i64 8
  %heap.26 = load ptr, ptr %v25
  %pointer.27 = getelementptr i8, ptr %v4, i64 320
  %v28 = getelementptr i8, ptr %context, i64 88
  %allocate.29 = load ptr, ptr %v28
  %v30 = call ptr %allocate.29(ptr %heap.26, i32 9, i64 16, ptr %pointer.27)
  %v31 = icmp ne ptr %v30, null
  br i1 %v31, label %ok.32, label %failed.33, !prof !0
ok.32:
  br label %endif.22
endif.22:
  %v37 = phi ptr [%v18, %for.5], [%v30, %ok.32]
  %dynamic.38 = getelementptr i8, ptr %v37, i64 4
  %v39 = atomicrmw add ptr %dynamic.38, i32 1 monotonic
  %v40 = icmp ult i32 %v39, 64
  %v41 = xor i1 %v40, true
  br i1 %v41, label %then.42, label %endif.44
then.42:
  %dynamic.45 = getelementptr i8, ptr %v37, i64 4
  %v46 = atomicrmw add ptr %dynamic.45, i32 -1 monotonic
  br label %endif.44
endif.44:
  br i1 %v40, label %ok.47, label %failed.48, !prof !0
ok.47:
  %v52 = sext i32 %v39 to i64
  %v53 = ashr i64 %v52, 2
  %v54 = trunc i64 %v53 to i32
  %v55 = and i64 %v52, 3
  %dynamic.56 = getelementptr i8, ptr %v37, i64 8
  %v57 = load atomic ptr, ptr %dynamic.56 acquire, align 8
  %v58 = icmp eq ptr %v57, null
  br i1 %v58, label %then.59, label %endif.61
then.59:
  %v62 = getelementptr i8, ptr %context, i64 24
  %trees.63 = load ptr, ptr %v62
  %v64 = getelementptr i8, ptr %trees.63, i64 8
  %heap.65 = load ptr, ptr %v64
  %dynamic.66 = getelementptr i8, ptr %v37, i64 8
  %v67 = getelementptr i8, ptr %context, i64 88
  %allocate.68 = load ptr, ptr %v67
  %v69 = call ptr %allocate.68(ptr %heap.65, i32 10, i64 16, ptr %dynamic.66)
  %v70 = icmp ne ptr %v69, null
  br i1 %v70, label %ok.71, label %failed.72, !prof !0
ok.71:
  br label %endif.61
endif.61:
  %v76 = phi ptr [%v57, %ok.47], [%v69, %ok.71]
  %v82 = icmp slt i32 0, %v54
  br i1 %v82, label %resume.80, label %endfor.81
resume.80:
  %v84 = phi i32 [0, %endif.61], [%v83, %polled.79]
  %v86 = phi ptr [%v76, %endif.61], [%v85, %polled.79]
  br label %for.77
for.77:
  %v87 = phi i32 [%v84, %resume.80], [%v83, %again.78]
  %v88 = phi ptr [%v86, %resume.80], [%v85, %again.78]
  %v89 = load i32, ptr %fuel
  %fuel.90 = sub i32 %v89, 12
  store i32 %fuel.90, ptr %fuel
  %v91 = load atomic ptr, ptr %v88 acquire, align 8
  %v92 = icmp eq ptr %v91, null
  br i1 %v92, label %then.93, label %endif.95
then.93:
  %v96 = getelementptr i8, ptr %context, i64 24
  %trees.97 = load ptr, ptr %v96
  %v98 = getelementptr i8, ptr %trees.97, i64 8
  %heap.99 = load ptr, ptr %v98
  %v100 = getelementptr i8, ptr %context, i64 88
  %allocate.101 = load ptr, ptr %v100
  %v102 = call ptr %allocate.101(ptr %heap.99, i32 10, i64 16, ptr %v88)
  %v103 = icmp ne ptr %v102, null
  br i1 %v103, label %ok.104, label %failed.105, !prof !0
ok.104:
  br label %endif.95
endif.95:
  %v85 = phi ptr [%v91, %for.77], [%v102, %ok.104]
  %v83 = add nsw i32 %v87, 1
  %v109 = icmp slt i32 %v83, %v54
  br i1 %v109, label %again.78, label %endfor.81
again.78:
  %v111 = load i32, ptr %fuel
  %v112 = icmp sge i32 %v111, 0
  br i1 %v112, label %for.77, label %poll.110, !prof !0
endfor.81:
  %v117 = phi ptr [%v76, %endif.61], [%v85, %endif.95]
  %v118 = trunc i64 %v52 to i32
  %v119 = add i32 %v118, 1
  %dynamic.120 = getelementptr i8, ptr %v37, i64 4
  %v121 = load i32, ptr %dynamic.120, align 4
  %v122 = icmp slt i32 %v121, %v119
  br i1 %v122, label %then.123, label %endif.125
then.123:
  %dynamic.126 = getelementptr i8, ptr %v37, i64 4
  %v127 = atomicrmw max ptr %dynamic.126, i32 %v119 monotonic
  br label %endif.125
endif.125:
  %v128 = mul i64 %v55, 2
  %pointer.129 = getelementptr i8, ptr %v4, i64 320
  %v130 = load atomic ptr, ptr %pointer.129 acquire, align 8
  %v131 = icmp eq ptr %v130, null
  br i1 %v131, label %then.132, label %endif.134
then.132:
  %v135 = getelementptr i8, ptr %context, i64 24
  %trees.136 = load ptr, ptr %v135
  %v137 = getelementptr i8, ptr %trees.136, i64 8
  %heap.138 = load ptr, ptr %v137
  %pointer.139 = getelementptr i8, ptr %v4, i64 320
  %v140 = getelementptr i8, ptr %context, i64 88
  %allocate.141 = load ptr, ptr %v140
  %v142 = call ptr %allocate.141(ptr %heap.138, i32 9, i64 16, ptr %pointer.139)
  %v143 = icmp ne ptr %v142, null
  br i1 %v143, label %ok.144, label %failed.145, !prof !0
ok.144:
  br label %endif.134
endif.134:
  %v149 = phi ptr [%v130, %endif.125], [%v142, %ok.144]
  %dynamic.150 = getelementptr i8, ptr %v149, i64 8
  %v151 = load atomic ptr, ptr %dynamic.150 acquire, align 8
  %v152 = icmp eq ptr %v151, null
  br i1 %v152, label %then.153, label %endif.155
then.153:
  %v156 = getelementptr i8, ptr %context, i64 24
  %trees.157 = load ptr, ptr %v156
  %v158 = getelementptr i8, ptr %trees.157, i64 8
  %heap.159 = load ptr, ptr %v158
  %dynamic.160 = getelementptr i8, ptr %v149, i64 8
  %v161 = getelementptr i8, ptr %context, i64 88
  %allocate.162 = load ptr, ptr %v161
  %v163 = call ptr %allocate.162(ptr %heap.159, i32 10, i64 16, ptr %dynamic.160)
  %v164 = icmp ne ptr %v163, null
  br i1 %v164, label %ok.165, label %failed.166, !prof !0
ok.165:
  br label %endif.155
endif.155:
  %v170 = phi ptr [%v151, %endif.134], [%v163, %ok.165]
  %v176 = icmp slt i32 0, %v54
  br i1 %v176, label %resume.174, label %endfor.175
resume.174:
  %v178 = phi i32 [0, %endif.155], [%v177, %polled.173]
  %v180 = phi ptr [%v170, %endif.155], [%v179, %polled.173]
  br label %for.171
for.171:
  %v181 = phi i32 [%v178, %resume.174], [%v177, %again.172]
  %v182 = phi ptr [%v180, %resume.174], [%v179, %again.172]
  %v183 = load i32, ptr %fuel
  %fuel.184 = sub i32 %v183, 12
  store i32 %fuel.184, ptr %fuel
  %v185 = load atomic ptr, ptr %v182 acquire, align 8
  %v186 = icmp eq ptr %v185, null
  br i1 %v186, label %then.187, label %endif.189
then.187:
  %v190 = getelementptr i8, ptr %context, i64 24
  %trees.191 = load ptr, ptr %v190
  %v192 = getelementptr i8, ptr %trees.191, i64 8
  %heap.193 = load ptr, ptr %v192
  %v194 = getelementptr i8, ptr %context, i64 88
  %allocate.195 = load ptr, ptr %v194
  %v196 = call ptr %allocate.195(ptr %heap.193, i32 10, i64 16, ptr %v182)
  %v197 = icmp ne ptr %v196, null
  br i1 %v197, label %ok.198, label %failed.199, !prof !0
ok.198:
  br label %endif.189
endif.189:
  %v179 = phi ptr [%v185, %for.171], [%v196, %ok.198]
  %v177 = add nsw i32 %v181, 1
  %v203 = icmp slt i32 %v177, %v54
  br i1 %v203, label %again.172, label %endfor.175
again.172:
  %v205 = load i32, ptr %fuel
  %v206 = icmp sge i32 %v205, 0
  br i1 %v206, label %for.171, label %poll.204, !prof !0
endfor.175:
  %v211 = phi ptr [%v170, %endif.155], [%v179, %endif.189]
  %dynamic.212 = getelementptr i8, ptr %v149, i64 4
  %v213 = load i32, ptr %dynamic.212, align 4
  %v214 = icmp slt i32 %v213, %v119
  br i1 %v214, label %then.215, label %endif.217
then.215:
  %dynamic.218 = getelementptr i8, ptr %v149, i64 4
  %v219 = atomicrmw max ptr %dynamic.218, i32 %v119 monotonic
  br label %endif.217
endif.217:
  %v220 = add i64 %v128, 8
  %items.221 = getelementptr i8, ptr %v211, i64 %v220
  store i16 %v16, ptr %items.221, align 2
  %n.11 = add nsw i32 %n.13, 1
  %v222 = icmp slt i32 %n.11, %count.1
  br i1 %v222, label %again.6, label %endfor.9
again.6:
  %v224 = load i32, ptr %fuel
  %v225 = icmp sge i32 %v224, 0
  br i1 %v225, label %for.5, label %poll.223, !prof !0
endfor.9:
  ret i32 0
failed.33:
  %v34 = getelementptr i8, ptr %context, i64 56
  %fail.35 = load ptr, ptr %v34
  %v36 = call ptr %fail.35(ptr %context, i32 0)
  br label %exit
failed.48:
  %v49 = getelementptr i8, ptr %context, i64 56
  %fail.50 = load ptr, ptr %v49
  %v51 = call ptr %fail.50(ptr %context, i32 1)
  br label %exit
failed.72:
  %v73 = getelementptr i8, ptr %context, i64 56
  %fail.74 = load ptr, ptr %v73
  %v75 = call ptr %fail.74(ptr %context, i32 2)
  br label %exit
failed.105:
  %v106 = getelementptr i8, ptr %context, i64 56
  %fail.107 = load ptr, ptr %v106
  %v108 = call ptr %fail.107(ptr %context, i32 3)
  br label %exit
poll.110:
  store i32 262144, ptr %fuel
  %v113 = getelementptr i8, ptr %context, i64 64
  %poll.114 = load ptr, ptr %v113
  %status.115 = call i32 %poll.114(ptr %context, i32 0)
  %v116 = icmp eq i32 %status.115, 0
  br i1 %v116, label %polled.79, label %exit, !prof !0
polled.79:
  br label %resume.80
failed.145:
  %v146 = getelementptr i8, ptr %context, i64 56
  %fail.147 = load ptr, ptr %v146
  %v148 = call ptr %fail.147(ptr %context, i32 4)
  br label %exit
failed.166:
  %v167 = getelementptr i8, ptr %context, i64 56
  %fail.168 = load ptr, ptr %v167
  %v169 = call ptr %fail.168(ptr %context, i32 5)
  br label %exit
failed.199:
  %v200 = getelementptr i8, ptr %context, i64 56
  %fail.201 = load ptr, ptr %v200
  %v202 = call ptr %fail.201(ptr %context, i32 6)
  br label %exit
poll.204:
  store i32 262144, ptr %fuel
  %v207 = getelementptr i8, ptr %context, i64 64
  %poll.208 = load ptr, ptr %v207
  %status.209 = call i32 %poll.208(ptr %context, i32 0)
  %v210 = icmp eq i32 %status.209, 0
  br i1 %v210, label %polled.173, label %exit, !prof !0
polled.173:
  br label %resume.174
poll.223:
  store i32 262144, ptr %fuel
  %v226 = getelementptr i8, ptr %context, i64 64
  %poll.227 = load ptr, ptr %v226
  %status.228 = call i32 %poll.227(ptr %context, i32 0)
  %v229 = icmp eq i32 %status.228, 0
  br i1 %v229, label %polled.7, label %exit, !prof !0
polled.7:
  br label %resume.8
exit:
  %v230 = getelementptr i8, ptr %context, i64 8
  %status.231 = load i32, ptr %v230
  ret i32 %status.231
}

!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
