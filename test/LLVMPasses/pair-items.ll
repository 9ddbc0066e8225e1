; RUN: forsyde-llvm-opt -S -passes=forsyde-pair-items %s | FileCheck %s

; Both items of a pair store the same element.
; CHECK-LABEL: @enlarge(
; CHECK: phi i64 {{.*}} %item{{[0-9]+}}.preheader ]
; CHECK: %[[X:.+]] = load float
; CHECK-NOT: load
; CHECK-COUNT-2: store float %[[X]]
; CHECK: br i1
define void @enlarge(ptr noalias %in, ptr noalias %out, i64 %begin, i64 %end) {
entry:
  br label %item
item:
  %i = phi i64 [ %begin, %entry ], [ %next, %item ]
  %half = ashr i64 %i, 1
  %from = getelementptr float, ptr %in, i64 %half
  %x = load float, ptr %from
  %to = getelementptr float, ptr %out, i64 %i
  store float %x, ptr %to
  %next = add nsw i64 %i, 1
  %done = icmp eq i64 %next, %end
  br i1 %done, label %exit, label %item, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.parallel_accesses", !2}
!2 = distinct !{}
