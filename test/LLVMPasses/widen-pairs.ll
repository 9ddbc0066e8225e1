; RUN: forsyde-llvm-opt -S -passes=forsyde-widen-items %s \
; RUN:   | FileCheck %s --implicit-check-not=gather

target triple = "x86_64-unknown-linux-gnu"

; Sixteen items sum consecutive complex numbers. Eight loads bring both parts,
; even from a panel that the function may write elsewhere.
; CHECK-COUNT-8: load <4 x float>
; CHECK: shufflevector {{.*}} <i32 0, i32 2, i32 16, i32 18, i32 4, i32 6, i32 20,
; CHECK: shufflevector {{.*}} <i32 1, i32 3, i32 17, i32 19, i32 5, i32 7, i32 21,
; CHECK-COUNT-2: fadd <16 x float>
define void @sum(ptr noalias %panel, ptr noalias %out, i64 %count) "forsyde-buffers"="2" "target-features"="+avx2" {
entry:
  br label %item
item:
  %i = phi i64 [ 0, %entry ], [ %i.next, %result ]
  %first = getelementptr [2 x float], ptr %panel, i64 %i
  br label %step
step:
  %k = phi i64 [ 0, %item ], [ %k.next, %step ]
  %re.old = phi float [ 0.0, %item ], [ %re.sum, %step ]
  %im.old = phi float [ 0.0, %item ], [ %im.sum, %step ]
  %re.from = getelementptr [2 x float], ptr %first, i64 %k
  %im.from = getelementptr float, ptr %re.from, i64 1
  %re = load float, ptr %re.from
  %im = load float, ptr %im.from
  %re.sum = fadd float %re.old, %re
  %im.sum = fadd float %im.old, %im
  %k.next = add nuw nsw i64 %k, 1
  %is.last = icmp eq i64 %k.next, 1000
  br i1 %is.last, label %result, label %step
result:
  %product = fmul float %re.sum, %im.sum
  %to = getelementptr float, ptr %out, i64 %i
  store float %product, ptr %to
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, %count
  br i1 %done, label %exit, label %item, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.parallel_accesses", !2}
!2 = distinct !{}
