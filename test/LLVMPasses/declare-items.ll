; RUN: forsyde-llvm-opt -S -passes=forsyde-declare-items %s | FileCheck %s

; Each item writes its element of two rows that lie %n apart.
; CHECK-LABEL: @rows(
; CHECK-COUNT-2: store float {{.*}}, !llvm.access.group
define void @rows(ptr noalias %out, i64 %n) "forsyde-buffers"="1" {
entry:
  br label %item
item:
  %i = phi i64 [ 0, %entry ], [ %next, %item ]
  %first = getelementptr inbounds float, ptr %out, i64 %i
  store float 1.0, ptr %first
  %second = getelementptr inbounds float, ptr %first, i64 %n
  store float 2.0, ptr %second
  %next = add nsw i64 %i, 1
  %done = icmp eq i64 %next, 1024
  br i1 %done, label %exit, label %item, !llvm.loop !0
exit:
  ret void
}

; The same argument is a local here, which the items use in turn.
; CHECK-LABEL: @local(
; CHECK-NOT: !llvm.access.group
define void @local(ptr noalias %out, i64 %n) "forsyde-buffers"="0" {
entry:
  br label %item
item:
  %i = phi i64 [ 0, %entry ], [ %next, %item ]
  %first = getelementptr inbounds float, ptr %out, i64 %i
  store float 1.0, ptr %first
  %second = getelementptr inbounds float, ptr %first, i64 %n
  store float 2.0, ptr %second
  %next = add nsw i64 %i, 1
  %done = icmp eq i64 %next, 1024
  br i1 %done, label %exit, label %item, !llvm.loop !1
exit:
  ret void
}

!0 = distinct !{!0, !2}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.parallel_accesses", !3}
!3 = distinct !{}
