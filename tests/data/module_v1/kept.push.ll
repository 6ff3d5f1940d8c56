define i32 @kept.push.kernel(ptr %context, ptr %args) nounwind {
entry:
  %fuel = alloca i32
  store i32 262144, ptr %fuel
  %count.1 = load i32, ptr %args, align 8
  %v2 = getelementptr i8, ptr %context, i64 24
  %trees.3 = load ptr, ptr %v2
  %v4 = load ptr, ptr %trees.3
  %v8 = icmp slt i32 0, %count.1
  br i1 %v8, label %for.5, label %endfor.7
for.5:
  %n.10 = phi i32 [0, %entry], [%n.9, %next.6]
  %v13 = load i32, ptr %fuel
  %fuel.14 = sub i32 %v13, 97
  store i32 %fuel.14, ptr %fuel
  %v15 = icmp sge i32 %fuel.14, 0
  br i1 %v15, label %polled.11, label %poll.12, !prof !0
polled.11:
  %v21 = trunc i32 %n.10 to i16
  %pointer.22 = getelementptr i8, ptr %v4, i64 320
  %v23 = load atomic ptr, ptr %pointer.22 acquire, align 8
  %v24 = icmp eq ptr %v23, null
  br i1 %v24, label %then.25, label %endif.27
then.25:
  %v28 = getelementptr i8, ptr %context, i64 24
  %trees.29 = load ptr, ptr %v28
  %v30 = getelementptr i8, ptr %trees.29, i64 8
  %heap.31 = load ptr, ptr %v30
  %pointer.32 = getelementptr i8, ptr %v4, i64 320
  %v33 = getelementptr i8, ptr %context, i64 88
  %allocate.34 = load ptr, ptr %v33
  %v35 = call ptr %allocate.34(ptr %heap.31, i32 9, i64 16, ptr %pointer.32)
  %v36 = icmp ne ptr %v35, null
  br i1 %v36, label %ok.37, label %failed.38, !prof !0
ok.37:
  br label %endif.27
endif.27:
  %v42 = phi ptr [%v23, %polled.11], [%v35, %ok.37]
  %dynamic.43 = getelementptr i8, ptr %v42, i64 4
  %v44 = atomicrmw add ptr %dynamic.43, i32 1 monotonic
  %v45 = icmp ult i32 %v44, 64
  %v46 = xor i1 %v45, true
  br i1 %v46, label %then.47, label %endif.49
then.47:
  %dynamic.50 = getelementptr i8, ptr %v42, i64 4
  %v51 = atomicrmw add ptr %dynamic.50, i32 -1 monotonic
  br label %endif.49
endif.49:
  br i1 %v45, label %ok.52, label %failed.53, !prof !0
ok.52:
  %v57 = sext i32 %v44 to i64
  %v58 = ashr i64 %v57, 2
  %v59 = trunc i64 %v58 to i32
  %v60 = and i64 %v57, 3
  %dynamic.61 = getelementptr i8, ptr %v42, i64 8
  %v62 = load atomic ptr, ptr %dynamic.61 acquire, align 8
  %v63 = icmp eq ptr %v62, null
  br i1 %v63, label %then.64, label %endif.66
then.64:
  %v67 = getelementptr i8, ptr %context, i64 24
  %trees.68 = load ptr, ptr %v67
  %v69 = getelementptr i8, ptr %trees.68, i64 8
  %heap.70 = load ptr, ptr %v69
  %dynamic.71 = getelementptr i8, ptr %v42, i64 8
  %v72 = getelementptr i8, ptr %context, i64 88
  %allocate.73 = load ptr, ptr %v72
  %v74 = call ptr %allocate.73(ptr %heap.70, i32 10, i64 16, ptr %dynamic.71)
  %v75 = icmp ne ptr %v74, null
  br i1 %v75, label %ok.76, label %failed.77, !prof !0
ok.76:
  br label %endif.66
endif.66:
  %v81 = phi ptr [%v62, %ok.52], [%v74, %ok.76]
  %v85 = icmp slt i32 0, %v59
  br i1 %v85, label %for.82, label %endfor.84
for.82:
  %v87 = phi i32 [0, %endif.66], [%v86, %next.83]
  %v89 = phi ptr [%v81, %endif.66], [%v88, %next.83]
  %v92 = load i32, ptr %fuel
  %fuel.93 = sub i32 %v92, 12
  store i32 %fuel.93, ptr %fuel
  %v94 = icmp sge i32 %fuel.93, 0
  br i1 %v94, label %polled.90, label %poll.91, !prof !0
polled.90:
  %v100 = load atomic ptr, ptr %v89 acquire, align 8
  %v101 = icmp eq ptr %v100, null
  br i1 %v101, label %then.102, label %endif.104
then.102:
  %v105 = getelementptr i8, ptr %context, i64 24
  %trees.106 = load ptr, ptr %v105
  %v107 = getelementptr i8, ptr %trees.106, i64 8
  %heap.108 = load ptr, ptr %v107
  %v109 = getelementptr i8, ptr %context, i64 88
  %allocate.110 = load ptr, ptr %v109
  %v111 = call ptr %allocate.110(ptr %heap.108, i32 10, i64 16, ptr %v89)
  %v112 = icmp ne ptr %v111, null
  br i1 %v112, label %ok.113, label %failed.114, !prof !0
ok.113:
  br label %endif.104
endif.104:
  %v88 = phi ptr [%v100, %polled.90], [%v111, %ok.113]
  br label %next.83
next.83:
  %v86 = add nsw i32 %v87, 1
  %v118 = icmp slt i32 %v86, %v59
  br i1 %v118, label %for.82, label %endfor.84
endfor.84:
  %v119 = phi ptr [%v81, %endif.66], [%v88, %next.83]
  %v120 = trunc i64 %v57 to i32
  %v121 = add i32 %v120, 1
  %dynamic.122 = getelementptr i8, ptr %v42, i64 4
  %v123 = load i32, ptr %dynamic.122, align 4
  %v124 = icmp slt i32 %v123, %v121
  br i1 %v124, label %then.125, label %endif.127
then.125:
  %dynamic.128 = getelementptr i8, ptr %v42, i64 4
  %v129 = atomicrmw max ptr %dynamic.128, i32 %v121 monotonic
  br label %endif.127
endif.127:
  %v130 = mul i64 %v60, 2
  %pointer.131 = getelementptr i8, ptr %v4, i64 320
  %v132 = load atomic ptr, ptr %pointer.131 acquire, align 8
  %v133 = icmp eq ptr %v132, null
  br i1 %v133, label %then.134, label %endif.136
then.134:
  %v137 = getelementptr i8, ptr %context, i64 24
  %trees.138 = load ptr, ptr %v137
  %v139 = getelementptr i8, ptr %trees.138, i64 8
  %heap.140 = load ptr, ptr %v139
  %pointer.141 = getelementptr i8, ptr %v4, i64 320
  %v142 = getelementptr i8, ptr %context, i64 88
  %allocate.143 = load ptr, ptr %v142
  %v144 = call ptr %allocate.143(ptr %heap.140, i32 9, i64 16, ptr %pointer.141)
  %v145 = icmp ne ptr %v144, null
  br i1 %v145, label %ok.146, label %failed.147, !prof !0
ok.146:
  br label %endif.136
endif.136:
  %v151 = phi ptr [%v132, %endif.127], [%v144, %ok.146]
  %dynamic.152 = getelementptr i8, ptr %v151, i64 8
  %v153 = load atomic ptr, ptr %dynamic.152 acquire, align 8
  %v154 = icmp eq ptr %v153, null
  br i1 %v154, label %then.155, label %endif.157
then.155:
  %v158 = getelementptr i8, ptr %context, i64 24
  %trees.159 = load ptr, ptr %v158
  %v160 = getelementptr i8, ptr %trees.159, i64 8
  %heap.161 = load ptr, ptr %v160
  %dynamic.162 = getelementptr i8, ptr %v151, i64 8
  %v163 = getelementptr i8, ptr %context, i64 88
  %allocate.164 = load ptr, ptr %v163
  %v165 = call ptr %allocate.164(ptr %heap.161, i32 10, i64 16, ptr %dynamic.162)
  %v166 = icmp ne ptr %v165, null
  br i1 %v166, label %ok.167, label %failed.168, !prof !0
ok.167:
  br label %endif.157
endif.157:
  %v172 = phi ptr [%v153, %endif.136], [%v165, %ok.167]
  %v176 = icmp slt i32 0, %v59
  br i1 %v176, label %for.173, label %endfor.175
for.173:
  %v178 = phi i32 [0, %endif.157], [%v177, %next.174]
  %v180 = phi ptr [%v172, %endif.157], [%v179, %next.174]
  %v183 = load i32, ptr %fuel
  %fuel.184 = sub i32 %v183, 12
  store i32 %fuel.184, ptr %fuel
  %v185 = icmp sge i32 %fuel.184, 0
  br i1 %v185, label %polled.181, label %poll.182, !prof !0
polled.181:
  %v191 = load atomic ptr, ptr %v180 acquire, align 8
  %v192 = icmp eq ptr %v191, null
  br i1 %v192, label %then.193, label %endif.195
then.193:
  %v196 = getelementptr i8, ptr %context, i64 24
  %trees.197 = load ptr, ptr %v196
  %v198 = getelementptr i8, ptr %trees.197, i64 8
  %heap.199 = load ptr, ptr %v198
  %v200 = getelementptr i8, ptr %context, i64 88
  %allocate.201 = load ptr, ptr %v200
  %v202 = call ptr %allocate.201(ptr %heap.199, i32 10, i64 16, ptr %v180)
  %v203 = icmp ne ptr %v202, null
  br i1 %v203, label %ok.204, label %failed.205, !prof !0
ok.204:
  br label %endif.195
endif.195:
  %v179 = phi ptr [%v191, %polled.181], [%v202, %ok.204]
  br label %next.174
next.174:
  %v177 = add nsw i32 %v178, 1
  %v209 = icmp slt i32 %v177, %v59
  br i1 %v209, label %for.173, label %endfor.175
endfor.175:
  %v210 = phi ptr [%v172, %endif.157], [%v179, %next.174]
  %dynamic.211 = getelementptr i8, ptr %v151, i64 4
  %v212 = load i32, ptr %dynamic.211, align 4
  %v213 = icmp slt i32 %v212, %v121
  br i1 %v213, label %then.214, label %endif.216
then.214:
  %dynamic.217 = getelementptr i8, ptr %v151, i64 4
  %v218 = atomicrmw max ptr %dynamic.217, i32 %v121 monotonic
  br label %endif.216
endif.216:
  %v219 = add i64 %v130, 8
  %items.220 = getelementptr i8, ptr %v210, i64 %v219
  store i16 %v21, ptr %items.220, align 2
  br label %next.6
next.6:
  %n.9 = add nsw i32 %n.10, 1
  %v221 = icmp slt i32 %n.9, %count.1
  br i1 %v221, label %for.5, label %endfor.7
endfor.7:
  ret i32 0
poll.12:
  store i32 262144, ptr %fuel
  %v16 = getelementptr i8, ptr %context, i64 64
  %poll.17 = load ptr, ptr %v16
  %status.18 = call i32 %poll.17(ptr %context, i32 0)
  %v19 = icmp eq i32 %status.18, 0
  br i1 %v19, label %ok.20, label %exit, !prof !0
ok.20:
  br label %polled.11
failed.38:
  %v39 = getelementptr i8, ptr %context, i64 56
  %fail.40 = load ptr, ptr %v39
  %v41 = call ptr %fail.40(ptr %context, i32 0)
  br label %exit
failed.53:
  %v54 = getelementptr i8, ptr %context, i64 56
  %fail.55 = load ptr, ptr %v54
  %v56 = call ptr %fail.55(ptr %context, i32 1)
  br label %exit
failed.77:
  %v78 = getelementptr i8, ptr %context, i64 56
  %fail.79 = load ptr, ptr %v78
  %v80 = call ptr %fail.79(ptr %context, i32 2)
  br label %exit
poll.91:
  store i32 262144, ptr %fuel
  %v95 = getelementptr i8, ptr %context, i64 64
  %poll.96 = load ptr, ptr %v95
  %status.97 = call i32 %poll.96(ptr %context, i32 0)
  %v98 = icmp eq i32 %status.97, 0
  br i1 %v98, label %ok.99, label %exit, !prof !0
ok.99:
  br label %polled.90
failed.114:
  %v115 = getelementptr i8, ptr %context, i64 56
  %fail.116 = load ptr, ptr %v115
  %v117 = call ptr %fail.116(ptr %context, i32 3)
  br label %exit
failed.147:
  %v148 = getelementptr i8, ptr %context, i64 56
  %fail.149 = load ptr, ptr %v148
  %v150 = call ptr %fail.149(ptr %context, i32 4)
  br label %exit
failed.168:
  %v169 = getelementptr i8, ptr %context, i64 56
  %fail.170 = load ptr, ptr %v169
  %v171 = call ptr %fail.170(ptr %context, i32 5)
  br label %exit
poll.182:
  store i32 262144, ptr %fuel
  %v186 = getelementptr i8, ptr %context, i64 64
  %poll.187 = load ptr, ptr %v186
  %status.188 = call i32 %poll.187(ptr %context, i32 0)
  %v189 = icmp eq i32 %status.188, 0
  br i1 %v189, label %ok.190, label %exit, !prof !0
ok.190:
  br label %polled.181
failed.205:
  %v206 = getelementptr i8, ptr %context, i64 56
  %fail.207 = load ptr, ptr %v206
  %v208 = call ptr %fail.207(ptr %context, i32 6)
  br label %exit
exit:
  %v222 = getelementptr i8, ptr %context, i64 8
  %status.223 = load i32, ptr %v222
  ret i32 %status.223
}

!0 = !{!"branch_weights", i32 1048576, i32 1}
!1 = !{!"branch_weights", i32 1, i32 1048576}
